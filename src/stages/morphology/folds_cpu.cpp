// The extreme of several lines, value by value. Every pass of an erosion or a dilation is one of
// these: the lines are either rows of the image, or one line at several shifts.
#include <algorithm>
#include <array>
#include <type_traits>
#include <utility>

#include "core/dispatch.h"
#include "stages/morphology/folds.h"
#include "stages/morphology/rules.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/morphology/folds_cpu.cpp"
#include <hwy/foreach_target.h>

#include "core/wide-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

/// How vectors of values are compared. Floats are compared by `rank_of`
/// with its top bit inverted, because AVX2 and NEON shift and compare signed lanes most cheaply.
template <class Value, Extreme kExtreme>
struct Order {
  static constexpr bool kIsFloat = std::is_same_v<Value, float>;
  using T = std::conditional_t<kIsFloat, int32_t, Value>;
  using Lane = T;

  template <class D>
  static HWY_INLINE hn::Vec<D> load(D d, const std::byte* from) {
    const auto values = hn::LoadU(d, reinterpret_cast<const T*>(from));
    if constexpr (!kIsFloat) {
      return values;
    } else {
      return hn::Add(ordered(d, values), hn::Set(d, kTurn));
    }
  }

  template <class D>
  static HWY_INLINE void store(D d, hn::Vec<D> keys, std::byte* to) {
    if constexpr (kIsFloat) keys = ordered(d, hn::Sub(keys, hn::Set(d, kTurn)));
    hn::StoreU(keys, d, reinterpret_cast<T*>(to));
  }

  template <class V>
  static HWY_INLINE V pick(V a, V b) {
    return kExtreme == Extreme::kLeast ? hn::Min(a, b) : hn::Max(a, b);
  }

 private:
  /// This carries the NaNs of one sign round to the end where the others are picked.
  static constexpr int32_t kTurn = (kExtreme == Extreme::kLeast ? 1 : -1) * int32_t{kNegativeNans};

  /// From a float's bits to an integer in the same order, and back.
  template <class D>
  static HWY_INLINE hn::Vec<D> ordered(D d, hn::Vec<D> bits) {
    return hn::Xor(bits, hn::And(hn::ShiftRight<31>(bits), hn::Set(d, INT32_MAX)));
  }
};

/// Calls `body(i)` for vectors that cover `bytes`. All but the first and last are aligned in `to`.
template <class Body>
HWY_INLINE void for_each_vector(const std::byte* to, int64_t bytes, const Body& body) {
  const int64_t last = bytes - kWideBytes;
  int64_t i = bytes_to_aligned<kWideBytes>(to);
  if (i > 0) body(0);
  for (; i < last; i += kWideBytes) body(i);
  body(last);
}

template <class By, size_t kCount>
HWY_FLATTEN void fold_wide(const std::byte* const* from, int64_t bytes, std::byte* to) {
  const WideTag<typename By::Lane> d;
  std::array<const std::byte*, kCount> lines;
  std::copy_n(from, kCount, lines.begin());
  for_each_vector(to, bytes, [&](int64_t i) HWY_ATTR {
    auto extreme = By::load(d, lines[0] + i);
#pragma GCC unroll 8
    for (size_t k = 1; k < kCount; ++k) extreme = By::pick(extreme, By::load(d, lines[k] + i));
    By::store(d, extreme, to + i);
  });
}

/// For lines that are shorter than the widest vector.
template <class By, int64_t kBytes>
void fold_narrow(const std::byte* const* from, int64_t count, int64_t bytes, std::byte* to) {
  const hn::CappedTag<typename By::Lane, kBytes / sizeof(typename By::Lane)> d;
  for_each_step<kBytes>(bytes, [&](int64_t i) HWY_ATTR {
    auto extreme = By::load(d, from[0] + i);
    for (int64_t k = 1; k < count; ++k) extreme = By::pick(extreme, By::load(d, from[k] + i));
    By::store(d, extreme, to + i);
  });
}

template <class By>
void fold_lines(const std::byte* const* from, int64_t count, int64_t bytes, std::byte* to) {
  static constexpr std::array<void (*)(const std::byte* const*, int64_t, std::byte*), kMostFolded>
      kByCount{fold_wide<By, 1>, fold_wide<By, 2>, fold_wide<By, 3>, fold_wide<By, 4>,
               fold_wide<By, 5>, fold_wide<By, 6>, fold_wide<By, 7>, fold_wide<By, 8>};
  if (bytes >= kWideBytes) {
    kByCount[count - 1](from, bytes, to);
  } else if (bytes >= 16) {
    fold_narrow<By, 16>(from, count, bytes, to);
  } else {
    fold_narrow<By, sizeof(typename By::Lane)>(from, count, bytes, to);
  }
}

/// Each line takes the shared rows, some of the rows above those, and some of the rows below.
template <class By, int64_t kLines>
HWY_FLATTEN void fold_group(const std::byte* const* rows, int64_t height, int64_t bytes,
                            std::byte* to, int64_t pitch) {
  const WideTag<typename By::Lane> d;
  std::array<const std::byte*, kLines> upper;
  std::array<const std::byte*, kLines> lower;
  std::copy_n(rows, kLines, upper.begin());
  std::copy_n(rows + height - 1, kLines, lower.begin());
  for_each_vector(to, bytes, [&](int64_t i) HWY_ATTR {
    // The last shared row starts the run from below, and the others end each run from above.
    Wide<typename By::Lane> above[kLines];  // NOLINT(modernize-avoid-c-arrays)
    auto shared = By::load(d, upper[kLines - 1] + i);
#pragma GCC unroll 2
    for (int64_t k = kLines; k < height - 1; ++k) {
      shared = By::pick(shared, By::load(d, rows[k] + i));
    }
    above[kLines - 1] = shared;
#pragma GCC unroll 8
    for (int64_t k = kLines - 2; k >= 0; --k) {
      above[k] = By::pick(above[k + 1], By::load(d, upper[k] + i));
    }
    auto below = By::load(d, lower[0] + i);
#pragma GCC unroll 8
    for (int64_t k = 0; k < kLines; ++k) {
      if (k > 0) below = By::pick(below, By::load(d, lower[k] + i));
      By::store(d, By::pick(above[k], below), to + k * pitch + i);
    }
  });
}

template <class T, Extreme kExtreme>
Folds folds_by() {
  using By = Order<T, kExtreme>;
  static_assert(kMostGrouped == 8);
  return {fold_lines<By>, {fold_group<By, 2>, fold_group<By, 4>, fold_group<By, 8>}, kWideBytes};
}

template <class T>
Folds folds_as(Extreme extreme) {
  return extreme == Extreme::kLeast ? folds_by<T, Extreme::kLeast>()
                                    : folds_by<T, Extreme::kGreatest>();
}

Folds choose_folds(DType dtype, Extreme extreme) {
  if (dtype == DType::kUint8) return folds_as<uint8_t>(extreme);
  if (dtype == DType::kUint16) return folds_as<uint16_t>(extreme);
  return dtype == DType::kInt32 ? folds_as<int32_t>(extreme) : folds_as<float>(extreme);
}

bool are_plain(const std::byte* values, int64_t bytes) {
  if (bytes < 2 * kWideBytes) return false;
  const auto two = [=](int64_t i) HWY_ATTR {
    return hn::Max(load<uint32_t, kWideBytes>(values + i),
                   load<uint32_t, kWideBytes>(values + i + kWideBytes));
  };
  const int64_t last = bytes - 2 * kWideBytes;
  auto greatest = two(last);
  for (int64_t i = 0; i < last; i += 2 * kWideBytes) greatest = hn::Max(greatest, two(i));
  const auto infinity = wide_splat(0x7F800000U);
  return hn::AllTrue(WideTag<uint32_t>(), hn::Eq(hn::Max(greatest, infinity), infinity));
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

Folds folds_for(DType dtype, Extreme extreme) {
  return PIXLANE_KERNEL(choose_folds)(dtype, extreme);
}

bool are_plain_floats(const std::byte* values, int64_t bytes) {
  return PIXLANE_KERNEL(are_plain)(values, bytes);
}

}  // namespace pixlane::detail
#endif
