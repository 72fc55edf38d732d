// Convolutions and enhancements, on every instruction set and device.
#include <gmock/gmock.h>

#include <cmath>
#include <span>

#include "conformance.h"
#include "core/views.h"
#include "ops/registry.h"

namespace pixlane::test {
namespace {

using namespace detail;

Border any_border(Dice& dice) { return static_cast<Border>(dice.between(0, 3)); }

int64_t any_side(Dice& dice) { return dice.between(1, dice.pick({3, 6, 6, 19, 40})); }

/// Some are halves and quarters, which make ties; some need wide sums.
Weights any_weights(Dice& dice, int64_t height, int64_t width) {
  const double unit = dice.pick({0.25, 1.0, 0.003, 0.1 / static_cast<double>(height * width), 3.1});
  const int64_t least = dice.pick({0, -9});
  Weights weights;
  weights.rows.assign(height, std::vector<double>(width));
  for (auto& row : weights.rows) {
    for (double& weight : row) weight = unit * static_cast<double>(dice.between(least, 9));
  }
  return weights;
}

Step any_filter(Dice& dice) {
  const Size size(any_side(dice), any_side(dice));
  switch (dice.between(0, 4)) {
    case 0:
    case 1: return Filter2D{any_weights(dice, size.height, size.width / 2 + 1), any_border(dice)};
    case 2:
      return SeparableFilter{any_weights(dice, 1, size.width),
                             any_weights(dice, 1, size.height / 2 + 1), any_border(dice)};
    case 3:
      return GaussianBlur{dice.pick({0.0, 0.3, 1.5, 9.0}), Size(size.height | 1, size.width | 1),
                          any_border(dice)};
    default: return BoxBlur{size, any_border(dice)};
  }
}

Step any_enhancement(Dice& dice) {
  switch (dice.between(0, 4)) {
    case 0: return Equalize{};
    case 1:
    case 2: return Clahe{dice.pick({0.0, 2.0, 40.0}), {dice.between(1, 9), dice.between(1, 9)}};
    default:
      // Noise has windows on both sides of each of these bounds.
      return LocalEnhance{any_side(dice) | 1,
                          dice.pick({0.5, 1.3, 4.0}),
                          {dice.pick({0.0, 0.0, 0.5}), dice.pick({0.6, 0.9, 1.0, 1e6})},
                          {dice.pick({0.0, 0.8}), dice.pick({1.0, 1e6})},
                          any_border(dice)};
  }
}

Shape integer_shape(Dice& dice) {
  Shape shape = dice.shape(300);
  shape.dtype = dice.pick({DType::kUint8, DType::kUint16});
  return shape;
}

/// Stages are narrowed to what follows them, and asked for rows by it.
void add_anything_after(Dice& dice, Chain& chain) {
  const Shape shape = chain.shape();
  if (dice.one_in(2)) {
    const int64_t height = dice.between(1, shape.height);
    const int64_t width = dice.between(1, shape.width);
    lower(Crop{dice.between(0, shape.height - height), dice.between(0, shape.width - width), height,
               width},
          chain);
  }
  if (dice.one_in(6)) lower(Rot90{dice.between(1, 3)}, chain);
  if (dice.one_in(6)) lower(Resize{{dice.side(), dice.side()}, Filter::kNearest}, chain);
  if (dice.one_in(6)) lower(BoxBlur{3}, chain);
}

void add_any_filter(Dice& dice, Chain& chain) {
  try {
    lower(any_filter(dice), chain);
  } catch (const InvalidArgument& error) {
    // The largest of these are refused, for integers.
    EXPECT_THAT(error.what(), testing::HasSubstr("the weights are too large"));
  }
  add_anything_after(dice, chain);
}

TEST_P(Conformance, Filters) {
  compare_many(750, [](Dice& dice) { return dice.shape(90); }, add_any_filter);
}

TEST_P(Conformance, Enhancements) {
  compare_many(450, integer_shape, [](Dice& dice, Chain& chain) {
    if (dice.one_in(4)) lower(BoxBlur{dice.between(1, 5)}, chain);
    lower(any_enhancement(dice), chain);
    add_anything_after(dice, chain);
  });
}

TEST_P(Conformance, Histograms) {
  compare_many(45, integer_shape, [](Dice& /*dice*/, Chain& chain) { lower(Histogram{}, chain); });
}

/// White makes the largest sums, and the widest windows the most of them.
TEST_P(Conformance, LargestSums) {
  for (const DType dtype : {DType::kUint8, DType::kUint16}) {
    Dice dice(1);
    Image image = noise({9, 40, 1, dtype}, dice);
    std::fill_n(image.data(), image.shape().bytes() - 5, std::byte{255});
    for (const Step& step :
         {Step(BoxBlur{16}), Step(BoxBlur{{128, 256}}), Step(BoxBlur{{2048, 4095}}),
          Step(BoxBlur{4095}), Step(GaussianBlur{70}), Step(LocalEnhance{255, 0.5, {0, 1}, {0, 9}}),
          Step(LocalEnhance{255, 0.5, {0, 1}, {0, 1e6}, Border::kConstant})}) {
      compare(image, 1, [&](Dice& /*dice*/, Chain& chain) { lower(step, chain); });
    }
  }
}

/// Colour is made gray in pieces, which these sizes have several of.
TEST_P(Conformance, EnhancementsOfLongSides) {
  Dice dice(1);
  for (const Shape& shape :
       {Shape{3, 70'000, 3}, Shape{40'000, 3, 2}, Shape{90, 1500, 3, DType::kUint16}}) {
    const Image pixels = noise(shape, dice);
    for (const Step& step :
         {Step(Clahe{}), Step(LocalEnhance{7, 2, {0, 1}, {0, 1}}), Step(GaussianBlur{1})}) {
      compare(pixels, dice.between(0, 99),
              [&](Dice& /*dice*/, Chain& chain) { lower(step, chain); });
    }
  }
}

/// Devices have quicker ways for tiles that no border reaches.
TEST_P(Conformance, FiltersOfManyTiles) {
  compare_many(
      180,
      [](Dice& dice) {
        Shape shape = dice.shape();
        shape.height = dice.between(90, 130);
        shape.width = dice.between(560, 700) / shape.channels;
        return shape;
      },
      add_any_filter);
}

/// Its weights are from `least` to 1, over their number.
Filter2D random_filter(const Size& size, double least, Dice& dice) {
  Filter2D filter;
  filter.kernel.rows.assign(size.height, std::vector<double>(size.width));
  for (auto& row : filter.kernel.rows) {
    for (double& weight : row) {
      const double share = static_cast<double>(dice.between(0, 999)) / 999;
      weight = (least + (1 - least) * share) / static_cast<double>(size.height * size.width);
    }
  }
  return filter;
}

TEST_P(Conformance, EveryKernelOfConvolution) {
  Dice dice(1);
  for (const DType dtype : {DType::kUint8, DType::kUint16, DType::kFloat32}) {
    const Image pixels = noise({35, 23, 3, dtype}, dice);
    for (const Step& step :
         {Step(Filter2D{{{0.1, 0.2, -0.3}, {0.4, 0.5, 0.1}}}), Step(GaussianBlur{0.7}),
          Step(GaussianBlur{3}), Step(SeparableFilter{{{0.3, 0.9, -0.2}}, {{0.1, 0.7}}}),
          Step(BoxBlur{{18, 17}, Border::kConstant})}) {
      compare_steps(pixels, {step}, dice);
    }
    compare_steps(pixels, {random_filter({21, 20}, 0, dice)}, dice);
  }
  expect_loaded(convolve_families());
}

TEST_P(Conformance, LargeKernelsOnFloatsOfEveryKind) {
  Dice dice(2);
  for (int round = 0; round < 12; ++round) {
    Image pixels = noise(
        {dice.between(1, 90), dice.between(1, 130), round % 4 == 0 ? 3 : 1, DType::kFloat32}, dice);
    const std::span values(reinterpret_cast<float*>(pixels.data()), pixels.shape().bytes() / 4);
    // Each of these leaves many sums in doubt: zeros, a flat area, and one value that dwarfs the
    // rest.
    if (round % 6 == 1) std::ranges::fill(values.first(values.size() * 3 / 4), 0.0F);
    if (round % 6 == 2) std::ranges::fill(values, round == 2 ? -0.0F : 0.3F);
    if (round % 6 == 3) values[values.size() / 2] = 1e30F;
    if (round % 6 == 4) values[values.size() / 3] = INFINITY;
    const Size size(dice.between(15, 40), dice.between(28, 40));
    compare_steps(pixels, {random_filter(size, round % 6 == 4 || round < 6 ? 0.001 : -1, dice)},
                  dice);
  }
}

TEST_P(Conformance, EveryKernelOfEnhancement) {
  Dice dice(1);
  for (const Shape& shape : {Shape{33, 41, 3}, Shape{21, 19, 1, DType::kUint16}}) {
    const Image pixels = noise(shape, dice);
    for (const Step& step :
         {Step(Histogram{}), Step(Equalize{}), Step(Clahe{2, {2, 3}}), Step(Autocontrast{}),
          Step(Solarize{99}), Step(LocalEnhance{5, 2, {0, 1}, {0, 1}})}) {
      compare_steps(pixels, {step}, dice);
    }
  }
  expect_loaded(enhance_families());
}

}  // namespace
}  // namespace pixlane::test
