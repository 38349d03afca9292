#include <utility>

#include "connectors/files/options.h"
#include "connectors/files/sink/file_writer.h"
#include "connectors/files/sink/sinks.h"
#include "dray/error.h"

namespace dray::files {
namespace {

// Has no contents to keep, so every mode is an overwrite, and there is no lock and no record.
class StreamSink final : public Sink {
 public:
  StreamSink(Address address, const Options& options, const SinkContext& context)
      : address_(std::move(address)), encoding_(options, context.settings, address_.path) {
    if (options.has(kPermission)) {
      throw Error(Code::usage, "option permission", "the target is a stream, and no file is made");
    }
    if (context.state) {
      Unpacker fields(*context.state);
      encoding_.restore(fields);
    }
  }

  std::string name() const override { return address_.path == "-" ? "stdout" : address_.path; }
  Mode mode() const override { return Mode::overwrite; }

  SinkNeeds needs(const std::string& source_format) override {
    SinkNeeds needs = encoding_.needs(source_format);
    needs.shows_at_once = true;
    return needs;
  }

  SinkPlan plan(const SinkInput& input) override {
    SinkPlan plan = encoding_.plan(input);
    plan.method += ", streamed";
    plan.guarantee = "rows show as they are written, and a failed job cannot take them back";
    return plan;
  }

  void check(const Batch& batch, std::vector<Fault>& faults) const override {
    encoding_.check(batch, faults);
  }

  std::unique_ptr<Writer> open(const Attempt& attempt) override {
    if (attempt.task > 0) throw Error(Code::usage, name(), "only one task can write to a stream");
    const auto create = [this](const std::string& path, std::size_t /*buffer_bytes*/) {
      return address_.system->write_stream(path);
    };
    return open_file_writer(encoding_,
                            {.create = create, .file_name = address_.path, .files = {""}});
  }

  std::string state() const override {
    Packer packer;
    encoding_.save(packer);
    return packer.packed();
  }

  std::vector<RunRecord> lock() override { return {}; }
  void begin(const RunRecord& /*run*/) override {}
  void prepare(const std::vector<Receipt>& /*receipts*/) override {}
  void publish() override {}
  void finish(const RunRecord& /*run*/, bool /*keep_record*/) override {}
  void abort() override {}
  bool holds_data() override { return false; }
  std::vector<RunRecord> unfinished() override { return {}; }

 private:
  Address address_;
  Encoding encoding_;
};

}  // namespace

std::unique_ptr<Sink> open_stream_sink(const Address& address, const Options& options,
                                       const SinkContext& context) {
  return std::make_unique<StreamSink>(address, options, context);
}

}  // namespace dray::files
