// The random steps that change colour. The order of their draws must never change.
#include <algorithm>

#include "ops/adjust.h"
#include "ops/bands.h"
#include "ops/checks.h"
#include "ops/spread.h"
#include "pixlane/ops/colour.h"
#include "pixlane/ops/random.h"

namespace pixlane {

using namespace detail;

namespace {

struct Jitter {
  std::string_view name;
  Numbers ColorJitter::* given;
  Adjustment::Kind kind;
  double neutral;
};

constexpr std::array<Jitter, 4> kJitters{{
    {"brightness", &ColorJitter::brightness, Adjustment::Kind::kBrightness, 1},
    {"contrast", &ColorJitter::contrast, Adjustment::Kind::kContrast, 1},
    {"saturation", &ColorJitter::saturation, Adjustment::Kind::kSaturation, 1},
    {"hue", &ColorJitter::hue, Adjustment::Kind::kHue, 0},
}};

}  // namespace

void ColorJitter::check() const {
  for (const Jitter& jitter : kJitters) {
    const std::vector<double>& values = (this->*jitter.given).values;
    check_spread(jitter.name, values);
    for (const double value : values) {
      if (jitter.kind == Adjustment::Kind::kHue) {
        check_between(jitter.name, value, -0.5, 0.5);
      } else if (value < 0) {
        fail("{} has the factor {}; it must be 0 or more", jitter.name, value);
      }
    }
  }
}

void ColorJitter::lower(Chain& chain) const {
  Random random = chain.random();
  std::vector<Adjustment> adjustments;
  for (const Jitter& jitter : kJitters) {
    Range range = spread((this->*jitter.given).values, jitter.neutral);
    if (jitter.kind != Adjustment::Kind::kHue) range.low = std::max(range.low, 0.0);
    const double amount = draw(range, random);
    // Putting each at a random place among the earlier ones makes every order as likely.
    const int64_t place = random.below(std::ssize(adjustments) + 1);
    if (range == Range{jitter.neutral, jitter.neutral}) continue;
    adjustments.insert(adjustments.begin() + place, {jitter.kind, amount});
  }
  lower_adjustments(std::move(adjustments), chain);
}

void RandomGrayscale::check() const { check_between("p", p, 0, 1); }

void RandomGrayscale::lower(Chain& chain) const {
  check_gray_or_colour(chain);  // Bands fail every sample, rather than some.
  if (chain.random().uniform() >= p) return;
  if (chain.shape().channels == 3) {
    Grayscale{compat, 3}.lower(chain);
  } else {
    AdjustSaturation{0}.lower(chain);
  }
}

}  // namespace pixlane
