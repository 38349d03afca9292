#include "formats/text/formats.h"

#include <fmt/format.h>

#include "dray/error.h"
#include "formats/text/detect.h"
#include "formats/text/hive_dialect.h"
#include "formats/text/writer.h"

namespace dray {
namespace text {
namespace {

class NoSplits final : public Splitter {
 public:
  std::optional<Split> next() override { return std::nullopt; }
};

class TextDecoder final : public Decoder {
 public:
  TextDecoder(TextInput input, Detection detection)
      : input_(std::move(input)), detection_(std::move(detection)) {}

  const Schema& schema() const override { return detection_.layout.schema; }
  bool positional() const override { return detection_.positional; }
  std::vector<std::string> notes() const override { return detection_.notes; }
  std::string state() const override { return detection_.state; }

  std::unique_ptr<Splitter> split(std::size_t split_bytes) const override {
    if (schema().empty()) return std::make_unique<NoSplits>();
    return input_.split(detection_.layout.dialect.syntax, detection_.layout.start, split_bytes);
  }
  std::unique_ptr<Reader> open(const Split& split,
                               const std::vector<std::size_t>& columns) const override {
    return open_reader(input_, detection_.layout, split, columns);
  }

 private:
  TextInput input_;
  Detection detection_;
};

Format delimited_format(std::string_view delimiter, bool guesses_delimiter) {
  Format format;
  format.read_options = format.write_options = {&kDelimiter, &kQuote,    &kEscape,  &kHeader,
                                                &kNull,      &kEncoding, &kTimeZone};
  format.read_options.insert(format.read_options.end(),
                             {&kColumns, &kSkip, &kTrim, &kDateFormat, &kDecimalSeparator});
  format.write_options.insert(format.write_options.end(), {&kLineEnd, &kReplaceDelimiters});
  format.stored_type = plain_type;
  format.decode = [=](std::shared_ptr<const Input> bytes, const DecodeContext& context) {
    Dialect dialect = dialect_of(context.options, delimiter);
    TextInput input(std::move(bytes), context);
    Detection detection = detect_table(input, context, std::move(dialect), guesses_delimiter);
    return std::make_unique<TextDecoder>(std::move(input), std::move(detection));
  };
  format.encode = [=](const EncodeContext& context) {
    return make_encoder(context, dialect_of(context.options, delimiter));
  };
  return format;
}

Format format_of_hive() {
  Format format{
      .name = "hive",
      .summary = "Hive's text tables: no quotes, byte 1 between fields, and \\N for NULL.",
      .stored_type = plain_type,
      .resembles = hive::resembles};
  format.read_options = format.write_options = {&hive::kDelimiter,
                                                &hive::kCollectionDelimiter,
                                                &hive::kMapKeyDelimiter,
                                                &hive::kEscape,
                                                &hive::kHeader,
                                                &hive::kNull,
                                                &kEncoding,
                                                &kTimeZone};
  format.read_options.insert(format.read_options.end(), {&kColumns, &kSkip, &kDateFormat});
  format.write_options.insert(format.write_options.end(), {&kLineEnd, &kReplaceDelimiters});
  format.decode = [](std::shared_ptr<const Input> bytes, const DecodeContext& context) {
    TextInput input(std::move(bytes), context);
    Detection detection = detect_table(input, context, hive::dialect_of(context.options), false);
    hive::check_nesting(detection.layout.dialect, detection.layout.schema);
    return std::make_unique<TextDecoder>(std::move(input), std::move(detection));
  };
  format.encode = [](const EncodeContext& context) {
    const Dialect dialect = hive::dialect_of(context.options);
    hive::check_nesting(dialect, context.schema);
    return make_encoder(context, dialect);
  };
  return format;
}

}  // namespace
}  // namespace text

Format csv_format() {
  Format format = text::delimited_format(",", true);
  format.name = "csv";
  format.summary = "Delimited text as in RFC 4180, with any delimiter.";
  format.extensions = {"csv"};
  return format;
}

Format tsv_format() {
  Format format = text::delimited_format("\t", false);
  format.name = "tsv";
  format.summary = "The same as csv, with tabs.";
  format.extensions = {"tsv", "tab"};
  return format;
}

Format hive_format() { return text::format_of_hive(); }

Format lines_format() {
  Format format{.name = "lines",
                .summary = "One text column, line; blank lines and any bytes pass through.",
                .read_options = {&text::kEncoding, &text::kSkip},
                .write_options = {&text::kEncoding, &text::kLineEnd, &text::kTimeZone},
                .stored_type = text::plain_type};
  format.decode = [](std::shared_ptr<const Input> bytes, const DecodeContext& context) {
    text::TextInput input(std::move(bytes), context);
    text::Detection detection = text::detect_lines(input, context);
    return std::make_unique<text::TextDecoder>(std::move(input), std::move(detection));
  };
  format.encode = [](const EncodeContext& context) {
    if (context.schema.size() > 1) {
      throw Error(Code::usage, "",
                  fmt::format("the format lines holds one column, but the rows have {}",
                              context.schema.size()),
                  "pick or build one with --select, or give -w format=csv");
    }
    return text::make_encoder(context, {});
  };
  return format;
}

}  // namespace dray
