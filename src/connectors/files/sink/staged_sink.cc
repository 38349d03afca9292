#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <set>

#include "connectors/files/sink/file_writer.h"
#include "connectors/files/sink/model_part.h"
#include "connectors/files/sink/publisher.h"
#include "connectors/files/sink/sinks.h"
#include "connectors/files/source/open_file.h"
#include "dray/error.h"
#include "dray/values.h"

namespace dray::files {
namespace {

constexpr std::string_view kPartPrefix = "part-";

// Appended parts are numbered on, so that the folder reads back in the order of its runs.
std::uint64_t next_part_number(const Target& target) {
  std::uint64_t next = 0;
  if (!target.system.info(target.path)) return next;
  for (const FileInfo& entry : target.system.list(target.path)) {
    if (!entry.name.starts_with(kPartPrefix)) continue;
    std::uint32_t number = 0;
    std::from_chars(entry.name.data() + kPartPrefix.size(), entry.name.data() + entry.name.size(),
                    number);
    next = std::max(next, std::uint64_t{number} + 1);
  }
  return next;
}

void append_file(FileSystem& system, const std::string& from, std::uint64_t offset,
                 const std::string& to) {
  constexpr std::size_t kBlockBytes = std::size_t{1} << 20;
  const std::shared_ptr<const RandomAccessFile> input = system.open(from);
  const std::unique_ptr<OutputFile> output = system.append(to);
  Bytes block(kBlockBytes);
  for (; offset < input->size(); offset += kBlockBytes) {
    throw_if_stopped();
    const std::size_t size = std::min<std::uint64_t>(kBlockBytes, input->size() - offset);
    input->read_at(offset, block.data(), size);
    output->write({block.data(), size});
  }
  output->close();
}

// Each attempt writes into a folder of its own, and the first accepted one collects the others.
class StagedSink final : public Sink {
 public:
  StagedSink(const Address& address, const Options& options, const SinkContext& context)
      : target_(address),
        system_(target_.system),
        options_(options),
        mode_(mode_of(options, Mode::create)),
        encoding_(options, context.settings, target_.is_folder ? "" : staged_file_name(target_)) {
    if (!context.state) return;
    Unpacker fields(*context.state);
    staging_ = fields.text();
    model_ = fields.text();
    part_suffix_ = fields.text();
    first_part_ = fields.number();
    encoding_.restore(fields);
  }

  std::string name() const override { return target_.path; }
  Mode mode() const override { return mode_; }

  std::vector<RunRecord> lock() override {
    if (!publisher_) publisher_.emplace(target_, encoding_.settings().lock_timeout);
    std::vector<RunRecord> records = publisher_->records();
    if (target_.is_folder && !records.empty() && !holds_data()) {
      for (RunRecord& run : records) {
        // A run that wrote no rows has lost none, and its rerun must know that it made the folder.
        const bool made_it_empty =
            run.rows == 0 && run.mode != Mode::append && system_.info(target_.path);
        if (!made_it_empty) run.replaced = true;
      }
    }
    return records;
  }

  SinkNeeds needs(const std::string& source_format) override {
    if (mode_ == Mode::append && target_.is_folder) find_model_part();
    SinkNeeds needs = encoding_.needs(source_format);
    if (model_part_ && model_part_->has_types()) needs.types = false;
    needs.cheap_to_redo = true;
    return needs;
  }

  SinkPlan plan(const SinkInput& input) override {
    const bool exists = check_target();
    if (exists && target_.is_folder && mode_ == Mode::overwrite) check_spares(input.source_names);
    SinkPlan plan = model_part_ ? model_part_->plan(encoding_, input) : encoding_.plan(input);
    column_names_ = names_of(encoding_.schema());
    const auto is_storable = [](const std::string& name) { return is_utf8(name); };
    if (mode_ != Mode::append || input.positional ||
        !std::ranges::all_of(column_names_, is_storable))
      column_names_.clear();
    const bool by_files =
        exists && target_.is_folder && (mode_ == Mode::append || target_.stages_inside);
    plan.method += by_files ? ", written aside and moved into the folder"
                            : ", written aside and renamed into place";
    plan.guarantee =
        by_files
            ? "files show one by one, each whole; running the job again after a crash finishes it"
            : "the target shows the old contents or the new";
    return plan;
  }

  void begin(const RunRecord& run) override {
    publisher().begin(run, column_names_);
    staging_ = target_.staging();
    model_ = system_.info(target_.path) ? target_.path : "";
    if (mode_ == Mode::append) {
      part_suffix_ = "-" + run.instance;
      first_part_ = next_part_number(target_);
    }
  }

  void check(const Batch& batch, std::vector<Fault>& faults) const override {
    encoding_.check(batch, faults);
  }

  std::unique_ptr<Writer> open(const Attempt& attempt) override {
    WriterTask task = task_for(attempt);
    const std::string folder = join(staging_, task.folder);
    // Makes no folder above it, so an attempt that wakes after the job has ended fails here.
    system_.make_folder(folder, {.like = target_.is_folder ? model_ : ""});
    task.destination = {
        .create =
            [this, folder](const std::string& name, std::size_t buffer_bytes) {
              return system_.create(join(folder, name), {.like = target_.is_folder ? "" : model_,
                                                         .buffer_bytes = buffer_bytes});
            },
        .append = [this,
                   folder](const std::string& name) { return system_.append(join(folder, name)); }};
    return open_file_writer(encoding_, std::move(task));
  }

  void prepare(const std::vector<Receipt>& receipts) override {
    if (receipts.empty()) return prepare({open({.id = "empty"})->finish()});
    const bool exists = check_target();
    const std::string staged = Staged::unpack(receipts.front().staged).folder;
    std::uint64_t rows = 0;
    for (const Receipt& receipt : receipts) rows += receipt.rows_written;
    const std::set<std::string> names = collect(receipts, join(staging_, staged));
    const bool adds = exists && mode_ == Mode::append;
    if (adds) check_names_are_free(names);
    publisher().prepare(staged, rows, /*displaces=*/!adds || !holds_data());
  }

  void publish() override { publisher().publish(); }
  void finish(const RunRecord& run, bool keep_record) override {
    publisher().finish(run, keep_record);
  }
  void abort() override {
    if (publisher_) publisher_->abort();
  }

  bool holds_data() override {
    return system_.info(target_.path) &&
           holds_rows({&system_, target_.path}, options_, encoding_.settings());
  }

  std::vector<RunRecord> unfinished() override { return Publisher::unfinished(target_); }

  std::string state() const override {
    Packer packer;
    packer.text(staging_).text(model_).text(part_suffix_).number(first_part_);
    encoding_.save(packer);
    return packer.packed();
  }

 private:
  Publisher& publisher() {
    if (!publisher_) throw Error(Code::internal, target_.name, "the target is not locked");
    return *publisher_;
  }

  void find_model_part() {
    model_part_ = ModelPart::find(target_, options_, encoding_.settings());
    // The name of a routed file need not tell which kind of text it is.
    if (model_part_ && encoding_.is_routed() && !model_part_->has_types()) model_part_.reset();
    encoding_.follow(model_part_ ? model_part_->format() : nullptr,
                     model_part_ ? model_part_->codec() : nullptr);
  }

  // Refuses what the mode rules out. Returns whether the target exists.
  bool check_target() const {
    if (mode_ == Mode::append && !target_.is_folder) {
      throw Error(Code::usage, target_.name, "dray appends to folders, not to a single file",
                  "name a folder, with a / at its end: each run then adds a part");
    }
    const std::optional<FileInfo> found = system_.info(target_.path);
    if (!found) return false;
    if (target_.is_folder && found->kind != FileInfo::Kind::folder) {
      throw Error(Code::conflict, target_.name,
                  "this is a file, but a target without an extension is a folder",
                  "give the target an extension, or move the file away");
    }
    if (!target_.is_folder && found->kind != FileInfo::Kind::file) {
      throw Error(Code::conflict, target_.name,
                  "this is a folder, but a target with an extension is one file",
                  "end the name with / to write a folder");
    }
    if (mode_ == Mode::create) refuse_existing(target_);
    return true;
  }

  // Refuses to overwrite a folder that holds any of the source, or in which the user stands.
  void check_spares(const std::vector<std::string>& source_names) const {
    for (const std::string& source_name : source_names) {
      if (root_of(source_name) != root_of(target_.path)) continue;
      visit_files({&system_, source_name}, [&](const SourceFile& file) {
        if (!is_within(file.path, target_.path) && !is_within(file.name, target_.path)) return true;
        throw Error(Code::conflict, target_.name,
                    "overwriting this folder would remove the source " + file.name,
                    "write to another folder");
      });
    }
    if (is_within(local_file_system().canonical("."), target_.path)) {
      throw Error(Code::conflict, target_.name,
                  "overwriting this folder would remove the current one",
                  "name a folder for the output alone, or run the job from outside it");
    }
  }

  void check_names_are_free(const std::set<std::string>& names) const {
    for (const std::string& name : names) {
      if (!system_.info(join(target_.path, name))) continue;
      throw Error(Code::conflict, join(target_.name, name),
                  "the file already exists, and an append only adds files",
                  "make route give new names, or use --mode overwrite");
    }
  }

  WriterTask task_for(const Attempt& attempt) const {
    const bool has_parts = target_.is_folder && !encoding_.is_routed();
    WriterTask task{.folder = fmt::format("{}-{}", attempt.task, attempt.id),
                    .file_name = staged_file_name(target_),
                    .may_continue = attempt.task > 0 && !has_parts};
    if (task.may_continue && !encoding_.format().magic.empty()) {
      throw Error(Code::usage, target_.name,
                  "several tasks cannot write one file of the format " + encoding_.format().name,
                  "write a folder of parts");
    }
    if (has_parts) {
      task.file_name = fmt::format("{}{:05}{}{}", kPartPrefix, first_part_ + attempt.task,
                                   part_suffix_, encoding_.extensions());
    }
    if (attempt.task > 0) return task;
    const bool adds = mode_ == Mode::append && !model_.empty();
    if (encoding_.is_routed()) {
      task.files = encoding_.route_files();
      std::erase_if(task.files, [&](const std::string& name) {
        return adds && system_.info(join(model_, name));
      });
    } else if (!adds) {
      task.files = {task.file_name};
    }
    return task;
  }

  // Brings all the tasks' files into `folder`, which is the first task's, and returns their names.
  std::set<std::string> collect(const std::vector<Receipt>& receipts,
                                const std::string& folder) const {
    std::set<std::string> names;
    for (const Receipt& receipt : receipts) {
      const Staged staged = Staged::unpack(receipt.staged);
      for (const auto& [name, header_bytes] : staged.files) {
        const std::string from = join(join(staging_, staged.folder), name);
        const std::string to = join(folder, name);
        if (!names.insert(name).second) {
          append_file(system_, from, header_bytes, to);
        } else if (from != to) {
          system_.rename(from, to);
        }
      }
    }
    return names;
  }

  Target target_;
  FileSystem& system_;
  Options options_;
  Mode mode_;
  Encoding encoding_;
  std::optional<Publisher> publisher_;
  std::optional<ModelPart> model_part_;
  std::vector<std::string> column_names_;  // For the run's record.
  // Set by begin().
  std::string staging_;
  std::string model_;  // The existing target, whose permissions the new one takes.
  std::string part_suffix_;
  std::uint64_t first_part_ = 0;
};

}  // namespace

std::unique_ptr<Sink> open_staged_sink(const Address& address, const Options& options,
                                       const SinkContext& context) {
  return std::make_unique<StagedSink>(address, options, context);
}

}  // namespace dray::files
