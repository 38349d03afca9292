#include "formats/text/writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "dray/error.h"
#include "dray/values.h"
#include "formats/text/charset.h"
#include "formats/text/hive_speller.h"
#include "formats/text/quoting.h"
#include "formats/text/reader.h"

namespace dray::text {
namespace {

// Tells whether text comes back from a character set as it went in.
class RoundTrip {
 public:
  explicit RoundTrip(const Charset& charset)
      : there_(Converter::from_utf8(charset)), back_(Converter::to_utf8(charset)) {}

  bool keeps(std::string_view text) {
    encoded_.clear();
    decoded_.clear();
    if (!there_.encode(text, encoded_)) return false;
    back_.decode(encoded_.view(), true, decoded_);
    return decoded_.view() == text;
  }

 private:
  Converter there_;
  Converter back_;
  Bytes encoded_;
  Bytes decoded_;
};

// A column of fields, and what follows each of them.
struct Fields {
  const char* values;
  const std::int32_t* offsets;
  std::array<char, kLongestDelimiter> separator;
  std::size_t separator_size;
};

template <class Simd>
void join(std::span<const Fields> columns, std::size_t rows, char* to) {
  for (std::size_t row = 0; row < rows; ++row) {
    for (const Fields& column : columns) {
      const std::int32_t start = column.offsets[row];
      const auto size = static_cast<std::size_t>(column.offsets[row + 1] - start);
      to = copy_lanes<Simd>(to, column.values + start, size);
      store(to, column.separator);
      to += column.separator_size;
    }
  }
}

std::unique_ptr<Speller> speller_for(const EncodeContext& context, const Dialect& dialect,
                                     bool has_header, bool crlf, InstructionSet set) {
  const Spelling spelling = spelling_of(context.options);
  if (dialect.is_hive()) return hive::make_speller(dialect, spelling, has_header, set);
  return std::make_unique<Quoter>(dialect, spelling, context.schema.size(), has_header, crlf, set);
}

bool may_be_spelled(const Type& type, std::string_view text) {
  if (type.width() == 0) return true;
  ColumnBuilder probe({.kind = Kind::untyped});
  probe.append_bytes(text);
  std::vector<Fault> faults;
  convert(probe.finish(), type, faults);
  return faults.empty();
}

// NULL wherever the value's field is the text for NULL.
Column with_nulls_at(const Column& values, const Column& fields, std::string_view null) {
  const auto is_lost = [&](std::size_t row) {
    return fields.text(row) == null && !values.is_null(row);
  };
  std::size_t row = 0;
  while (row < values.rows && !is_lost(row)) ++row;
  if (row == values.rows) return values;
  ColumnBuilder kept(values.type);
  for (row = 0; row < values.rows; ++row) {
    is_lost(row) ? kept.append_null() : kept.append_from(values, row);
  }
  return kept.finish();
}

class TextEncoder final : public Encoder {
 public:
  TextEncoder(const EncodeContext& context, const Dialect& own, bool has_header, InstructionSet set)
      : dialect_(own),
        delimiter_(own.syntax.delimiter),
        line_end_(context.options.choice(kLineEnd) == "crlf" ? "\r\n" : "\n"),
        speller_(speller_for(context, own, has_header, line_end_.size() > 1, set)),
        charset_(Charset::to_write(context.options)),
        set_(set) {
    Bytes header;
    for (std::size_t i = 0; has_header && i < context.schema.size(); ++i) {
      speller_->append_name(context.schema[i].name, header);
      header.append(i + 1 < context.schema.size() ? own.syntax.delimiter : line_end_);
    }
    const std::string symbols = fmt::format("{}{}{}", own.syntax.delimiter, own.null.value_or(""),
                                            own.syntax.escape.value_or(' '));
    for (const std::string_view text : {header.view(), std::string_view(symbols)}) {
      if (charset_.is_utf8() || RoundTrip(charset_).keeps(text)) continue;
      throw Error(Code::usage, "option encoding",
                  fmt::format("{} cannot be written in {}", dray::quoted(text), charset_.name),
                  "write UTF-8, or choose other names or symbols");
    }
    header_ = encoded(std::move(header));
  }

  void check(const Batch& batch, std::vector<Fault>& faults) const override {
    if (batch.rows() == 0) return;
    const std::size_t before = faults.size();
    for (std::size_t i = 0; !charset_.is_utf8() && i < batch.columns.size(); ++i) {
      const Column& column = batch.columns[i];
      if (column.type.width() == 0) check_characters(speller_->fields_of(column, i), i, faults);
    }
    speller_->check(batch, faults);
    std::ranges::stable_sort(std::span(faults).subspan(before), {}, &Fault::row);
  }

  Column read_back(const Column& column) const override {
    Column values = speller_->replaced(column);
    const std::string null = dialect_.null.value_or("");
    if (!dialect_.null_is_explicit || !may_be_spelled(column.type, null)) return values;
    return with_nulls_at(values, speller_->fields_of(column, 1), null);
  }

  void begin(OutputStream& out) override {
    if (!charset_.mark.empty()) out.write(charset_.mark);
    if (!header_.empty()) out.write(header_.view());
  }

  Piece encode(std::span<const Batch> batches) const override {
    Bytes text;
    for (const Batch& batch : batches) {
      if (batch.rows() > 0 && !batch.columns.empty()) append_rows(batch, text);
    }
    return [bytes = encoded(std::move(text))](OutputStream& out) { out.write(bytes.view()); };
  }

 private:
  void check_characters(const Column& text, std::size_t index, std::vector<Fault>& faults) const {
    RoundTrip trip(charset_);
    const std::string_view all =
        text.values.view().substr(text.offset(0), text.offset(text.rows) - text.offset(0));
    // The halves of a character, in two values of any bytes, would pass as one.
    if (!takes_any_bytes(text.type) && trip.keeps(all)) return;
    for (std::size_t row = 0; row < text.rows; ++row) {
      if (trip.keeps(text.text(row))) continue;
      faults.push_back({row, index, "cannot be written in " + charset_.name, "write UTF-8"});
    }
  }

  void append_rows(const Batch& batch, Bytes& out) const {
    const std::size_t width = batch.columns.size();
    std::vector<Column> owners(width);
    std::vector<Fields> columns(width);
    std::size_t size = 0;
    for (std::size_t i = 0; i < width; ++i) {
      owners[i] = speller_->fields_of(batch.columns[i], i);
      const std::string& separator = i + 1 < width ? delimiter_ : line_end_;
      columns[i] = {
          owners[i].values.data(), owners[i].offsets.as<std::int32_t>(), {}, separator.size()};
      std::ranges::copy(separator, columns[i].separator.begin());
      size +=
          owners[i].offset(batch.rows()) - owners[i].offset(0) + batch.rows() * separator.size();
    }
    char* const to = out.extend(size);
    with_instructions(set_, [&]<class Simd>(Simd) { join<Simd>(columns, batch.rows(), to); });
  }

  Buffer encoded(Bytes text) const {
    if (charset_.is_utf8()) return text.finish();
    Bytes bytes;
    if (!Converter::from_utf8(charset_).encode(text.view(), bytes)) {
      throw Error(Code::bad_value, "", "the rows cannot be written in " + charset_.name);
    }
    return bytes.finish();
  }

  Dialect dialect_;
  std::string delimiter_;
  std::string line_end_;
  std::unique_ptr<Speller> speller_;
  Charset charset_;
  InstructionSet set_;
  Buffer header_;
};

}  // namespace

std::unique_ptr<Encoder> make_encoder(const EncodeContext& context, const Dialect& dialect,
                                      InstructionSet set) {
  const Options& options = context.options;
  const bool usual = context.whole && dialect.is_delimited() && !dialect.is_hive();
  const bool has_header = options.has(kHeader) ? options.flag(kHeader) : usual;
  return std::make_unique<TextEncoder>(context, dialect, has_header, set);
}

}  // namespace dray::text
