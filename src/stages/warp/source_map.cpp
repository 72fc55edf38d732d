#include "stages/warp/source_map.h"

#include <algorithm>
#include <cmath>

#include "core/numbers.h"

namespace pixlane::detail {
namespace {

using Terms = SourceMap::Position<int64_t>;

constexpr int64_t kLongestBlendedSide = (int64_t{1} << (31 - kBlendBits)) - 1;

/// Each function is called for the wanted columns or rows, in order.
template <class OfColumn, class OfRow>
void build_tables(SourceMap& map, const Rect& wanted, OfColumn of_column, OfRow of_row) {
  map.is_steady = true;
  map.table_width = round_up(wanted.width, SourceMap::kTableStep);
  std::vector<int32_t> columns(2 * map.table_width);
  for (int64_t x = 0; x < map.table_width; ++x) {
    // The padding repeats the last column, so it is inside the input whenever that is.
    const Terms terms = x < wanted.width ? of_column(wanted.left + x)
                                         : Terms{columns[x - 1], columns[map.table_width + x - 1]};
    columns[x] = static_cast<int32_t>(terms.x);
    columns[map.table_width + x] = static_cast<int32_t>(terms.y);
  }
  std::vector<int32_t> rows(2 * wanted.height);
  for (int64_t y = 0; y < wanted.height; ++y) {
    const Terms terms = of_row(wanted.top + y);
    rows[2 * y] = static_cast<int32_t>(terms.x);
    rows[2 * y + 1] = static_cast<int32_t>(terms.y);
  }
  map.columns = std::make_shared<const std::vector<int32_t>>(std::move(columns));
  map.rows = std::make_shared<const std::vector<int32_t>>(std::move(rows));
}

/// Whether the output's corners all map to less than `limit` from the origin, on both axes.
bool corners_within(const WarpRequest& request, double limit) {
  const Matrix& m = request.matrix;
  for (const auto x : {0.0, static_cast<double>(request.width)}) {
    for (const auto y : {0.0, static_cast<double>(request.height)}) {
      const bool within = std::abs(x * m[0] + y * m[1] + m[2]) < limit &&
                          std::abs(x * m[3] + y * m[4] + m[5]) < limit;
      if (!within) return false;
    }
  }
  return true;
}

/// The sum that a row of the matrix, from `first`, gives for the centre of a pixel.
double row_at(const Matrix& m, size_t first, int64_t y, int64_t x) {
  return m[first] * (static_cast<double>(x) + 0.5) + m[first + 1] * (static_cast<double>(y) + 0.5) +
         m[first + 2];
}

/// Whether the divisor stays so far from 0 that no position is off by more than 2^-10 of a pixel,
/// nor is larger than 2^30.
bool is_far_from_horizon(const Matrix& m, const Rect& rect) {
  const auto [low, high] = std::minmax(
      {row_at(m, 6, rect.top, rect.left), row_at(m, 6, rect.top, rect.right()),
       row_at(m, 6, rect.bottom(), rect.left), row_at(m, 6, rect.bottom(), rect.right())});
  Matrix sizes = m;
  for (double& value : sizes) value = std::abs(value);
  const auto largest = [&](size_t first) {
    return row_at(sizes, first, rect.bottom(), rect.right());
  };
  const double least = std::max(low, -high);
  return least > 0x1p-100 && largest(6) < 0x1p8 * least && largest(0) + largest(3) < 0x1p30 * least;
}

/// Positions that are summed step by step in float64. It is asked for them in order.
class Accumulated {
 public:
  Accumulated(double step, double offset, int64_t length)
      : step_(step), position_(offset + step * 0.5), length_(static_cast<double>(length)) {}

  /// From -1 to the length, both of which are outside.
  int64_t at(int64_t index) {
    for (; reached_ < index; ++reached_) position_ += step_;
    return position_ < 0 ? -1 : static_cast<int64_t>(std::min(position_, length_));
  }

 private:
  double step_;
  double position_;
  double length_;
  int64_t reached_ = 0;
};

void map_scaling(SourceMap& map, const Rect& wanted) {
  Accumulated across(map.matrix[0], map.matrix[2], map.in_width);
  Accumulated down(map.matrix[4], map.matrix[5], map.in_height);
  build_tables(
      map, wanted, [&](int64_t x) { return Terms{across.at(x), 0}; },
      [&](int64_t y) { return Terms{0, down.at(y)}; });
}

/// Pillow rounds the matrix to 16 bits after the point. Where that drifts out of 32 bits, there
/// are no tables.
void map_rounded_matrix(SourceMap& map, const WarpRequest& request, const Rect& wanted) {
  const auto fix = [](double value) {
    return static_cast<int64_t>(std::floor(value * 65536 + 0.5));
  };
  const Matrix& m = map.matrix;
  const Terms across{fix(m[0]), fix(m[3])};
  const Terms down{fix(m[1]), fix(m[4])};
  const Terms first{fix(m[2] + m[0] * 0.5 + m[1] * 0.5), fix(m[5] + m[3] * 0.5 + m[4] * 0.5)};
  const auto of_column = [&](int64_t x) { return Terms{x * across.x, x * across.y}; };
  const auto of_row = [&](int64_t y) { return Terms{first.x + y * down.x, first.y + y * down.y}; };
  for (const Terms column : {of_column(0), of_column(request.width - 1)}) {
    for (const Terms row : {of_row(0), of_row(request.height - 1)}) {
      if (!std::in_range<int32_t>(column.x + row.x) || !std::in_range<int32_t>(column.y + row.y)) {
        return;
      }
    }
  }
  map.shift = 16;
  build_tables(map, wanted, of_column, of_row);
}

void map_for_blending(SourceMap& map, const Rect& wanted) {
  const Matrix& m = map.matrix;
  const auto term = [](double step, int64_t index, double offset) {
    return round_even((step * (static_cast<double>(index) + 0.5) + offset) * (1 << kBlendBits));
  };
  build_tables(
      map, wanted, [&](int64_t x) { return Terms{term(m[0], x, 0), term(m[3], x, 0)}; },
      [&](int64_t y) { return Terms{term(m[1], y, m[2]), term(m[4], y, m[5])}; });
}

}  // namespace

bool WarpRequest::is_fixed_point() const {
  return filter == Filter::kNearest ||
         (filter == Filter::kBilinear && input.dtype == DType::kUint8 &&
          std::max(input.height, input.width) <= kLongestBlendedSide);
}

int WarpRequest::taps() const {
  if (filter == Filter::kNearest) return 1;
  return filter == Filter::kBilinear ? 2 : 4;
}

SourceMap::SourceMap(const WarpRequest& request, const Rect& wanted)
    : matrix(request.matrix),
      top(wanted.top),
      left(wanted.left),
      in_height(request.input.height),
      in_width(request.input.width),
      shift(request.filter == Filter::kNearest ? 0 : kBlendBits),
      is_steady(is_far_from_horizon(matrix, wanted)) {
  // Pillow's I;16 images take no short cut.
  const bool is_deep_gray = request.input.dtype == DType::kUint16 && !request.has_three_channels;
  if (!request.is_affine || !request.is_fixed_point() || is_deep_gray) return;
  if (request.filter != Filter::kNearest) {
    if (corners_within(request, kLongestBlendedSide)) map_for_blending(*this, wanted);
  } else if (matrix[1] == 0 && matrix[3] == 0) {
    map_scaling(*this, wanted);
  } else if (corners_within(request, 32768)) {
    map_rounded_matrix(*this, request, wanted);
  }
}

std::optional<SourceMap::Position<double>> SourceMap::exactly(int64_t y, int64_t x) const {
  const auto row = [&](size_t first) { return row_at(matrix, first, top + y, left + x); };
  const Position<double> at{row(0) / row(6), row(3) / row(6)};
  const bool inside = at.x >= 0 && at.x < static_cast<double>(in_width) && at.y >= 0 &&
                      at.y < static_cast<double>(in_height);
  return inside ? std::optional(at) : std::nullopt;
}

Rect SourceMap::reach_of(const Rect& block) const {
  Position<int64_t> least{INT64_MAX, INT64_MAX};
  Position<int64_t> most{INT64_MIN, INT64_MIN};
  const auto include = [&](int64_t x, int64_t y) {
    least = {std::min(least.x, x), std::min(least.y, y)};
    most = {std::max(most.x, x), std::max(most.y, y)};
  };
  for (int64_t y = block.top; y < block.bottom(); y += std::max<int64_t>(block.height - 1, 1)) {
    for (const int64_t x : {block.left, block.right() - 1}) {
      if (has_tables()) {
        const Position<int32_t> at = from_tables(y, x);
        include(at.x >> shift, at.y >> shift);
        continue;
      }
      // The spare pixels cover truncating towards 0, and every rounding.
      const double scale = 1 / row_at(matrix, 6, top + y, left + x);
      const auto at_x = static_cast<int64_t>(row_at(matrix, 0, top + y, left + x) * scale);
      const auto at_y = static_cast<int64_t>(row_at(matrix, 3, top + y, left + x) * scale);
      include(at_x - 2, at_y - 2);
      include(at_x + 1, at_y + 1);
    }
  }
  return {least.y, least.x, most.y - least.y + 1, most.x - least.x + 1};
}

std::optional<int64_t> SourceMap::step_down(const ImageView& in, int64_t y, int64_t x) const {
  // Asking this far ahead made nearest rotations of 1080p RGB a fifth quicker on Zen 3.
  constexpr int64_t kRowsAhead = 8;
  const auto from = exactly(y, x);
  const auto to = exactly(y + kRowsAhead, x);
  if (!from || !to) return std::nullopt;
  return round_even(to->y - from->y) * in.strides.row_bytes +
         round_even(to->x - from->x) * in.strides.pixel_bytes;
}

std::optional<SourceMap::Position<int32_t>> SourceMap::in_fixed_point(int64_t y, int64_t x) const {
  if (has_tables()) {
    const Position<int32_t> at = from_tables(y, x);
    const bool inside =
        at.x >= 0 && at.x >> shift < in_width && at.y >= 0 && at.y >> shift < in_height;
    return inside ? std::optional(at) : std::nullopt;
  }
  const auto at = exactly(y, x);
  if (!at) return std::nullopt;
  const double unit = 1 << shift;
  return Position<int32_t>{static_cast<int32_t>(at->x * unit), static_cast<int32_t>(at->y * unit)};
}

}  // namespace pixlane::detail
