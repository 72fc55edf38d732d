#include "core/value.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.h"

namespace pixlane::detail {

Value::Value() = default;
Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value& Value::operator=(const Value& other) = default;
Value& Value::operator=(Value&& other) noexcept = default;
Value::~Value() = default;
Value::Value(double number) : content(number) {}
Value::Value(std::string text) : content(std::move(text)) {}
Value::Value(List list) : content(std::move(list)) {}
Value::Value(Object object) : content(std::move(object)) {}
// Clang 14 crashes if this is defaulted here.
bool Value::operator==(const Value& other) const { return content == other.content; }

const Value* Value::find(std::string_view name) const {
  const auto* object = get_if<Object>();
  if (object == nullptr) return nullptr;
  const auto found = std::ranges::find(*object, name, &Member::name);
  return found == object->end() ? nullptr : &found->value;
}

std::string show(const Value& value) {
  constexpr size_t kMostShown = 9;
  if (const auto* flag = value.get_if<bool>()) return *flag ? "true" : "false";
  if (const auto* integer = value.get_if<int64_t>()) return std::to_string(*integer);
  if (const auto* large = value.get_if<uint64_t>()) return std::to_string(*large);
  if (value.get_if<Value::Object>() != nullptr) return "{...}";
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
