// A user's kernel's parameters, read from its source, since CUDA cannot say what they are.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pixlane/image.h"

namespace pixlane::detail {

inline constexpr int64_t kMostSourceBytes = int64_t{4} << 20;

struct ValueType {
  std::string_view name;
  int bytes;
  bool is_float;
  bool is_signed;
  std::optional<DType> dtype;  ///< Of the arrays that hold it.
};

struct KernelParameter {
  std::string name;
  const ValueType* type = nullptr;
  bool is_array = false;
  bool is_const = false;
};

/// A type may be named through `defines`, or by one `typedef` or `#define` in the source. Throws
/// `InvalidArgument` if there is no such kernel, or a parameter is of a kind that cannot be passed.
std::vector<KernelParameter> parameters_of(std::string_view source, std::string_view kernel,
                                           const std::map<std::string, std::string>& defines);

bool is_identifier(std::string_view text);

}  // namespace pixlane::detail
