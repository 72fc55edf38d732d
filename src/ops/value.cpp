#include "ops/value.h"

#include <fmt/core.h>

#include "core/text.h"

namespace pixlane::detail {

std::string show(const Value& value) {
  constexpr size_t kMostShown = 9;
  if (const auto* flag = value.get_if<bool>()) return *flag ? "true" : "false";
  if (const auto* integer = value.get_if<int64_t>()) return std::to_string(*integer);
  if (const auto* number = value.get_if<double>()) return fmt::format("{}", *number);
  if (const auto* text = value.get_if<std::string>()) return quote(*text);
  const auto* list = value.get_if<Value::List>();
  if (list == nullptr) return "empty";
  std::string shown = "(";
  for (size_t i = 0; i < list->size() && i <= kMostShown; ++i) {
    if (i > 0) shown += ", ";
    shown += i == kMostShown ? "..." : show((*list)[i]);
  }
  return shown + ")";
}

}  // namespace pixlane::detail
