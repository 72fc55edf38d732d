// Threshold and morphology on every instruction set and device.
#include <span>

#include "conformance.h"
#include "core/views.h"
#include "ops/registry.h"
#include "stages/threshold/rules.h"

namespace pixlane::test {
namespace {

using namespace detail;

Step any_morphology(Dice& dice, int64_t longest) {
  const Size size{dice.between(1, longest), dice.between(1, longest)};
  const auto shape = static_cast<ElementShape>(dice.between(0, 2));
  return dice.pick<Step>({Erode{size, shape}, Dilate{size, shape}, Erode{size, shape},
                          Dilate{size, shape}, Opening{size, shape}, Closing{size, shape}});
}

Threshold any_threshold(Dice& dice, DType dtype) {
  const double white = dtype == DType::kUint8 ? 255 : 65535;
  const auto share = static_cast<double>(dice.between(-1, 11)) / 10;
  if (dtype == DType::kFloat32) return {share};
  const Size window{2 * dice.side(40) - 1, 2 * dice.side(40) - 1};
  return dice.pick<Threshold>({{share * white},
                               {ThresholdMethod::kOtsu},
                               {ThresholdMethod::kMean},
                               {ThresholdMethod::kMean, window},
                               {ThresholdMethod::kSauvola, window},
                               {ThresholdMethod::kSauvola, window}});
}

void crop_at_random(Dice& dice, Chain& chain) {
  const Shape& shape = chain.shape();
  const int64_t top = dice.between(0, shape.height - 1);
  const int64_t left = dice.between(0, shape.width - 1);
  chain.cut({{top, left, dice.between(1, shape.height - top), dice.between(1, shape.width - left)},
             dice.one_in(4)});
}

/// One channel, or sometimes RGB.
Shape scan_shape(Dice& dice) {
  Shape shape = dice.shape();
  shape.channels = dice.one_in(5) ? 3 : 1;
  return shape;
}

/// Noise would leave a large element nothing but black and white, so few values stand out.
Image specks(const Shape& shape, Dice& dice, int64_t one_in) {
  Image image = noise(shape, dice);
  const int64_t bytes = size_of(shape.dtype);
  for (int64_t i = 0; i < shape.bytes(); i += bytes) {
    if (!dice.one_in(one_in)) std::fill_n(image.data() + i, bytes, std::byte{0x3E});
  }
  return image;
}

TEST_P(Conformance, Morphology) {
  for (int seed = 0; seed < (is_slow() ? 90 : 300) && !HasFailure(); ++seed) {
    Dice outer(seed);
    const auto longest = outer.pick<int64_t>({3, 6, 17});
    compare(specks(outer.shape(100), outer, longest * longest / 4), seed,
            [&](Dice& dice, Chain& chain) {
              lower(any_morphology(dice, longest), chain);
              if (dice.one_in(2)) crop_at_random(dice, chain);
            });
  }
}

TEST_P(Conformance, MorphologyOfLargeElements) {
  struct Case {
    Shape shape;
    Size size;
  };
  // Long and thin, to pass the ends of tiles and blocks while the reference stays quick.
  for (auto [shape, size] :
       {Case{{3, 1500, 3}, {3, 20}}, Case{{2, 5000, 1}, {2, 131}}, Case{{150, 70, 1}, {66, 2}},
        Case{{120, 5, 1}, {49, 5}}, Case{{50, 50, 1}, {31, 40}}, Case{{5, 6, 2}, 1023}}) {
    for (const DType dtype : {DType::kUint8, DType::kUint16, DType::kFloat32}) {
      shape.dtype = dtype;
      Dice dice(shape.bytes());
      const Image pixels = specks(shape, dice, size.height + size.width);
      for (const Step& step : std::vector<Step>{Erode{size}, Dilate{size, ElementShape::kEllipse},
                                                Erode{size, ElementShape::kCross}}) {
        compare(pixels, dice.between(0, 999),
                [&](Dice& /*dice*/, Chain& chain) { lower(step, chain); });
      }
    }
  }
}

TEST_P(Conformance, MorphologyAndThresholdOrderEveryFloat) {
  Dice dice(1);
  Image image({9, 45, 1, DType::kFloat32});
  for (uint32_t& bits : std::span(reinterpret_cast<uint32_t*>(image.data()), 405)) {
    bits = dice.pick<uint32_t>({0, 0, 0, 1, 0x3F800000, 0x7F7FFFFF, 0x7F800000, 0x7F800000});
    if (dice.one_in(15)) bits = dice.pick<uint32_t>({0x7F800001, 0x7FC00000, 0x7FFFFFFF});
    if (dice.one_in(2)) bits |= 0x80000000;
  }
  for (const Step& step :
       std::vector<Step>{Erode{{1, 2}}, Dilate{{2, 1}}, Erode{3}, Dilate{3, ElementShape::kCross},
                         Threshold{0.0}, Threshold{-1e-45}, Threshold{1e300}, Threshold{-1e300}}) {
    compare(image, 1, [&](Dice& /*dice*/, Chain& chain) { lower(step, chain); });
  }
}

TEST_P(Conformance, Threshold) {
  compare_many(240, scan_shape, [](Dice& dice, Chain& chain) {
    lower(any_threshold(dice, chain.shape().dtype), chain);
    if (dice.one_in(2)) crop_at_random(dice, chain);
  });
}

TEST_P(Conformance, ThresholdOfLargeWindows) {
  Dice dice(1);
  for (const DType dtype : {DType::kUint8, DType::kUint16}) {
    // Nearly white, for the greatest sums.
    Image image = noise({20, 70, 1, dtype}, dice);
    for (int64_t i = 0; i < image.shape().bytes(); ++i) {
      if (!dice.one_in(20)) image.data()[i] = std::byte{255};
    }
    for (const Size& window : {Size(255, 257), Size(257), Size(1023, 3), Size(1023)}) {
      for (const auto method : {ThresholdMethod::kSauvola, ThresholdMethod::kMean}) {
        compare(image, window.height,
                [&](Dice& /*dice*/, Chain& chain) { lower(Threshold{method, window}, chain); });
      }
    }
  }
}

TEST_P(Conformance, ThresholdCountsLargeImagesInPairs) {
  // Stripes give one pair a count of over 16 bits, and the blank rows are counted in runs.
  Dice dice(1);
  Image image = noise({700, 611, 1}, dice);
  for (int64_t y = 0; y < 500; ++y) {
    for (int64_t x = 0; x < 611; ++x) {
      const bool is_striped = y < 300 || (y < 400 && (x < 300) == (y % 2 == 0));
      set_value<uint8_t>(image.mutable_view(), y, x, 0, is_striped && x % 2 == 0 ? 40 : 200);
    }
  }
  for (const Step& step : std::vector<Step>{Histogram{}, Threshold{}}) {
    for (uint64_t seed = 0; seed < 4; ++seed) {
      compare(image, seed, [&](Dice& /*dice*/, Chain& chain) { lower(step, chain); });
    }
  }
}

TEST(Sauvola, FloatsNeverOverruleTheIntegers) {
  Dice dice(1);
  for (int i = 0; i < 20'000; ++i) {
    const auto white = dice.pick<uint32_t>({255, 4095, 65535});
    const auto area = dice.pick<uint32_t>({9, 2601, 65535, 1023 * 1023});
    const WindowRule rule{1, area, white, 1 / static_cast<float>(area),
                          static_cast<float>(4.0 / white / white)};
    // A window of two levels, and the values on each side of its threshold.
    const uint64_t dark = dice.between(0, area);
    const uint64_t low = dice.between(0, white);
    const uint64_t high = dice.between(0, white);
    const uint64_t sum = dark * low + (area - dark) * high;
    const uint64_t squares = dark * low * low + (area - dark) * high * high;
    const double mean = static_cast<double>(sum) / area;
    const double deviation =
        std::sqrt(std::max(static_cast<double>(squares) / area - mean * mean, 0.0));
    const double threshold = mean * (1 + 0.2 * (deviation / (white / 2.0) - 1));
    for (const double value : {std::floor(threshold), std::floor(threshold) + 1}) {
      const auto level = static_cast<uint32_t>(value);
      const bool exact = is_exactly_above_sauvola(level, sum, squares, rule);
      ASSERT_EQ(is_above_window(level, sum, squares, rule), exact) << i;
      if (std::abs(value - threshold) > 1e-3) {
        ASSERT_EQ(exact, value > threshold) << i;
      }
    }
  }
}

TEST_P(Conformance, EveryKernelOfThreshold) {
  Dice dice(1);
  for (const Threshold& step : std::vector<Threshold>{
           {}, {100.0}, {ThresholdMethod::kMean}, {ThresholdMethod::kSauvola, 5}}) {
    compare_steps(noise({9, 21, 1}, dice), {step}, dice);
  }
  compare_steps(noise({3, 5, 1, DType::kFloat32}, dice), {Threshold{0.5}}, dice);
  compare_steps(noise({3, 5, 1, DType::kUint16}, dice),
                {Threshold{ThresholdMethod::kSauvola, Size(259, 3)}}, dice);
  expect_loaded(threshold_families());
}

TEST_P(Conformance, EveryKernelOfMorphology) {
  Dice dice(1);
  compare_steps(noise({9, 11, 3}, dice), {Erode{3}}, dice);
  compare_steps(noise({12, 7, 2, DType::kUint16}, dice), {Dilate{{10, 4}}}, dice);
  compare_steps(noise({7, 9, 1, DType::kFloat32}, dice),
                {Erode{6, ElementShape::kEllipse}, Crop{1, 4, 5, 3}}, dice);
  expect_loaded(morphology_families());
}

}  // namespace
}  // namespace pixlane::test
