// Data that has no C++ type yet: a parameter as a recipe, the command line or Python gives it, or a
// JSON document.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace pixlane::detail {

struct Value {
  struct Member;
  using List = std::vector<Value>;
  /// Its members keep their order.
  using Object = std::vector<Member>;

  // These are out of line, because the variant's own are slow to compile.
  Value();
  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value();

  template <std::integral Integer>
  Value(Integer number);
  Value(double number);
  Value(std::string text);
  Value(std::string_view text) : Value(std::string(text)) {}
  Value(const char* text) : Value(std::string(text)) {}
  Value(List list);
  Value(Object object);
  template <class T>
  Value(const std::optional<T>& optional) : Value(optional ? Value(*optional) : Value()) {}

  template <class T>
  [[nodiscard]] const T* get_if() const {
    return std::get_if<T>(&content);
  }
  [[nodiscard]] bool is_null() const { return content.index() == 0; }
  /// Returns null unless this is an object that has such a member.
  [[nodiscard]] const Value* find(std::string_view name) const;
  bool operator==(const Value& other) const;

  /// An integer is a `uint64_t` only if it is too large for an `int64_t`.
  std::variant<std::monostate, bool, int64_t, uint64_t, double, std::string, List, Object> content;
};

struct Value::Member {
  std::string name;
  Value value;

  bool operator==(const Member&) const = default;
};

template <std::integral Integer>
Value::Value(Integer number) : Value() {
  if constexpr (std::is_same_v<Integer, bool>) {
    content.emplace<bool>(number);
  } else if (std::in_range<int64_t>(number)) {
    content.emplace<int64_t>(static_cast<int64_t>(number));
  } else {
    content.emplace<uint64_t>(static_cast<uint64_t>(number));
  }
}

/// Returns a list of the items of `range`.
template <class Range>
Value list_value(const Range& range) {
  Value::List list;
  for (const auto& item : range) list.emplace_back(item);
  return list;
}

/// How deeply lists may nest in a parameter.
inline constexpr int kMaxValueDepth = 4;

/// Returns the value as it reads in a message: 3, 0.5, 'text', (1, 2).
std::string show(const Value& value);

}  // namespace pixlane::detail
