#include "engine/parcel.h"

#include <memory>

#include "dray/values.h"

namespace dray {

std::size_t Parcel::bytes() const {
  std::size_t total = batch.bytes();
  for (const Rejection& rejection : rejections) {
    total += sizeof rejection + rejection.reject.reason.size() + rejection.reject.hint.size();
    if (rejection.row) total += rejection.row->size();
  }
  for (const Parcel& target : targets) total += target.bytes();
  return total;
}

Unit unit_of(std::function<Parcel()> make, std::size_t bytes) {
  auto next = [make = std::move(make)]() mutable -> std::optional<Parcel> {
    if (!make) return std::nullopt;
    return std::exchange(make, nullptr)();
  };
  return {std::move(next), bytes};
}

Units then(Units units, std::function<void(Parcel&)> step) {
  auto shared_step = std::make_shared<const decltype(step)>(std::move(step));
  return [units = std::move(units), shared_step]() -> std::optional<Unit> {
    std::optional<Unit> unit = units();
    if (!unit) return unit;
    unit->next = [next = std::move(unit->next), shared_step] {
      std::optional<Parcel> parcel = next();
      if (parcel) (*shared_step)(*parcel);
      return parcel;
    };
    return unit;
  };
}

RowList all_but(const RowList& left_out, std::size_t rows) {
  RowList kept;
  kept.reserve(rows);
  auto next_left_out = left_out.begin();
  for (std::uint32_t row = 0; row < rows; ++row) {
    if (next_left_out != left_out.end() && *next_left_out == row) {
      ++next_left_out;
    } else {
      kept.push_back(row);
    }
  }
  return kept;
}

std::vector<std::string> rows_as_json(const Batch& batch, const Schema& schema,
                                      const RowList& rows) {
  Column records{.type = {.kind = Kind::record, .children = schema}, .rows = rows.size()};
  for (std::size_t i = 0; i < schema.size(); ++i) {
    records.children.push_back(take(batch.columns[i], rows));
    records.type.children[i].type = records.children[i].type;
  }
  const Column documents = to_json(records);
  std::vector<std::string> out;
  for (std::size_t i = 0; i < rows.size(); ++i) out.emplace_back(documents.text(i));
  return out;
}

}  // namespace dray
