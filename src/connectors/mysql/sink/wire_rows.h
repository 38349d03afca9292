#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "clients/mysql/statement.h"
#include "dray/batch.h"

namespace dray::mysql {

WireType wire_type_of(const Type& type);

// Of a row from WireRows::encode_row(). Chunk records store these, so both are fixed.
UInt128 digest_of_row(std::string_view row);

// Upper bounds on what rows take in the binary protocol. The columns must outlive it.
class RowSizes {
 public:
  RowSizes() = default;
  explicit RowSizes(const std::vector<Column>& columns);

  void add(const Column& column);

  std::size_t value_bytes(std::size_t begin, std::size_t end) const;
  std::size_t packet_bytes(std::size_t begin, std::size_t end) const;

 private:
  std::size_t columns_ = 0;
  std::size_t fixed_bytes_ = 0;
  std::vector<const Column*> varying_;
};

// A batch's rows as the parameters of a prepared statement. The batch must outlive it.
class WireRows {
 public:
  explicit WireRows(const Batch& batch);
  // The listed columns of all the batch's, in that order.
  WireRows(const WireRows& all, std::span<const std::size_t> columns);

  const Batch& batch() const { return batch_; }
  const RowSizes& sizes() const { return sizes_; }

  // Returns the end of the values.
  char* encode(std::size_t begin, std::size_t end, Statement::Parameters into) const;
  // One row's NULL bits, then its values. They last as long as `scratch` is left alone.
  std::string_view encode_row(std::size_t row, Bytes& scratch) const;

 private:
  using Encoder = char* (*)(char* out, const Column& column, std::size_t row);
  struct Source {
    Column column;
    Encoder encode;
  };

  const Batch& batch_;
  RowSizes sizes_;
  std::vector<Source> sources_;
};

}  // namespace dray::mysql
