#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "dray/column.h"
#include "engine/sql/duckdb_api.h"

namespace dray::sql {

// Reads the vectors of one result column.
class VectorReader {
 public:
  // Nothing for a type that dray lacks, such as UUID or ENUM.
  static std::optional<VectorReader> of(std::string name, duck::LogicalType* type);

  const Field& field() const { return field_; }
  void read(duck::Vector* vector, std::size_t first, std::size_t count, ColumnBuilder& out) const;

 private:
  bool add_child(std::string name, duck::OwnedType type);
  void read_numbers(duck::Vector* vector, std::size_t first, std::size_t count,
                    ColumnBuilder& out) const;
  [[noreturn]] void refuse(const std::string& problem) const;

  Field field_;
  duck::TypeId id_ = duck::TypeId::null;
  std::vector<VectorReader> children_;
};

}  // namespace dray::sql
