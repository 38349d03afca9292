#include "formats/text/reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "core/text.h"
#include "dray/error.h"
#include "dray/values.h"
#include "formats/text/gather.h"
#include "formats/text/hive_values.h"
#include "formats/text/record.h"

namespace dray::text {
namespace {

constexpr std::string_view kQuoteHint =
    "double a quote inside quotes, or name the file's own way with -r escape= or -r quote=";

std::size_t count_of(char byte, std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count(text, byte));
}

// Tokenizes a batch's text again if one of its rows is ever rejected.
class TextOrigin final : public Origin {
 public:
  TextOrigin(std::string source, Syntax syntax, Buffer text, std::uint64_t first_record,
             std::uint64_t first_line)
      : source_(std::move(source)),
        syntax_(std::move(syntax)),
        text_(std::move(text)),
        first_record_(first_record),
        first_line_(first_line) {}

  Location locate(std::uint64_t record) const override {
    std::call_once(indexed_, [this] { index(); });
    const Entry& entry = entries_.at(record - first_record_);
    return {source_, first_line_ + entry.lines_before,
            std::string(field_between(text_.view(), entry.before, entry.newline, syntax_))};
  }

 private:
  struct Entry {
    std::uint32_t before;
    std::uint32_t newline;
    std::uint32_t lines_before;
  };

  void index() const {
    Tokenizer tokenizer(syntax_);
    Entry entry{.before = UINT32_MAX};
    for (const std::uint32_t newline : tokenizer.tokenize(text_.view()).newlines) {
      entry.newline = newline;
      entries_.push_back(entry);
      const auto record = text_.view().substr(entry.before + 1U, newline - entry.before);
      entry.lines_before += static_cast<std::uint32_t>(count_of(syntax_.newline, record));
      entry.before = newline;
    }
  }

  std::string source_;
  Syntax syntax_;
  Buffer text_;
  std::uint64_t first_record_;
  std::uint64_t first_line_;
  mutable std::once_flag indexed_;
  mutable std::vector<Entry> entries_;
};

class TextReader final : public Reader {
 public:
  TextReader(const TextInput& input, const Layout& layout, const Split& split,
             std::vector<std::size_t> columns, InstructionSet set)
      : input_(&input),
        layout_(&layout),
        syntax_(&layout.dialect.syntax),
        columns_(std::move(columns)),
        set_(set),
        blocks_(input.open(*syntax_, split)),
        tokenizer_(*syntax_, set) {
    for (std::size_t byte = 0; byte < may_be_blank_.size() && layout.fields > 1; ++byte) {
      const auto first = static_cast<char>(byte);
      may_be_blank_[byte] = may_begin_padding(first) || first == syntax_->delimiter[0];
    }
  }

  std::optional<Batch> next() override {
    while (!text_.empty() || next_block()) {
      if (text_.empty()) continue;
      throw_if_stopped();
      Batch batch = read_batch();
      if (batch.rows() > 0 || !batch.rejects.empty()) return batch;
    }
    return std::nullopt;
  }

 private:
  bool next_block() {
    const std::optional<Block> block = blocks_->next();
    if (!block) return false;
    text_ = block->text;
    if (layout_->dialect.is_delimited())
      text_ = text_.slice(0, without_end_mark(text_.view()).size());
    line_ = block->start.line;
    return true;
  }

  Batch read_batch() {
    tokens_ = tokenizer_.tokenize(text_.view(), input_->settings().batch_bytes);
    if (tokens_.size == 0) refuse_wide_record(*input_, line_);
    const Buffer text = text_.slice(0, tokens_.size);
    Batch batch;
    batch.origin = std::make_shared<TextOrigin>(input_->name(), *syntax_, text, record_, line_);
    select_rows(text.view(), batch);
    batch.columns = gather_fields(text.view(), batch.rows());
    assign_types(batch);

    text_ = text_.slice(text.size(), text_.size() - text.size());
    record_ += tokens_.newlines.size();
    const bool spans_lines = tokens_.has_quotes && !text_.empty();
    line_ += spans_lines ? last_boundary(text.view(), {.newline = syntax_->newline}, set_).lines
                         : tokens_.newlines.size();
    return batch;
  }

  std::vector<Column> gather_fields(std::string_view text, std::size_t count) const {
    // Hive's escapes stay until a nested value has been taken apart.
    Tokens tokens = tokens_;
    Dialect dialect = layout_->dialect;
    if (dialect.is_hive()) {
      tokens.has_quotes = false;
      dialect.syntax.escape.reset();
    }
    const Rows rows{text, &tokens, {firsts_.data(), count}, layout_->fields};
    return gather(rows, columns_, dialect, set_);
  }

  // Only a record that the scan casts doubt on is looked at closely.
  void select_rows(std::string_view text, Batch& batch) {
    const bool passes_bytes = !layout_->dialect.is_delimited() && input_->charset().is_utf8();
    has_bad_bytes_ = !passes_bytes && !is_utf8(tokens_.beyond_ascii);
    const bool doubtful = has_bad_bytes_ || tokens_.text_after_quote || tokens_.unclosed ||
                          layout_->fields > layout_->schema.size();
    const std::span<const std::uint32_t> separators = tokens_.separators;
    const std::size_t fields = layout_->fields;
    firsts_.resize(tokens_.newlines.size());
    batch.places.resize(tokens_.newlines.size());
    std::size_t rows = 0;
    std::size_t first = 0;
    Place place = record_;
    for (const std::uint32_t newline : tokens_.newlines) {
      firsts_[rows] = static_cast<std::uint32_t>(first);
      batch.places[rows] = place++;
      if (!doubtful && first + fields < separators.size() &&
          separators[first + fields] == newline &&
          (fields == 1 || !may_be_blank_[static_cast<std::uint8_t>(text[separators[first] + 1U])]))
          [[likely]] {
        first += fields;
        ++rows;
        continue;
      }
      const Record record(text, tokens_, first, newline, *syntax_);
      first += record.size();
      if (is_blank(record)) continue;
      if (std::optional<Reject> reject = fault_of(record, newline == text.size())) {
        reject->place = place - 1;
        batch.rejects.push_back(std::move(*reject));
      } else {
        ++rows;
      }
    }
    batch.places.resize(rows);
  }

  bool is_blank(const Record& record) const {
    const std::string_view text = record.text();
    if (layout_->fields == 1) return false;
    if (text.empty()) return true;
    if (layout_->dialect.is_hive() && record.size() == layout_->fields) return false;
    if (!may_be_blank_[static_cast<std::uint8_t>(text[0])]) return false;
    if (layout_->skips_empty_rows && record.is_empty_from(0)) return true;
    const bool all_null = record.size() == layout_->fields && record.has_only_delimiters();
    return !all_null && without_padding(text).empty();
  }

  std::uint64_t line_of(const Record& record) const {
    return line_ + count_of(syntax_->newline, text_.view().substr(0, record.offset()));
  }

  std::string name_of_field(std::size_t field) const {
    return field < layout_->schema.size() ? layout_->schema[field].name : "";
  }

  std::optional<Reject> fault_of(const Record& record, bool is_last) {
    if (record.size() > kMaxColumns) refuse_wide_record(*input_, line_of(record));
    if (is_last && tokens_.unclosed) {
      // The lines that it swallowed are not one bad row that a job could do without.
      if (trimmed(record.text()).find(syntax_->newline) != std::string_view::npos) {
        refuse_open_quote(*input_, line_of(record));
      }
      return Reject{.column = name_of_field(record.size() - 1),
                    .reason = "the quote that opens the field is never closed",
                    .hint = std::string(kQuoteHint)};
    }
    std::optional<Reject> reject;
    if (tokens_.text_after_quote) reject = quoting_fault(record);
    if (!reject && has_bad_bytes_) reject = encoding_fault(record);
    if (!reject) reject = width_fault(record);
    if (const std::size_t more = reject ? count_of(syntax_->newline, record.text()) : 0; more > 0) {
      reject->reason += fmt::format(" (its quotes span {})", counted(more + 1, "line"));
    }
    return reject;
  }

  std::optional<Reject> quoting_fault(const Record& record) {
    for (std::size_t i = 0; i < record.size(); ++i) {
      scrap_.clear();
      if (decode_field(record.field(i), layout_->dialect, scrap_) != FieldForm::malformed) continue;
      return Reject{.column = name_of_field(i),
                    .reason = dray::quoted(record.field(i)) + " has text after its closing quote",
                    .hint = std::string(kQuoteHint)};
    }
    return std::nullopt;
  }

  std::optional<Reject> encoding_fault(const Record& record) const {
    if (is_utf8(record.text())) return std::nullopt;
    const Schema& schema = layout_->schema;
    const bool transcoded = !input_->charset().is_utf8();
    for (std::size_t i = 0; i < record.size(); ++i) {
      const bool binary = !transcoded && i < schema.size() && takes_any_bytes(schema[i].type);
      if (binary || is_utf8(record.field(i))) continue;
      Reject reject = input_->bad_bytes();
      reject.column = name_of_field(i);
      if (!transcoded) {
        reject.reason = dray::quoted(record.field(i)) + " is not UTF-8";
        if (layout_->dialect.is_hive()) return reject;
        reject.hint += "; for binary data, give the column the type blob in -r columns=";
      }
      return reject;
    }
    return std::nullopt;
  }

  std::optional<Reject> width_fault(const Record& record) const {
    const std::size_t columns = layout_->schema.size();
    const bool holds_columns = record.size() >= columns && record.is_empty_from(columns);
    if (holds_columns && (record.size() == layout_->fields || syntax_->padded)) return std::nullopt;
    Reject reject{.reason = fmt::format("the record has {}, not {}",
                                        counted(record.size(), "field"), layout_->fields)};
    if (layout_->dialect.is_hive()) {
      reject.hint =
          "a value may hold a delimiter or line end; if it is escaped, give -r 'escape=\\'";
    } else if (holds_columns) {
      reject.hint = "-r trim=true ignores delimiters at the end of a line";
    } else if (record.size() == layout_->fields) {
      reject.reason = fmt::format("the record has a value past its {}", counted(columns, "column"));
      reject.hint = "name every field with -r columns=";
    } else if (record.size() > columns) {
      reject.hint = fmt::format("quote a value that holds {}, or set -r delimiter=",
                                dray::quoted(syntax_->delimiter));
      if (!syntax_->padded && syntax_->quote &&
          record.text().find(syntax_->delimiter + ' ' + *syntax_->quote) != std::string::npos) {
        reject.hint = "-r trim=true allows spaces before a quote";
      }
    } else {
      reject.hint = fmt::format(
          "the delimiter is {}: set another with -r delimiter=, or leave out "
          "lines above the table with -r skip=",
          dray::quoted(syntax_->delimiter));
    }
    return reject;
  }

  Column typed(Column column, const Type& type, std::vector<Fault>& faults) const {
    if (layout_->dialect.is_hive()) {
      column = hive::read_fields(column, type, layout_->dialect, layout_->spelling, faults);
    } else {
      column.type = {.kind = Kind::untyped, .spelling = layout_->spelling};
    }
    if (type.kind != Kind::untyped && !takes_any_bytes(type)) return convert(column, type, faults);
    column.type = type;
    return column;
  }

  void assign_types(Batch& batch) const {
    std::vector<Reject> rejects;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const Field& field = layout_->schema[columns_[i]];
      std::vector<Fault> faults;
      const Column fields = std::move(batch.columns[i]);
      batch.columns[i] = typed(fields, field.type, faults);
      for (Fault& fault : faults) {
        if (fields.text(fault.row).empty() && layout_->dialect.null != "") {
          fault.hint = "pass -r null= if an empty field means NULL";
        }
        rejects.push_back({batch.places[fault.row], field.name,
                           dray::quoted(fields.text(fault.row)) + ' ' + fault.reason,
                           std::move(fault.hint)});
      }
    }
    if (!rejects.empty()) reject_rows(batch, rejects);
  }

  const TextInput* input_;
  const Layout* layout_;
  const Syntax* syntax_;
  std::vector<std::size_t> columns_;
  InstructionSet set_;
  std::unique_ptr<BlockReader> blocks_;
  Tokenizer tokenizer_;
  std::array<bool, 256> may_be_blank_{};  // By a record's first byte.

  // What is left of the block, and the numbers of its first record and line.
  Buffer text_;
  std::uint64_t record_ = 0;
  std::uint64_t line_ = 0;

  Tokens tokens_;
  bool has_bad_bytes_ = false;
  RowList firsts_;
  Bytes scrap_;
};

}  // namespace

std::unique_ptr<Reader> open_reader(const TextInput& input, const Layout& layout,
                                    const Split& split, std::vector<std::size_t> columns,
                                    InstructionSet set) {
  return std::make_unique<TextReader>(input, layout, split, std::move(columns), set);
}

void refuse_wide_record(const TextInput& input, std::uint64_t line) {
  throw Error(
      Code::limit, input.where(line),
      fmt::format("the record has more than the limit of {}", counted(kMaxColumns, "field")),
      "check the delimiter, or read whole lines with -r format=lines");
}

void refuse_open_quote(const TextInput& input, std::uint64_t line) {
  throw Error(Code::bad_input, input.where(line), "a quote in this record is never closed",
              "close it, or read quotes as ordinary text with -r quote=");
}

}  // namespace dray::text
