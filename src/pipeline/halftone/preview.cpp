#include "pipeline/halftone/preview.h"

#include "core/numbers.h"
#include "ops/registry.h"
#include "ops/tone.h"
#include "pipeline/dispatcher.h"
#include "pixlane/ops/filters.h"
#include "stages/halftone/kernels.h"
#include "stages/halftone/points.h"

namespace pixlane::detail {
namespace {

/// An eighth of a millimetre, which is about what the eye blurs at reading distance.
constexpr double kSigmaInches = 1.0 / 200;
constexpr double kLeastSigma = 1.5;
constexpr double kMostSigma = 24;

Table tabulate(int in_white, int out_white, const auto& function) {
  std::vector<int32_t> table(in_white + 1);
  for (int value = 0; value <= in_white; ++value) {
    table[value] = static_cast<int32_t>(
        round_even(out_white * function(static_cast<double>(value) / in_white)));
  }
  return table_of(std::move(table));
}

}  // namespace

const Halftone* halftone_of(std::span<const Step> steps) {
  const Halftone* last = nullptr;
  for (const Step& step : steps) {
    if (const auto* dots = step.get_if<Halftone>()) last = dots;
  }
  return annotation_of(steps).levels ? last : nullptr;
}

Image preview_of(const ImageView& dots, const Tone& tone, std::optional<double> dpi) {
  const auto response = tone.curve.empty() ? std::nullopt : std::optional(Response(tone.curve));
  const Table before = tabulate(UINT8_MAX, UINT16_MAX,
                                [&](double unit) { return response ? unit : light_of(unit); });
  const Table after = tabulate(UINT16_MAX, UINT8_MAX, [&](double unit) {
    return response ? response->look_of(unit) : encoded_of(unit);
  });
  Image seen(dots.shape);
  Dispatcher dispatcher(nullptr, 0);
  for (int c = 0; c < dots.shape.channels; ++c) {
    Chain chain(plane_of(dots, c).shape);
    chain.add<LookUpStage>(chain.shape(), DType::kUint16, 1, before);
    GaussianBlur{std::clamp(dpi.value_or(0) * kSigmaInches, kLeastSigma, kMostSigma)}.lower(chain);
    chain.add<LookUpStage>(chain.shape(), DType::kUint8, 1, after);
    dispatcher.run(std::move(chain), plane_of(dots, c), plane_of(seen.mutable_view(), c));
  }
  dispatcher.finish();
  return seen;
}

}  // namespace pixlane::detail
