#include "dray/digest.h"

#include <fmt/format.h>
#include <sys/random.h>
#include <xxhash.h>

#include <cstdint>
#include <new>

#include "dray/error.h"

namespace dray {
namespace {

XXH3_state_t* as_state(void* state) { return static_cast<XXH3_state_t*>(state); }

std::string hex_of(XXH128_hash_t hash) {
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace

Digest::Digest()
    : state_(XXH3_createState(), [](void* state) { XXH3_freeState(as_state(state)); }) {
  if (!state_) throw std::bad_alloc();
  XXH3_128bits_reset(as_state(state_.get()));
}

void Digest::add(std::string_view bytes) {
  XXH3_128bits_update(as_state(state_.get()), bytes.data(), bytes.size());
}

std::string Digest::hex() const { return hex_of(XXH3_128bits_digest(as_state(state_.get()))); }

std::string digest_of(std::string_view bytes) {
  return hex_of(XXH3_128bits(bytes.data(), bytes.size()));
}

std::string random_id() {
  std::uint64_t bits = 0;
  if (getentropy(&bits, sizeof bits) != 0) throw system_error("", "get random bytes");
  return fmt::format("{:016x}", bits);
}

}  // namespace dray
