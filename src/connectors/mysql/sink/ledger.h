#pragma once

#include <atomic>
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
    // Of a run in chunks: the session that names its table of chunks, and how many connections may
    // be committing. An abandoned run has left its rows, and cannot be resumed.
    std::string chunks;
    std::size_t writers = 0;
    bool abandoned = false;
    RunRecord run;
  };

  explicit Ledger(Session& session) : session_(session) {}

  // Whether the user may read and write the ledger, and create it if need be. Writes nothing.
  bool usable();

  // Under the lock: decides whether each staging run had published, drops the tables of all, and
  // returns those that had published, oldest first. It forgets the others, unless they committed
  // chunks: those count as interrupted, and can commit no more.
  std::vector<Entry> settle();
  // Without the lock; includes runs whose transaction is still open.
  std::vector<Entry> unfinished();

  void create_if_missing();
  // These two become part of an open transaction.
  void add(const RunRecord& run, bool staged, bool replaces);
  void update(RunRecord::Phase phase, std::uint64_t rows);
  void note_that_it_replaces();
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

  // The rest is for runs in chunks; see ledger_chunks.cc.

  // Takes over the interrupted run that this one continues, or else adds a record, and commits.
  // Returns the table of chunks, which it creates if need be.
  std::string begin_chunks(const RunRecord& run, std::size_t writers, bool replaces);
  // Refuses an append of what an interrupted run has partly added.
  void refuse_to_repeat_chunks(const RunRecord& run) const;
  bool has_interrupted() const { return !interrupted_.empty(); }
  void forget_interrupted();  // Their rows are gone.
  void abandon_interrupted();
  // Lets a later run find and end one of this run's other connections. They count from 1.
  void enlist(Connection& connection, std::size_t writer) const;
  // Thread-safe. Opens a chunk's transaction: throws if a later run has taken over, and otherwise
  // makes it wait for that transaction's end.
  void hold_for_chunk(Connection& connection) const;
  // Thread-safe. Call it before a chunk's COMMIT.
  void note_chunk() { has_committed_chunks_ = true; }
  bool has_committed_chunks() const { return has_committed_chunks_; }

 private:
  bool settle_chunks(Entry& entry);
  void forget(const Entry& interrupted);
  void forget_outdated(const Entry& published);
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
  std::vector<Entry> interrupted_;
  std::atomic<bool> has_committed_chunks_ = false;
};

}  // namespace dray::mysql
