#include "pixlane/ops/colour.h"

#include <algorithm>
#include <cmath>

#include "ops/adjust.h"
#include "ops/bands.h"
#include "ops/chain.h"
#include "ops/checks.h"
#include "ops/levels.h"
#include "ops/tables.h"
#include "stages/point/point.h"

namespace pixlane {

using namespace detail;

namespace {

bool needs_colour(const Adjustment& adjustment) {
  return adjustment.kind == Adjustment::Kind::kSaturation ||
         adjustment.kind == Adjustment::Kind::kHue;
}

/// Makes the stages of the adjustments, and has `add` put them on the channels that they are for.
void add_adjustments(std::span<const Adjustment> adjustments, Chain& chain,
                     void (*add)(Chain&, MakeStage)) {
  // The mean of unbounded floats is found from a stage's input, so their contrast starts a stage.
  const auto split =
      chain.shape().dtype == DType::kFloat32
          ? std::ranges::find(adjustments, Adjustment::Kind::kContrast, &Adjustment::kind)
          : adjustments.end();
  for (const std::span part :
       {std::span(adjustments.begin(), split), std::span(split, adjustments.end())}) {
    if (!part.empty()) add(chain, stage_of<AdjustStage>(part, white_in(chain)));
  }
}

}  // namespace

void detail::lower_adjustments(std::vector<Adjustment> adjustments, Chain& chain) {
  if (adjustments.empty()) return;
  std::ranges::any_of(adjustments, needs_colour) ? check_gray_or_colour(chain) : check_light(chain);
  if (fold_into_table(adjustments, chain)) return;
  add_adjustments(adjustments, chain, add_for_colour);
  std::erase_if(adjustments, needs_colour);
  add_adjustments(adjustments, chain, add_for_bands);
  forget_stored_integers(chain);
}

void Grayscale::check() const {
  if (channels != 1 && channels != 3) fail("channels is {}; it must be 1 or 3", channels);
}

void Grayscale::lower(Chain& chain) const {
  check_gray_or_colour(chain);
  const Shape input = chain.shape();
  const auto keep_first = [&](int count) {
    chain.add<ChannelStage>(input, Shape{input.height, input.width, count, input.dtype},
                            ChannelStage::Sources{0, 1, 2});
  };
  if (input.channels > kKernelChannels) keep_first(3);
  if (input.channels == 2) keep_first(1);
  if (input.channels >= 3) chain.add<GrayStage>(chain.shape(), compat);
  chain.channels().model = channels == 3 ? ColourModel::kRgb : ColourModel::kGray;
  chain.channels().has_alpha = false;
  chain.set_layout(Layout::kHw);
  if (channels == 3) {
    chain.add<ChannelStage>(chain.shape(), Shape{input.height, input.width, 3, input.dtype},
                            ChannelStage::Sources{});
  }
}

void AdjustBrightness::check() const { check_not_negative("factor", factor); }

void AdjustBrightness::lower(Chain& chain) const {
  lower_adjustments({{Adjustment::Kind::kBrightness, factor}}, chain);
}

void AdjustContrast::check() const { check_not_negative("factor", factor); }

void AdjustContrast::lower(Chain& chain) const {
  lower_adjustments({{Adjustment::Kind::kContrast, factor}}, chain);
}

void AdjustSaturation::check() const { check_not_negative("factor", factor); }

void AdjustSaturation::lower(Chain& chain) const {
  lower_adjustments({{Adjustment::Kind::kSaturation, factor}}, chain);
}

void AdjustHue::check() const { check_between("factor", factor, -0.5, 0.5); }

void AdjustHue::lower(Chain& chain) const {
  lower_adjustments({{Adjustment::Kind::kHue, factor}}, chain);
}

void AdjustGamma::check() const { check_not_negative("gamma", gamma); }

void AdjustGamma::lower(Chain& chain) const {
  lower_adjustments({{Adjustment::Kind::kGamma, gamma}}, chain);
}

void ToTensor::check() const {
  for (const double value : std.values) {
    if (static_cast<float>(value) == 0) fail("std is {}; it must not be zero", value);
  }
  if (mean.values.size() > 1 && std.values.size() > 1 && mean.values.size() != std.values.size()) {
    fail("mean has {} values but std has {}", mean.values.size(), std.values.size());
  }
  const auto all_are = [](const PerChannel& given, double value) {
    return std::ranges::count(given.values, value) == std::ssize(given.values);
  };
  if (factor) check_between("factor", *factor, -1e30, 1e30);
  if (factor && !scale) fail("factor is a scale, so scale must be true");
  if (dtype == DType::kUint8 && (factor || !(all_are(mean, 0) && all_are(std, 1)))) {
    fail(
        "dtype 'uint8' is unscaled, so it cannot take a mean or std or a factor; choose a float "
        "type");
  }
}

void ToTensor::lower(Chain& chain) const {
  const Shape input = chain.shape();
  check_channels("mean", mean, input.channels);
  check_channels("std", std, input.channels);
  if (dtype == DType::kUint8) {
    if (input.dtype != DType::kUint8) {
      fail("dtype 'uint8' needs a uint8 image, but the image is {}", word(input.dtype));
    }
    chain.set_layout(layout);
    return;
  }

  TensorStage::Formula formula;
  const float range = scale ? white_of(input.dtype) : 1;
  // Pillow pipelines divide by the range, torchvision's v2 multiplies by its reciprocal, and
  // Hugging Face scales the mean and std instead. The three round differently.
  formula.divide = compat == Compat::kPillow && range > 1;
  if (compat == Compat::kPillow) formula.factor = range;
  if (compat == Compat::kTorchvisionTensor) formula.factor = static_cast<float>(1.0 / range);
  if (factor) formula = {.factor = static_cast<float>(*factor)};
  const float unit = compat == Compat::kHuggingface && !factor ? range : 1;
  add_for_channels(chain, [&](const Shape& shape, int first) {
    TensorStage::Formula own = formula;
    for (int c = 0; c < shape.channels; ++c) {
      own.mean[c] = static_cast<float>(mean[first + c]) * unit;
      own.std[c] = static_cast<float>(std[first + c]) * unit;
    }
    return std::make_unique<TensorStage>(
        shape, Shape{shape.height, shape.width, shape.channels, dtype, layout}, own);
  });
  forget_stored_range(chain);
  if (ColourModel& model = chain.channels().model; model == ColourModel::kIndices) {
    model = ColourModel::kGray;
  }
}

}  // namespace pixlane
