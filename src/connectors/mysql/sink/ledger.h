#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/mysql/sink/staging_names.h"
#include "dray/sink.h"

namespace dray::mysql {

// The target's rows in _dray_runs. docs/mysql.md gives the format.
class Ledger {
 public:
  struct Entry {
    std::uint64_t number = 0;
    std::string session;
    bool staged = false;    // It may have made tables.
    bool replaces = false;  // No row of an earlier run outlasts this one.
    RunRecord run;
  };

  explicit Ledger(Session& session) : session_(session) {}

  // Whether the user may read and write the ledger, and create it if need be. Writes nothing.
  bool usable();

  // Under the lock: decides whether each staging run had published, drops the tables of all, and
  // returns those that had published, oldest first. It forgets the others.
  std::vector<Entry> settle();
  // Without the lock; includes runs whose transaction is still open.
  std::vector<Entry> unfinished();

  void create_if_missing();
  // These two become part of an open transaction.
  void add(const RunRecord& run, bool staged, bool replaces);
  void update(RunRecord::Phase phase, std::uint64_t rows);
  // Under the lock: drops what a published run left, and marks it finished.
  void finish(const RunRecord& run, bool keep_record);

  // A run over shards marks each as its own, until all show its rows or none has any staged. Only
  // that run's shards together can settle a marked table. The first shard's mark holds the
  // decision: Phase::published.
  struct Mark {
    std::string shards;  // The target's name.
    Entry entry;
  };
  std::optional<Mark> mark();
  void add_mark(RunRecord run, const std::string& shards);
  void decide_mark();
  void remove_mark();
  // The committed entry of a marked run. It is Phase::published once its swap has taken place.
  std::optional<Entry> entry_of_run(const std::string& instance);
  // Becomes part of an open transaction.
  void record_published(const Entry& entry);

 private:
  std::vector<Entry> read(std::string_view condition);
  void insert(const Entry& entry);
  void notice_swap(Entry& entry);
  void drop_tables(const Entry& published);
  bool exists(const std::string& table);
  std::string where(std::uint64_t number) const;

  Session& session_;
  bool missing_ = false;
  std::uint64_t next_number_ = 1;
  std::uint64_t own_number_ = 0;
};

}  // namespace dray::mysql
