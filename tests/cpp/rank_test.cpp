// The median on every instruction set and device.
#include "conformance.h"
#include "core/views.h"
#include "ops/registry.h"

namespace pixlane::test {
namespace {

using namespace detail;

int64_t odd_side(Dice& dice, int64_t longest) { return 2 * dice.between(0, longest / 2) + 1; }

Size any_square(Dice& dice) { return 2 * dice.between(1, 3) + 1; }

Size any_window(Dice& dice) {
  const auto longest = dice.pick<int64_t>({5, 11, 19});
  return dice.one_in(2) ? any_square(dice) : Size(odd_side(dice, longest), odd_side(dice, longest));
}

void add_any_crop(Dice& dice, Chain& chain) {
  const Shape& shape = chain.shape();
  const int64_t top = dice.between(0, shape.height - 1);
  const int64_t left = dice.between(0, shape.width - 1);
  chain.cut({{top, left, dice.between(1, shape.height - top), dice.between(1, shape.width - left)},
             dice.one_in(4),
             dice.one_in(4)});
}

/// Floats of every kind, with many ties.
Image strange_floats(const Shape& shape, Dice& dice) {
  Image image(shape);
  for (uint32_t& bits : std::span(reinterpret_cast<uint32_t*>(image.data()), shape.bytes() / 4)) {
    const auto exponent = dice.pick<int64_t>({0, 255, dice.between(0, 255)});
    const auto fraction = dice.pick<int64_t>({0, 1, 0x7FFFFF, dice.between(0, 0x7FFFFF)});
    bits = static_cast<uint32_t>(dice.between(0, 1) << 31 | exponent << 23 | fraction);
  }
  return image;
}

TEST_P(Conformance, Median) {
  compare_many(
      150, [](Dice& dice) { return dice.shape(100); },
      [](Dice& dice, Chain& chain) { lower(Median{any_window(dice)}, chain); });
}

TEST_P(Conformance, MedianAmongCropsAndOtherStages) {
  compare_many(
      150, [](Dice& dice) { return dice.shape(100); },
      [](Dice& dice, Chain& chain) {
        if (dice.one_in(3)) lower(Median{3}, chain);
        lower(Median{any_window(dice)}, chain);
        add_any_crop(dice, chain);
        if (dice.one_in(3)) lower(Median{any_window(dice)}, chain);
      });
}

TEST_P(Conformance, MedianOfEverySmallWindow) {
  Dice dice(1);
  for (int64_t height = 1; height <= 15; height += 2) {
    for (int64_t width = 1; width <= 15; width += 2) {
      compare(noise({18, 12, 1, static_cast<DType>(dice.between(0, 2))}, dice), height * width,
              [&](Dice& /*dice*/, Chain& chain) { lower(Median{{height, width}}, chain); });
    }
  }
}

TEST_P(Conformance, MedianOfLargeWindows) {
  struct Case {
    Shape shape;
    Size size;
  };
  // Long and thin, to pass the ends of tiles while the reference stays quick.
  for (auto [shape, size] :
       {Case{{3, 600, 2}, {3, 101}}, Case{{300, 3, 1}, {255, 3}}, Case{{70, 70, 1}, {17, 35}},
        Case{{5, 6, 1}, 255}, Case{{2, 530, 2}, {1, 257}}, Case{{270, 3, 1}, {301, 3}}}) {
    for (const DType dtype : {DType::kUint8, DType::kUint16, DType::kFloat32}) {
      shape.dtype = dtype;
      Dice dice(shape.bytes());
      const Median median{size};
      compare(noise(shape, dice), shape.bytes(),
              [&](Dice& /*dice*/, Chain& chain) { lower(median, chain); });
    }
  }
}

TEST_P(Conformance, MedianOrdersEveryFloat) {
  Dice dice(1);
  for (const Size& size : {Size(3), Size(5), Size(7), Size(1, 3), Size(3, 5), Size(17)}) {
    // Whole regions of one kind make medians of it.
    for (const uint32_t set : {0U, 0x7F800000U, 0x80000000U}) {
      Image image = strange_floats({20, 45, 1, DType::kFloat32}, dice);
      for (uint32_t& bits : std::span(reinterpret_cast<uint32_t*>(image.data()), 500)) bits |= set;
      compare(image, set, [&](Dice& /*dice*/, Chain& chain) { lower(Median{size}, chain); });
    }
  }
}

TEST_P(Conformance, MedianPastSidesOf65535) {
  Dice dice(1);
  for (const Shape& shape : {Shape{1, 70'000, 1}, Shape{70'000, 1, 1}}) {
    const Image pixels = noise(shape, dice);
    for (const Size& size : {Size(3), shape.height == 1 ? Size(1, 129) : Size(129, 1)}) {
      compare(pixels, 1, [&](Dice& /*dice*/, Chain& chain) { lower(Median{size}, chain); });
    }
  }
}

TEST_P(Conformance, EveryKernelOfRank) {
  Dice dice(1);
  for (const Shape& shape :
       {Shape{18, 5, 3}, Shape{3, 34, 4, DType::kUint16}, Shape{17, 6, 1, DType::kFloat32}}) {
    for (const int64_t side : {3, 5, 7}) compare_steps(noise(shape, dice), {Median{side}}, dice);
  }
  compare_steps(noise({34, 5, 2}, dice), {Median{{3, 5}}}, dice);
  compare_steps(noise({4, 35, 1, DType::kFloat32}, dice), {Median{{5, 1}}}, dice);
  expect_loaded(rank_families());
}

}  // namespace
}  // namespace pixlane::test
