#include "ops/tone.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "core/numbers.h"

namespace pixlane::detail {
namespace {

/// More than this share of the range out of order is a slip, and not noise.
constexpr double kMostDisorder = 0.15;

/// Neighbouring points that are given their mean.
struct Pool {
  double sum;
  size_t count;

  [[nodiscard]] double mean() const { return sum / static_cast<double>(count); }
};

/// The nearest values that never fall, by pooling adjacent violators.
std::vector<double> never_falling(std::span<const double> values) {
  std::vector<Pool> pools;
  for (const double value : values) {
    Pool pool{value, 1};
    for (; !pools.empty() && pools.back().mean() > pool.mean(); pools.pop_back()) {
      pool = {pool.sum + pools.back().sum, pool.count + pools.back().count};
    }
    pools.push_back(pool);
  }
  std::vector<double> fit;
  for (const Pool& pool : pools) fit.insert(fit.end(), pool.count, std::clamp(pool.mean(), 0., 1.));
  return fit;
}

/// How far along the rising `values` this one is: an index, and a fraction to the next.
double place_among(std::span<const double> values, double value) {
  if (value <= values.front()) return 0;
  if (value >= values.back()) return static_cast<double>(values.size() - 1);
  const auto above = std::ranges::upper_bound(values, value);
  return static_cast<double>(above - values.begin() - 1) +
         (value - above[-1]) / (*above - above[-1]);
}

double value_at_place(std::span<const double> values, double place) {
  const size_t below = std::min(static_cast<size_t>(place), values.size() - 2);
  return std::lerp(values[below], values[below + 1], place - static_cast<double>(below));
}

}  // namespace

Response::Response(std::vector<std::array<double, 2>> points) {
  if (points.size() > kMostCurvePoints) {
    fail<LimitError>("the curve has {} points; the limit is {}", points.size(), kMostCurvePoints);
  }
  if (points.size() < 2) fail("the curve needs at least two points, for black and white");
  std::ranges::sort(points);
  const double white = points.back()[0];
  if (points.front()[0] != 0 || (white != 1 && white != 100 && white != 255 && white != 65535)) {
    fail("the curve's grays run from {} to {}; they must run from 0 to 1, 100, 255 or 65535",
         points.front()[0], white);
  }
  std::vector<double> measured;
  for (auto point = points.begin(); point != points.end();) {
    const double gray = (*point)[0];
    Pool pool{0, 0};
    for (; point != points.end() && (*point)[0] == gray; ++point) {
      pool = {pool.sum + (*point)[1], pool.count + 1};
    }
    grays_.push_back(gray / white);
    measured.push_back(pool.mean());
  }
  const double black = measured.front();
  const double range = measured.back() - black;
  if (range == 0) fail("the curve has the same measurement, {}, for black and white", black);
  std::vector<double> shares = measured;
  for (double& each : shares) each = (each - black) / range;
  looks_ = never_falling(shares);
  looks_.front() = 0;
  looks_.back() = 1;
  size_t worst = 0;
  const auto disorder = [&](size_t i) { return std::abs(shares[i] - looks_[i]); };
  for (size_t i = 0; i < shares.size(); ++i) {
    if (!std::isfinite(shares[i])) fail("the curve's measurements are too large or too alike");
    if (disorder(i) > disorder(worst)) worst = i;
  }
  if (disorder(worst) > kMostDisorder) {
    fail("the curve must rise or fall steadily, but gray {:g} has {:g}, which is far out of order",
         grays_[worst] * white, measured[worst]);
  }
}

double Response::look_of(double gray) const {
  return value_at_place(looks_, place_among(grays_, gray));
}

double Response::gray_for(double look) const {
  return value_at_place(grays_, place_among(looks_, look));
}

double light_of(double encoded) {
  return encoded <= 0.04045 ? encoded / 12.92 : std::pow((encoded + 0.055) / 1.055, 2.4);
}

double encoded_of(double light) {
  return light <= 0.0031308 ? light * 12.92 : 1.055 * std::pow(light, 1 / 2.4) - 0.055;
}

int position_bits(size_t levels) {
  if (levels <= 64) return 10;
  return levels <= 128 ? 9 : 8;
}

std::vector<int32_t> positions_among(std::span<const int> levels, const Tone& tone, int white) {
  const auto amount = [&](double encoded) { return tone.linear ? light_of(encoded) : encoded; };
  std::vector<double> amounts;
  for (const int level : levels) amounts.push_back(amount(level / 255.0));
  const auto response = tone.curve.empty() ? std::nullopt : std::optional(Response(tone.curve));
  std::vector<int32_t> positions(white + 1);
  for (int value = 0; value <= white; ++value) {
    const double unit = static_cast<double>(value) / white;
    const double place = place_among(amounts, response ? response->gray_for(unit) : amount(unit));
    positions[value] =
        static_cast<int32_t>(round_even(std::ldexp(place, position_bits(levels.size()))));
  }
  return positions;
}

}  // namespace pixlane::detail
