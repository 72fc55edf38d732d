// RandAugment, TrivialAugmentWide and AutoAugment. The order of their draws must never change.
#include <cmath>
#include <numbers>

#include "core/numbers.h"
#include "ops/checks.h"
#include "ops/training/learned_policies.h"
#include "ops/training/operations.h"
#include "ops/warp.h"
#include "pixlane/operators.h"

namespace pixlane {

using namespace detail;

namespace {

constexpr int64_t kMostBins = 1 << 16;

/// RandAugment and TrivialAugmentWide choose one of these, or none.
constexpr auto kChoices = [] {
  using enum Augmentation;
  return std::array{kShearX,     kShearY,       kTranslateX, kTranslateY, kRotate,
                    kBrightness, kColor,        kContrast,   kSharpness,  kPosterize,
                    kSolarize,   kAutoContrast, kEqualize};
}();

/// What the operations do at full strength.
struct Strongest {
  double shear = 0.3;
  Vector2 move;
  double degrees = 30;
  double factor = 0.9;
  double bits_lost = 4;
};

Strongest usual_strength(const Shape& image) {
  return {.move = {150.0 / 331 * static_cast<double>(image.width),
                   150.0 / 331 * static_cast<double>(image.height)}};
}

struct Strength {
  int64_t bin;
  int64_t bins;

  /// As `torch.linspace` rounds: in float32, from the nearer end, with a fused multiply-add.
  [[nodiscard]] double between(double first, double last) const {
    const auto start = static_cast<float>(first);
    const auto end = static_cast<float>(last);
    const double step = (end - start) / static_cast<float>(bins - 1);
    return static_cast<float>(bin < bins / 2 ? start + step * static_cast<double>(bin)
                                             : end - step * static_cast<double>(bins - 1 - bin));
  }
};

template <class Policy>
void lower_operation(const Policy& policy, Augmentation name, const Strongest& most,
                     Strength strength, Random& random, Chain& chain) {
  const double sign = random.below(2) == 0 ? 1 : -1;
  const auto up_to = [&](double full) { return sign * strength.between(0, full); };
  const auto shear = [&](Vector2 axis) {
    const double angle = radians(std::atan(up_to(most.shear)) * (180 / std::numbers::pi));
    Affine{affine_matrix({}, 0, {}, 1, {axis.x * angle, axis.y * angle}),
           {},
           policy.filter,
           policy.fill}
        .lower(chain);
  };
  const auto move = [&](double x, double y) {
    // Whole steps give the same bytes with any filter, unless it weights by alpha.
    Affine{{1, 0, -std::trunc(x), 0, 1, -std::trunc(y)},
           {},
           chain.channels().has_alpha ? policy.filter : Filter::kNearest,
           policy.fill}
        .lower(chain);
  };
  using enum Augmentation;
  switch (name) {
    case kShearX: shear({1, 0}); break;
    case kShearY: shear({0, 1}); break;
    case kTranslateX: move(up_to(most.move.x), 0); break;
    case kTranslateY: move(0, up_to(most.move.y)); break;
    case kRotate:
      Rotate{up_to(most.degrees), policy.filter, false, policy.fill}.lower(chain);
      break;
    case kPosterize: {
      const float lost =
          static_cast<float>(strength.bin) /
          static_cast<float>(static_cast<double>(strength.bins - 1) / most.bits_lost);
      Posterize{policy.v1 ? 8 - round_even(lost) : round_even(8 - lost)}.lower(chain);
      break;
    }
    case kSolarize:
      Solarize{policy.v1 ? strength.between(255, 0) : 255 * strength.between(1, 0)}.lower(chain);
      break;
    case kAutoContrast: Autocontrast::lower(chain); break;
    case kEqualize: Equalize{Compat::kPillow}.lower(chain); break;
    case kInvert: Invert::lower(chain); break;
    default: lower_enhancement(name, 1 + up_to(most.factor), chain);
  }
}

template <class Policy>
void lower_any_operation(const Policy& policy, const Strongest& most, int64_t bin, Random& random,
                         Chain& chain) {
  const int64_t choice = random.below(std::ssize(kChoices) + 1);
  if (choice == std::ssize(kChoices)) return;
  lower_operation(policy, kChoices[choice], most, {bin, policy.num_magnitude_bins}, random, chain);
}

}  // namespace

void RandAugment::check() const {
  check_count("num_ops", num_ops, 0, 64);
  check_count("num_magnitude_bins", num_magnitude_bins, 2, kMostBins);
  check_count("magnitude", magnitude, 0, num_magnitude_bins - 1);
}

void RandAugment::lower(Chain& chain) const {
  check_suits_policy(fill, chain);
  Random random = chain.random();
  for (int64_t i = 0; i < num_ops; ++i) {
    lower_any_operation(*this, usual_strength(chain.shape()), magnitude, random, chain);
  }
}

void TrivialAugmentWide::check() const {
  check_count("num_magnitude_bins", num_magnitude_bins, 2, kMostBins);
}

void TrivialAugmentWide::lower(Chain& chain) const {
  check_suits_policy(fill, chain);
  Random random = chain.random();
  const int64_t bin = random.below(num_magnitude_bins);
  lower_any_operation(*this, {0.99, {32, 32}, 135, 0.99, 6}, bin, random, chain);
}

void AutoAugment::lower(Chain& chain) const {
  check_suits_policy(fill, chain);
  Random random = chain.random();
  const learned::Policy& pairs = *std::array{&learned::kImagenet, &learned::kCifar10,
                                             &learned::kSvhn}[static_cast<size_t>(policy)];
  for (const learned::Operation& operation : pairs[random.below(std::ssize(pairs))]) {
    if (random.below(10) >= operation.probability_tenths) continue;
    lower_operation(*this, operation.name, usual_strength(chain.shape()), {operation.magnitude, 10},
                    random, chain);
  }
}

}  // namespace pixlane
