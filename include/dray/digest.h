#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace dray {

// XXH3 of 128 bits, as 32 hex digits. Run records store these, so the algorithm is fixed.
class Digest {
 public:
  Digest();
  void add(std::string_view bytes);
  std::string hex() const;

 private:
  std::unique_ptr<void, void (*)(void*)> state_;
};

std::string digest_of(std::string_view bytes);

// 16 random hex digits.
std::string random_id();

}  // namespace dray
