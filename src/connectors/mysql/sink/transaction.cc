#include <fmt/format.h>

#include <utility>

#include "connectors/mysql/sink/method.h"
#include "connectors/mysql/sink/slice.h"
#include "connectors/mysql/sink/table.h"
#include "connectors/mysql/sink/upsert.h"

namespace dray::mysql {
namespace {

class Transaction final : public Method {
 public:
  explicit Transaction(const Run& run) : run_(run), must_delete_(run.mode == Mode::overwrite) {}

  void describe(SinkPlan& plan) const override {
    plan.method = run_.load.sort_key.empty() ? "one transaction" : "one transaction, in key order";
    plan.guarantee = kOldOrNew;
    if (must_delete_) plan.statements.push_back(delete_statement());
    for (std::string& sql : upsert_statements(run_.load)) plan.statements.push_back(std::move(sql));
  }

  void begin(const RunRecord& record) override {
    // Not BEGIN: if the server rolled that back, later statements would each commit themselves.
    run_.session.connection().execute("SET autocommit = 0");
    if (run_.ledger != nullptr) run_.ledger->add(record, false, run_.replaces);
  }

  // Late, since it locks the rows, and a sort may come first.
  void before_first_row() override {
    if (!std::exchange(must_delete_, false)) return;
    run_.session.connection().execute(delete_statement());
    if (run_.load.slice && run_.ledger != nullptr && !has_more_rows_than(run_.session, 0)) {
      run_.ledger->note_that_it_replaces();
    }
  }

  void prepare(std::uint64_t rows) override {
    before_first_row();
    rows_ = rows;
    // The values were checked against the old definition. From the first row on, it cannot change.
    if (!target_is_unchanged(run_)) {
      throw Error(Code::conflict, run_.session.name(), "the table was altered during the load",
                  "run the same command again");
    }
    if (run_.load.slice) require_all_in_slice();
  }

  void publish() override { commit(run_, rows_); }

 private:
  std::string delete_statement() const {
    return "DELETE FROM " + identifier(run_.load.target) + where_slice(run_.load);
  }

  // The DELETE's locks have kept other clients out of the slice.
  void require_all_in_slice() {
    if (count_slice(run_.session.connection(), run_.load) == rows_) return;
    if (!std::exchange(run_.lessons.rows_left_slice, true)) throw Restart();
    throw Error(Code::usage, "option slice", "the same rows meet it at one moment and not the next",
                "write a condition that depends on the row alone");
  }

  Run run_;
  bool must_delete_;
  std::uint64_t rows_ = 0;
};

}  // namespace

std::unique_ptr<Method> transaction_method(const Run& run) {
  return std::make_unique<Transaction>(run);
}

}  // namespace dray::mysql
