#include "pixlane/ops/measures.h"

#include "ops/bands.h"
#include "ops/chain.h"
#include "ops/checks.h"
#include "ops/levels.h"
#include "pixlane/ops/colour.h"
#include "stages/measure/integral.h"
#include "stages/measure/scan.h"
#include "stages/measure/sharpness.h"

namespace pixlane {

using namespace detail;

namespace {

/// Up to this, the type holds every whole number.
int64_t largest_sum(DType dtype) {
  switch (dtype) {
    case DType::kInt32: return INT32_MAX;
    case DType::kUint32: return UINT32_MAX;
    case DType::kFloat64: return int64_t{1} << 53;
    default: return INT64_MAX;
  }
}

}  // namespace

void Sharpness::check() const {
  if (!grid) return;
  check_pixels(grid->single ? "grid" : "the number of rows in grid", grid->height, 1);
  check_pixels("the number of columns in grid", grid->width, 1);
}

void Sharpness::lower(Chain& chain) const {
  const Shape image = chain.shape();
  const int64_t margin = margin_of(method);
  if (std::min(image.height, image.width) <= 2 * margin) {
    fail("the image is {}; {} needs at least {} rows and columns", describe(image), word(method),
         2 * margin + 1);
  }
  const Size most(image.height / (margin + 1), image.width / (margin + 1));
  if (grid && (grid->height > most.height || grid->width > most.width)) {
    fail("grid is ({}, {}), but the finest for {} on an image of {} is ({}, {})", grid->height,
         grid->width, word(method), describe(image), most.height, most.width);
  }
  Grayscale{}.lower(chain);
  chain.add<SharpnessStage>(chain.shape(), method, grid);
  chain.channels() = {};
}

void Integral::lower(Chain& chain) const {
  const Shape image = chain.shape();
  const bool floats = image.dtype == DType::kFloat32;
  const DType sum = dtype.value_or(floats ? DType::kFloat64 : DType::kInt64);
  if (floats && sum != DType::kFloat64) {
    fail("dtype is {}; for a float32 image it must be float64", word(sum));
  }
  const int64_t most = largest_sum(sum) / (image.dtype == DType::kUint8 ? UINT8_MAX : UINT16_MAX);
  if (!floats && image.height * image.width > most) {
    fail("dtype is {}, which could wrap: it holds the sum of {} pixels, and the image is {}",
         word(sum), most, describe(image));
  }
  add_for_channels(chain, stage_of<IntegralStage>(sum));
  forget_stored_range(chain);
}

void Scan::lower(Chain& chain) const {
  chain.add<ScanStage>(chain.shape(), exclusive);
  chain.channels() = {};
}

}  // namespace pixlane
