#pragma once

#include <parquet/arrow/schema.h>

#include <memory>

// Presto, Trino and Athena have declared the keys of maps as optional, which Arrow refuses. Such a
// map has the levels of a list of records, so Arrow is given that.
namespace dray::columnar {

// Null if the schema has no such map.
std::unique_ptr<parquet::SchemaDescriptor> with_loose_maps_as_lists(
    const parquet::SchemaDescriptor& schema);

// Whether a field of that schema stands for one.
bool is_loose_map(const parquet::arrow::SchemaField& field);

}  // namespace dray::columnar
