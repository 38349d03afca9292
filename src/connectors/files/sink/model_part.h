#pragma once

#include <optional>
#include <string>
#include <vector>

#include "connectors/files/sink/encoding.h"
#include "connectors/files/sink/target.h"
#include "connectors/files/source/open_file.h"

namespace dray::files {

// A folder's first file that is not empty. Parts that join it must be like it, or the folder could
// no longer be read as one.
class ModelPart {
 public:
  // None if the folder is missing or holds no such file. `options` are the target's.
  static std::optional<ModelPart> find(const Target& target, const Options& options,
                                       const Settings& settings);

  // Whether it gives the columns' types, as well as their names.
  bool has_types() const { return format_ != nullptr && !format_->magic.empty(); }

  // Before Encoding::needs(): gives its format, codec and dialect where the options name none.
  void lead(Encoding& encoding) const;
  // Refuses other partition columns than its folders have.
  void check_partitions(Partitioning& partitioning) const;
  // Gives its partition columns where the options name none, if `input` has them.
  void lend_partitions(Encoding& encoding, const Schema& input) const;
  // Plans parts like this one, or refuses.
  SinkPlan plan(Encoding& encoding, const SinkInput& input) const;

 private:
  ModelPart(const Target& target, FileOpener opener, SourceFile file, const Format* format);

  const Codec* codec() const { return naming_of(file_.name).codec; }
  std::vector<std::string> partition_names() const;
  void check_storage(const Encoding& encoding) const;
  Schema read_columns(const Encoding& encoding, bool header) const;
  SinkPlan plan_recorded(Encoding& encoding, const SinkInput& input, const Layout& layout) const;
  SinkPlan plan_text(Encoding& encoding, const SinkInput& input) const;
  SinkPlan plan_by_position(Encoding& encoding, const SinkInput& input) const;
  void check_count(const Schema& held, const Schema& given) const;
  std::vector<SinkPlan::Mapping> match(const Schema& held, const SinkInput& input) const;
  [[noreturn]] void refuse(const std::string& problem, const std::string& hint) const;

  const Target* target_;
  FileOpener opener_;  // With the target's options.
  SourceFile file_;
  const Format* format_;  // Null for text whose name tells nothing.
};

}  // namespace dray::files
