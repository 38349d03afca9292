#pragma once

#include <parquet/metadata.h>

#include <memory>
#include <optional>
#include <string>

#include "formats/columnar/clock.h"

namespace dray::columnar {

// Notes in a footer.
inline constexpr const char* kHiveZone = "writer.time.zone";
inline constexpr const char* kHiveProleptic = "writer.date.proleptic";
inline constexpr const char* kNoColumns = "dray.no_columns";

// Who wrote a Parquet file, and what that means for values which the format itself leaves open.
class ParquetOrigin {
 public:
  // The arguments must outlive this.
  ParquetOrigin(const parquet::FileMetaData& footer, const Options& options,
                const std::string& file);

  bool has_no_columns() const { return footer_.num_rows() == 0 && note(kNoColumns); }
  // Spark's INT96 is an instant. That of the others is a reading of a clock.
  bool is_spark() const { return is_spark_; }
  bool leaves_text_unmarked() const { return leaves_text_unmarked_; }

  // Each is null where the values need no correction.
  std::shared_ptr<const Clock> clock_of_dates() const;
  std::shared_ptr<const Clock> clock_of_instants() const;
  std::shared_ptr<const Clock> clock_of_int96() const;

 private:
  std::optional<std::string> note(const char* key) const;
  std::optional<std::string> zone(const char* key) const;
  bool spark_was_julian(const char* key, const char* first_gregorian_version) const;
  std::shared_ptr<const Clock> clock_of_old_spark() const;

  const parquet::FileMetaData& footer_;
  const Options& options_;
  const std::string& file_;
  bool is_spark_;
  bool is_hive_;
  bool leaves_text_unmarked_;
  mutable std::shared_ptr<const Clock> zoned_;  // Shared by the columns, as it is large.
};

}  // namespace dray::columnar
