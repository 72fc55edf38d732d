// The two blurs by which a halftone is judged, each as half of an 11-tap kernel that sums to 1.
#pragma once

#include <array>
#include <cmath>

#include "stages/halftone/halftone_job.h"

namespace pixlane::detail {

using HalfKernel = std::array<double, kBlurReach + 1>;

inline HalfKernel half_gaussian(double sigma) {
  HalfKernel weights{};
  double sum = 0;
  for (int i = 0; i <= kBlurReach; ++i) {
    weights[i] = std::exp(-i * i / (2 * sigma * sigma));
    sum += i == 0 ? weights[i] : 2 * weights[i];
  }
  for (double& weight : weights) weight /= sum;
  return weights;
}

inline HalfKernel ssim_window() { return half_gaussian(1.5); }
inline HalfKernel eye_blur() { return half_gaussian(2); }

}  // namespace pixlane::detail
