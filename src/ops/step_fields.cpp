#include "ops/step_fields.h"

#include "core/fail.h"
#include "ops/halftone_fields.h"

namespace pixlane::detail {

Step step_from(const Value& json, const std::filesystem::path& folder) {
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

Value step_value(const Step& step) {
  const Operator& op = operator_of(step);
  Value::Object members{{"op", op.name}};
  for (const Parameter& parameter : op.parameters) {
    Value value = parameter.get(step);
    // Stored states name their recipe by its text, which has these only if they are set.
    const bool is_later = parameter.kind == Kind::kOptionalBool || parameter.use == Use::kAddition;
    if (is_later && value == parameter.get(op.defaults)) continue;
    members.push_back({std::string(parameter.name), std::move(value)});
  }
  return members;
}

std::optional<std::vector<Step>> FieldType<std::vector<Step>>::read(const Value& value) {
  const auto* list = value.get_if<Value::List>();
  if (list == nullptr) return std::nullopt;
  std::vector<Step> steps;
  for (const Value& item : *list) {
    try {
      auto together = read(item);
      steps.push_back(together ? RandomApply{std::move(*together), 1} : step_from(item));
    } catch (const Error&) {
      rethrow_about(fmt::format("step {}", steps.size() + 1));
    }
  }
  return steps;
}

Value FieldType<std::vector<Step>>::write(const std::vector<Step>& steps) {
  Value::List list;
  for (const Step& step : steps) list.push_back(step_value(step));
  return list;
}

}  // namespace pixlane::detail
