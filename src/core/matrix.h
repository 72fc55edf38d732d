// Maps of the plane, as 3x3 matrices by rows that act on (x, y, 1).
#pragma once

#include <array>
#include <cstddef>

namespace pixlane::detail {

using Matrix = std::array<double, 9>;

inline constexpr Matrix kIdentity{1, 0, 0, 0, 1, 0, 0, 0, 1};

/// `b`, and then `a`.
constexpr Matrix product(const Matrix& a, const Matrix& b) {
  Matrix result{};
  for (size_t i = 0; i < 9; ++i) {
    for (size_t k = 0; k < 3; ++k) result[i] += a[i / 3 * 3 + k] * b[3 * k + i % 3];
  }
  return result;
}

/// It is not finite if `m` is singular.
constexpr Matrix inverse(const Matrix& m) {
  const auto at = [&](size_t row, size_t column) { return m[row % 3 * 3 + column % 3]; };
  Matrix result{};
  for (size_t i = 0; i < 9; ++i) {
    const size_t row = i % 3;
    const size_t column = i / 3;
    result[i] = at(row + 1, column + 1) * at(row + 2, column + 2) -
                at(row + 1, column + 2) * at(row + 2, column + 1);
  }
  const double determinant = m[0] * result[0] + m[1] * result[3] + m[2] * result[6];
  for (double& value : result) value /= determinant;
  return result;
}

}  // namespace pixlane::detail
