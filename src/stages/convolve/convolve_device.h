// A convolution's jobs. The box blur uses them too.
#pragma once

#include "stages/convolve/float_box.h"
#include "stages/convolve/weights.h"
#include "stages/window.h"

namespace pixlane::detail {

/// What a box blur does with its sums instead of shifting them. See `Finish`.
struct Division {
  int32_t divisor = 0;
  float scale = 0;
};

/// Between two launches: a word for each value of the output's rows and the input's columns.
Shape between_shape(const WindowStage& stage);
int64_t convolution_scratch_bytes(const WindowStage& stage, const Convolution& convolution,
                                  const Division& division = {});
void add_convolution(Jobs& jobs, const DeviceViews& views, const WindowStage& stage,
                     const Convolution& convolution, const Division& division = {});
void add_means(Jobs& jobs, const DeviceViews& views, const FloatBoxStage& stage);

}  // namespace pixlane::detail
