// A tile's pixels as floats, which hold every value of every type.

// Highway includes this file once for each target, so it has a toggle for a guard.
#if defined(PIXLANE_STAGES_LBP_FLOATS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PIXLANE_STAGES_LBP_FLOATS_INL_H
#undef PIXLANE_STAGES_LBP_FLOATS_INL_H
#else
#define PIXLANE_STAGES_LBP_FLOATS_INL_H
#endif

#include "core/simd-inl.h"
#include "stages/lbp/tile.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {

HWY_INLINE const float* floats_of(const LbpTile& tile) {
  if (tile.dtype == DType::kFloat32) return reinterpret_cast<const float*>(tile.pixels);
  auto* const floats = reinterpret_cast<float*>(tile.words);
  const std::byte* const pixels = tile.pixels;
  const bool is_bytes = tile.dtype == DType::kUint8;
  for (int64_t i = 0, end = tile.values; i < end; i += kLanes) {
    store(is_bytes ? load_as_floats<uint8_t>(pixels + i) : load_as_floats<uint16_t>(pixels + 2 * i),
          floats + i);
  }
  return floats;
}

}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
