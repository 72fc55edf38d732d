#include "ops/warp.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numbers>

#include "ops/bands.h"
#include "ops/checks.h"
#include "ops/fill.h"
#include "ops/levels.h"
#include "stages/warp/warp.h"

namespace pixlane {

using namespace detail;

namespace {

Matrix matrix_of(const Numbers& given) {
  Matrix matrix = kIdentity;
  std::ranges::copy(given.values, matrix.begin());
  return matrix;
}

/// The fill among premultiplied pixels. For bytes, Pillow takes it to be so already.
PerChannel premultiplied(const PerChannel& fill, const Shape& shape) {
  if (shape.dtype == DType::kUint8) return fill;
  std::vector<double> values(shape.channels, fill[shape.channels - 1]);
  for (int c = 0; c + 1 < shape.channels; ++c) values[c] *= fill[c];
  return PerChannel(std::move(values));
}

template <class Warp>
void lower_warp(const Warp& op, Chain& chain) {
  const Shape input = chain.shape();
  const Size size = op.size.value_or(Size(input.height, input.width));
  const Matrix matrix = matrix_of(op.matrix);
  declare_alpha(chain, op.alpha);
  auto fill = fill_bytes("fill", op.fill, chain);
  const bool weighs = op.filter != Filter::kNearest && chain.channels().has_alpha;
  if (weighs) {
    premultiply(chain, premultiplied_type(input.dtype));
    fill = fill_bytes("fill", premultiplied(op.fill, input), chain);
  }
  add_for_channels(chain, [&](const Shape& shape, int first) {
    return std::make_unique<WarpStage>(
        WarpRequest{shape, size.height, size.width, matrix, std::is_same_v<Warp, Affine>, op.filter,
                    pixel_of(fill, shape, first), input.channels == 3});
  });
  if (weighs) unpremultiply(chain, input.dtype);
  if (op.filter == Filter::kBicubic) clamp_to_white(chain);
  chain.moved(inverse(matrix));
  if (chain.tracker()) chain.tracker()->warp(size, matrix, std::is_same_v<Warp, Affine>, op.fill);
}

/// As Pillow rounds sines and cosines, which makes those of right angles exact.
double to_15_decimals(double value) {
  std::array<char, 24> text{};
  const char* const end =
      std::to_chars(text.begin(), text.end(), value, std::chars_format::fixed, 15).ptr;
  std::from_chars(text.begin(), end, value);
  return value;
}

/// The whole pixels that hold the image's corners, along the axis that a row of `matrix` gives.
int64_t span_of(std::span<const double, 3> row, double width, double height) {
  const auto at = [&](double x, double y) { return row[0] * x + row[1] * y + row[2]; };
  const auto [low, high] = std::minmax({at(0, 0), at(width, 0), at(width, height), at(0, height)});
  return static_cast<int64_t>(std::ceil(high) - std::floor(low));
}

}  // namespace

double detail::radians(double degrees) { return degrees * (std::numbers::pi / 180); }

Numbers detail::affine_matrix(Vector2 centre, double turn, Vector2 move, double scale,
                              Vector2 shear) {
  const double cosine = std::cos(turn - shear.y);
  const double sine = std::sin(turn - shear.y);
  // The forward matrix has a determinant of 1, so its inverse is a rearrangement.
  const Vector2 first_column{cosine / std::cos(shear.y), sine / std::cos(shear.y)};
  const Vector2 second_column{-cosine * std::tan(shear.x) / std::cos(shear.y) - std::sin(turn),
                              -sine * std::tan(shear.x) / std::cos(shear.y) + std::cos(turn)};
  const Vector2 for_x{second_column.y / scale, -second_column.x / scale};
  const Vector2 for_y{-first_column.y / scale, first_column.x / scale};
  const auto offset = [&](Vector2 row) {
    return row.x * (-centre.x - move.x) + row.y * (-centre.y - move.y);
  };
  return {for_x.x, for_x.y, offset(for_x) + centre.x, for_y.x, for_y.y, offset(for_y) + centre.y};
}

void detail::lower_rotation(const Rotate& op, const Numbers& centre, Chain& chain) {
  const Shape input = chain.shape();
  double degrees = std::fmod(op.angle_degrees, 360);
  if (degrees < 0) degrees += 360;
  const bool can_turn = op.expand || input.width == input.height;
  if (centre.values.empty() &&
      (degrees == 0 || degrees == 180 || (can_turn && (degrees == 90 || degrees == 270)))) {
    declare_alpha(chain, op.alpha);
    fill_bytes("fill", op.fill, chain);
    Rot90{static_cast<int64_t>(degrees) / 90}.lower(chain);
    return;
  }

  const auto width = static_cast<double>(input.width);
  const auto height = static_cast<double>(input.height);
  const double cosine = to_15_decimals(std::cos(-radians(degrees)));
  const double sine = to_15_decimals(std::sin(-radians(degrees)));
  std::array<double, 6> m{cosine, sine, 0, -sine, cosine, 0};
  const auto move_origin = [&](double x, double y) {
    m[2] += m[0] * x + m[1] * y;
    m[5] += m[3] * x + m[4] * y;
  };
  const double centre_x = centre.values.empty() ? width / 2 : centre.values[0];
  const double centre_y = centre.values.empty() ? height / 2 : centre.values[1];
  move_origin(-centre_x, -centre_y);
  m[2] += centre_x;
  m[5] += centre_y;
  Size size(input.height, input.width);
  if (op.expand) {
    size = {span_of(std::span(m).last<3>(), width, height),
            span_of(std::span(m).first<3>(), width, height)};
    move_origin((width - static_cast<double>(size.width)) / 2,
                (height - static_cast<double>(size.height)) / 2);
  }
  Affine{Numbers(std::vector(m.begin(), m.end())), size, op.filter, op.fill, op.alpha}.lower(chain);
}

void Rotate::lower(Chain& chain) const { lower_rotation(*this, {}, chain); }

void Affine::check() const {
  if (size) check_size(*size);
  // Inverting or multiplying matrices leaves rounding errors in that row.
  constexpr double kSlack = 1e-12;
  const Matrix m = matrix_of(matrix);
  if (std::abs(m[6]) > kSlack || std::abs(m[7]) > kSlack || std::abs(m[8] - 1) > kSlack) {
    fail("the matrix's last row is ({}, {}, {}); it must be (0, 0, 1), or else use perspective",
         m[6], m[7], m[8]);
  }
}

void Affine::lower(Chain& chain) const {
  Affine two_rows = *this;
  two_rows.matrix.values.resize(6);
  lower_warp(two_rows, chain);
}

void Perspective::check() const {
  if (size) check_size(*size);
}

void Perspective::lower(Chain& chain) const { lower_warp(*this, chain); }

}  // namespace pixlane
