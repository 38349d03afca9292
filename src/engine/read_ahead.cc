#include "engine/read_ahead.h"

#include "dray/error.h"

namespace dray {
namespace {

constexpr std::size_t kUnitsPerThread = 3;
// A unit at work holds its bytes, their columns, and those converted.
constexpr std::size_t kCopiesAtWork = 3;

}  // namespace

ReadAhead::ReadAhead(Units units, std::size_t threads, std::size_t max_bytes)
    : units_(std::move(units)), max_units_(threads * kUnitsPerThread), max_bytes_(max_bytes) {
  try {
    for (std::size_t i = 0; i < threads; ++i) threads_.emplace_back([this] { work(); });
  } catch (const std::system_error&) {
    if (threads_.empty()) throw;  // Else fewer threads will do.
  }
}

ReadAhead::~ReadAhead() {
  const std::scoped_lock lock(mutex_);
  closing_ = true;
  room_.notify_all();
}

// Leaves `slot` null if there is nothing more to do.
std::optional<Unit> ReadAhead::begin_unit(Slot*& slot) {
  const std::scoped_lock finding(units_mutex_);
  std::unique_lock lock(mutex_);
  room_.wait(lock, [&] {
    return closing_ || exhausted_ || (slots_.size() < max_units_ && bytes_ < max_bytes_);
  });
  if (closing_ || exhausted_) return std::nullopt;
  slot = &slots_.emplace_back();
  exhausted_ = true;  // Unless a unit comes.
  lock.unlock();
  std::optional<Unit> unit = units_();
  lock.lock();
  if (unit) {
    exhausted_ = false;
    bytes_ += unit->bytes * kCopiesAtWork;
  }
  return unit;
}

bool ReadAhead::hand_over(Slot& slot, Parcel parcel) {
  const std::size_t bytes = parcel.bytes();
  std::unique_lock lock(mutex_);
  slot.parcels.emplace_back(std::move(parcel), bytes);
  bytes_ += bytes;
  if (&slot == &slots_.front()) ready_.notify_one();
  room_.wait(lock, [&] {
    return closing_ || (&slot == &slots_.front() ? slot.parcels.size() < kUnitsPerThread &&
                                                       (slot.parcels.empty() || bytes_ < max_bytes_)
                                                 : bytes_ < max_bytes_);
  });
  return !closing_;
}

void ReadAhead::work() {
  while (true) {
    Slot* slot = nullptr;
    std::size_t held = 0;
    std::exception_ptr failure;
    try {
      if (const std::optional<Unit> unit = begin_unit(slot)) {
        held = unit->bytes * kCopiesAtWork;
        while (std::optional<Parcel> parcel = unit->next()) {
          if (!hand_over(*slot, std::move(*parcel))) break;
        }
      }
    } catch (...) {
      failure = std::current_exception();
    }
    if (slot == nullptr) return;
    const std::scoped_lock lock(mutex_);
    slot->failure = failure;
    slot->done = true;
    bytes_ -= held;
    if (slot == &slots_.front()) ready_.notify_all();
    if (held > 0) room_.notify_all();
  }
}

std::optional<Parcel> ReadAhead::next() {
  throw_if_stopped();
  std::unique_lock lock(mutex_);
  while (true) {
    ready_.wait(lock, [&] {
      return slots_.empty() ? exhausted_ : slots_.front().done || !slots_.front().parcels.empty();
    });
    if (slots_.empty()) return std::nullopt;
    Slot& slot = slots_.front();
    if (slot.parcels.empty() && slot.failure) std::rethrow_exception(slot.failure);
    std::optional<Parcel> parcel;
    if (!slot.parcels.empty()) {
      parcel = std::move(slot.parcels.front().first);
      bytes_ -= slot.parcels.front().second;
      slot.parcels.pop_front();
    }
    if (slot.done && slot.parcels.empty() && !slot.failure) slots_.pop_front();
    room_.notify_all();
    ready_.notify_all();
    if (parcel) return parcel;
  }
}

}  // namespace dray
