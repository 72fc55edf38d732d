// The steps on a batch. The order of their draws must never change.
#include <algorithm>
#include <cmath>

#include "ops/chain.h"
#include "ops/checks.h"
#include "ops/training/batch_editor.h"

namespace pixlane {

using namespace detail;

namespace {

void check_mixing(double alpha, int64_t num_classes) {
  if (alpha <= 0) fail("alpha is {}; it must be positive", alpha);
  check_between("alpha", alpha, 1e-9, 1e9);
  check_count("num_classes", num_classes, 1, 1 << 24);
}

/// The logarithm of a draw from the gamma distribution (Marsaglia and Tsang 2000). The draw itself
/// would underflow for a small shape.
double log_gamma_draw(double shape, Random& random) {
  const double lowered = std::log(1 - random.uniform()) / shape;
  const double d = shape + 1 - 1.0 / 3;
  for (;;) {
    const double x = random.normal();
    const double v = std::pow(1 + x / std::sqrt(9 * d), 3);
    if (v > 0 && std::log(1 - random.uniform()) < x * x / 2 + d - d * v + d * std::log(v)) {
      return std::log(d * v) + lowered;
    }
  }
}

/// torchvision's draw is a float32.
double beta_draw(double alpha, Random& random) {
  const double own = log_gamma_draw(alpha, random);
  const double other = log_gamma_draw(alpha, random);
  return static_cast<float>(1 / (1 + std::exp(other - own)));
}

}  // namespace

void MixUp::check() const { check_mixing(alpha, num_classes); }

void MixUp::lower(Chain& chain) const {
  Random random = chain.random();
  chain.batch().mix_up(beta_draw(alpha, random));
}

void CutMix::check() const { check_mixing(alpha, num_classes); }

void CutMix::lower(Chain& chain) const {
  Random random = chain.random();
  const Size size = chain.batch().common_size();
  const double reach = std::sqrt(1 - beta_draw(alpha, random)) / 2;
  const auto span_in = [&](int64_t length) {
    const int64_t middle = random.below(length);
    const auto half = static_cast<int64_t>(reach * static_cast<double>(length));
    const int64_t first = std::max<int64_t>(middle - half, 0);
    return std::pair(first, std::min(middle + half, length) - first);
  };
  const auto [left, width] = span_in(size.width);
  const auto [top, height] = span_in(size.height);
  chain.batch().cut_mix({top, left, height, width});
}

void PadBatch::check() const { check_pixels("multiple", multiple, 1); }

void PadBatch::lower(Chain& chain) const { chain.batch().pad(*this); }

}  // namespace pixlane
