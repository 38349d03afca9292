#include "engine/sql/statement.h"

#include <fmt/format.h>

#include <numeric>

#include "engine/sql/tokens.h"

namespace dray::sql {

using duck::api;

Statement::Statement(Database& database, const std::string& sql, std::string where,
                     Disguises disguises)
    : database_(database),
      where_(std::move(where)),
      disguises_(std::move(disguises)),
      connection_(database.connect()) {
  std::string casts;
  if (!prepare(sql, casts)) prepare(fmt::format("SELECT {} FROM ({})", casts, sql), casts);
  for (const VectorReader& reader : readers_) {
    schema_.push_back({reader.field().name, disguises_.revealed(reader.field().type)});
  }
}

Statement::~Statement() { api().destroy_result(&result_); }

bool Statement::prepare(const std::string& sql, std::string& casts) {
  duck::Prepared* prepared = nullptr;
  const bool failed = api().prepare(connection_.get(), sql.c_str(), &prepared) != 0;
  prepared_.reset(prepared);
  if (failed) database_.fail(where_, api().prepare_error(prepared));
  if (api().prepared_statement_type(prepared) != duck::kSelectStatement) {
    throw Error(Code::usage, where_, "it is not a query", "write a SELECT over `input`");
  }
  readers_.clear();
  const duck::Index columns = api().prepared_statement_column_count(prepared);
  for (duck::Index i = 0; i < columns; ++i) {
    const std::string name = duck::take_string(api().prepared_statement_column_name(prepared, i));
    const duck::OwnedType type(api().prepared_statement_column_logical_type(prepared, i));
    std::optional<VectorReader> reader = VectorReader::of(name, type.get());
    casts += fmt::format("#{}{} AS {}, ", i + 1, reader ? "" : "::VARCHAR", quote_name(name));
    if (reader) readers_.push_back(std::move(*reader));
  }
  return readers_.size() == columns;
}

void Statement::execute() {
  api().destroy_result(&result_);
  const bool failed = api().execute_prepared_streaming(prepared_.get(), &result_) != 0;
  check_result();
  if (failed) database_.fail(where_, "the query cannot start");
  ended_ = false;
  next_place_ = 0;
}

void Statement::check_result() {
  if (const char* message = api().result_error(&result_)) database_.fail(where_, message);
}

Batch Statement::fetch(std::size_t bytes) {
  std::vector<ColumnBuilder> builders;
  builders.reserve(readers_.size());
  for (const VectorReader& reader : readers_) builders.emplace_back(reader.field().type);
  const auto filled = [&] {
    std::size_t total = 0;
    for (const ColumnBuilder& builder : builders) total += builder.bytes();
    return total;
  };
  while (!ended_ && filled() < bytes) {
    const duck::Owned<duck::Chunk, &duck::Api::destroy_data_chunk> chunk(
        api().fetch_chunk(result_));
    ended_ = !chunk;
    for (std::size_t i = 0; chunk && i < readers_.size(); ++i) {
      readers_[i].read(api().data_chunk_get_vector(chunk.get(), i), 0,
                       api().data_chunk_get_size(chunk.get()), builders[i]);
    }
  }
  check_result();  // A failure looks like the end.

  Batch batch{.places = std::vector<Place>(builders[0].rows())};
  std::iota(batch.places.begin(), batch.places.end(), next_place_);
  next_place_ += batch.rows();
  for (std::size_t i = 0; i < builders.size(); ++i) {
    batch.columns.push_back(revealed(builders[i].finish(), schema_[i].type));
  }
  return batch;
}

void Statement::interrupt() { api().interrupt(connection_.get()); }

}  // namespace dray::sql
