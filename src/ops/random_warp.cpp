// The random steps that warp. The order of their draws must never change.
#include <algorithm>
#include <cmath>

#include "ops/bands.h"
#include "ops/checks.h"
#include "ops/fill.h"
#include "ops/spread.h"
#include "ops/warp.h"
#include "pixlane/ops/random.h"

namespace pixlane {

using namespace detail;

namespace {

void check_centre(const Numbers& centre) {
  for (const double value : centre.values) {
    check_between("a coordinate of center", value, -kMaxSide, kMaxSide);
  }
}

/// Takes the unit square's corners, clockwise from the origin, to these (Heckbert 1989).
Matrix square_to(const std::array<Vector2, 4>& corners) {
  const auto [a, b, c, d] = corners;
  const Vector2 skew{a.x - b.x + c.x - d.x, a.y - b.y + c.y - d.y};
  const Vector2 across{b.x - c.x, b.y - c.y};
  const Vector2 down{d.x - c.x, d.y - c.y};
  const auto cross = [](Vector2 p, Vector2 q) { return p.x * q.y - p.y * q.x; };
  // It is scaled up so that nothing is divided, and small whole numbers stay exact.
  const double unit = cross(across, down);
  const double g = cross(skew, down);
  const double h = cross(across, skew);
  return {(b.x - a.x) * unit + g * b.x,
          (d.x - a.x) * unit + h * d.x,
          a.x * unit,
          (b.y - a.y) * unit + g * b.y,
          (d.y - a.y) * unit + h * d.y,
          a.y * unit,
          g,
          h,
          unit};
}

}  // namespace

void RandomRotation::check() const {
  check_spread("degrees", degrees.values);
  check_centre(center);
}

void RandomRotation::lower(Chain& chain) const {
  Random random = chain.random();
  lower_rotation({draw(spread(degrees.values), random), filter, expand, fill, alpha}, center,
                 chain);
}

void RandomAffine::check() const {
  check_spread("degrees", degrees.values);
  check_spread("scale", scale.values);
  check_spread("shear", shear.values);
  check_centre(center);
  for (const double share : translate.values) check_between("a share in translate", share, 0, 1);
  if (!scale.values.empty() && scale.values[0] < 1e-9) {
    fail("scale has {}; it must be positive", scale.values[0]);
  }
}

void RandomAffine::lower(Chain& chain) const {
  Random random = chain.random();
  const Vector2 size{static_cast<double>(chain.shape().width),
                     static_cast<double>(chain.shape().height)};
  const auto move_along = [&](size_t axis, double length) {
    const double reach = translate.values.empty() ? 0 : translate.values[axis] * length;
    return std::nearbyint(random.uniform(-reach, reach));
  };
  const double turn = radians(draw(spread(degrees.values), random));
  const Vector2 move{move_along(0, size.x), move_along(1, size.y)};
  const double factor = draw(spread(scale.values, 1), random);
  const std::span<const double> shears = shear.values;
  const Vector2 slant{radians(draw(spread(shears), random)),
                      radians(draw(spread(shears.last(shears.size() == 4 ? 2 : 0)), random))};
  const Vector2 centre = center.values.empty() ? Vector2{size.x / 2, size.y / 2}
                                               : Vector2{center.values[0], center.values[1]};
  Affine{affine_matrix(centre, turn, move, factor, slant), {}, filter, fill, alpha}.lower(chain);
}

void RandomPerspective::check() const {
  check_between("distortion_scale", distortion_scale, 0, 1);
  check_between("p", p, 0, 1);
}

void RandomPerspective::lower(Chain& chain) const {
  const Shape input = chain.shape();
  declare_alpha(chain, alpha);
  fill_bytes("fill", fill, chain);  // One that does not suit fails every sample, rather than some.
  Random random = chain.random();
  if (random.uniform() >= p) return;
  const auto inset = [&](int64_t length) {
    const auto most = static_cast<int64_t>(distortion_scale * static_cast<double>(length >> 1));
    return static_cast<double>(random.below(most + 1));
  };
  const auto right = static_cast<double>(input.width - 1);
  const auto bottom = static_cast<double>(input.height - 1);
  const std::array<Vector2, 4> corners{{{inset(input.width), inset(input.height)},
                                        {right - inset(input.width), inset(input.height)},
                                        {right - inset(input.width), bottom - inset(input.height)},
                                        {inset(input.width), bottom - inset(input.height)}}};
  const Matrix matrix = product({right, 0, 0, 0, bottom, 0, 0, 0, 1}, inverse(square_to(corners)));
  // torchvision keeps the eight numbers as float32.
  Numbers eight;
  for (const double value : std::span(matrix).first(8)) {
    eight.values.push_back(static_cast<float>(value / matrix[8]));
  }
  // Corners that lie on one line make no picture.
  if (!std::ranges::all_of(eight.values, [](double value) { return std::isfinite(value); })) return;
  Perspective{eight, {}, filter, fill}.lower(chain);
}

}  // namespace pixlane
