// Local binary patterns on every instruction set and device.
#include "conformance.h"
#include "core/views.h"
#include "ops/registry.h"

namespace pixlane::test {
namespace {

using namespace detail;
using enum LbpMethod;

LbpScale any_scale(Dice& dice, int64_t most_points) {
  if (dice.one_in(4)) return {8, 1};
  const auto points = dice.pick<int64_t>({4, 8, 16, dice.between(4, 32), dice.between(17, 32)});
  const auto tenths =
      dice.pick<int64_t>({10, 15, 20, 30, dice.between(1, 99), dice.between(1, 700)});
  return {std::min(points, most_points), static_cast<double>(tenths) / 10};
}

Compat any_compat(Dice& dice) { return dice.pick({Compat::kExact, Compat::kSkimage}); }

Lbp any_lbp(Dice& dice) {
  const LbpScale scale = any_scale(dice, 32);
  return {scale.points, scale.radius, static_cast<LbpMethod>(dice.between(0, 4)), any_compat(dice)};
}

LbpHistogram any_histogram(Dice& dice) {
  const auto method = dice.pick({kDefault, kRor, kUniform, kUniform, kNriUniform});
  std::vector<LbpScale> scales(dice.between(1, 3));
  for (LbpScale& scale : scales) scale = any_scale(dice, method < kUniform ? 12 : 32);
  const Size grid = dice.one_in(2) ? Size(1) : Size(dice.between(1, 5), dice.between(1, 7));
  return {scales, method, grid, static_cast<Norm>(dice.between(0, 2)), any_compat(dice)};
}

/// Flats and slopes with a little grain, where ties are everywhere. Noise has none.
Image slopes(const Shape& shape, Dice& dice) {
  Image image(shape);
  const int64_t down = dice.between(0, 2);
  const int64_t across = dice.between(0, 2);
  const auto grain = dice.pick<int>({2, 10, 1000});
  with_type(shape.dtype, [&]<class T>(T) {
    for (int64_t y = 0; y < shape.height; ++y) {
      for (int64_t x = 0; x < shape.width; ++x) {
        const int64_t level = (23 + down * y + across * x + (dice.one_in(grain) ? 1 : 0)) % 256;
        const auto value = static_cast<float>(level);
        set_value(
            image.mutable_view(), y, x, 0,
            static_cast<T>(sizeof(T) == 4 ? value / 255 : value * (sizeof(T) == 2 ? 257 : 1)));
      }
    }
  });
  return image;
}

DType any_type(Dice& dice) {
  return dice.pick({DType::kUint8, DType::kUint8, DType::kUint16, DType::kFloat32});
}

void add_any_patterns(Dice& dice, Chain& chain) {
  if (dice.one_in(2)) {
    lower(any_histogram(dice), chain);
    return;
  }
  const Step step = any_lbp(dice);
  lower(step, chain);
  if (ends_in_measure({&step, 1}) || dice.one_in(2)) return;
  // A crop must not change scikit-image's roundings, which depend on the position.
  const Shape& shape = chain.shape();
  const int64_t top = dice.between(0, shape.height - 1);
  const int64_t left = dice.between(0, shape.width - 1);
  chain.cut(
      {{top, left, dice.between(1, shape.height - top), dice.between(1, shape.width - left)}});
}

TEST_P(Conformance, PatternsOfNoise) {
  compare_many(
      90,
      [](Dice& dice) {
        return Shape{dice.side(70), dice.side(100), dice.pick({1, 1, 2, 3}), any_type(dice)};
      },
      add_any_patterns);
}

TEST_P(Conformance, PatternsOfSlopes) {
  Dice dice(2);
  for (uint64_t seed = 0; seed < 80; ++seed) {
    const Shape shape = seed % 8 == 0 ? Shape{35, 560, 1, any_type(dice)}
                                      : Shape{dice.side(40), dice.side(80), 1, any_type(dice)};
    compare(slopes(shape, dice), seed, add_any_patterns);
  }
}

TEST_P(Conformance, PatternsOfStrangeFloats) {
  Dice dice(3);
  for (uint64_t seed = 0; seed < 30; ++seed) {
    Image image({9, 37, 1, DType::kFloat32});
    const auto usual = dice.pick<int64_t>({0, 1, 25, 127, 254});
    for (uint32_t& bits :
         std::span(reinterpret_cast<uint32_t*>(image.data()), image.shape().bytes() / 4)) {
      const int64_t exponent = dice.one_in(20) ? dice.pick<int64_t>({0, 100, 255}) : usual;
      const auto fraction = dice.pick<int64_t>({0, 1, 2, 0x7FFFFF});
      bits = static_cast<uint32_t>(dice.between(0, 1) << 31 | exponent << 23 | fraction);
    }
    compare(image, seed, add_any_patterns);
  }
}

TEST_P(Conformance, EveryKernelOfPatterns) {
  Dice dice(1);
  compare_steps(slopes({34, 5, 1}, dice), {Lbp{8, 1, kRor, Compat::kSkimage}}, dice);
  compare_steps(noise({5, 66, 1, DType::kUint16}, dice), {Lbp{17, 8}}, dice);
  compare_steps(slopes({6, 11, 1, DType::kFloat32}, dice), {Lbp{5, 9.5, kUniform}}, dice);
  for (const double radius : {1.5, 9.0}) {
    compare_steps(noise({6, 11, 1}, dice), {Lbp{4, radius, kVar}}, dice);
  }
  compare_steps(noise({7, 13, 3}, dice), {LbpHistogram{{{8, 1}, {5, 10}}, kRor, {2, 3}}}, dice);
  compare_steps(noise({3, 9, 1}, dice), {LbpHistogram{{{12, 2}}, kDefault}}, dice);
  expect_loaded(lbp_families());
}

}  // namespace
}  // namespace pixlane::test
