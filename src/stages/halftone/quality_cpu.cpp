// A halftone's quality on the CPU, a tile at a time.
#include "core/buffer.h"
#include "core/dispatch.h"
#include "core/interrupt.h"
#include "core/once.h"
#include "core/threads.h"
#include "core/views.h"
#include "stages/halftone/gaussians.h"
#include "stages/halftone/quality.h"
#include "stages/halftone/quality_rules.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/halftone/quality_cpu.cpp"
#include <hwy/foreach_target.h>

#include "stages/halftone/blur-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

constexpr int64_t kTileRows = 48;
constexpr int64_t kTileColumns = 92;
constexpr int64_t kPitch = 104;
constexpr int64_t kPlane = (kTileRows + kDotReach) * kPitch;

// The compiler makes vectors of the plain loops here, for each target.

void load_units(const ImageView& image, int64_t y, const Rect& tile, double* to) {
  const double to_unit = to_unit_of(image);
  const int64_t count = tile.width + kDotReach;
  const auto load_row = [&](const auto* HWY_RESTRICT from) HWY_ATTR {
    for (int64_t x = 0; x < count; ++x) to[x] = from[x] * to_unit;
  };
  const std::byte* const row = image.at(tile.top + y, tile.left);
  image.shape.dtype == DType::kUint8 ? load_row(reinterpret_cast<const uint8_t*>(row))
                                     : load_row(reinterpret_cast<const uint16_t*>(row));
  std::fill(to + count, to + kPitch, 0.0);
}

QualitySums sums_of_tile(const Compared& images, const Rect& tile, double* planes) {
  const auto& blurs = made_once([] { return std::array{ssim_window(), eye_blur()}; });
  for (int64_t y = 0; y < tile.height + kDotReach; ++y) {
    double* const row = planes + y * kPitch;
    load_units(images[0], y, tile, row);
    load_units(images[1], y, tile, row + kPlane);
    for (int64_t x = 0; x < kPitch; ++x) {
#pragma GCC unroll 4
      for (int term = 2; term < kTerms; ++term) {
        row[term * kPlane + x] = term_of(term, row[x], row[kPlane + x]);
      }
    }
  }
  for (int term = 0; term < kTerms; ++term) {
    blur_tile<kBlurReach, kPitch>(planes + term * kPlane, tile.height, tile.width,
                                  blurs[term == kToneTerm ? 1 : 0].data());
  }
  QualitySums sums;
  for (int64_t y = 0; y < tile.height; ++y) {
    for (const double *at = planes + y * kPitch, *end = at + tile.width; at < end; ++at) {
      sums.ssim += in_fixed_point(
          ssim_of(at[0], at[kPlane], at[2 * kPlane], at[3 * kPlane], at[4 * kPlane]));
      sums.tone += in_fixed_point(at[kToneTerm * kPlane] * at[kToneTerm * kPlane]);
    }
  }
  return sums;
}

std::vector<QualitySums> sums_of(const Compared& images) {
  const Shape windows = windows_of(images[0].shape);
  const int64_t bands = divide_up(windows.height, kTileRows);
  const int64_t across = divide_up(windows.width, kTileColumns);
  std::vector<QualitySums> parts(bands * across);
  parallel_for(bands, 0, [&](int64_t band) {
    InterruptScope::poll();
    const Buffer room(kTerms * kPlane * int64_t{sizeof(double)});
    for (int64_t i = 0; i < across; ++i) {
      const Rect tile{band * kTileRows, i * kTileColumns,
                      std::min(kTileRows, windows.height - band * kTileRows),
                      std::min(kTileColumns, windows.width - i * kTileColumns)};
      parts[band * across + i] = sums_of_tile(images, tile, reinterpret_cast<double*>(room.data()));
    }
  });
  return parts;
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

std::vector<QualitySums> quality_on_cpu(const Compared& images) {
  return PIXLANE_KERNEL(sums_of)(images);
}

}  // namespace pixlane::detail
#endif
