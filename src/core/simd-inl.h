// Vector operations that Highway 1.0.3 lacks, each with an intrinsic body and a portable one.
//
// Kernels think in 128-bit blocks, because byte shuffles and packs never cross them. A plain vector
// is one or two blocks, and a wide one is four with AVX-512. The helpers that take vectors serve
// either width, and those that make one are told its bytes. wide-inl.h moves blocks between them.
//
// Each kernel is written once with Highway and compiled for SSE4, AVX2, AVX-512 and a portable
// target, or for NEON. core/dispatch.h chooses among them at run time.

// Highway includes this file once for each target, so it has a toggle for a guard.
#if defined(PIXLANE_CORE_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PIXLANE_CORE_SIMD_INL_H
#undef PIXLANE_CORE_SIMD_INL_H
#else
#define PIXLANE_CORE_SIMD_INL_H
#endif

#include <hwy/base.h>
#include <hwy/detect_targets.h>

// Fully inlined and unrolled, the portable target takes longer to compile than all the others
// together. On x86 it serves only processors without SSE4, so there it is optimised for size. It is
// always the last target of a file, so these definitions reach no other. With strict aliasing,
// GCC 12.2 gave its inverse DCT wrong pixels.
#if HWY_TARGET == HWY_EMU128 && HWY_TARGETS != HWY_EMU128 && HWY_COMPILER_GCC_ACTUAL
#undef HWY_INLINE
#undef HWY_FLATTEN
#define HWY_INLINE inline
#define HWY_FLATTEN
#define PIXLANE_FOR_SIZE \
  _Pragma("GCC push_options") _Pragma("GCC optimize(\"Os\", \"no-strict-aliasing\")")
PIXLANE_FOR_SIZE
#include <hwy/highway.h>
#pragma GCC pop_options
#undef HWY_BEFORE_NAMESPACE
#undef HWY_AFTER_NAMESPACE
#define HWY_BEFORE_NAMESPACE() PIXLANE_FOR_SIZE static_assert(true)
#define HWY_AFTER_NAMESPACE() _Pragma("GCC pop_options") static_assert(true)
#else
#include <hwy/highway.h>
#endif

#include <cstddef>
#include <cstdint>
#include <cstring>

#undef PIXLANE_X86_128
#undef PIXLANE_X86_256
#undef PIXLANE_X86_512
#undef PIXLANE_NEON
#define PIXLANE_X86_128 (HWY_TARGET == HWY_SSE4)
#define PIXLANE_X86_256 (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2)
#define PIXLANE_X86_512 (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3)
#define PIXLANE_NEON (HWY_ARCH_ARM_A64 && HWY_TARGET != HWY_EMU128)

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr int64_t kBlocks = PIXLANE_X86_256 ? 2 : 1;
inline constexpr int64_t kVectorBytes = 16 * kBlocks;
/// The number of 32-bit lanes.
inline constexpr int64_t kLanes = 4 * kBlocks;

/// The bytes of the widest vector.
inline constexpr int64_t kWideBytes = PIXLANE_X86_512 ? 64 : kVectorBytes;

template <class T, int64_t kBytes = kVectorBytes>
using Tag = hn::CappedTag<T, kBytes / sizeof(T)>;
template <class T, int64_t kBytes = kVectorBytes>
using Vector = hn::Vec<Tag<T, kBytes>>;
using Bytes = Vector<uint8_t>;
using Shorts = Vector<int16_t>;
using Ints = Vector<int32_t>;
using Floats = Vector<float>;
/// A vector of T that is as wide as V.
template <class T, class V>
using Like = Vector<T, sizeof(V)>;

template <class T, class V>
HWY_INLINE Like<T, V> as(V v) {
  return hn::BitCast(Tag<T, sizeof(V)>(), v);
}

template <int64_t kBytes, class T>
HWY_INLINE Vector<T, kBytes> splat(T value) {
  return hn::Set(Tag<T, kBytes>(), value);
}

template <class T>
HWY_INLINE Vector<T> splat(T value) {
  return splat<kVectorBytes>(value);
}

/// Loads and stores need no alignment beyond that of T.
template <class T, int64_t kBytes = kVectorBytes>
HWY_INLINE Vector<T, kBytes> load(const void* from) {
  return hn::LoadU(Tag<T, kBytes>(), static_cast<const T*>(from));
}

template <class V>
HWY_INLINE void store(V v, void* to) {
  hn::StoreU(as<uint8_t>(v), Tag<uint8_t, sizeof(V)>(), static_cast<uint8_t*>(to));
}

/// How far it is from `address` to a multiple of `kBytes`, where no store straddles cache lines.
template <int64_t kBytes = kVectorBytes>
HWY_INLINE int64_t bytes_to_aligned(const void* address) {
  return static_cast<int64_t>(-reinterpret_cast<uintptr_t>(address) % kBytes);
}

/// The same 16 bytes in every block.
template <int64_t kBytes = kVectorBytes>
HWY_INLINE Vector<uint8_t, kBytes> load_repeated(const void* from) {
  return hn::LoadDup128(Tag<uint8_t, kBytes>(), static_cast<const uint8_t*>(from));
}

/// Block 0 from `first`, and block 1, if there is one, from `second`.
HWY_INLINE Bytes load_blocks(const void* first, [[maybe_unused]] const void* second) {
#if PIXLANE_X86_256
  return Bytes{_mm256_inserti128_si256(
      _mm256_castsi128_si256(_mm_loadu_si128(static_cast<const __m128i*>(first))),
      _mm_loadu_si128(static_cast<const __m128i*>(second)), 1)};
#else
  return load<uint8_t>(first);
#endif
}

template <class V>
HWY_INLINE void store_blocks(V v, void* first, [[maybe_unused]] void* second) {
#if PIXLANE_X86_256
  const __m256i raw = as<uint8_t>(v).raw;
  _mm_storeu_si128(static_cast<__m128i*>(first), _mm256_castsi256_si128(raw));
  _mm_storeu_si128(static_cast<__m128i*>(second), _mm256_extracti128_si256(raw, 1));
#else
  store(v, first);
#endif
}

/// In each block, byte i is `v[order[i]]`, or zero where `order[i]` has its top bit set.
template <class V>
HWY_INLINE V shuffle(V v, V order) {
#if HWY_TARGET == HWY_EMU128
  const auto zero = hn::TestBit(order, splat<uint8_t>(0x80));
  return hn::IfThenZeroElse(zero, hn::TableLookupBytes(v, hn::And(order, splat<uint8_t>(15))));
#else
  return hn::TableLookupBytesOr0(v, order);
#endif
}

// Returns the x86 instruction `name` of two integer vectors, in the form for their width.
#undef PIXLANE_RETURN_X86
#if PIXLANE_X86_512
#define PIXLANE_RETURN_X86(name, a, b)        \
  if constexpr (sizeof(a) == 64) {            \
    return {_mm512_##name((a).raw, (b).raw)}; \
  } else {                                    \
    return {_mm256_##name((a).raw, (b).raw)}; \
  }
#elif PIXLANE_X86_256
#define PIXLANE_RETURN_X86(name, a, b) \
  return { _mm256_##name((a).raw, (b).raw) }
#elif PIXLANE_X86_128
#define PIXLANE_RETURN_X86(name, a, b) \
  return { _mm_##name((a).raw, (b).raw) }
#endif

/// Reads both as int16. Lane i is a[2i] * b[2i] + a[2i+1] * b[2i+1].
template <class A, class B>
HWY_INLINE Like<int32_t, A> dot_pairs(A a, B b) {
  const auto x = as<int16_t>(a);
  const auto y = as<int16_t>(b);
#ifdef PIXLANE_RETURN_X86
  PIXLANE_RETURN_X86(madd_epi16, x, y);
#elif PIXLANE_NEON
  return Ints(vpaddq_s32(vmull_s16(vget_low_s16(x.raw), vget_low_s16(y.raw)),
                         vmull_high_s16(x.raw, y.raw)));
#else
  const auto even = [](Shorts v) { return hn::ShiftRight<16>(hn::ShiftLeft<16>(as<int32_t>(v))); };
  const auto odd = [](Shorts v) { return hn::ShiftRight<16>(as<int32_t>(v)); };
  return hn::Add(hn::Mul(even(x), even(y)), hn::Mul(odd(x), odd(y)));
#endif
}

/// The same for bytes. No weight may be over 127, and each sum must fit int16.
template <class V>
HWY_INLINE Like<int16_t, V> dot_byte_pairs(V values, V weights) {
#ifdef PIXLANE_RETURN_X86
  PIXLANE_RETURN_X86(maddubs_epi16, values, weights);
#else
  const auto even = [](V v) { return hn::And(as<uint16_t>(v), splat<uint16_t>(255)); };
  const auto odd = [](V v) { return hn::ShiftRight<8>(as<uint16_t>(v)); };
  return as<int16_t>(
      hn::Add(hn::Mul(even(values), even(weights)), hn::Mul(odd(values), odd(weights))));
#endif
}

/// Saturates int32 to int16, or int16 to uint8. Each block holds that block of `a`, then that block
/// of `b`.
template <class V, class To = std::conditional_t<sizeof(hn::TFromV<V>) == 4, int16_t, uint8_t>>
HWY_INLINE Like<To, V> pack(V a, V b) {
  static_assert(std::is_same_v<hn::TFromV<V>, int32_t> || std::is_same_v<hn::TFromV<V>, int16_t>);
#ifdef PIXLANE_RETURN_X86
  if constexpr (sizeof(To) == 2) {
    PIXLANE_RETURN_X86(packs_epi32, a, b);
  } else {
    PIXLANE_RETURN_X86(packus_epi16, a, b);
  }
#else
  const hn::Half<Tag<To>> half;
  return hn::Combine(Tag<To>(), hn::DemoteTo(half, b), hn::DemoteTo(half, a));
#endif
}

template <class V>
HWY_INLINE Like<uint8_t, V> pack(V a, V b, V c, V d) {
  return pack(pack(a, b), pack(c, d));
}

/// As `pack` of int16, but with all of the first vector before all of the second.
template <class V>
HWY_INLINE Like<uint8_t, V> pack_in_order(V a, V b) {
#if PIXLANE_X86_256
  if constexpr (sizeof(V) == 64) {
#if PIXLANE_X86_512
    const __m512i order = _mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7);
    return {_mm512_maskz_permutexvar_epi64(0xFF, order, pack(a, b).raw)};
#endif
  } else {
    return {_mm256_permute4x64_epi64(pack(a, b).raw, 0xD8)};
  }
#else
  return pack(a, b);
#endif
}

/// Reorders the `pack` of four vectors, so that all of each comes before the next.
template <class V>
HWY_INLINE V unmixed(V packed) {
#if PIXLANE_X86_256
  if constexpr (sizeof(V) == 64) {
#if PIXLANE_X86_512
    const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    return {_mm512_maskz_permutexvar_epi32(0xFFFF, order, packed.raw)};
#endif
  } else {
    return {_mm256_permutevar8x32_epi32(packed.raw, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))};
  }
#else
  return packed;
#endif
}

template <class V>
HWY_INLINE Like<uint8_t, V> pack_in_order(V a, V b, V c, V d) {
  return unmixed(pack(a, b, c, d));
}

/// Puts `v` in a register, here. GCC 12 would otherwise load a value again for each use, or make
/// all of a loop's products before its sums, and spill.
template <class V>
HWY_INLINE V held(V v) {
#if PIXLANE_X86_512
  asm volatile("" : "+v"(v.raw));
#elif PIXLANE_X86_128 || PIXLANE_X86_256
  asm volatile("" : "+x"(v.raw));
#endif
  return v;
}

template <class V>
HWY_INLINE void accumulate(V& sum, V term) {
#if PIXLANE_X86_256
  // It would also copy each sum back to its register, which costs a seventh of a 15x15 kernel.
  if constexpr (std::is_same_v<V, Ints>) {
    asm volatile("vpaddd %1, %0, %0" : "+x"(sum.raw) : "x"(term.raw));
    return;
  }
#endif
  sum = held(hn::Add(sum, term));
}

/// Four vectors. An array of them would lose their alignment attributes.
template <class V>
struct Four {
  V v[4];  // NOLINT(modernize-avoid-c-arrays)
  HWY_INLINE V& operator[](int64_t i) { return v[i]; }
  HWY_INLINE const V& operator[](int64_t i) const { return v[i]; }
};

/// In each block, transposes the 4x4 matrix of 32-bit lanes.
template <class V>
HWY_INLINE Four<V> transpose(const Four<V>& rows) {
  const hn::DFromV<V> d32;
  const hn::Repartition<uint64_t, decltype(d32)> d64;
  const auto low01 = hn::BitCast(d64, hn::InterleaveLower(d32, rows[0], rows[1]));
  const auto low23 = hn::BitCast(d64, hn::InterleaveLower(d32, rows[2], rows[3]));
  const auto high01 = hn::BitCast(d64, hn::InterleaveUpper(d32, rows[0], rows[1]));
  const auto high23 = hn::BitCast(d64, hn::InterleaveUpper(d32, rows[2], rows[3]));
  return {{hn::BitCast(d32, hn::InterleaveLower(d64, low01, low23)),
           hn::BitCast(d32, hn::InterleaveUpper(d64, low01, low23)),
           hn::BitCast(d32, hn::InterleaveLower(d64, high01, high23)),
           hn::BitCast(d32, hn::InterleaveUpper(d64, high01, high23))}};
}

/// A value of uint8 or uint16 for each 32-bit lane.
template <class T, int64_t kBytes = kVectorBytes>
HWY_INLINE Vector<int32_t, kBytes> load_as_ints(const void* from) {
  const Tag<int32_t, kBytes> d;
  return hn::PromoteTo(d, hn::LoadU(hn::Rebind<T, decltype(d)>(), static_cast<const T*>(from)));
}

template <class V>
HWY_INLINE Like<float, V> to_floats(V v) {
  return hn::ConvertTo(Tag<float, sizeof(V)>(), v);
}

template <class T, int64_t kBytes = kVectorBytes>
HWY_INLINE Vector<float, kBytes> load_as_floats(const void* from) {
  if constexpr (std::is_same_v<T, float>) {
    return load<float, kBytes>(from);
  } else {
    return to_floats(load_as_ints<T, kBytes>(from));
  }
}

/// `v` is from -2^31 to 2^31. Highway's conversion spends three instructions on values beyond.
template <class V>
HWY_INLINE Like<int32_t, V> truncated(V v) {
#if PIXLANE_X86_256
  if constexpr (sizeof(V) == 64) {
#if PIXLANE_X86_512
    return {_mm512_maskz_cvttps_epi32(0xFFFF, v.raw)};
#endif
  } else {
    return {_mm256_cvttps_epi32(v.raw)};
  }
#else
  return hn::ConvertTo(Tag<int32_t>(), v);
#endif
}

/// The nearest value of an integer type, with ties to even. The floats of `v` must not be NaN.
template <class T, class V>
HWY_INLINE Like<int32_t, V> round_to(V v) {
  // Adding 2^23 leaves the rounded integer in the low bits, on every target alike.
  const V magic = splat<sizeof(V)>(0x1p23F);
  const V clamped = hn::Min(hn::Max(v, splat<sizeof(V)>(0.0F)),
                            splat<sizeof(V)>(static_cast<float>(hwy::LimitsMax<T>())));
  return hn::Sub(as<int32_t>(hn::Add(clamped, magic)), as<int32_t>(magic));
}

/// Stores each int32 or float of `v` as a uint8, uint16 or float, rounding and saturating integers.
template <class T, class V>
HWY_INLINE void store_as(V v, void* to) {
  if constexpr (std::is_same_v<T, float>) {
    static_assert(std::is_same_v<hn::TFromV<V>, float>);
    store(v, to);
  } else if constexpr (std::is_same_v<hn::TFromV<V>, float>) {
    store_as<T>(round_to<T>(v), to);
  } else {
    const hn::Rebind<T, Tag<int32_t, sizeof(V)>> narrow;
    hn::StoreU(hn::DemoteTo(narrow, v), narrow, static_cast<T*>(to));
  }
}

/// Asks for the cache line `bytes` from `near`, into the first or second cache. It need not exist.
template <int kCache = 1>
HWY_INLINE void prefetch(const void* near, int64_t bytes) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<intptr_t>(near) + bytes), 0,
                     4 - kCache);
}

/// Calls `body(i)` for i = 0, kStep, 2 * kStep and so on. The last call is moved back so that it
/// ends at `count`, which must be at least `kStep`; so `body` must bear being run twice on a value.
template <int64_t kStep, class Body>
HWY_INLINE void for_each_step(int64_t count, const Body& body) {
  const int64_t last = count - kStep;
  for (int64_t i = 0;; i = HWY_MIN(i + kStep, last)) {
    body(i);
    if (i == last) return;
  }
}

}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
