#include "stages/lbp/circle.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>
#include <numeric>

#include "core/numbers.h"
#include "core/os/thread.h"

namespace pixlane::detail {
namespace {

using enum LbpMethod;

constexpr int64_t kWholeWeight = int64_t{kLbpParts} * kLbpParts;
constexpr size_t kKeptCircles = 64;

/// An offset, rounded as scikit-image rounds it.
struct Offset {
  explicit Offset(double pixels) {
    const int64_t all = round_even(pixels * int64_t{kLbpParts});
    rounded = static_cast<double>(all) / int64_t{kLbpParts};
    whole = static_cast<int32_t>(std::floor(rounded));
    parts = all - int64_t{whole} * kLbpParts;
  }
  double rounded;
  int32_t whole;
  int64_t parts;
};

LbpSample sample_at(double angle, double radius) {
  const Offset y(-radius * std::sin(angle));
  const Offset x(radius * std::cos(angle));
  LbpSample sample{y.rounded,           x.rounded,          {}, {}, y.whole, x.whole,
                   y.parts > 0 ? 1 : 0, x.parts > 0 ? 1 : 0};
  for (int i = 0; i < 4; ++i) {
    sample.weights[i] = static_cast<double>((i < 2 ? kLbpParts - y.parts : y.parts) *
                                            (i % 2 == 0 ? kLbpParts - x.parts : x.parts));
    sample.shares[i] = static_cast<float>(sample.weights[i] / kWholeWeight);
  }
  return sample;
}

/// Those with the largest remainders are rounded up, so that the total is kept.
ShortWeights shortened(const LbpSample& sample) {
  ShortWeights weights;
  std::array<int64_t, 4> remainders{};
  int missing = ShortWeights::kTotal;
  for (int i = 0; i < 4; ++i) {
    const int64_t scaled = static_cast<int64_t>(sample.weights[i]) * ShortWeights::kTotal;
    weights.values[i] = static_cast<int16_t>(scaled / kWholeWeight);
    remainders[i] = scaled % kWholeWeight;
    missing -= weights.values[i];
  }
  weights.is_rounded = missing > 0;
  for (; missing > 0; --missing) {
    auto* const largest = std::ranges::max_element(remainders);
    ++weights.values[largest - remainders.data()];
    *largest = -1;
  }
  return weights;
}

Circle make_circle(const LbpScale& scale, LbpMethod method) {
  Circle circle;
  circle.scale = scale;
  circle.method = method;
  circle.points = static_cast<int>(scale.points);
  for (int i = 0; i < circle.points; ++i) {
    const LbpSample sample = sample_at(2 * std::numbers::pi * i / circle.points, scale.radius);
    circle.reach = std::max({circle.reach, -sample.top, -sample.left, sample.top + sample.down,
                             sample.left + sample.right});
    circle.samples.push_back(sample);
    circle.short_weights.push_back(shortened(sample));
  }
  std::vector<int32_t> words(circle.samples.size() * sizeof(LbpSample) / sizeof(int32_t));
  std::memcpy(words.data(), circle.samples.data(), words.size() * sizeof(int32_t));
  circle.sample_table = std::make_shared<const std::vector<int32_t>>(std::move(words));
  if (circle.points <= 8 && method != kVar) {
    for (uint32_t pattern = 0; pattern < 1U << circle.points; ++pattern) {
      circle.byte_codes[pattern] = code_of(pattern, circle.points, static_cast<int>(method));
    }
  }
  return circle;
}

}  // namespace

std::shared_ptr<const Circle> circle_of(const LbpScale& scale, LbpMethod method) {
  auto& kept = per_thread<std::vector<std::shared_ptr<const Circle>>>();
  for (const auto& circle : kept) {
    if (circle->scale == scale && circle->method == method) return circle;
  }
  if (kept.size() == kKeptCircles) kept.erase(kept.begin());
  return kept.emplace_back(std::make_shared<const Circle>(make_circle(scale, method)));
}

DType code_type(int points, LbpMethod method) {
  if (method == kVar) return DType::kFloat64;
  if (points > 16 && (method == kDefault || method == kRor)) return DType::kUint32;
  const int64_t codes = bins_of(points, method == kRor ? kDefault : method);
  return codes <= 256 ? DType::kUint8 : DType::kUint16;
}

int64_t bins_of(int points, LbpMethod method) {
  if (method == kUniform) return points + 2;
  if (method == kNriUniform) return points * (points - 1) + 3;
  if (method == kDefault) return int64_t{1} << points;
  // Burnside's lemma: the mean, over the rotations, of the patterns that each leaves as they are.
  int64_t unchanged = 0;
  for (int turn = 0; turn < points; ++turn) unchanged += int64_t{1} << std::gcd(turn, points);
  return unchanged / points;
}

const Table& rotation_bins(int points) {
  struct BinsByPoints : std::array<Table, 17> {};
  auto& kept = per_thread<BinsByPoints>();
  if (kept[points] == nullptr) {
    std::vector<int32_t> bins(size_t{1} << points);
    int32_t codes = 0;
    for (uint32_t pattern = 0; pattern < bins.size(); ++pattern) {
      const uint32_t code = code_of(pattern, points, kJobRor);
      bins[pattern] = code == pattern ? codes++ : bins[code];
    }
    kept[points] = std::make_shared<const std::vector<int32_t>>(std::move(bins));
  }
  return kept[points];
}

}  // namespace pixlane::detail
