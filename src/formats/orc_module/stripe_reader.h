#pragma once

#include <memory>
#include <orc/Reader.hh>
#include <string>
#include <vector>

#include "formats/columnar/picked.h"
#include "formats/orc_module/import.h"

namespace dray::columnar {

// Refuses one allocation past a limit, with TooLarge.
class LimitedPool final : public orc::MemoryPool {
 public:
  struct TooLarge : std::exception {};

  explicit LimitedPool(std::size_t max_bytes) : max_bytes_(max_bytes) {}

  char* malloc(std::uint64_t size) override;
  void free(char* bytes) override;

 private:
  std::size_t max_bytes_;
};

// What a stripe's reader needs. The file and the layouts must outlive it.
struct StripeRead {
  const orc::Reader* file;  // With a LimitedPool.
  std::string name;
  Settings settings;
  std::size_t stripe;
  std::uint64_t rows_before;
  std::vector<std::size_t> positions;  // In the file.
  std::vector<const Layout*> layouts;
  StripeTraits traits;
};

std::unique_ptr<Reader> read_stripe(StripeRead read, BatchMaker maker);

}  // namespace dray::columnar
