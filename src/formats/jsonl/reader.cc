#include "formats/jsonl/reader.h"

#include <algorithm>
#include <mutex>

#include "dray/error.h"
#include "dray/values.h"
#include "formats/jsonl/record.h"

namespace dray::jsonl {
namespace {

using values::JsonKind;

// Every line has a record number, blank or not.
class LineOrigin final : public Origin {
 public:
  LineOrigin(std::string source, Buffer text, std::uint64_t first_record, std::uint64_t first_line)
      : source_(std::move(source)),
        text_(std::move(text)),
        first_record_(first_record),
        first_line_(first_line) {}

  Location locate(std::uint64_t record) const override {
    std::call_once(indexed_, [this] {
      for (std::string_view rest = text_.view(); !rest.empty();) lines_.push_back(take_line(rest));
    });
    const std::uint64_t index = record - first_record_;
    return {source_, first_line_ + index, std::string(lines_.at(index))};
  }

 private:
  std::string source_;
  Buffer text_;
  std::uint64_t first_record_;
  std::uint64_t first_line_;
  mutable std::once_flag indexed_;
  mutable std::vector<std::string_view> lines_;
};

// Gathers one key's values as text, and converts them a batch at a time.
class Gatherer {
 public:
  Gatherer(const Key& key, const Spelling& spelling)
      : name_(key.declared.name),
        type_(key.type()),
        declared_(key.declared.type.kind != Kind::untyped),
        stays_text_(key.column_type().kind == Kind::untyped),
        whole_documents_(type_.kind == Kind::json || type_.is_nested()),
        text_(whole_documents_ ? Type{.kind = Kind::json}
                               : Type{.kind = Kind::untyped, .spelling = spelling}) {
    if (type_.kind == Kind::string) expected_ = JsonKind::string;
    if (type_.kind == Kind::boolean) expected_ = JsonKind::boolean;
  }

  void add(std::size_t row, const values::JsonValue& value) {
    if (!whole_documents_) {
      if (value.kind == JsonKind::null) return;
      if (value.kind != expected_ && !declared_) throw Restart();
    }
    fill(row);
    text_.append_bytes(whole_documents_ ? value.raw : value.text);
  }

  // Adds a reject for each value that is not of the declared type.
  Column finish(Batch& batch) {
    fill(batch.rows());
    Column text = text_.finish();
    if (!declared_) {
      std::optional<Column> converted = convert_as_guessed(text, type_);
      if (!converted) throw Restart();
      if (!stays_text_) return std::move(*converted);
      text.type.spelling = {};
      return text;
    }
    std::vector<Fault> faults;
    Column converted = convert(text, type_, faults);
    for (Fault& fault : faults) {
      // The other hints name options of delimited text.
      if (fault.hint.find("date_format") == std::string::npos) fault.hint.clear();
      batch.rejects.push_back({batch.places[fault.row], name_,
                               dray::quoted(text.text(fault.row)) + ' ' + fault.reason,
                               std::move(fault.hint)});
    }
    return converted;
  }

 private:
  void fill(std::size_t rows) {
    while (text_.rows() < rows) text_.append_null();
  }

  std::string name_;
  Type type_;
  bool declared_;
  bool stays_text_;
  bool whole_documents_;
  JsonKind expected_ = JsonKind::number;
  ColumnBuilder text_;
};

class JsonlReader final : public Reader {
 public:
  JsonlReader(const text::TextInput& input, const Keys& keys, const Spelling& spelling,
              const Split& split, const std::vector<std::size_t>& columns)
      : input_(input),
        picked_(keys.is_picked()),
        blocks_(input.open({}, split)),
        parser_(input, keys),
        gatherer_of_(keys.all().size()) {
    gatherers_.reserve(columns.size());
    for (const std::size_t column : columns) {
      gatherer_of_[column] = &gatherers_.emplace_back(keys.all()[column], spelling);
    }
  }

  std::optional<Batch> next() override {
    if (rest_.empty()) {
      std::optional<text::Block> block = blocks_->next();
      if (!block) return std::nullopt;
      rest_ = std::move(block->text);
      line_ = block->start.line;
    }
    Batch batch = gather();
    const std::size_t bad_lines = batch.rejects.size();
    for (Gatherer& gatherer : gatherers_) batch.columns.push_back(gatherer.finish(batch));
    if (batch.rejects.size() > bad_lines) reject_rows(batch, {});
    return batch;
  }

 private:
  Batch gather() {
    // A missing key and a rejected line take room too.
    const std::size_t row_bytes = sizeof(Place) + gatherers_.size() * sizeof(std::int64_t);
    constexpr std::size_t kRejectBytes = 256;
    Batch batch;
    std::string_view rest = rest_.view();
    std::uint64_t lines = 0;
    for (std::size_t bytes = 0; !rest.empty() && bytes <= input_.settings().batch_bytes; ++lines) {
      const std::string_view line = take_line(rest);
      bytes += std::max(line.size(), row_bytes);
      if (is_blank(line)) continue;
      if (std::optional<Reject> reject = parser_.parse(line, line_ + lines)) {
        batch.rejects.emplace_back(std::move(*reject)).place = record_ + lines;
        bytes += kRejectBytes;
        continue;
      }
      if (!picked_ && !parser_.strangers().empty()) throw Restart();
      for (const auto& [key, value] : parser_.members()) {
        if (Gatherer* gatherer = gatherer_of_[key]) gatherer->add(batch.rows(), *value);
      }
      batch.places.push_back(record_ + lines);
    }
    const std::size_t size = rest_.size() - rest.size();
    batch.origin =
        std::make_shared<LineOrigin>(input_.name(), rest_.slice(0, size), record_, line_);
    rest_ = rest_.slice(size, rest.size());
    record_ += lines;
    line_ += lines;
    return batch;
  }

  const text::TextInput& input_;
  bool picked_;
  std::unique_ptr<text::BlockReader> blocks_;
  RecordParser parser_;
  std::vector<Gatherer> gatherers_;
  std::vector<Gatherer*> gatherer_of_;  // For each key; null if it is not read.
  Buffer rest_;
  std::uint64_t record_ = 0;
  std::uint64_t line_ = 0;
};

}  // namespace

std::unique_ptr<Reader> open_reader(const text::TextInput& input, const Keys& keys,
                                    const Spelling& spelling, const Split& split,
                                    const std::vector<std::size_t>& columns) {
  return std::make_unique<JsonlReader>(input, keys, spelling, split, columns);
}

}  // namespace dray::jsonl
