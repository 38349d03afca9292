#include "dray/read_back.h"

#include <utility>

#include "dray/registry.h"

namespace dray {

ReadBack::ReadBack(Endpoint target, Settings settings)
    : target_(std::move(target)), settings_(std::move(settings)) {}

std::string ReadBack::name() const { return redacted(target_.url); }

ReadBackPlan ReadBack::plan(const SinkInput& input) {
  ReadBackPlan plan{.by_position = input.positional, .parts = {part_at(target_.url)}};
  for (const Field& field : input.schema) {
    plan.columns.push_back({plan.columns.size(), {field.name, {.kind = Kind::untyped}}});
  }
  return plan;
}

ReadBackPlan::Part ReadBack::part_at(std::string url, const Options::Values& more) const {
  const Connector& connector = registry().connector_for(url);
  Endpoint source{std::move(url), Options(more)};
  for (const Option* option : connector.read_options) {
    if (!target_.options.has(*option) || source.options.has(*option)) continue;
    source.options.set(std::string(option->name), target_.options.text(*option));
  }
  return {[&connector, source, settings = settings_] {
    return connector.open_source(source, {.settings = settings});
  }};
}

}  // namespace dray
