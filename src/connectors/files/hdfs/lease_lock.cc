#include "connectors/files/hdfs/lease_lock.h"

#include <algorithm>
#include <ctime>
#include <thread>

#include "clients/hdfs/failures.h"
#include "clients/hdfs/reader.h"
#include "connectors/files/hdfs/access.h"
#include "connectors/files/rights.h"
#include "dray/settings.h"

namespace dray::files {
namespace {

using hadoop::RemoteError;
using namespace std::chrono_literals;

// Far below the minute for which the NameNode keeps a renewed lease from others.
constexpr auto kConfirmationLasts = 1s;
constexpr auto kLongestRecovery = 30s;
// Spares the NameNode, which logs each refusal.
constexpr auto kPauseWhenHeld = 200ms;

// Goes on while the machine sleeps, as the NameNode's clock does.
std::chrono::nanoseconds time_since_boot() {
  timespec now{};
  ::clock_gettime(CLOCK_BOOTTIME, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

hdfs::OpenFile create(hdfs::Client& client, const std::string& path, const std::string& holder,
                      bool replaces) {
  // Only one who may write the file can take it over.
  const Permission shared = shared_bits(sharing_around(client, path), false);
  const auto masked = static_cast<Permission>((0666 & ~client.config.umask) | shared);
  return client.namenode.create(path, holder, client.layout({}), {masked, 0666}, replaces);
}

bool is_held(const RemoteError& error) { return error.is("AlreadyBeingCreatedException"); }
bool is_recovering(const RemoteError& error) { return error.is("RecoveryInProgressException"); }

// The NameNode names a holder only in its refusals.
std::string holder_in(const RemoteError& refusal) {
  constexpr std::string_view kLead = "currently owned by ";
  const std::string& message = refusal.thrown().message;
  const std::size_t lead = message.rfind(kLead);
  if (!is_held(refusal) || lead == std::string::npos) return {};
  const std::size_t start = lead + kLead.size();
  return message.substr(start, message.find(' ', start) - start);
}

}  // namespace

std::unique_ptr<LeaseLock> LeaseLock::try_lock(hdfs::Client& client, const std::string& path) {
  auto lock = std::make_unique<LeaseLock>(client, path);
  if (lock->acquire()) return lock;
  std::this_thread::sleep_for(kPauseWhenHeld);
  return nullptr;
}

bool LeaseLock::is_locked(hdfs::Client& client, const std::string& path) {
  try {
    if (!client.namenode.locate(path).is_open) return false;
    // Only asking for the file tells whether its lease has lapsed.
    const hdfs::Lease lease(client.namenode, client.config.lease_renewal);
    hdfs::FileWriter(client, client.namenode.append(path, lease.holder(), true), 0).close(false);
    return false;
  } catch (const RemoteError& error) {
    if (hdfs::is_missing(error) || is_recovering(error)) return false;
    if (!is_held(error) && !hdfs::is_denied(error)) throw;
    return !hdfs::Lease::prove_dead(holder_in(error));
  }
}

LeaseLock::LeaseLock(hdfs::Client& client, std::string path)
    : client_(client),
      path_(std::move(path)),
      lease_(client.namenode, client.config.lease_renewal) {}

LeaseLock::~LeaseLock() {
  try {
    if (state_ == State::held && writer_) writer_->close(false);
  } catch (const std::exception& error) {
    trace(error.what());  // The next run recovers the lease.
  }
}

bool LeaseLock::acquire() {
  std::string dead_holder;
  hdfs::Lease::Proof proof;
  for (wire::Backoff backoff(kLongestRecovery); backoff.pause();) {
    try {
      confirmed_ = time_since_boot();
      take_over();
      return true;
    } catch (const RemoteError& error) {
      if (state_ != State::free) throw;
      if (hdfs::is_missing(error)) return false;
      if (is_recovering(error)) continue;  // The DataNodes are agreeing on the file's length.
      if (!is_held(error)) throw;
      // The proof keeps other runs of this machine out. One of them may have had its turn just
      // before, so the holder must be seen again under it.
      if (proof && holder_in(error) == dead_holder) {
        client_.namenode.recover_lease(path_, dead_holder);
        continue;
      }
      dead_holder = holder_in(error);
      proof = hdfs::Lease::prove_dead(dead_holder);
      if (!proof) return false;
    }
  }
  return false;
}

void LeaseLock::take_over() {
  try {
    file_ = create(client_, path_, lease_.holder(), false);
    state_ = State::held;
    writer_ = std::make_unique<hdfs::FileWriter>(client_, file_, 0);
    return;
  } catch (const RemoteError& error) {
    if (!error.is("FileAlreadyExistsException")) throw;
  }
  file_ = client_.namenode.append(path_, lease_.holder(), /*in_new_block=*/true);
  state_ = State::held;
  hdfs::FileReader reader(client_, path_, client_.namenode.locate(path_));
  contents_.resize(reader.size());
  reader.read_at(0, contents_.data(), contents_.size());
  // The last holder may be alive and about to remove the file that it knows.
  rewrite();
}

// Puts a new file with the same contents, and already leased, in the place of the one that is held.
void LeaseLock::rewrite() {
  const std::string next = path_ + "-next";
  confirm_held();
  hdfs::OpenFile file = create(client_, next, lease_.holder(), true);
  auto writer = std::make_unique<hdfs::FileWriter>(client_, file, 0);
  writer->write(contents_);
  writer->flush(true);
  confirm_held();
  client_.namenode.rename(next, path_, true);
  file_.status = file.status;
  writer_ = std::move(writer);
}

void LeaseLock::append(std::string_view bytes) { write(bytes, false); }
void LeaseLock::sync() { write({}, true); }

void LeaseLock::write(std::string_view bytes, bool sync) {
  const std::scoped_lock lock(mutex_);
  confirm_held();
  contents_ += bytes;
  std::unique_ptr<hdfs::FileWriter> writer = std::move(writer_);
  if (!writer) return rewrite();
  try {
    writer->write(bytes);
    writer->flush(sync);
    writer_ = std::move(writer);
  } catch (const Error& error) {
    confirmed_ = {};  // The failure may come of another run's taking the lock.
    confirm_held();
    if (!error.transient()) throw;
    rewrite();  // On other DataNodes.
  }
}

void LeaseLock::confirm() {
  const std::scoped_lock lock(mutex_);
  if (state_ != State::free) confirm_held();
}

void LeaseLock::confirm_held() {
  // A check that took long proves nothing about the present.
  for (int checks = 0; state_ == State::held; ++checks) {
    const std::chrono::nanoseconds now = time_since_boot();
    if (now - confirmed_ < (checks == 0 ? kConfirmationLasts : 10 * kConfirmationLasts)) return;
    try {
      client_.namenode.check_lease(file_);
      confirmed_ = now;
    } catch (const RemoteError& error) {
      if (!hdfs::is_missing(error) && !error.is("LeaseExpiredException")) throw;
      state_ = State::lost;
    }
  }
  throw Error(Code::conflict, client_.config.url() + path_,
              "this run has lost its lock, since it was out of touch with the NameNode or the file "
              "was removed",
              "another run may have done the job; dray status shows what is unfinished");
}

void LeaseLock::end_writing() {
  const std::scoped_lock lock(mutex_);
  try {
    // Or the DataNodes would log a broken connection.
    if (const auto writer = std::move(writer_)) writer->end_block(false);
  } catch (const Error& error) {
    trace(error.what());
  }
}

void LeaseLock::forget() {
  const std::scoped_lock lock(mutex_);
  state_ = State::free;
}

}  // namespace dray::files
