#include "formats/jsonl/format.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.h"
#include "dray/error.h"
#include "dray/values.h"
#include "dray/workers.h"
#include "formats/jsonl/reader.h"
#include "formats/jsonl/record.h"
#include "formats/jsonl/writer.h"

namespace dray {
namespace jsonl {
namespace {

constexpr Option kColumns{
    .name = "columns",
    .help =
        "The keys to read, each with an optional SQL type: id bigint, name, seen timestamp. "
        "Default: every key."};
constexpr Option kDateFormat{
    .name = "date_format",
    .help =
        "How the dates and timestamps that `columns` declares are written, as for strptime: "
        "%d/%m/%Y. Default: ISO 8601."};
constexpr Option kTimeZone{
    .name = "time_zone",
    .help =
        "The time zone of the timestamps that `columns` declares, such as Asia/Shanghai or +08:00. "
        "Default: UTC."};

constexpr std::size_t kSampleBytes = std::size_t{256} << 10;

Spelling spelling_of(const Options& options) {
  const Spelling spelling{options.text(kTimeZone), options.text(kDateFormat)};
  if (spelling != Spelling{} && !options.has(kColumns)) {
    throw Error(Code::usage, "", "date_format and time_zone apply only to declared columns",
                "say which strings are dates, as in -r 'columns=id, seen timestamp'");
  }
  check_spelling(spelling);
  return spelling;
}

// A file of ordinary JSON would otherwise have every line rejected, or nearly.
void refuse_other_json(const text::TextInput& input) {
  const text::Head head = input.head(kSampleBytes);
  std::string_view rest = trimmed(head.text.view());
  const std::string_view first = trimmed(take_line(rest));
  const bool valid = values::JsonReader(0).read(first) == values::JsonError::none;
  if (first.starts_with('[') && (!valid || rest.empty())) {
    throw Error(Code::bad_input, input.name(), "it is one JSON array, not an object on each line",
                "convert it first, as with jq -c '.[]'");
  }
  if (!valid && first.find("}\r{") != std::string_view::npos) {
    throw Error(Code::bad_input, input.name(), "its lines end in CR alone, not in LF or CRLF",
                "convert it first, as with tr '\\r' '\\n'");
  }
  if (first.starts_with('{') && !valid && trimmed(rest).starts_with('"')) {
    throw Error(Code::bad_input, input.name(),
                "it is pretty-printed JSON, whose objects span several lines",
                "put each object on one line, as with jq -c .");
  }
}

class JsonlDecoder final : public Decoder {
 public:
  JsonlDecoder(std::shared_ptr<const Input> input, const DecodeContext& context)
      : input_(std::move(input), context),
        picked_(parse_columns(context.options.text(kColumns))),
        spelling_(spelling_of(context.options)),
        target_columns_(context.target_columns),
        keys_(picked_) {
    refuse_other_json(input_);
    if (context.state) keys_.restore(*context.state);
    if (!context.state || keys_.all().empty()) sample();
    find_schema();
  }

  const Schema& schema() const override { return schema_; }
  std::string state() const override { return keys_.state(); }

  std::vector<std::string> notes() const override {
    std::vector<std::string> notes;
    for (const Key& key : keys_.all()) {
      if (key.kinds != 0) continue;
      notes.push_back(
          fmt::format("column {}: the first records have no such key", key.declared.name));
    }
    return notes;
  }

  std::unique_ptr<Splitter> split(std::size_t split_bytes) const override {
    return input_.split({}, {}, split_bytes);
  }

  std::unique_ptr<Reader> open(const Split& split,
                               const std::vector<std::size_t>& columns) const override {
    return open_reader(input_, keys_, spelling_, split, columns);
  }

  bool schema_is_sampled() const override {
    const auto untyped = [](const Field& field) { return field.type.kind == Kind::untyped; };
    return picked_.empty() || std::ranges::any_of(picked_, untyped);
  }

  void settle_schema() override {
    const Settings& settings = input_.settings();
    Workers workers(settings.threads, 2 * settings.threads);
    const std::unique_ptr<Splitter> splitter = split(settings.batch_bytes);
    while (const std::optional<Split> split = splitter->next()) {
      const std::unique_ptr<text::BlockReader> blocks = input_.open({}, *split);
      while (std::optional<text::Block> block = blocks->next()) {
        workers.submit([this, block = std::move(*block)] { return survey_apart(block); });
      }
    }
    workers.drain();
    find_schema();
  }

 private:
  // A JSON column gets each value as it was written: the string "123" must not become a number.
  void find_schema() {
    for (std::size_t at = 0; at < keys_.all().size(); ++at) {
      Field& declared = keys_[at].declared;
      const std::optional<std::size_t> home = find_field(target_columns_, declared.name);
      if (declared.type.kind == Kind::untyped && home &&
          target_columns_[*home].type.kind == Kind::json) {
        declared.type = {.kind = Kind::json};
      }
    }
    schema_ = keys_.schema();
  }

  Workers::Step survey_apart(const text::Block& block) {
    Keys found(picked_);
    survey(input_, block, found);
    return [this, found = std::move(found), line = block.start.line] {
      keys_.merge(found);
      check_key_count(keys_.all().size(), input_, line);
    };
  }

  // Reads on until there is a key, since a file without columns would count as empty.
  void sample() {
    const std::size_t limit = input_.settings().max_record_bytes;
    for (std::size_t size = std::min(kSampleBytes, limit);; size = std::min(size * 4, limit)) {
      const text::Head head = input_.head(size);
      const std::size_t lines = head.whole ? head.text.size() : head.text.view().rfind('\n') + 1;
      const std::optional<BadLine> bad = survey(input_, {head.text.slice(0, lines)}, keys_);
      if (!keys_.all().empty()) return;
      if (!head.whole && size < limit) continue;
      if (bad)
        throw Error(Code::bad_input, input_.where(bad->number), bad->reject.reason,
                    bad->reject.hint);
      const std::string_view seen = head.text.view().substr(0, lines);
      if (!trimmed(seen).empty()) {
        throw Error(Code::bad_input, input_.name(), "its objects have no keys",
                    "name the columns with -r columns=...");
      }
      if (head.whole) return;
      input_.refuse_long_record(std::ranges::count(seen, '\n') + 1, false);
    }
  }

  text::TextInput input_;
  Schema picked_;
  Spelling spelling_;
  Schema target_columns_;
  Keys keys_;
  Schema schema_;
};

}  // namespace
}  // namespace jsonl

Format jsonl_format() {
  return {
      .name = "jsonl",
      .summary = "JSON Lines: an object on each line, and a column for each key.",
      .extensions = {"jsonl", "ndjson", "json"},
      .other_magic = "{\"",  // Not `magic`, as its files may be empty, and can be joined.
      .read_options = {&jsonl::kColumns, &text::kEncoding, &jsonl::kDateFormat, &jsonl::kTimeZone},
      .typed = true,
      .decode =
          [](std::shared_ptr<const Input> input, const DecodeContext& context) {
            return std::make_unique<jsonl::JsonlDecoder>(std::move(input), context);
          },
      .encode = jsonl::make_encoder};
}

}  // namespace dray
