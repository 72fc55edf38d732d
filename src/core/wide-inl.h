// Short names for the widest vectors, and moving 128-bit blocks between them and memory.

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

inline constexpr int64_t kWideBlocks = kWideBytes / 16;
inline constexpr int64_t kWideLanes = kWideBytes / 4;

template <class T>
using WideTag = Tag<T, kWideBytes>;
template <class T>
using Wide = Vector<T, kWideBytes>;

template <class T>
HWY_INLINE Wide<T> wide_splat(T value) {
  return splat<kWideBytes>(value);
}

/// Block i from `address(i)`.
template <class Address>
HWY_INLINE Wide<uint8_t> load_each_block(const Address& address) {
  const Bytes first = load_blocks(address(0), address(kBlocks - 1));
#if PIXLANE_X86_512
  return hn::Combine(WideTag<uint8_t>(), load_blocks(address(2), address(3)), first);
#else
  return first;
#endif
}

template <class Address>
HWY_INLINE void store_each_block(Wide<uint8_t> v, const Address& address) {
#if PIXLANE_X86_512
  store_blocks(hn::LowerHalf(v), address(0), address(1));
  store_blocks(hn::UpperHalf(Tag<uint8_t>(), v), address(2), address(3));
#else
  store_blocks(v, address(0), address(kBlocks - 1));
#endif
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

/// Likewise with three vectors of bytes.
HWY_INLINE void store_blocks_in_turn(Wide<uint8_t> a, Wide<uint8_t> b, Wide<uint8_t> c,
                                     uint8_t* to) {
  const auto store_three = [](Bytes x, Bytes y, Bytes z, uint8_t* at) HWY_ATTR {
#if PIXLANE_X86_256
    const Tag<uint8_t> d;
    store(hn::ConcatLowerLower(d, y, x), at);
    store(hn::ConcatUpperLower(d, x, z), at + 32);
    store(hn::ConcatUpperUpper(d, z, y), at + 64);
#else
    store(x, at);
    store(y, at + 16);
    store(z, at + 32);
#endif
  };
#if PIXLANE_X86_512
  const Tag<uint8_t> half;
  store_three(hn::LowerHalf(a), hn::LowerHalf(b), hn::LowerHalf(c), to);
  store_three(hn::UpperHalf(half, a), hn::UpperHalf(half, b), hn::UpperHalf(half, c), to + 96);
#else
  store_three(a, b, c, to);
#endif
}

}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
