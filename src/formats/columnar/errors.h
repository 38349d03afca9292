#pragma once

#include <cstddef>
#include <new>
#include <string>
#include <string_view>

#include "dray/error.h"
#include "dray/source.h"

namespace dray::columnar {

Error damaged(const std::string& file, std::string_view format, std::string_view detail);

// Runs `read`, and blames the file for whatever a library, or our own decoding, finds wrong.
template <class Read>
auto reading(const std::string& file, std::string_view format, Read read) {
  try {
    return read();
  } catch (const Error&) {
    throw;
  } catch (const Restart&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& failure) {
    throw damaged(file, format, failure.what());
  }
}

// The limit on what must be read or decompressed whole: a record batch, a page or a footer.
std::size_t max_block_bytes(const Settings& settings);
Error too_large(const std::string& file, std::size_t limit);
Error row_too_large(const std::string& file, std::size_t limit);

// Refuses one column of a file, whose others can still be read.
class ColumnRefusal {
 public:
  ColumnRefusal(const std::string& file, std::string_view column);

  Error because(std::string problem, Code code = Code::bad_input) const;
  Error of_type(std::string_view type) const;
  // Of the column or one of its members.
  void check_name(std::string_view name) const;
  // Of a nested type, from 0.
  void check_depth(std::size_t depth) const;

 private:
  std::string where_;
};

}  // namespace dray::columnar
