#include "stages/jpeg/kernels.h"

#include "stages/kernels.h"

namespace pixlane::detail {

Families jpeg_families() {
  const JpegKernels& k = jpeg_kernels();
  return {&k.clear,        &k.count,     &k.unstuff,   &k.settle,
          &k.coefficients, &k.dc_values, &k.transform, &k.pixels};
}

const JpegKernels& jpeg_kernels() {
  // Never destroyed: other threads may still be at work when the process ends.
  static const auto* const kAll = new JpegKernels{
      {"jpeg_clear", "stages/jpeg/clear.cl", {}},
      {"jpeg_count", "stages/jpeg/count.cl", {}},
      {"jpeg_unstuff", "stages/jpeg/unstuff.cl", {}},
      {"jpeg_settle", "stages/jpeg/settle.cl", {}},
      {"jpeg_coefficients", "stages/jpeg/coefficients.cl", {}},
      {"jpeg_dc_values", "stages/jpeg/dc_values.cl", {}},
      {"jpeg_transform", "stages/jpeg/transform.cl", {}},
      {"jpeg_pixels", "stages/jpeg/pixels.cl", {}},
  };
  return *kAll;
}

}  // namespace pixlane::detail
