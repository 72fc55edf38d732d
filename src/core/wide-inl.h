// Vectors as wide as the target has, for kernels that shuffle nothing.

// Highway includes this file once for each target, so it has a toggle for a guard.
#if defined(PIXLANE_CORE_WIDE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PIXLANE_CORE_WIDE_INL_H
#undef PIXLANE_CORE_WIDE_INL_H
#else
#define PIXLANE_CORE_WIDE_INL_H
#endif

#include "core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {

inline constexpr int64_t kWideBytes = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3 ? 64 : kVectorBytes;

template <class T>
using WideTag = hn::CappedTag<T, kWideBytes / sizeof(T)>;
template <class T>
using Wide = hn::Vec<WideTag<T>>;

template <class T>
HWY_INLINE Wide<T> splat_wide(T value) {
  return hn::Set(WideTag<T>(), value);
}

template <class T>
HWY_INLINE Wide<T> load_wide(const void* from) {
  return hn::LoadU(WideTag<T>(), static_cast<const T*>(from));
}

template <class T>
HWY_INLINE void store_wide(Wide<T> v, void* to) {
  hn::StoreU(v, WideTag<T>(), static_cast<T*>(to));
}

}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
