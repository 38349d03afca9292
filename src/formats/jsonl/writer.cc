#include "formats/jsonl/writer.h"

#include <algorithm>
#include <set>

#include "core/values/json.h"
#include "dray/error.h"
#include "dray/values.h"

namespace dray::jsonl {
namespace {

bool holds_documents(const Type& type) {
  const auto in_child = [](const Field& child) { return holds_documents(child.type); };
  return type.kind == Kind::json || std::ranges::any_of(type.children, in_child);
}

Fault fault_of(values::Refusal refusal, std::size_t column, const Type& type) {
  if (refusal.problem == values::Problem::not_finite) {
    return {refusal.row, column, "cannot be written as JSON, which has no NaN or infinity",
            "make it NULL or text, as in --select \"if(isfinite(x), x, null) as x\""};
  }
  return {refusal.row, column, "cannot be written as JSON, whose strings are UTF-8",
          type.kind == Kind::line
              ? "name the source's character set, as in -r encoding=windows-1252"
              : "encode it, as in --select \"to_base64(x) as x\", or write parquet"};
}

class JsonlEncoder final : public Encoder {
 public:
  explicit JsonlEncoder(const Schema& schema) {
    std::set<std::string_view> names;
    for (const Field& field : schema) {
      if (!is_utf8(field.name) || !names.insert(field.name).second) {
        throw Error(Code::usage, "",
                    dray::quoted(field.name) + " cannot be a key: it is repeated or not UTF-8",
                    "rename the column with --select");
      }
      Bytes label;
      values::append_json_string(label, Buffer::copy_of(field.name).view());
      label.append(":");
      members_.push_back(
          {label.finish(), field.type.kind == Kind::json, holds_documents(field.type)});
    }
  }

  void check(const Batch& batch, std::vector<Fault>& faults) const override {
    for (std::size_t column = 0; column < members_.size(); ++column) {
      for (const values::Refusal refusal : values::unfit_for_json(batch.columns[column])) {
        faults.push_back(fault_of(refusal, column, batch.columns[column].type));
      }
    }
  }

  Piece encode(std::span<const Batch> batches) const override {
    Bytes text;
    for (const Batch& batch : batches) {
      text.room(2 * batch.bytes());
      const std::vector<values::JsonWriter> writers(batch.columns.begin(),
                                                    batch.columns.begin() + std::ssize(members_));
      for (std::size_t row = 0; row < batch.rows(); ++row) append_row(text, batch, writers, row);
    }
    return [text = text.finish()](OutputStream& out) { out.write(text.view()); };
  }

 private:
  struct Member {
    Buffer label;
    bool omits_null;  // Since `null` is one of the column's values.
    bool may_break_lines;
  };

  void append_row(Bytes& text, const Batch& batch, const std::vector<values::JsonWriter>& writers,
                  std::size_t row) const {
    char separator = '{';
    for (std::size_t column = 0; column < members_.size(); ++column) {
      const Member& member = members_[column];
      if (member.omits_null && batch.columns[column].is_null(row)) continue;
      char* label = store(text.extend(1 + member.label.size()), std::exchange(separator, ','));
      copy_padded(label, member.label.data(), member.label.size());
      const std::size_t start = text.size();
      writers[column].append(text, row);
      if (!member.may_break_lines) continue;
      // In valid JSON, a line end can only be white space.
      const auto ends_line = [](char letter) { return letter == '\n' || letter == '\r'; };
      std::replace_if(text.data() + start, text.data() + text.size(), ends_line, ' ');
    }
    if (separator == '{') text.append_value('{');
    text.append("}\n");
  }

  std::vector<Member> members_;
};

}  // namespace

std::unique_ptr<Encoder> make_encoder(const EncodeContext& context) {
  return std::make_unique<JsonlEncoder>(context.schema);
}

}  // namespace dray::jsonl
