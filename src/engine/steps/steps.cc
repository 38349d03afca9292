#include "engine/steps/steps.h"

#include <fmt/format.h>

#include <unordered_set>

#include "core/text.h"
#include "dray/job_options.h"
#include "engine/steps/query_text.h"

namespace dray {

std::unique_ptr<Steps> plan_steps(const StepsContext& context) {
  const Options& options = context.options;
  const bool by_sql = options.has(kSql);
  const bool no_columns = context.input.schema().empty();
  if (no_columns && !by_sql && (options.has(kGroupBy) || !QueryText(options).aggregates())) {
    // An empty file has no columns for the steps to name, and no rows for them to work on.
    const Options none;
    return plan_row_steps(
        {none, context.input, context.others, context.calculator, context.budget});
  }
  std::unique_ptr<Steps> steps = no_columns ? nullptr : plan_row_steps(context);
  if (!steps) steps = plan_query_steps(context);

  if (!by_sql && !options.has(kSelect)) return steps;
  std::unordered_set<std::string> names;
  for (const Field& field : steps->shape().schema) {
    if (names.insert(lower(field.name)).second) continue;
    throw Error(Code::usage, by_sql ? "option sql" : "option select",
                fmt::format("two columns are named {}", dray::quoted(field.name)),
                "rename one with AS, or leave it out");
  }
  return steps;
}

}  // namespace dray
