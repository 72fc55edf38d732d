// Geometry, colour and chains of steps, on every instruction set and device.
#include <bit>
#include <cmath>
#include <limits>

#include "conformance.h"
#include "core/numbers.h"
#include "core/views.h"
#include "device/registry.h"
#include "ops/bands.h"
#include "ops/registry.h"
#include "pipeline/dispatcher.h"
#include "stages/point/point.h"

namespace pixlane::test {
namespace {

using namespace detail;

Resize any_resize(Dice& dice, int64_t longest = 150) {
  Resize op{{dice.side(longest), dice.side(longest)}};
  op.compat = dice.pick({Compat::kPillow, Compat::kPillow12, Compat::kTorchvisionTensor,
                         Compat::kOpencv, Compat::kOpencv});
  op.filter = dice.pick({Filter::kNearest, Filter::kBilinear, Filter::kBilinear, Filter::kBicubic,
                         Filter::kBicubic, Filter::kLanczos});
  if (op.compat == Compat::kPillow && dice.one_in(4)) {
    op.filter = dice.pick({Filter::kBox, Filter::kHamming});
  }
  if (op.compat == Compat::kOpencv && dice.one_in(4)) op.filter = Filter::kArea;
  return op;
}

Crop any_crop(Dice& dice, const Shape& shape) {
  const int64_t height = dice.between(1, shape.height);
  const int64_t width = dice.between(1, shape.width);
  return {dice.between(0, shape.height - height), dice.between(0, shape.width - width), height,
          width};
}

Pad any_pad(Dice& dice, const Shape& shape) {
  Pad op{dice.side(9) - 1,
         dice.side(9) - 1,
         dice.side(9) - 1,
         dice.side(9) - 1,
         static_cast<Border>(dice.between(0, 3)),
         {7, 200, 31, 255, 90, 1}};
  op.fill.values.resize(shape.channels);
  return op;
}

ToTensor any_tensor(Dice& dice, const Shape& shape) {
  ToTensor op{{0.485, 0.456, 0.406, -3},
              {0.229, 0.224, 0.225, 1e4},
              dice.pick({Layout::kChw, Layout::kHwc}),
              dice.pick({DType::kFloat32, DType::kFloat32, DType::kFloat16, DType::kBfloat16}),
              dice.pick({Compat::kPillow, Compat::kTorchvisionTensor, Compat::kHuggingface})};
  op.mean.values.resize(shape.channels);
  op.std.values.resize(shape.channels, 0.5);
  if (shape.dtype == DType::kUint8 && dice.one_in(5)) return {.dtype = DType::kUint8};
  return op;
}

Grayscale any_gray(Dice& dice) {
  return {dice.pick({Compat::kPillow, Compat::kTorchvisionTensor, Compat::kOpencv})};
}

/// Some are whole or exact, which makes ties; some shrink, mirror, or look past the horizon.
Step any_warp(Dice& dice, const Shape& shape) {
  const auto number = [&](int64_t most) {
    const int64_t parts = dice.pick({1, 2, 10, 997});
    return static_cast<double>(dice.between(-most * parts, most * parts)) /
           static_cast<double>(parts);
  };
  const auto near = [&](double value) { return value + number(dice.pick({0, 1, 1, 9})) / 2; };
  const Filter filter = dice.pick(
      {Filter::kNearest, Filter::kNearest, Filter::kBilinear, Filter::kBilinear, Filter::kBicubic});
  const PerChannel fill = any_pad(dice, shape).fill;
  if (dice.one_in(3)) return Rotate{number(400), filter, dice.one_in(2), fill};
  Numbers matrix{near(1), near(0), number(9), near(0), near(1), number(9)};
  const auto size =
      dice.one_in(2) ? std::optional(Size(dice.side(), dice.side(300))) : std::nullopt;
  if (dice.one_in(2)) return Affine{matrix, size, filter, fill};
  matrix.values.insert(matrix.values.end(), {near(0) / 64, near(0) / 64});
  return Perspective{matrix, size, filter, fill};
}

Step any_adjustment(Dice& dice) {
  const double amount = static_cast<double>(dice.between(0, dice.pick({20, 20, 4000}))) / 10;
  switch (dice.between(0, 6)) {
    case 0: return AdjustBrightness{amount};
    case 1: return AdjustContrast{amount};
    case 2: return AdjustSaturation{amount};
    case 3: return AdjustHue{static_cast<double>(dice.between(-50, 50)) / 100};
    case 4: return AdjustGamma{amount};
    default: return ColorJitter{0.9, dice.pick({0.0, 0.9}), 0.9, 0.5};
  }
}

Step any_erasure(Dice& dice) {
  return RandomErasing{1, {0.01, 0.9}, {0.1, 10}, dice.one_in(2) ? FillOrNoise(77) : std::nullopt};
}

Step any_window(Dice& dice, const Shape& shape) {
  const auto border = static_cast<Border>(dice.between(0, 3));
  switch (dice.between(0, shape.dtype == DType::kFloat32 ? 2 : 5)) {
    case 0: return GaussianBlur{1.2, {}, border};
    case 1: return BoxBlur{{dice.side(9), dice.side(9)}, border};
    case 2: return Median{2 * dice.between(1, 4) + 1};
    case 3: return Equalize{};
    case 4: return Clahe{2, {dice.side(4), dice.side(4)}};
    default: return LocalEnhance{5, 1.5, {0, 1}, {0, 1}, border};
  }
}

void add_any_step(Dice& dice, Chain& chain) {
  const Shape shape = chain.shape();
  const int64_t kind = dice.between(0, 12);
  const bool has_colours =
      chain.channels().model == ColourModel::kRgb || count_without_alpha(chain) == 1;
  if ((kind == 6 || kind == 9) && !has_colours) {
    lower(dice.pick<Step>({AdjustContrast{1.3}, AdjustGamma{0.7}, ColorJitter{0.5, 0.5}}), chain);
    return;
  }
  switch (kind) {
    case 0:
    case 1: lower(any_resize(dice), chain); break;
    case 2: lower(any_crop(dice, shape), chain); break;
    case 3: lower(CenterCrop{{dice.side(), dice.side()}}, chain); break;
    case 4: lower(Flip{dice.pick({Direction::kHorizontal, Direction::kVertical})}, chain); break;
    case 5: lower(any_pad(dice, shape), chain); break;
    case 6: lower(any_gray(dice), chain); break;
    case 7: lower(RandomResizedCrop{dice.side()}, chain); break;
    case 8: lower(any_warp(dice, shape), chain); break;
    case 9: lower(any_adjustment(dice), chain); break;
    case 10: lower(any_erasure(dice), chain); break;
    case 11: lower(any_window(dice, shape), chain); break;
    default: chain.cut(Cut::upright(shape, static_cast<int>(dice.between(1, 8))));
  }
}

TEST_P(Conformance, Resize) {
  compare_many(3000, [](Dice& dice, Chain& chain) {
    Resize op = any_resize(dice);
    if (dice.one_in(8)) op.size.height = chain.shape().height;
    if (dice.one_in(8)) op.size.width = chain.shape().width;
    lower(op, chain);
  });
}

TEST_P(Conformance, ResizeOfLongRows) {
  compare_many(
      400,
      [](Dice& dice) {
        Shape shape = dice.shape(12);
        shape.width = dice.between(200, 3000);
        return shape;
      },
      [](Dice& dice, Chain& chain) {
        Resize op = any_resize(dice, 12);
        op.size.width = dice.side(1500);
        lower(op, chain);
        if (dice.one_in(2)) lower(Flip{}, chain);
      });
}

TEST_P(Conformance, ResizeByWholeFactors) {
  compare_many(
      300,
      [](Dice& dice) {
        Shape shape = dice.shape();
        shape.height = 12 * dice.between(1, 5);
        shape.width = 12 * dice.between(1, 12);
        return shape;
      },
      [](Dice& dice, Chain& chain) {
        const Size size(chain.shape().height / dice.between(1, 4),
                        chain.shape().width / dice.between(1, 4));
        lower(Resize{size, dice.pick({Filter::kArea, Filter::kBilinear}), Compat::kOpencv}, chain);
      });
}

TEST_P(Conformance, CopiesInEveryOrientation) {
  compare_many(2000, [](Dice& dice, Chain& chain) {
    chain.cut(Cut::upright(chain.shape(), static_cast<int>(dice.between(1, 8))));
  });
}

/// These sizes take the CPU's paths for pitches that are powers of two, and for large images.
TEST_P(Conformance, TransposesByTiles) {
  Dice dice(1);
  std::vector<Shape> shapes{{1024, 70, 3}, {1024, 131, 1}, {256, 67, 3, DType::kFloat32}};
  for (int channels = 1; channels <= 4; ++channels) shapes.push_back({140, 132, channels});
  if (!is_slow()) shapes.push_back({2051, 1025, 4, DType::kFloat32});
  for (const Shape& shape : shapes) {
    const Image pixels = noise(shape, dice);
    const Pipeline turn({Rot90{}}, {.device = std::string(name_of(devices.front()))});
    const Image expected = oracle(Pipeline(turn.steps()), pixels.view());
    const auto* isa = std::get_if<Isa>(&GetParam());
    const IsaScope scope(isa != nullptr ? *isa : active_isa());
    EXPECT_TRUE(same_pixels(to_device(turn(pixels.view()), "cpu"), expected)) << describe(shape);
  }
}

TEST_P(Conformance, Warps) {
  compare_many(1500, [](Dice& dice, Chain& chain) { lower(any_warp(dice, chain.shape()), chain); });
}

TEST_P(Conformance, WarpsByExtremeMatrices) {
  compare_many(150, [](Dice& dice, Chain& chain) {
    Numbers matrix{1, 0.25, 0, -0.25, 1, 0, 0, 0};
    const bool is_affine = dice.one_in(2);
    matrix.values.resize(is_affine ? 6 : 8);
    for (double& value : matrix.values) {
      if (dice.one_in(4)) {
        value = dice.pick({0.0, 1e-300, 300.0, 32767.9, 131071.0, 4e9, 1e308}) * dice.pick({-1, 1});
      }
    }
    const Filter filter = dice.pick({Filter::kNearest, Filter::kBilinear, Filter::kBicubic});
    lower(is_affine ? Step(Affine{matrix, {}, filter}) : Perspective{matrix, {}, filter}, chain);
  });
}

TEST_P(Conformance, Adjustments) {
  compare_many(1200, [](Dice& dice, Chain& chain) { lower(any_adjustment(dice), chain); });
}

TEST_P(Conformance, AdjustmentsOfUnusualFloats) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  Dice dice(1);
  Image image({20, 40, 3, DType::kFloat32});
  for (int seed = 0; seed < 80; ++seed) {
    // Every other image is unbounded.
    for (float& value : std::span(reinterpret_cast<float*>(image.data()), 2400)) {
      value = dice.pick<float>({NAN, -0.0F, 0, 1e-42F, 0x1p-126F, 1e-20F, 0.75F, 1, 1.4F, -0.4F});
      if (seed % 2 == 1 && dice.one_in(3)) {
        value = dice.pick<float>({kInfinity, -kInfinity, 7, -3e9F, 1e15F});
      }
    }
    compare(image, seed, [](Dice& own, Chain& chain) { lower(any_adjustment(own), chain); });
  }
}

TEST_P(Conformance, Pad) {
  compare_many(500, [](Dice& dice, Chain& chain) { lower(any_pad(dice, chain.shape()), chain); });
}

TEST_P(Conformance, GrayAndTensor) {
  compare_many(
      1500,
      [](Dice& dice) {
        Shape shape = dice.shape(9);
        shape.width = dice.side(dice.one_in(10) ? 5000 : 600);
        return shape;
      },
      [](Dice& dice, Chain& chain) {
        lower(dice.one_in(2) ? Step(any_gray(dice)) : any_tensor(dice, chain.shape()), chain);
      });
}

TEST_P(Conformance, ChannelConversions) {
  compare_many(
      600,
      [](Dice& dice) {
        Shape shape = dice.shape();
        shape.dtype = dice.pick({DType::kUint8, DType::kUint16});
        return shape;
      },
      [](Dice& dice, Chain& chain) {
        const Shape in = chain.shape();
        ChannelStage::Sources sources{};
        for (int& source : sources) source = static_cast<int>(dice.between(0, in.channels - 1));
        if (dice.one_in(2)) sources[3] = ChannelStage::kOpaque;
        const Shape out{in.height, in.width, static_cast<int>(dice.between(1, 4)),
                        dice.pick({in.dtype, DType::kUint8})};
        chain.add<ChannelStage>(in, out, sources);
      });
}

TEST_P(Conformance, AlphaOfEveryPairOfBytes) {
  std::vector<uint8_t> bytes;
  for (int pair = 0; pair < 65536; ++pair) {
    const auto value = static_cast<uint8_t>(pair);
    bytes.insert(bytes.end(), {value, value, value, static_cast<uint8_t>(pair >> 8)});
  }
  using enum AlphaStage::Action;
  for (const auto action : {kPremultiply, kUnpremultiply, kInkToRgb}) {
    compare(image_of({64, 1024, 4}, bytes), 1,
            [&](Dice& /*dice*/, Chain& chain) { chain.add<AlphaStage>(chain.shape(), action); });
  }
}

TEST_P(Conformance, HalfFloatsOfEveryExponent) {
  Dice dice(1);
  Image image({512, 64, 1, DType::kFloat32});
  auto* value = reinterpret_cast<float*>(image.data());
  for (uint32_t sign_and_exponent = 0; sign_and_exponent < 512; ++sign_and_exponent) {
    for (int i = 0; i < 64; ++i) {
      // Clearing low bits makes ties.
      const auto fraction = static_cast<uint32_t>(dice.between(0, (1 << 23) - 1)) >> i % 24
                                                                                         << i % 24;
      *value++ = std::bit_cast<float>(sign_and_exponent << 23 | fraction);
    }
  }
  for (const DType dtype : {DType::kFloat16, DType::kBfloat16}) {
    compare(image, 1,
            [&](Dice& /*dice*/, Chain& chain) { lower(ToTensor{.dtype = dtype}, chain); });
  }
}

TEST_P(Conformance, FusedChains) {
  compare_many(4000, [](Dice& dice, Chain& chain) {
    for (int64_t steps = dice.between(2, 6); steps > 0; --steps) add_any_step(dice, chain);
    if (dice.one_in(3)) lower(any_tensor(dice, chain.shape()), chain);
    if (dice.one_in(6)) lower(any_erasure(dice), chain);
  });
}

/// The channels are bands, or RGB and bands, and the last may be alpha.
TEST_P(Conformance, FusedChainsOfAnyChannels) {
  compare_many(
      900,
      [](Dice& dice) {
        Shape shape = dice.shape(90);
        shape.channels = dice.pick({2, 3, 4, 5, 5, 6, 7, 8, 9, 13, 13, 35});
        return shape;
      },
      [](Dice& dice, Chain& chain) {
        const bool has_colour = chain.shape().channels >= 3 && dice.one_in(3);
        chain.channels() = {has_colour ? ColourModel::kRgb : ColourModel::kGray};
        declare_alpha(chain, dice.one_in(3));
        for (int64_t steps = dice.between(1, 3); steps > 0; --steps) add_any_step(dice, chain);
        const int64_t last = dice.between(0, 9);
        if (last < 3) lower(any_tensor(dice, chain.shape()), chain);
        if (last == 0) lower(any_erasure(dice), chain);
        if (last == 3) lower(Integral{}, chain);
        if (last == 4 && chain.shape().dtype == DType::kUint8) lower(Histogram{}, chain);
      });
}

TEST_P(Conformance, StepsOnFewerThan16Bits) {
  for (int seed = 0; seed < 60 && !HasFailure(); ++seed) {
    Dice dice(seed);
    Shape shape = dice.shape(60);
    shape.dtype = DType::kUint16;
    Image pixels = noise(shape, dice);
    const int depth = dice.pick({8, 10, 11, 12, 14});
    const std::span values(reinterpret_cast<uint16_t*>(pixels.data()), shape.bytes() / 2);
    for (uint16_t& value : values) value >>= 16 - depth;
    compare(pixels, seed, [&](Dice& own, Chain& chain) {
      const bool is_declared = seed % 3 > 0;
      if (is_declared) chain.channels().white = (1U << depth) - 1;
      const Step step =
          own.pick<Step>({Clahe{2, 2}, any_adjustment(own), Rotate{9, Filter::kBicubic},
                          LocalEnhance{3, 2.5, {0, 2}, {0, 2}}, Filter2D{{1, 1}}});
      lower(is_declared ? step : Clahe{2, 2}, chain);
    });
  }
}

TEST_P(Conformance, InfinitySpreadsNoFurtherThanItsTaps) {
  std::vector<float> row(40, 1.0F);
  row[0] = std::numeric_limits<float>::infinity();
  const ImageView image(row.data(), {1, 40, 1, DType::kFloat32});
  const Resize op{{1, 30}};
  const Image result = resize(image, op);
  EXPECT_TRUE(std::isinf(value_at<float>(result, 0, 0, 0)));
  for (int x = 1; x < 30; ++x) EXPECT_NEAR(value_at<float>(result, 0, x, 0), 1, 1e-6) << x;
  compare(to_device(image, "cpu"), 1, [&](Dice& /*dice*/, Chain& chain) { lower(op, chain); });
}

TEST_P(Conformance, SidesPast32767) {
  Dice dice(1);
  for (const Shape& shape : {Shape{2, 70'000, 3}, Shape{70'000, 2, 3}}) {
    const Image pixels = noise(shape, dice);
    const Size half(divide_up<int64_t>(shape.height, 2), divide_up<int64_t>(shape.width, 2));
    for (const Step& step :
         {Step(Flip{}), Step(Resize{half, Filter::kBicubic}), Step(Resize{{1, 1}}),
          Step(Pad{1, 1, 1, 1, Border::kReflect}), Step(ToTensor{}), Step(Transpose{}),
          Step(AdjustContrast{1.3}), Step(Rotate{1e-4}), Step(Rotate{1e-4, Filter::kBilinear})}) {
      compare(pixels, 1, [&](Dice& /*dice*/, Chain& chain) { lower(step, chain); });
    }
  }
}

TEST_P(Conformance, EveryKernelOfGeometryAndColour) {
  const std::vector<std::vector<Step>> chains{
      {Flip{}},
      {Flip{Direction::kVertical}},
      {Pad{1, 2, 3, 4, Border::kReflect101}},
      {Transpose{}},
      {Erase{1, 2, 3, 4}},
      {Rotate{30}},
      {Perspective{{1, 0.1, -2, 0, 1, 3, 0.01, 0}, {}, Filter::kBilinear}},
      {Rotate{-20, Filter::kBicubic}},
      {ColorJitter{0.5, 0.5, 0.5, 0.2}, AdjustGamma{2}},
      {GaussianBlur{0.8}},
      {Grayscale{}},
      {ToTensor{}},
      {Resize{{20, 29}, Filter::kBicubic}, ToTensor{}},
      {Resize{{36, 70}, Filter::kBilinear, Compat::kOpencv}},
      {Resize{{11, 13}, Filter::kArea, Compat::kOpencv}, ToTensor{.dtype = DType::kFloat16}},
  };
  for (int format = 0; format < 3 * kKernelChannels; ++format) {
    Dice dice(format);
    const Image pixels = noise(
        {33, 41, 1 + format % kKernelChannels, static_cast<DType>(format / kKernelChannels)}, dice);
    for (const std::vector<Step>& steps : chains) compare_steps(pixels, steps, dice);
    compare(pixels, format,
            [](Dice& /*dice*/, Chain& chain) { chain.cut(Cut::upright(chain.shape(), 6)); });
    compare(pixels, format, [](Dice& /*dice*/, Chain& chain) {
      chain.cut({{1, 2, 28, 28}});
      Patches{7, 2, PatchOrder::kBlocks, 2}.lower(chain);
    });
  }
  Dice dice(1);
  compare_steps(noise({20, 21, 7, DType::kUint16}, dice),
                {Pad{1, 2, 3, 4}, Transpose{}, GaussianBlur{.sigma = 0.5, .alpha = true},
                 Resize{15, Filter::kNearest}, AdjustGamma{2}, ToTensor{}},
                dice);
  for (const Families& folder : {copy_families(), warp_families(), adjust_families(),
                                 point_families(), resample_families()}) {
    expect_loaded(folder);
  }
}

}  // namespace
}  // namespace pixlane::test
