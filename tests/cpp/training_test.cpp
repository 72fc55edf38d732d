// The kernels that training recipes need, and views, targets and mixing from C++.
#include <gmock/gmock.h>

#include <numeric>

#include "conformance.h"
#include "core/views.h"
#include "device/registry.h"
#include "ops/registry.h"
#include "pipeline/dispatcher.h"
#include "stages/mix/mix.h"
#include "stages/smooth/blur.h"
#include "stages/smooth/rules.h"

namespace pixlane::test {
namespace {

using namespace detail;

Step any_table(Dice& dice, const Shape& shape) {
  const bool is_bytes = shape.dtype == DType::kUint8;
  const double whole_white = is_bytes ? 255 : 65535;
  const double white = shape.dtype == DType::kFloat32 ? 1 : whole_white;
  switch (dice.between(0, shape.dtype == DType::kFloat32 ? 3 : 5)) {
    case 0: return Invert{};
    case 1: return Posterize{dice.between(0, 8)};
    case 2: return Solarize{white * static_cast<double>(dice.between(0, 110)) / 100};
    case 3: return AdjustBrightness{static_cast<double>(dice.between(0, 150)) / 100};
    case 4: return Autocontrast{};
    default: return Equalize{is_bytes ? Compat::kPillow : Compat::kOpencv};
  }
}

/// Half of the time, a stage is asked for only a part of its result.
void perhaps_crop(Dice& dice, Chain& chain) {
  const Shape shape = chain.shape();
  if (dice.one_in(2)) return;
  const int64_t height = dice.between(1, shape.height);
  const int64_t width = dice.between(1, shape.width);
  chain.cut({{dice.between(0, shape.height - height), dice.between(0, shape.width - width), height,
              width},
             dice.one_in(2)});
}

Shape any_bytes(Dice& dice) {
  Shape shape = dice.shape();
  shape.dtype = DType::kUint8;
  return shape;
}

TEST_P(Conformance, Tables) {
  compare_many(900, [](Dice& dice, Chain& chain) {
    for (int64_t left = dice.between(1, 3); left > 0; --left) {
      lower(any_table(dice, chain.shape()), chain);
    }
    perhaps_crop(dice, chain);
  });
}

TEST_P(Conformance, AutocontrastOfAnyRange) {
  compare_many(450, any_bytes, [](Dice& dice, Chain& chain) {
    lower(AdjustContrast{static_cast<double>(dice.between(0, 100)) / 100}, chain);
    lower(Autocontrast{}, chain);
  });
}

TEST_P(Conformance, Sharpening) {
  compare_many(900, [](Dice& dice, Chain& chain) {
    lower(AdjustSharpness{static_cast<double>(dice.between(0, dice.pick({20, 9000}))) / 10}, chain);
    perhaps_crop(dice, chain);
  });
}

TEST(BoxPass, IsExactForEverySum) {
  constexpr int64_t kEdgeSums = 511;
  std::vector<uint16_t> edges(kEdgeSums + kLineSlack);
  std::iota(edges.begin(), edges.end(), 0);
  const std::vector<uint16_t> zeros(edges.size());
  std::vector<uint16_t> inner(edges.size());
  std::vector<uint16_t> out(edges.size());
  int halved_odd_weights = 0;
  for (int step = 0; step < 120; ++step) {
    const double sigma = step < 116 ? step * 0.025 : step * 7.3 - 838;
    const CpuBox box(box_for(sigma));
    if (box.half_weight && box.box.weight % 2 == 1) ++halved_odd_weights;
    int wrong = 0;
    for (int sum = 0; sum <= 255 * (2 * box.box.radius + 1); ++sum) {
      std::ranges::fill(inner, sum);
      const std::array<const uint16_t*, 3> taps{edges.data(), inner.data(), zeros.data()};
      box_pass(box, taps, kEdgeSums, out.data());
      for (int i = 0; i < kEdgeSums; ++i) wrong += out[i] == box_mean(box.box, sum, i) ? 0 : 1;
    }
    EXPECT_EQ(wrong, 0) << "sigma " << sigma;
  }
  EXPECT_GT(halved_odd_weights, 20);
}

TEST_P(Conformance, PillowsBlur) {
  compare_many(600, any_bytes, [](Dice& dice, Chain& chain) {
    const auto sigma = [&] {
      return static_cast<double>(dice.between(0, dice.pick({250, 250, 250, 1500}))) / 100;
    };
    lower(GaussianBlur{.sigma = {sigma(), sigma()}, .compat = Compat::kPillow}, chain);
    perhaps_crop(dice, chain);
    if (dice.one_in(4)) lower(Resize{3, Filter::kNearest}, chain);  // It passes rows over.
  });
}

TEST_P(Conformance, Policies) {
  const auto colour = [](Dice& dice) {
    return Shape{dice.side(), dice.side(), dice.pick({1, 3, 4})};
  };
  compare_many(600, colour, [](Dice& dice, Chain& chain) {
    const auto name = static_cast<Augmentation>(dice.between(0, kWords<Augmentation>.size() - 1));
    lower(dice.pick<Step>({RandAugment{3}, TrivialAugmentWide{31, Filter::kBilinear}, AutoAugment{},
                           AugmentOp{name, 1, {0, 10}}, RandomPhotometricDistort{}}),
          chain);
  });
}

TEST_P(Conformance, EveryKernelOfTraining) {
  Dice dice(1);
  for (const DType dtype : {DType::kUint8, DType::kUint16, DType::kFloat32}) {
    compare_steps(noise({19, 37, 3, dtype}, dice), {AdjustSharpness{1.7}}, dice);
    const Image own = noise({1, 1027, 1, dtype}, dice);
    const Image other = noise(own.shape(), dice);
    const Mix mix{0.3F, 0.7F};
    Image expected(own.shape());
    mix.reference(own, other, expected.mutable_view());
    for (Device* device : devices) {
      using In = Kernels::Inputs;
      const auto on_cpu = [&](In in, const MutableImageView& out) {
        mix.on_cpu(in[0], in[1], out);
      };
      const auto encode = [&](Jobs& jobs, In in, const MutableImageView& out) {
        mix.encode(jobs, in[0], in[1], out);
      };
      Image result(own.shape());
      Dispatcher(device, 1).run({on_cpu, on_cpu, encode}, std::array{own.view(), other.view()},
                                result.mutable_view());
      EXPECT_TRUE(same_pixels(result, expected));
    }
  }
  compare_steps(noise({19, 37, 3}, dice), {GaussianBlur{.sigma = 2, .compat = Compat::kPillow}},
                dice);
  expect_loaded(smooth_families());
  expect_loaded(mix_families());
}

TEST(Training, ViewsComeFromCpp) {
  const Image image = image_of({2, 2}, {1, 2, 3, 4});
  const auto mark = std::make_shared<const Lambda::Function>([](Image own) {
    *own.data() = std::byte{9};
    return own;
  });
  const Pipeline pipeline({Views{{{Flip{}}, {Lambda{mark}}, {Crop{1, 0, 1, 2}}}}});
  const std::vector<Image> views = pipeline.views(image.view());
  ASSERT_EQ(views.size(), 3);
  EXPECT_THAT(bytes_of(views[0]), testing::ElementsAre(2, 1, 4, 3));
  EXPECT_THAT(bytes_of(views[1]), testing::ElementsAre(9, 2, 3, 4));
  EXPECT_THAT(bytes_of(views[2]), testing::ElementsAre(3, 4));
  EXPECT_THROW(pipeline(image.view()), InvalidArgument);
}

TEST(Training, TargetsMoveFromCpp) {
  const Image image = image_of({2, 3}, {1, 2, 3, 4, 5, 6});
  const std::array<int16_t, 6> mask{-1, -2, -3, -4, -5, -6};
  const Targets targets{.masks = ImageView(mask.data(), {2, 3, 1, DType::kInt16, Layout::kHw}),
                        .boxes = {{{0, 0, 1, 2}, {1, 0, 2, 1}}},
                        .labels = {{7, 8}},
                        .keypoints = {{0, 0}, {2, 1}}};
  const Annotated sample = Pipeline({Crop{0, 1, 2, 2}, Flip{}}).with_targets(image.view(), targets);
  EXPECT_EQ(value_at<int16_t>(sample.targets.masks, 1, 0, 0), -6);
  EXPECT_THAT(sample.targets.boxes, testing::ElementsAre(Box{1, 0, 2, 1}));
  EXPECT_THAT(sample.targets.labels, testing::ElementsAre(8));
  EXPECT_THAT(sample.targets.keypoints,
              testing::ElementsAre(Keypoint{2, 0, false}, Keypoint{0, 1}));
}

TEST(Training, ABatchIsMixedFromCpp) {
  const Image black = image_of({1, 1}, {0});
  const Image gray = image_of({1, 1}, {200});
  const std::array<Source, 2> sources{black.view(), gray.view()};
  const std::array<int64_t, 2> labels{0, 2};
  const Batch batch = Pipeline({MixUp{9, 3}}, {.seed = 0}).batch(sources, {.labels = labels});
  const auto share = value_at<float>(batch.soft_labels, 0, 2, 0);
  EXPECT_GT(share, 0);
  EXPECT_NEAR(value_at<uint8_t>(batch.images[0], 0, 0, 0), 200 * share, 0.5);
}

}  // namespace
}  // namespace pixlane::test
