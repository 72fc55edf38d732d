// Steps as values, which is how a recipe has them, and the types of fields that hold steps.
#pragma once

#include <filesystem>

#include "core/fail.h"
#include "ops/field_types.h"
#include "pixlane/operators.h"

namespace pixlane::detail {

/// Returns a checked step. The files that it names are in `folder`.
Step step_from(const Value& json, const std::filesystem::path& folder = {});
/// Returns an object with the step's "op" and its parameters.
Value step_value(const Step& step);

/// A list among the steps stands for those steps in order.
template <>
struct FieldType<std::vector<Step>> {
  static constexpr Kind kKind = Kind::kSteps;
  static constexpr std::string_view kAllowed = "a list of one or more steps";
  static std::optional<std::vector<Step>> read(const Value& value);
  static Value write(const std::vector<Step>& steps);
  static bool is_valid(const std::vector<Step>& steps) { return !steps.empty(); }
};

/// A list may be empty.
template <>
struct FieldType<std::vector<std::vector<Step>>> {
  using Lists = std::vector<std::vector<Step>>;
  static constexpr Kind kKind = Kind::kStepLists;
  static constexpr std::string_view kAllowed = "one or more lists of steps";
  static std::optional<Lists> read(const Value& value) {
    const auto* given = value.get_if<Value::List>();
    if (given == nullptr) return std::nullopt;
    Lists lists;
    for (const Value& item : *given) {
      auto steps = FieldType<std::vector<Step>>::read(item);
      if (!steps) return std::nullopt;
      lists.push_back(std::move(*steps));
    }
    return lists;
  }
  static Value write(const Lists& lists) {
    Value::List all;
    for (const auto& steps : lists) all.push_back(FieldType<std::vector<Step>>::write(steps));
    return all;
  }
  static bool is_valid(const Lists& lists) { return !lists.empty(); }
};

template <>
struct FieldType<std::shared_ptr<const Lambda::Function>> {
  using Function = std::shared_ptr<const Lambda::Function>;
  static constexpr Kind kKind = Kind::kFunction;
  static constexpr std::string_view kAllowed = "a function, which a recipe cannot hold";
  static std::optional<Function> read(const Value& /*value*/) { return std::nullopt; }
  static Value write(const Function& function) {
    if (is_valid(function)) fail("the pipeline calls a function, which a recipe cannot hold");
    return {};
  }
  static bool is_valid(const Function& function) { return function && *function; }
};

}  // namespace pixlane::detail
