#include "pipeline/recipe.h"

#include <array>

#include "core/fail.h"
#include "core/json.h"
#include "core/text.h"
#include "ops/nesting.h"
#include "ops/step_fields.h"
#include "pipeline/program.h"

namespace pixlane::detail {
namespace {

constexpr std::string_view kExample = R"({"pixlane": 1, "steps": [{"op": "resize", "size": 256}]})";

/// Checks all but the steps, and returns those.
const Value::List& steps_in(const Value& recipe) {
  const Value* version = recipe.find("pixlane");
  if (version == nullptr) fail(R"(it has no "pixlane" version; a recipe looks like {})", kExample);
  if (const auto number = FieldType<double>::read(*version); number != kRecipeVersion) {
    fail(R"("pixlane" is {}, but this release reads version {}{})", show(*version), kRecipeVersion,
         number > kRecipeVersion ? "; upgrade Pixlane" : ", as a number");
  }
  constexpr auto kKeys = std::to_array<std::string_view>({"pixlane", "steps"});
  for (const auto& [key, value] : *recipe.get_if<Value::Object>()) {
    if (std::ranges::count(kKeys, key) == 0) {
      fail("unknown key {}; {}", quote(key), suggest(key, kKeys));
    }
  }
  const Value* steps = recipe.find("steps");
  if (steps == nullptr || steps->get_if<Value::List>() == nullptr) {
    fail(R"(it has no list of "steps"; a recipe looks like {})", kExample);
  }
  return *steps->get_if<Value::List>();
}

}  // namespace

std::vector<Step> parse_recipe(std::string_view text, const std::filesystem::path& folder) {
  if (trim(text).empty()) fail("the recipe is empty");
  // The recipe, its list of steps and one step enclose each parameter, and a held step is inside
  // its holder and one or two lists.
  const Value recipe = parse_json(text, 3 + kMaxValueDepth + 2 * kMaxNesting);
  const Value::List& given = steps_in(recipe);
  if (given.size() > kMaxSteps + 1) {
    fail<LimitError>("it has more than {} steps, which is the limit", kMaxSteps);
  }
  std::vector<Step> steps;
  for (const Value& step : given) {
    try {
      steps.push_back(step_from(step, folder));
    } catch (...) {
      rethrow_about(fmt::format("step {}", steps.size() + 1));
    }
  }
  return steps;
}

std::string format_step(const Step& step) { return to_json(step_value(step)); }

std::string format_recipe(std::span<const Step> steps) {
  std::string text = fmt::format("{{\n  \"pixlane\": {},\n  \"steps\": [", kRecipeVersion);
  for (const Step& step : steps) {
    text += (&step == steps.data() ? "\n    " : ",\n    ") + format_step(step);
  }
  return text + "\n  ]\n}\n";
}

}  // namespace pixlane::detail
