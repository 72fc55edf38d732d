#include "io/npy.h"

#include <fmt/core.h>

#include <array>

#include "core/views.h"

namespace pixlane::detail {

std::string npy_header(const Shape& shape, std::optional<int64_t> count) {
  constexpr auto kTypes = std::to_array<std::string_view>({"|u1", "<u2", "<f4", "<f2", "<u2"});
  std::string header("\x93NUMPY\x01\x00\x76\x00", 10);  // 0x76 bytes follow.
  header += fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}",
                        kTypes[static_cast<size_t>(shape.dtype)],
                        count ? fmt::format("{}, ", *count) : "", describe_axes(shape));
  header.resize(kNpyHeaderBytes - 1, ' ');
  return header + '\n';
}

}  // namespace pixlane::detail
