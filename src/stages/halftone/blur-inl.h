// Blurring a tile of floats or doubles, in the order of the rule `blurred`.

// Highway includes this file once for each target, so it has a toggle for a guard.
#if defined(PIXLANE_STAGES_HALFTONE_BLUR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PIXLANE_STAGES_HALFTONE_BLUR_INL_H
#undef PIXLANE_STAGES_HALFTONE_BLUR_INL_H
#else
#define PIXLANE_STAGES_HALFTONE_BLUR_INL_H
#endif

#include "stages/lines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {

/// Each result is from the values `kStep` apart that start at its own place in `in`.
template <int kReach, int64_t kPitch, int64_t kStep, class T>
void blur_along(const T* in, int64_t rows, int64_t columns, const T* half_kernel, T* out) {
  constexpr int64_t kCount = kVectorBytes / sizeof(T);
  std::array<T, kReach + 1> weights{};
  std::copy_n(half_kernel, weights.size(), weights.begin());
  for (int64_t y = 0; y < rows; ++y) {
    for (int64_t at = y * kPitch; at < y * kPitch + columns; at += kCount) {
      const T* const centre = in + at + kReach * kStep;
      Vector<T> sum = hn::Mul(splat(weights[0]), load<T>(centre));
#pragma GCC unroll 16
      for (int64_t i = 1; i <= kReach; ++i) {
        const Vector<T> pair = hn::Add(load<T>(centre - i * kStep), load<T>(centre + i * kStep));
        sum = hn::Add(sum, hn::Mul(splat(weights[i]), pair));
      }
      store(sum, out + at);
    }
  }
}

/// Replaces the first `rows` and `columns` of `tile` with the blur of the squares that start there.
/// Rows are filled to whole vectors.
template <int kReach, int64_t kPitch, class T>
void blur_tile(T* tile, int64_t rows, int64_t columns, const T* half_kernel) {
  blur_along<kReach, kPitch, 1>(tile, rows + int64_t{2} * kReach, columns, half_kernel, tile);
  blur_along<kReach, kPitch, kPitch>(tile, rows, columns, half_kernel, tile);
}

}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
