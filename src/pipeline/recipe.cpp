#include "pipeline/recipe.h"

#include <array>

#include "core/fail.h"
#include "core/json.h"
#include "core/text.h"
#include "ops/halftone_fields.h"
#include "pipeline/program.h"

namespace pixlane::detail {
namespace {

constexpr std::string_view kExample = R"({"pixlane": 1, "steps": [{"op": "resize", "size": 256}]})";

Step parse_step(const Value& json, const std::filesystem::path& folder) {
  const Value* name = json.find("op");
  if (name == nullptr || name->get_if<std::string>() == nullptr) {
    fail(R"(a step must be an object with an "op", such as {{"op": "resize", "size": 256}})");
  }
  const Operator& op = find_operator(*name->get_if<std::string>());
  Step step = op.defaults;
  for (const auto& [key, value] : *json.get_if<Value::Object>()) {
    if (key == "op") continue;
    const Parameter& parameter = op.parameter(key);
    parameter.set(step, names_file(parameter.kind, value)
                            ? Value((folder / *value.get_if<std::string>()).string())
                            : value);
  }
  for (const Parameter& parameter : op.parameters) {
    if (parameter.use == Use::kRequired && json.find(parameter.name) == nullptr) {
      fail("{}: {} is missing", op.name, parameter.name);
    }
  }
  check(step);
  return step;
}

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
  // The recipe, its list of steps and one step enclose each parameter.
  const Value recipe = parse_json(text, 3 + kMaxValueDepth);
  const Value::List& given = steps_in(recipe);
  if (given.size() > kMaxSteps + 1) {
    fail<LimitError>("it has more than {} steps, which is the limit", kMaxSteps);
  }
  std::vector<Step> steps;
  for (const Value& step : given) {
    try {
      steps.push_back(parse_step(step, folder));
    } catch (...) {
      rethrow_about(fmt::format("step {}", steps.size() + 1));
    }
  }
  return steps;
}

std::string format_step(const Step& step) {
  const Operator& op = operator_of(step);
  Value::Object members{{"op", op.name}};
  for (const Parameter& parameter : op.parameters) {
    Value value = parameter.get(step);
    // Stored states name their recipe by its text, which has a switch only if that is set.
    if (parameter.kind == Kind::kOptionalBool && value.get_if<bool>() == nullptr) continue;
    members.push_back({std::string(parameter.name), std::move(value)});
  }
  return to_json(members);
}

std::string format_recipe(std::span<const Step> steps) {
  std::string text = fmt::format("{{\n  \"pixlane\": {},\n  \"steps\": [", kRecipeVersion);
  for (const Step& step : steps) {
    text += (&step == steps.data() ? "\n    " : ",\n    ") + format_step(step);
  }
  return text + "\n  ]\n}\n";
}

}  // namespace pixlane::detail
