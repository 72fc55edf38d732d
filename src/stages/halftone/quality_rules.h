// What defines a halftone's quality. It is plain C that both the host and the kernels compile.
#pragma once

#include "core/dialect_rules.h"
#include "stages/halftone/halftone_job.h"

#ifndef DEVICE_CODE
namespace pixlane::detail {
#endif
// NOLINTBEGIN(performance-enum-size)

/// What is blurred, of the picture x and the halftone b: x, b, x^2, b^2 and xb by SSIM's window,
/// and b - x by the eye.
enum { kTerms = 6, kToneTerm = kTerms - 1 };

RULE double term_of(int term, double x, double b) {
  if (term == kToneTerm) return b - x;
  if (term < 2) return term == 0 ? x : b;
  return (term == 3 ? b : x) * (term == 2 ? x : b);
}

RULE double blurred_exactly(const SHARED double* at, int64_t step, const TABLE double* weights) {
  double sum = weights[0] * at[0];
  for (int i = 1; i <= kBlurReach; ++i) sum += weights[i] * (at[-i * step] + at[i * step]);
  return sum;
}

RULE double ssim_of(double x, double b, double xx, double bb, double xb) {
  const double squares = x * x + b * b;
  return (2 * x * b + 1e-4) * (2 * (xb - x * b) + 9e-4) /
         ((squares + 1e-4) * (xx + bb - squares + 9e-4));
}

/// A number from -8 to 8 in units of 2^-48, so that sums are the same in any order.
RULE int64_t in_fixed_point(double number) {
  return bits_of_double(number + 24) - bits_of_double(24);
}

// NOLINTEND(performance-enum-size)
#ifndef DEVICE_CODE
}  // namespace pixlane::detail
#endif
