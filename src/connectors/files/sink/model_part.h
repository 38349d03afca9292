#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connectors/files/sink/encoding.h"
#include "connectors/files/sink/target.h"
#include "connectors/files/source/open_file.h"

namespace dray::files {

// A folder's first file that is not empty. Parts that join it must be like it, or the folder could
// no longer be read as one. For one partition of a table, it may lie in another.
class ModelPart {
 public:
  // None if the folder is missing or holds no such file. `options` are the target's.
  static std::optional<ModelPart> find(const Target& target, const Options& options,
                                       const Settings& settings);

  // Whether it gives the columns' types, as well as their names.
  bool has_types() const { return format_ != nullptr && !format_->magic.empty(); }

  // If not, it only leads: it is empty and has no recorded columns, or is about to be replaced.
  bool binds() const { return binds_; }
  // Whether it stays in the target, and with it the layout that is there.
  bool stays() const { return stays_; }

  // Before Encoding::needs(): gives its format, codec and dialect where the options name none.
  void lead(Encoding& encoding, const std::string& source_format) const;
  // Refuses other partition columns than its folders have.
  void check_partitions(Partitioning& partitioning) const;
  // Gives its partition columns where the options name none, if `input` has them.
  void lend_partitions(Encoding& encoding, const Schema& input) const;
  // Those of the target's own partitions whose columns it does not hold.
  std::vector<Partition> unstored_partitions(const Encoding& encoding, const Schema& input) const;
  // Plans parts like this one, or refuses.
  SinkPlan plan(Encoding& encoding, const SinkInput& input) const;

 private:
  ModelPart(const Target& target, FileOpener opener, SourceFile file, const Format* format);

  static std::optional<ModelPart> first_in(const std::string& folder, const Target& target,
                                           const FileOpener& opener);
  static std::optional<ModelPart> beside(const std::string& folder, std::size_t depth,
                                         const Target& target, const FileOpener& opener);

  const Codec* codec() const { return naming_of(file_.name).codec; }
  bool has_format_of(const Encoding& encoding) const;
  void check_storage(const Encoding& encoding) const;
  std::shared_ptr<OpenFile> open(const Encoding& encoding, std::optional<bool> header) const;
  Schema read_columns(const Encoding& encoding, bool header) const;
  bool seems_to_have_header(const Encoding& encoding, const SinkInput& input) const;
  void lend_options(Encoding& encoding, const Decoder& decoder) const;
  SinkPlan plan_typed(Encoding& encoding, const SinkInput& input) const;
  SinkPlan plan_recorded(Encoding& encoding, const SinkInput& input, const Layout& layout) const;
  SinkPlan plan_text(Encoding& encoding, const SinkInput& input) const;
  SinkPlan plan_by_position(Encoding& encoding, const SinkInput& input) const;
  void check_count(const Schema& held, const Schema& given) const;
  std::vector<SinkPlan::Mapping> match(const Schema& held, const SinkInput& input) const;
  [[noreturn]] void refuse(const std::string& problem, const std::string& hint) const;

  const Target* target_;
  FileOpener opener_;  // With the target's options.
  SourceFile file_;
  const Format* format_;                      // Null for text whose name tells nothing.
  const Format* likely_ = nullptr;            // What such text seems to be.
  std::vector<std::string> partition_names_;  // Below the target, or its like.
  bool is_empty_ = false;
  bool binds_ = true;
  bool stays_ = false;
};

}  // namespace dray::files
