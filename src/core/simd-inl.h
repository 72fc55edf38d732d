// Vector operations that Highway 1.0.3 lacks, each with an intrinsic body and a portable one.
//
// Kernels think in 128-bit blocks, because byte shuffles and packs never cross them. A vector is
// one or two blocks: the AVX-512 target has more registers than AVX2, but the same width.
//
// Each kernel is written once with Highway and compiled for SSE4, AVX2, AVX-512 and a portable
// target, or for NEON. core/dispatch.h chooses among them at run time. Kernels that seldom cross
// blocks take all 512 bits, from wide-inl.h.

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
// always the last target of a file, so these definitions reach no other.
#if HWY_TARGET == HWY_EMU128 && HWY_TARGETS != HWY_EMU128 && HWY_COMPILER_GCC_ACTUAL
#undef HWY_INLINE
#undef HWY_FLATTEN
#define HWY_INLINE inline
#define HWY_FLATTEN
#define PIXLANE_FOR_SIZE _Pragma("GCC push_options") _Pragma("GCC optimize \"Os\"")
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
#undef PIXLANE_NEON
#define PIXLANE_X86_128 (HWY_TARGET == HWY_SSE4)
#define PIXLANE_X86_256 (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2)
#define PIXLANE_NEON (HWY_ARCH_ARM_A64 && HWY_TARGET != HWY_EMU128)

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr int64_t kBlocks = PIXLANE_X86_256 ? 2 : 1;
inline constexpr int64_t kVectorBytes = 16 * kBlocks;
/// The number of 32-bit lanes.
inline constexpr int64_t kLanes = 4 * kBlocks;

template <class T>
using Tag = hn::CappedTag<T, kVectorBytes / sizeof(T)>;
template <class T>
using Vector = hn::Vec<Tag<T>>;
using Bytes = Vector<uint8_t>;
using Shorts = Vector<int16_t>;
using Ints = Vector<int32_t>;
using Floats = Vector<float>;

template <class T, class V>
HWY_INLINE Vector<T> as(V v) {
  return hn::BitCast(Tag<T>(), v);
}

template <class T>
HWY_INLINE Vector<T> splat(T value) {
  return hn::Set(Tag<T>(), value);
}

/// Loads and stores need no alignment beyond that of T.
template <class T>
HWY_INLINE Vector<T> load(const void* from) {
  return hn::LoadU(Tag<T>(), static_cast<const T*>(from));
}

template <class V>
HWY_INLINE void store(V v, void* to) {
  hn::StoreU(as<uint8_t>(v), Tag<uint8_t>(), static_cast<uint8_t*>(to));
}

/// How far it is from `address` to a multiple of `kBytes`, where no store straddles cache lines.
template <int64_t kBytes = kVectorBytes>
HWY_INLINE int64_t bytes_to_aligned(const void* address) {
  return static_cast<int64_t>(-reinterpret_cast<uintptr_t>(address) % kBytes);
}

/// The same 16 bytes in every block.
HWY_INLINE Bytes load_repeated(const void* from) {
  return hn::LoadDup128(Tag<uint8_t>(), static_cast<const uint8_t*>(from));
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
HWY_INLINE Bytes shuffle(Bytes v, Bytes order) {
#if HWY_TARGET == HWY_EMU128
  const auto zero = hn::TestBit(order, splat<uint8_t>(0x80));
  return hn::IfThenZeroElse(zero, hn::TableLookupBytes(v, hn::And(order, splat<uint8_t>(15))));
#else
  return hn::TableLookupBytesOr0(v, order);
#endif
}

/// Reads both as int16. Lane i is a[2i] * b[2i] + a[2i+1] * b[2i+1].
template <class A, class B>
HWY_INLINE Ints dot_pairs(A a, B b) {
  const Shorts x = as<int16_t>(a);
  const Shorts y = as<int16_t>(b);
#if PIXLANE_X86_256
  return Ints{_mm256_madd_epi16(x.raw, y.raw)};
#elif PIXLANE_X86_128
  return Ints{_mm_madd_epi16(x.raw, y.raw)};
#elif PIXLANE_NEON
  return Ints(vpaddq_s32(vmull_s16(vget_low_s16(x.raw), vget_low_s16(y.raw)),
                         vmull_high_s16(x.raw, y.raw)));
#else
  const auto even = [](Shorts v) { return hn::ShiftRight<16>(hn::ShiftLeft<16>(as<int32_t>(v))); };
  const auto odd = [](Shorts v) { return hn::ShiftRight<16>(as<int32_t>(v)); };
  return hn::Add(hn::Mul(even(x), even(y)), hn::Mul(odd(x), odd(y)));
#endif
}

#if !PIXLANE_X86_256 && !PIXLANE_X86_128
template <class To, class V>
HWY_INLINE Vector<To> pack_portably(V a, V b) {
  const hn::Half<Tag<To>> half;
  return hn::Combine(Tag<To>(), hn::DemoteTo(half, b), hn::DemoteTo(half, a));
}
#endif

/// Saturates to int16. Each block holds that block of `a`, then that block of `b`.
HWY_INLINE Shorts pack(Ints a, Ints b) {
#if PIXLANE_X86_256
  return Shorts{_mm256_packs_epi32(a.raw, b.raw)};
#elif PIXLANE_X86_128
  return Shorts{_mm_packs_epi32(a.raw, b.raw)};
#else
  return pack_portably<int16_t>(a, b);
#endif
}

/// Saturates to uint8, block by block likewise.
HWY_INLINE Bytes pack(Shorts a, Shorts b) {
#if PIXLANE_X86_256
  return Bytes{_mm256_packus_epi16(a.raw, b.raw)};
#elif PIXLANE_X86_128
  return Bytes{_mm_packus_epi16(a.raw, b.raw)};
#else
  return pack_portably<uint8_t>(a, b);
#endif
}

HWY_INLINE Bytes pack(Ints a, Ints b, Ints c, Ints d) { return pack(pack(a, b), pack(c, d)); }

/// As `pack`, but with all of the first vector before all of the second.
HWY_INLINE Bytes pack_in_order(Shorts a, Shorts b) {
#if PIXLANE_X86_256
  return Bytes{_mm256_permute4x64_epi64(pack(a, b).raw, 0xD8)};
#else
  return pack(a, b);
#endif
}

HWY_INLINE Bytes pack_in_order(Ints a, Ints b, Ints c, Ints d) {
#if PIXLANE_X86_256
  return Bytes{
      _mm256_permutevar8x32_epi32(pack(a, b, c, d).raw, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))};
#else
  return pack(a, b, c, d);
#endif
}

/// Puts `v` in a register, here. GCC 12 would otherwise load a value again for each use, or make
/// all of a loop's products before its sums, and spill.
template <class V>
HWY_INLINE V held(V v) {
#if PIXLANE_X86_128 || PIXLANE_X86_256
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

/// `kLanes` values of uint8 or uint16.
template <class T>
HWY_INLINE Ints load_as_ints(const void* from) {
  return hn::PromoteTo(Tag<int32_t>(),
                       hn::LoadU(hn::Rebind<T, Tag<int32_t>>(), static_cast<const T*>(from)));
}

template <class T>
HWY_INLINE Floats load_as_floats(const void* from) {
  if constexpr (std::is_same_v<T, float>) {
    return load<float>(from);
  } else {
    return hn::ConvertTo(Tag<float>(), load_as_ints<T>(from));
  }
}

/// Stores `kLanes` values of uint8 or uint16, with saturation.
template <class T>
HWY_INLINE void store_as(Ints v, void* to) {
  const hn::Rebind<T, Tag<int32_t>> narrow;
  hn::StoreU(hn::DemoteTo(narrow, v), narrow, static_cast<T*>(to));
}

/// `v` is from -2^31 to 2^31. Highway's conversion spends three instructions on values beyond.
HWY_INLINE Ints truncated(Floats v) {
#if PIXLANE_X86_256
  return Ints{_mm256_cvttps_epi32(v.raw)};
#else
  return hn::ConvertTo(Tag<int32_t>(), v);
#endif
}

/// The nearest value of an integer type, with ties to even. `v` must not be NaN.
template <class T>
HWY_INLINE Ints round_to(Floats v) {
  // Adding 2^23 leaves the rounded integer in the low bits, on every target alike.
  const Floats magic = splat(0x1p23F);
  const Floats clamped = hn::Min(hn::Max(v, splat(0.0F)), splat<float>(hwy::LimitsMax<T>()));
  return hn::Sub(as<int32_t>(hn::Add(clamped, magic)), as<int32_t>(magic));
}

/// Stores `kLanes` values of uint8, uint16 or float, rounding and saturating the integers.
template <class T>
HWY_INLINE void store_as(Floats v, void* to) {
  if constexpr (std::is_same_v<T, float>) {
    store(v, to);
  } else {
    store_as<T>(round_to<T>(v), to);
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
