// Where each pixel of a warp comes from, by Pillow's arithmetic. Pixel i covers [i, i + 1).
//
// Pillow finds nearest pixels in three ways. For a plain scaling it sums steps in float64. For
// other affine warps it rounds the matrix to 16 bits after the point. For perspective it divides in
// float64. The first two give a column's term plus a row's, so they become integer tables here, as
// do bilinear positions, with 14 bits after the point. Only the third needs a device to have
// doubles.
#pragma once

#include <optional>

#include "core/matrix.h"
#include "core/views.h"
#include "device/launches.h"
#include "pixlane/parameters.h"

namespace pixlane::detail {

/// The bits after the point in the positions and weights that blend bytes.
inline constexpr int kBlendBits = 14;

struct WarpRequest {
  Shape input;
  int64_t height;
  int64_t width;
  Matrix matrix;  ///< From the output to the input.
  /// Pillow has its own ways to find the nearest pixel under a matrix that it is told is affine.
  bool is_affine;
  Filter filter;  ///< Nearest, bilinear or bicubic.
  Pixel fill;
  /// Whether the image has three channels in all. Other uint16 is warped as its bands would be
  /// alone.
  bool has_three_channels = false;

  /// Whether positions and arithmetic are integers. If not, they are float64 and float32.
  [[nodiscard]] bool is_fixed_point() const;
  /// Along each axis.
  [[nodiscard]] int taps() const;
};

/// The positions in the input for a rectangle of the output.
struct SourceMap {
  /// The tables' rows are padded to a multiple of this.
  static constexpr int64_t kTableStep = 8;

  template <class T>
  struct Position {
    T x;
    T y;
  };

  SourceMap() = default;
  SourceMap(const WarpRequest& request, const Rect& wanted);

  /// Nothing if it is outside the input.
  [[nodiscard]] std::optional<Position<double>> exactly(int64_t y, int64_t x) const;
  /// The same, with `shift` bits after the point.
  [[nodiscard]] std::optional<Position<int32_t>> in_fixed_point(int64_t y, int64_t x) const;
  /// Only if there are tables. It may be outside.
  [[nodiscard]] Position<int32_t> from_tables(int64_t y, int64_t x) const {
    const auto add = [](uint32_t a, uint32_t b) { return static_cast<int32_t>(a + b); };
    return {add((*columns)[x], (*rows)[2 * y]),
            add((*columns)[table_width + x], (*rows)[2 * y + 1])};
  }
  /// Only if the map `is_steady`: the input's pixels that the positions of a block lie in. They may
  /// be outside.
  [[nodiscard]] Rect reach_of(const Rect& block) const;
  /// For prefetching: the bytes from this pixel's source in `in` to that of the pixel a few rows
  /// down, if both are inside.
  [[nodiscard]] std::optional<int64_t> step_down(const ImageView& in, int64_t y, int64_t x) const;
  [[nodiscard]] bool has_tables() const { return columns != nullptr; }

  Matrix matrix{};
  int64_t top = 0;
  int64_t left = 0;
  int64_t in_height = 0;
  int64_t in_width = 0;
  int shift = 0;
  /// Whether the positions of a block lie among those of its corners. That fails at a horizon.
  bool is_steady = false;

  /// If not null, a position in fixed point is a column's term plus a row's, modulo 2^32.
  Table columns;  ///< `table_width` terms of x, and as many of y.
  Table rows;     ///< x and y for each row.
  int64_t table_width = 0;
};

}  // namespace pixlane::detail
