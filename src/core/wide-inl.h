// Vectors as wide as the target has, for the kernels that gain by them.

// Highway includes this file once for each target, so it has a toggle for a guard.
#if defined(PIXLANE_CORE_WIDE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PIXLANE_CORE_WIDE_INL_H
#undef PIXLANE_CORE_WIDE_INL_H
#else
#define PIXLANE_CORE_WIDE_INL_H
#endif

#include "core/simd-inl.h"

#undef PIXLANE_X86_512
#define PIXLANE_X86_512 (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3)

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {

inline constexpr int64_t kWideBytes = PIXLANE_X86_512 ? 64 : kVectorBytes;

template <class T>
using WideTag = hn::CappedTag<T, kWideBytes / sizeof(T)>;
template <class T>
using Wide = hn::Vec<WideTag<T>>;

template <class T, class V>
HWY_INLINE Wide<T> as_wide(V v) {
  return hn::BitCast(WideTag<T>(), v);
}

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

/// Stores the first block of `a`, the first of `b`, the second of `a`, and so on.
HWY_INLINE void store_blocks_in_turn(Wide<int16_t> a, Wide<int16_t> b, int16_t* to) {
#if PIXLANE_X86_512
  const __m512i first = _mm512_setr_epi64(0, 1, 8, 9, 2, 3, 10, 11);
  const __m512i second = _mm512_setr_epi64(4, 5, 12, 13, 6, 7, 14, 15);
  _mm512_storeu_si512(to, _mm512_permutex2var_epi64(a.raw, first, b.raw));
  _mm512_storeu_si512(to + 32, _mm512_permutex2var_epi64(a.raw, second, b.raw));
#else
  store_blocks(a, to, to + 16);
  store_blocks(b, to + 8, to + 24);
#endif
}

// Those of simd-inl.h, for four blocks.
#if PIXLANE_X86_512
HWY_INLINE Wide<int32_t> dot_pairs(Wide<uint8_t> a, Wide<int32_t> b) {
  return {_mm512_madd_epi16(a.raw, b.raw)};
}

HWY_INLINE Wide<int16_t> pack(Wide<int32_t> a, Wide<int32_t> b) {
  return {_mm512_packs_epi32(a.raw, b.raw)};
}

HWY_INLINE Wide<uint8_t> pack(Wide<int16_t> a, Wide<int16_t> b) {
  return {_mm512_packus_epi16(a.raw, b.raw)};
}

HWY_INLINE Wide<uint8_t> pack_in_order(Wide<int16_t> a, Wide<int16_t> b) {
  const __m512i order = _mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7);
  return {_mm512_maskz_permutexvar_epi64(0xFF, order, pack(a, b).raw)};
}
#endif

}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
