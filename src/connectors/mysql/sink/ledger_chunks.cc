// The ledger's part in a run that commits chunks.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_set>

#include "connectors/mysql/sink/chunk_log.h"
#include "connectors/mysql/sink/ledger.h"
#include "dray/text.h"

namespace dray::mysql {
namespace {

std::string writer_lock(const std::string& session, std::size_t writer) {
  return fmt::format("'dray:{}:{}'", session, writer);
}

// Whether the run would write again what the interrupted one has written.
bool repeats(const RunRecord& run, const Ledger::Entry& interrupted) {
  const RunRecord& earlier = interrupted.run;
  if (run.mode != earlier.mode) return false;
  if (!run.run_id.empty()) return run.run_id == earlier.run_id;
  if (run.job == earlier.job && !interrupted.abandoned) return true;
  const std::unordered_set<std::string_view> inputs(run.inputs.begin(), run.inputs.end());
  return run.mode == Mode::append && std::ranges::any_of(earlier.inputs, [&](const auto& part) {
           return inputs.contains(part);
         });
}

}  // namespace

std::string Ledger::begin_chunks(const RunRecord& run, std::size_t writers, bool replaces) {
  Connection& connection = session_.connection();
  const auto resumed = std::ranges::find_if(
      interrupted_, [&](const Entry& entry) { return !entry.abandoned && repeats(run, entry); });
  const bool resumes = resumed != interrupted_.end();
  const std::string chunks = resumes ? resumed->chunks : session_.id();
  if (resumes) {
    own_number_ = resumed->number;
    interrupted_.erase(resumed);
    note_chunk();
  } else {
    refuse_to_repeat_chunks(run);
    add(run, false, replaces);
  }
  connection.execute(fmt::format(
      "UPDATE _dray_runs SET session = {}, instance = {}, job = {}, inputs = {}, chunks = {}, "
      "writers = {}{}",
      literal(session_.id()), literal(run.instance), literal(run.job),
      literal(fmt::to_string(fmt::join(run.inputs, " "))), literal(chunks), writers,
      where(own_number_)));
  connection.execute("COMMIT");
  if (!resumes) create_chunk_table(connection, chunk_table_of(chunks));
  return chunk_table_of(chunks);
}

void Ledger::refuse_to_repeat_chunks(const RunRecord& run) const {
  for (const Entry& entry : interrupted_) {
    if (run.mode != Mode::append || !repeats(run, entry)) continue;
    throw Error(
        Code::conflict, session_.name(),
        fmt::format("it already holds {} of this input, from a run in chunks that was {}",
                    counted(entry.run.rows, "row"), entry.abandoned ? "given up" : "interrupted"),
        fmt::format("{}to add all the rows again, give the run a new --run-id",
                    entry.abandoned ? "" : "finish that run with -w commit=chunks; or, "));
  }
}

// Returns whether the run has left rows. Its COMMITs may still be on their way, so this first
// takes away its right to begin a chunk, which waits for those that it has begun.
bool Ledger::settle_chunks(Entry& entry) {
  if (entry.abandoned) return true;
  Connection& connection = session_.connection();
  for (std::size_t writer = 1; writer < entry.writers; ++writer) {
    // Behind a broken network, the server might not notice for hours that its client is gone.
    const auto holder = connection.value(
        fmt::format("SELECT IS_USED_LOCK({})", writer_lock(entry.session, writer)));
    if (holder) connection.error_of("KILL " + *holder);
  }
  if (entry.writers > 0)
    connection.execute("UPDATE _dray_runs SET writers = 0" + where(entry.number));
  const ChunkCounts counts = count_chunks(connection, chunk_table_of(entry.chunks));
  entry.run.rows = counts.written;
  if (entry.number == own_number_) has_committed_chunks_ = counts.written > 0;
  if (counts.written == 0) forget(entry);
  return counts.written > 0;
}

void Ledger::forget(const Entry& interrupted) {
  drop_chunk_table(session_.connection(), chunk_table_of(interrupted.chunks));
  session_.connection().execute("DELETE FROM _dray_runs" + where(interrupted.number));
}

void Ledger::forget_interrupted() {
  for (const Entry& entry : interrupted_) forget(entry);
  interrupted_.clear();
}

// A later run has replaced their rows, or has done their upsert in one go.
void Ledger::forget_outdated(const Entry& published) {
  std::erase_if(interrupted_, [&](const Entry& entry) {
    const bool redone = published.run.mode == Mode::upsert && repeats(published.run, entry);
    const bool outdated = entry.number < published.number && (published.replaces || redone);
    if (outdated) forget(entry);
    return outdated;
  });
}

// An append's record stays, so that its rows are not added again by accident.
void Ledger::abandon_interrupted() {
  for (Entry& entry : interrupted_) {
    if (entry.run.mode != Mode::append) {
      forget(entry);
      continue;
    }
    session_.connection().execute(
        fmt::format("UPDATE _dray_runs SET phase = 'abandoned', rows_written = {}{}",
                    entry.run.rows, where(entry.number)));
    drop_chunk_table(session_.connection(), chunk_table_of(entry.chunks));
  }
  interrupted_.clear();
}

void Ledger::enlist(Connection& connection, std::size_t writer) const {
  connection.execute(fmt::format("DO GET_LOCK({}, 0)", writer_lock(session_.id(), writer)));
}

void Ledger::hold_for_chunk(Connection& connection) const {
  // In hex, since the connection may be without backslash escapes.
  if (connection.value(fmt::format(
          "SELECT 1 FROM _dray_runs WHERE target = _utf8mb4 {} AND number = {} AND session = '{}' "
          "AND writers > 0 LOCK IN SHARE MODE",
          hex_literal(session_.table()), own_number_, session_.id()))) {
    return;
  }
  Error error(Code::conflict, session_.name(), "another run has taken over the table",
              "run the same command again once it has finished");
  error.set_transient(true);
  throw Error(error);
}

}  // namespace dray::mysql
