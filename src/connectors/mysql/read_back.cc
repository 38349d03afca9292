#include "connectors/mysql/read_back.h"

#include <algorithm>

#include "connectors/mysql/address.h"
#include "connectors/mysql/catalog.h"
#include "connectors/mysql/collation.h"
#include "connectors/mysql/options.h"
#include "connectors/mysql/server.h"
#include "connectors/mysql/sink/checks.h"
#include "connectors/mysql/sink/mapping.h"
#include "connectors/mysql/sink/planner.h"
#include "connectors/mysql/source/options.h"
#include "connectors/mysql/source/source.h"

namespace dray::mysql {
namespace {

// Maps and checks the job's rows as the sink does. Shards have one definition, so the first tells.
class TableReadBack final : public ReadBack {
 public:
  TableReadBack(const Endpoint& target, const Settings& settings)
      : ReadBack(target, settings), address_(address_of(target)) {
    std::optional<Table> table = read_table(*connect(), address_.shards[0].table);
    if (!table) {
      throw Error(Code::server, address_.shards[0].name(),
                  "the table does not exist, or the user has no privilege on it");
    }
    table_ = std::move(*table);
  }

  std::string name() const override { return address_.name; }

  Schema columns() const override {
    Schema schema;
    for (const TableColumn& column : table_.columns) schema.push_back({column.name, column.type});
    return schema;
  }

  ReadBackPlan plan(const SinkInput& input) override {
    SinkPlan written;
    const std::vector<TableColumn> homes = map_columns(input, table_.columns, name(), written);
    ReadBackPlan plan{.columns = std::move(written.columns),
                      .duplicates = duplicates_of(target().options)};
    for (const std::string& note : written.notes)
      plan.notes.push_back(note + ", so it is not compared");

    const std::unique_ptr<Connection> connection = connect();
    checks_.emplace(*connection, homes,
                    std::stoull(connection->value("SELECT @@max_allowed_packet").value_or("")));
    add_parts(plan);
    add_keys(*connection, homes, plan);
    return plan;
  }

  void check(const Batch& batch, std::vector<Fault>& faults) const override {
    checks_->check(batch, faults);
  }

 private:
  std::unique_ptr<Connection> connect() const {
    const TableUrl& first = address_.shards[0];
    return open_connection(first.login, first.name(), settings().lock_timeout);
  }

  void add_parts(ReadBackPlan& plan) const {
    const Options& options = target().options;
    Options reading = as_source().options;
    if (options.has(kSlice)) reading.set(std::string(source::kFilter.name), options.text(kSlice));
    const auto add = [&](const Address& address) {
      const auto open = [address, reading, settings = settings()](PartitionFilter*) {
        return source::open_tables(address, reading, {.settings = settings});
      };
      plan.parts.push_back({open, std::to_string(plan.parts.size())});
    };
    if (!options.has(kShardBy) || plan.columns.empty()) return add(address_);
    plan.placement = {options.text(kShardBy),
                      {std::string(kShardBy.name), {.kind = Kind::int64}, false}};
    for (const TableUrl& shard : address_.shards) add({shard.name(), {shard}});
  }

  // The unique keys that the job's columns hold, in the server's order: the primary key first.
  void add_keys(Connection& connection, const std::vector<TableColumn>& homes,
                ReadBackPlan& plan) const {
    for (const Index& index : table_.definition.indexes) {
      if (!index.is_unique() || !index.whole_columns) continue;
      const Positions positions = positions_of(index, homes);
      if (positions.empty()) continue;
      ReadBackPlan::Key& key = plan.keys.emplace_back();
      for (const std::size_t at : positions) {
        key.members.push_back({at});
        // Under `reject`, the rejects file tells which rows lost.
        const bool folds = homes[at].type.kind == Kind::string && !homes[at].compares_bytes();
        if (!folds || plan.duplicates == Duplicates::reject) continue;
        key.members.back().fold = [collation = std::make_shared<Collation>(connection, homes[at])](
                                      const Column& texts) { return collation->fold(texts); };
      }
      // A key is unique only within its shard.
      if (plan.placement) key.members.push_back({homes.size()});
    }
  }

  Address address_;
  Table table_;
  std::optional<Checks> checks_;
};

}  // namespace

std::unique_ptr<ReadBack> open_read_back(const Endpoint& target, const Settings& settings) {
  return std::make_unique<TableReadBack>(target, settings);
}

}  // namespace dray::mysql
