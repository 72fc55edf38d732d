// timm's operations. The order of their draws must never change.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/checks.h"
#include "ops/spread.h"
#include "ops/tables.h"
#include "ops/training/operations.h"
#include "pixlane/operators.h"

namespace pixlane {

using namespace detail;

namespace {

void lower_solarize_add(int amount, Chain& chain) {
  LevelTable table(256);
  std::iota(table.begin(), table.end(), 0);
  for (uint16_t& value : std::span(table).first(128)) value += amount;
  lower_table(std::move(table), chain);
}

void lower_pillow_blur(double sigma, Chain& chain) {
  GaussianBlur{.sigma = sigma, .compat = Compat::kPillow}.lower(chain);
}

}  // namespace

void AugmentOp::check() const {
  check_probability(p);
  check_spread("magnitude", magnitude.values);
  check_between("magnitude_std", magnitude_std, 0, 1e9);
  check_between("magnitude_max", magnitude_max, 0, 1000);
  check_between("translate_const", translate_const, -kMaxSide, kMaxSide);
  check_between("translate_pct", translate_pct, -1000, 1000);
}

void AugmentOp::lower(Chain& chain) const {
  using enum Augmentation;
  const bool warps = name == kRotate || (name >= kShearX && name <= kTranslateYRel);
  check_suits_policy(warps ? fill : 0, chain);
  Random random = chain.random();
  if (random.uniform() >= p) return;
  const double middle = random.uniform(magnitude.values.front(), magnitude.values.back());
  const double level =
      std::clamp(middle + magnitude_std * random.normal(), 0.0, magnitude_max) / 10;
  const double sign = random.below(2) == 0 ? 1 : -1;
  const Filter drawn = filter.value_or(random.below(2) == 0 ? Filter::kBilinear : Filter::kBicubic);

  const auto warp = [&](double shear_x, double move_x, double shear_y, double move_y) {
    Affine{{1, sign * shear_x, sign * move_x, sign * shear_y, 1, sign * move_y}, {}, drawn, fill}
        .lower(chain);
  };
  const auto posterize_to = [&](int64_t bits) {
    Posterize{std::clamp<int64_t>(bits, 0, 8)}.lower(chain);
  };
  const auto bits = static_cast<int64_t>(level * 4);
  const double threshold = std::min(256.0, std::trunc(level * 256));
  const auto width = static_cast<double>(chain.shape().width);
  const auto height = static_cast<double>(chain.shape().height);
  switch (name) {
    case kAutoContrast: Autocontrast::lower(chain); break;
    case kEqualize: Equalize{Compat::kPillow}.lower(chain); break;
    case kInvert: Invert::lower(chain); break;
    case kRotate: Rotate{sign * level * 30, drawn, false, fill}.lower(chain); break;
    case kPosterize: posterize_to(bits); break;
    case kPosterizeIncreasing: posterize_to(4 - bits); break;
    case kPosterizeOriginal: posterize_to(4 + bits); break;
    case kSolarize: Solarize{threshold}.lower(chain); break;
    case kSolarizeIncreasing: Solarize{256 - threshold}.lower(chain); break;
    case kSolarizeAdd:
      lower_solarize_add(std::min(128, static_cast<int>(level * 110)), chain);
      break;
    case kColor:
    case kContrast:
    case kBrightness:
    case kSharpness: lower_enhancement(name, level * 1.8 + 0.1, chain); break;
    case kColorIncreasing:
    case kContrastIncreasing:
    case kBrightnessIncreasing:
    case kSharpnessIncreasing:
      // Each comes right after its plain form.
      lower_enhancement(static_cast<Augmentation>(static_cast<int>(name) - 1),
                        std::max(0.1, 1 + sign * level * 0.9), chain);
      break;
    case kShearX: warp(level * 0.3, 0, 0, 0); break;
    case kShearY: warp(0, 0, level * 0.3, 0); break;
    case kTranslateX: warp(0, level * translate_const, 0, 0); break;
    case kTranslateY: warp(0, 0, 0, level * translate_const); break;
    case kTranslateXRel: warp(0, level * translate_pct * width, 0, 0); break;
    case kTranslateYRel: warp(0, 0, 0, level * translate_pct * height); break;
    case kDesaturate: AdjustSaturation{1 - std::min(0.5 + 0.5 * level, 1.0)}.lower(chain); break;
    case kGaussianBlur: lower_pillow_blur(std::min(0.1 + (2.0 - 0.1) * level, 2.0), chain); break;
    case kGaussianBlurRand: lower_pillow_blur(random.uniform(0.1, 2 * std::min(level, 1.0)), chain);
  }
}

}  // namespace pixlane
