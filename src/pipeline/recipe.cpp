#include "pipeline/recipe.h"

#include <array>
#include <nlohmann/json.hpp>
#include <set>

#include "core/fail.h"
#include "core/text.h"
#include "ops/halftone_fields.h"
#include "pipeline/program.h"

namespace pixlane::detail {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kExample = R"({"pixlane": 1, "steps": [{"op": "resize", "size": 256}]})";

/// Refuses deep nesting before it is built, and repeated keys, which the library would let pass.
Json parse_json(std::string_view text) {
  constexpr int kMaxDepth = 3 + kMaxValueDepth;  // The recipe, its steps and one step come first.
  std::vector<std::set<std::string>> keys;
  size_t objects = 0;
  const auto watch = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > kMaxDepth) fail<LimitError>("it is nested more than {} deep", kMaxDepth);
    if (event == Json::parse_event_t::object_start) keys.emplace_back();
    if (event == Json::parse_event_t::object_end) keys.pop_back();
    if (event == Json::parse_event_t::key &&
        !keys.back().insert(parsed.get<std::string>()).second) {
      fail("the key {} is given twice", quote(parsed.get<std::string>()));
    }
    // The library takes quadratic time over a long list of objects when it has a callback.
    if (event == Json::parse_event_t::object_start && ++objects > kMaxSteps + 1) {
      fail<LimitError>("it has more than {} steps, which is the limit", kMaxSteps);
    }
    return true;
  };
  try {
    return Json::parse(text, watch, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();  // It starts with "[json.exception.id] ".
    fail("it is not valid JSON: {}", message.substr(message.find(' ') + 1, 300));
  }
}

Value value_of(const Json& json) {
  if (json.is_boolean()) return {json.get<bool>()};
  if (json.is_string()) return {json.get<std::string>()};
  if (json.is_number_integer() && std::abs(json.get<double>()) < 0x1p63) {
    return {json.get<int64_t>()};
  }
  if (json.is_number()) return {json.get<double>()};
  if (json.is_object()) return {"{...}"};
  if (!json.is_array()) return {};
  Value::List list;
  for (const Json& item : json) list.push_back(value_of(item));
  return {std::move(list)};
}

std::string format_value(const Value& value) {
  return std::visit(
      []<class T>(const T& content) -> std::string {
        if constexpr (std::is_same_v<T, Value::List>) {
          std::string list = "[";
          for (const Value& item : content) {
            list += (list.size() > 1 ? ", " : "") + format_value(item);
          }
          return list + "]";
        } else if constexpr (std::is_same_v<T, std::monostate>) {
          return "null";
        } else {
          return Json(content).dump();
        }
      },
      value.content);
}

Step parse_step(const Json& json, const std::filesystem::path& folder) {
  if (!json.is_object() || !json.contains("op") || !json["op"].is_string()) {
    fail(R"(a step must be an object with an "op", such as {{"op": "resize", "size": 256}})");
  }
  const Operator& op = find_operator(json["op"].get<std::string>());
  Step step = op.defaults;
  for (const auto& [key, given] : json.items()) {
    if (key == "op") continue;
    const Parameter& parameter = op.parameter(key);
    Value value = value_of(given);
    if (names_file(parameter.kind, value)) value = {(folder / given.get<std::string>()).string()};
    parameter.set(step, value);
  }
  for (const Parameter& parameter : op.parameters) {
    if (parameter.use == Use::kRequired && !json.contains(parameter.name)) {
      fail("{}: {} is missing", op.name, parameter.name);
    }
  }
  check(step);
  return step;
}

void check_envelope(const Json& recipe) {
  if (!recipe.is_object() || !recipe.contains("pixlane")) {
    fail(R"(it has no "pixlane" version; a recipe looks like {})", kExample);
  }
  if (const Json& version = recipe["pixlane"]; version != kRecipeVersion) {
    fail(R"("pixlane" is {}, but this release reads version {}{})", show(value_of(version)),
         kRecipeVersion,
         version.is_number() && version > kRecipeVersion ? "; upgrade Pixlane" : ", as a number");
  }
  constexpr auto kKeys = std::to_array<std::string_view>({"pixlane", "steps"});
  for (const auto& [key, value] : recipe.items()) {
    if (std::ranges::count(kKeys, key) == 0) {
      fail("unknown key {}; {}", quote(key), suggest(key, kKeys));
    }
  }
  if (!recipe.contains("steps") || !recipe["steps"].is_array()) {
    fail(R"(it has no list of "steps"; a recipe looks like {})", kExample);
  }
}

}  // namespace

std::vector<Step> parse_recipe(std::string_view text, const std::filesystem::path& folder) {
  if (trim(text).empty()) fail("the recipe is empty");
  const Json recipe = parse_json(text);
  check_envelope(recipe);
  std::vector<Step> steps;
  for (const Json& step : recipe["steps"]) {
    try {
      steps.push_back(parse_step(step, folder));
    } catch (...) {
      rethrow_about(fmt::format("step {}", steps.size() + 1));
    }
  }
  return steps;
}

std::string format_recipe(std::span<const Step> steps) {
  std::string text = fmt::format("{{\n  \"pixlane\": {},\n  \"steps\": [", kRecipeVersion);
  for (const Step& step : steps) {
    const Operator& op = operator_of(step);
    text += fmt::format("{}\n    {{\"op\": \"{}\"", &step == steps.data() ? "" : ",", op.name);
    for (const Parameter& parameter : op.parameters) {
      text += fmt::format(", \"{}\": {}", parameter.name, format_value(parameter.get(step)));
    }
    text += '}';
  }
  return text + "\n  ]\n}\n";
}

}  // namespace pixlane::detail
