#include <arrow/array/data.h>
#include <arrow/io/interfaces.h>
#include <arrow/ipc/writer.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/format.h>

#include "formats/arrow_module/arrays.h"
#include "formats/arrow_module/bridge.h"
#include "formats/arrow_module/module.h"

namespace dray::columnar {
namespace {

class Output final : public arrow::io::OutputStream {
 public:
  explicit Output(dray::OutputStream& out) : out_(out) {}

  using arrow::io::OutputStream::Write;
  arrow::Status Write(const void* data, std::int64_t size) override {
    try {
      out_.write({static_cast<const char*>(data), static_cast<std::size_t>(size)});
    } catch (const Error& error) {
      return status_of(error);
    }
    written_ += size;
    return {};
  }
  arrow::Result<std::int64_t> Tell() const override { return written_; }
  arrow::Status Close() override { return {}; }
  bool closed() const override { return false; }

 private:
  dray::OutputStream& out_;
  std::int64_t written_ = 0;
};

arrow::ipc::IpcWriteOptions options_for(const std::string& compression) {
  arrow::ipc::IpcWriteOptions options;
  options.use_threads = false;
  options.memory_pool = arrow::system_memory_pool();
  if (compression == "zstd") {
    options.codec = unwrap(arrow::util::Codec::Create(arrow::Compression::ZSTD));
  } else if (compression == "lz4") {
    options.codec = unwrap(arrow::util::Codec::Create(arrow::Compression::LZ4_FRAME));
  } else if (!compression.empty() && compression != "none") {
    throw Error(Code::usage, "compression",
                "Arrow cannot be compressed with " + dray::quoted(compression),
                "use zstd, lz4 or none");
  }
  return options;
}

// Without dictionaries, each record batch is a message that depends on no other.
class IpcEncoder final : public Encoder {
 public:
  explicit IpcEncoder(const EncodeContext& context)
      : schema_(arrow_schema(context.schema)), options_(options_for(context.compression)) {}

  void begin(OutputStream& out) override {
    out.write(std::string_view(*unwrap(arrow::ipc::SerializeSchema(*schema_))));
  }

  Piece encode(std::span<const Batch> batches) const override {
    std::vector<arrow::ipc::IpcPayload> messages;
    for (const Batch& batch : batches) {
      arrow::ArrayDataVector arrays;
      for (const Column& column : batch.columns) {
        arrays.push_back(export_column(column, schema_->fields()[arrays.size()]->type()));
      }
      const auto rows = arrow::RecordBatch::Make(schema_, static_cast<std::int64_t>(batch.rows()),
                                                 std::move(arrays));
      columnar::check(arrow::ipc::GetRecordBatchPayload(*rows, options_, &messages.emplace_back()));
    }
    return [this, messages = std::move(messages)](OutputStream& out) {
      Output output(out);
      for (const arrow::ipc::IpcPayload& message : messages) {
        std::int32_t header_bytes = 0;
        columnar::check(arrow::ipc::WriteIpcPayload(message, options_, &output, &header_bytes));
      }
    };
  }

  // The end-of-stream marker: a message of no bytes.
  void end(OutputStream& out) override { out.write({"\xFF\xFF\xFF\xFF\0\0\0\0", 8}); }

 private:
  std::shared_ptr<arrow::Schema> schema_;
  arrow::ipc::IpcWriteOptions options_;
};

}  // namespace

std::unique_ptr<Encoder> encode_ipc(const EncodeContext& context) {
  for (const Field& field : context.schema) {
    if (nesting_of(field.type) > kMaxArrowNesting) {
      throw Error(
          Code::limit, "column " + dray::quoted(field.name),
          fmt::format("Arrow cannot hold a type nested more than {} deep", kMaxArrowNesting),
          "write Parquet or JSON Lines");
    }
  }
  return std::make_unique<IpcEncoder>(context);
}

}  // namespace dray::columnar
