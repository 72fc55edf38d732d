#include "pixlane/ops/threshold.h"

#include <variant>

#include "core/fail.h"
#include "ops/annotation.h"
#include "ops/appearance.h"
#include "ops/chain.h"
#include "ops/checks.h"
#include "ops/halftone.h"
#include "pixlane/ops/colour.h"
#include "stages/halftone/points.h"
#include "stages/threshold/global.h"
#include "stages/threshold/local.h"

namespace pixlane {

using namespace detail;

namespace {

/// As in scikit-image.
constexpr int64_t kUsualSauvolaSide = 15;

/// Laying an image on white makes floats and 12-bit values full-range integers, and that may have
/// happened as its file was read. Returns what `level` of the values before has become.
double level_on_paper(double level, const Chain& chain) {
  if (chain.shape().dtype != DType::kUint16) return level;
  for (const Chain::Link& link : chain.links()) {
    if (const auto* stage = dynamic_cast<const OnPaperStage*>(link.stage.get())) {
      level = stage->level_for(level);
    }
  }
  return level;
}

void lower_found_threshold(ThresholdMethod method, const std::optional<Size>& window,
                           Chain& chain) {
  const Shape gray = chain.shape();
  if (method == ThresholdMethod::kSauvola || window) {
    chain.add<LocalThresholdStage>(
        gray, method, window.value_or(kUsualSauvolaSide),
        gray.dtype == DType::kUint8 ? uint32_t{UINT8_MAX} : chain.channels().white);
  } else {
    chain.add<SurveyedThresholdStage>(gray, method);
  }
}

}  // namespace

void Threshold::check() const {
  if (!window) return;
  if (std::holds_alternative<double>(method) || method == MethodOrLevel(ThresholdMethod::kOtsu)) {
    fail("window is only for the methods 'sauvola' and 'mean'");
  }
  check_odd_sides("window", *window, kLongestThresholdSide);
}

void Threshold::lower(Chain& chain) const {
  const auto* const found_by = std::get_if<ThresholdMethod>(&method);
  if (found_by != nullptr && chain.shape().dtype == DType::kFloat32) {
    fail("the image is float32, but method '{}' needs the levels of uint8 or uint16; give a number",
         word(*found_by));
  }
  if (const Channels& channels = chain.channels(); channels.model == ColourModel::kRgb) {
    lower_to_channels(chain, 3, channels.has_alpha, chain.shape().dtype);
  }
  check_printable(chain);
  lower_onto_paper(chain);
  Grayscale{}.lower(chain);
  if (found_by != nullptr) {
    lower_found_threshold(*found_by, window, chain);
  } else {
    chain.add<FixedThresholdStage>(chain.shape(), level_on_paper(std::get<double>(method), chain));
  }
  chain.channels() = Channels::usual(1);
}

void Threshold::annotate(Annotation& result) { result.levels = 2; }

}  // namespace pixlane
