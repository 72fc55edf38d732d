// A parameter's value as recipes, the command line and Python give it, before it has a C++ type.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace pixlane::detail {

struct Value {
  using List = std::vector<Value>;
  std::variant<std::monostate, bool, int64_t, double, std::string, List> content;

  template <class T>
  [[nodiscard]] const T* get_if() const {
    return std::get_if<T>(&content);
  }
};

/// How deeply lists may nest in a value.
inline constexpr int kMaxValueDepth = 4;

/// The value as it reads in a message: 3, 0.5, 'text', (1, 2).
std::string show(const Value& value);

}  // namespace pixlane::detail
