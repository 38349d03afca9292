#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>

#include "dray/type.h"

// The part of DuckDB's C API that dray uses. The library comes without headers, and is loaded only
// by jobs that need it, so each function is declared here and looked up by name.
namespace dray::sql::duck {

using Index = std::uint64_t;
using State = int;  // 0 is success.

struct Config;
struct Database;
struct Connection;
struct Prepared;
struct LogicalType;
struct Chunk;
struct Vector;
struct TableFunction;
struct BindInfo;
struct InitInfo;
struct CallInfo;
struct Scalar;
struct ScalarSet;

struct Result {
  Index unused_counts[3];
  void* unused_pointers[2];
  void* internal;
};

// Up to 12 bytes stand in place of the prefix and pointer, followed by zeros.
struct String {
  static constexpr std::uint32_t kInline = 12;
  std::uint32_t size;
  char prefix[4];
  const char* data;
};

struct Interval {
  std::int32_t months;
  std::int32_t days;
  std::int64_t microseconds;
};

struct ListEntry {
  Index offset;
  Index size;
};

// NOLINTNEXTLINE(performance-enum-size): passed to C.
enum class TypeId : int {
  boolean = 1,
  int8 = 2,
  int16 = 3,
  int32 = 4,
  int64 = 5,
  uint8 = 6,
  uint16 = 7,
  uint32 = 8,
  uint64 = 9,
  float32 = 10,
  float64 = 11,
  timestamp = 12,
  date = 13,
  time = 14,
  interval = 15,
  int128 = 16,
  varchar = 17,
  blob = 18,
  decimal = 19,
  timestamp_s = 20,
  timestamp_ms = 21,
  timestamp_ns = 22,
  list = 24,
  structure = 25,
  map = 26,
  timestamp_tz = 31,
  null = 36,
  time_ns = 39,
};

// Kind and TypeId list the booleans, integers and floats in one order.
constexpr TypeId number_type_id(Kind kind) {
  return static_cast<TypeId>(static_cast<int>(kind) + 1);
}
constexpr Kind number_kind(TypeId id) { return static_cast<Kind>(static_cast<int>(id) - 1); }
static_assert(number_type_id(Kind::uint8) == TypeId::uint8 &&
              number_kind(TypeId::float64) == Kind::float64);

// Decimals up to these precisions are stored in narrower integers.
inline constexpr int kInt16Digits = 4;
inline constexpr int kInt32Digits = 9;

inline constexpr int kSelectStatement = 1;
inline constexpr Index kChunkRows = 2048;

using Deleter = void (*)(void*);
using ScalarCall = void (*)(CallInfo*, Chunk*, Vector*);

// clang-format off
#define DRAY_DUCKDB_FUNCTIONS(X) \
  X(library_version, const char*()) \
  X(free, void(void*)) \
  X(create_config, State(Config**)) \
  X(set_config, State(Config*, const char*, const char*)) \
  X(destroy_config, void(Config**)) \
  X(open_ext, State(const char*, Database**, Config*, char**)) \
  X(close, void(Database**)) \
  X(connect, State(Database*, Connection**)) \
  X(disconnect, void(Connection**)) \
  X(interrupt, void(Connection*)) \
  X(query, State(Connection*, const char*, Result*)) \
  X(prepare, State(Connection*, const char*, Prepared**)) \
  X(prepare_error, const char*(Prepared*)) \
  X(destroy_prepare, void(Prepared**)) \
  X(prepared_statement_type, int(Prepared*)) \
  X(prepared_statement_column_count, Index(Prepared*)) \
  X(prepared_statement_column_name, char*(Prepared*, Index)) \
  X(prepared_statement_column_logical_type, LogicalType*(Prepared*, Index)) \
  X(execute_prepared_streaming, State(Prepared*, Result*)) \
  X(result_error, const char*(Result*)) \
  X(destroy_result, void(Result*)) \
  X(fetch_chunk, Chunk*(Result)) \
  X(destroy_data_chunk, void(Chunk**)) \
  X(data_chunk_get_size, Index(Chunk*)) \
  X(data_chunk_set_size, void(Chunk*, Index)) \
  X(data_chunk_get_vector, Vector*(Chunk*, Index)) \
  X(vector_get_data, void*(Vector*)) \
  X(vector_get_validity, std::uint64_t*(Vector*)) \
  X(vector_ensure_validity_writable, void(Vector*)) \
  X(list_vector_get_child, Vector*(Vector*)) \
  X(list_vector_reserve, State(Vector*, Index)) \
  X(list_vector_set_size, State(Vector*, Index)) \
  X(struct_vector_get_child, Vector*(Vector*, Index)) \
  X(create_logical_type, LogicalType*(TypeId)) \
  X(create_decimal_type, LogicalType*(std::uint8_t, std::uint8_t)) \
  X(create_list_type, LogicalType*(LogicalType*)) \
  X(create_map_type, LogicalType*(LogicalType*, LogicalType*)) \
  X(create_struct_type, LogicalType*(LogicalType**, const char**, Index)) \
  X(destroy_logical_type, void(LogicalType**)) \
  X(logical_type_set_alias, void(LogicalType*, const char*)) \
  X(logical_type_get_alias, char*(LogicalType*)) \
  X(get_type_id, TypeId(LogicalType*)) \
  X(decimal_width, std::uint8_t(LogicalType*)) \
  X(decimal_scale, std::uint8_t(LogicalType*)) \
  X(list_type_child_type, LogicalType*(LogicalType*)) \
  X(struct_type_child_count, Index(LogicalType*)) \
  X(struct_type_child_name, char*(LogicalType*, Index)) \
  X(struct_type_child_type, LogicalType*(LogicalType*, Index)) \
  X(create_scalar_function, Scalar*()) \
  X(destroy_scalar_function, void(Scalar**)) \
  X(scalar_function_set_name, void(Scalar*, const char*)) \
  X(scalar_function_add_parameter, void(Scalar*, LogicalType*)) \
  X(scalar_function_set_return_type, void(Scalar*, LogicalType*)) \
  X(scalar_function_set_function, void(Scalar*, ScalarCall)) \
  X(create_scalar_function_set, ScalarSet*(const char*)) \
  X(destroy_scalar_function_set, void(ScalarSet**)) \
  X(add_scalar_function_to_set, State(ScalarSet*, Scalar*)) \
  X(register_scalar_function_set, State(Connection*, ScalarSet*)) \
  X(create_table_function, TableFunction*()) \
  X(destroy_table_function, void(TableFunction**)) \
  X(table_function_set_name, void(TableFunction*, const char*)) \
  X(table_function_set_extra_info, void(TableFunction*, void*, Deleter)) \
  X(table_function_set_bind, void(TableFunction*, void (*)(BindInfo*))) \
  X(table_function_set_init, void(TableFunction*, void (*)(InitInfo*))) \
  X(table_function_set_local_init, void(TableFunction*, void (*)(InitInfo*))) \
  X(table_function_set_function, void(TableFunction*, void (*)(CallInfo*, Chunk*))) \
  X(table_function_supports_projection_pushdown, void(TableFunction*, bool)) \
  X(register_table_function, State(Connection*, TableFunction*)) \
  X(bind_get_extra_info, void*(BindInfo*)) \
  X(bind_add_result_column, void(BindInfo*, const char*, LogicalType*)) \
  X(bind_set_cardinality, void(BindInfo*, Index, bool)) \
  X(init_get_extra_info, void*(InitInfo*)) \
  X(init_get_column_count, Index(InitInfo*)) \
  X(init_get_column_index, Index(InitInfo*, Index)) \
  X(init_set_init_data, void(InitInfo*, void*, Deleter)) \
  X(init_set_max_threads, void(InitInfo*, Index)) \
  X(function_get_init_data, void*(CallInfo*)) \
  X(function_get_local_init_data, void*(CallInfo*)) \
  X(function_set_error, void(CallInfo*, const char*))
// clang-format on

struct Api {
// NOLINTNEXTLINE(bugprone-macro-parentheses): a type cannot stand in brackets.
#define DRAY_DECLARE(name, signature) std::add_pointer_t<signature> name;
  DRAY_DUCKDB_FUNCTIONS(DRAY_DECLARE)
#undef DRAY_DECLARE
};

// Loads the library on first use, and checks its version.
const Api& api();

// Owns an object that `Destroy`, a member of Api, frees.
template <class T, auto Destroy>
struct Destroyer {
  void operator()(T* object) const { (api().*Destroy)(&object); }
};
template <class T, auto Destroy>
using Owned = std::unique_ptr<T, Destroyer<T, Destroy>>;

using OwnedType = Owned<LogicalType, &Api::destroy_logical_type>;

// Takes over a string that DuckDB allocated; null is empty.
std::string take_string(char* text);

}  // namespace dray::sql::duck
