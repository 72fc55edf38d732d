// The CPU kernel of sharpness. Bytes are worked on as int16, and other types as doubles, with the
// reference's operations in the reference's order.
#include <algorithm>
#include <array>

#include "core/dispatch.h"
#include "stages/measure/sharpness.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/measure/sharpness_cpu.cpp"
#include <hwy/foreach_target.h>

#include "core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

using enum SharpnessMethod;
using Doubles = Vector<double>;

constexpr int sums_of(SharpnessMethod method) {
  if (method == kRobust) return 3;
  return method == kLaplacianVariance ? 2 : 1;
}

template <class T>
HWY_INLINE Four<Vector<T>> zeros() {
  const Vector<T> zero = hn::Zero(Tag<T>());
  return {{zero, zero, zero, zero}};
}

template <int kLog2, class V>
HWY_INLINE V times_power_of_two(V v) {
  if constexpr (std::is_same_v<V, Doubles>) {
    return hn::Mul(v, splat<double>(1 << kLog2));
  } else {
    return hn::ShiftLeft<kLog2>(v);
  }
}

/// `at(dy, dx)` gives neighbours. `sums.add(i, v)` and `sums.add_square(i, v)` take the terms.
template <SharpnessMethod kMethod, class At, class Sums>
HWY_INLINE void add_terms(const At& at, Sums& sums) {
  using hn::Add;
  using hn::Sub;
  const auto centre = at(0, 0);
  const Four<decltype(at(0, 0))> near{{at(-1, 0), at(1, 0), at(0, -1), at(0, 1)}};
  const auto sides = Add(Add(near[0], near[1]), Add(near[2], near[3]));
  if constexpr (kMethod == kAbsDiff) {
    for (int i = 0; i < 4; ++i) sums.add(0, hn::Abs(Sub(centre, near[i])));
  } else if constexpr (kMethod == kSquaredDiff) {
    for (int i = 0; i < 4; ++i) sums.add_square(0, Sub(centre, near[i]));
  } else if constexpr (kMethod != kRobust) {
    const auto laplacian = Sub(times_power_of_two<2>(centre), sides);
    sums.add_square(0, laplacian);
    if constexpr (kMethod == kLaplacianVariance) sums.add(1, laplacian);
  } else {
    const auto far = Add(Add(at(-2, 0), at(2, 0)), Add(at(0, -2), at(0, 2)));
    const auto knights = Add(Add(Add(at(-2, -1), at(-2, 1)), Add(at(2, -1), at(2, 1))),
                             Add(Add(at(-1, -2), at(-1, 2)), Add(at(1, -2), at(1, 2))));
    const auto falling = Sub(at(1, 1), at(-1, -1));
    const auto rising = Sub(at(-1, 1), at(1, -1));
    const auto corners = Add(Add(at(-1, -1), at(1, 1)), Add(at(-1, 1), at(1, -1)));
    sums.add_square(
        0,
        Sub(Add(times_power_of_two<3>(centre), times_power_of_two<1>(Sub(sides, far))), knights));
    sums.add_square(1, Add(times_power_of_two<1>(Sub(near[3], near[2])), Add(falling, rising)));
    sums.add_square(1, Add(times_power_of_two<1>(Sub(near[1], near[0])), Sub(falling, rising)));
    sums.add_square(2,
                    Sub(Add(times_power_of_two<2>(centre), corners), times_power_of_two<1>(sides)));
  }
}

/// A lane takes four squares in a step, each of at most 4080^2, so it has room for this many steps.
constexpr int64_t kMostSteps = 32;

template <bool kMasked>
struct ByteSums {
  Four<Ints> lanes;
  Shorts mask;

  [[nodiscard]] HWY_INLINE Shorts kept(Shorts v) const { return kMasked ? hn::And(v, mask) : v; }
  HWY_INLINE void add(int i, Shorts v) {
    lanes[i] = hn::Add(lanes[i], dot_pairs(kept(v), splat<int16_t>(1)));
  }
  HWY_INLINE void add_square(int i, Shorts v) {
    lanes[i] = hn::Add(lanes[i], dot_pairs(kept(v), v));
  }
};

/// Takes the even or the odd pixels of the vector at `from`, which needs no shuffle.
template <SharpnessMethod kMethod, int kOdd, class Sums>
HWY_INLINE void add_half(const std::byte* from, int64_t pitch, Sums& sums) {
  const auto at = [&](int dy, int dx) HWY_ATTR {
    const int offset = dx + kOdd;
    const auto pairs = as<uint16_t>(load<uint8_t>(from + dy * pitch + offset - (offset > 0)));
    return as<int16_t>(offset > 0 ? hn::ShiftRight<8>(pairs)
                                  : hn::And(pairs, splat<uint16_t>(255)));
  };
  add_terms<kMethod>(at, sums);
}

template <SharpnessMethod kMethod>
PatchSums sum_bytes(const ImageView& image, const Rect& patch) {
  static_assert(kPatchRows <= kMostSteps);
  const int64_t last = image.shape.width - margin_of(kMethod) - kVectorBytes;
  if (last < margin_of(kMethod)) return sum_patch_reference(kMethod, image, patch);
  const int64_t pitch = image.strides.row_bytes;
  const Tag<int64_t> wide;
  const hn::Half<Tag<int32_t>> half;
  Four<Vector<int64_t>> totals = zeros<int64_t>();
  const auto flush = [&](const Four<Ints>& lanes) HWY_ATTR {
    for (int i = 0; i < sums_of(kMethod); ++i) {
      totals[i] = hn::Add(totals[i], hn::Add(hn::PromoteTo(wide, hn::LowerHalf(half, lanes[i])),
                                             hn::PromoteTo(wide, hn::UpperHalf(half, lanes[i]))));
    }
  };

  const int64_t end = patch.right() - patch.width % kVectorBytes;
  for (int64_t y = patch.top; y < patch.bottom(); ++y) {
    for (int64_t left = patch.left; left < end; left += kMostSteps * kVectorBytes) {
      ByteSums<false> sums{zeros<int32_t>(), splat<int16_t>(0)};
      const std::byte* const stop = image.at(y) + std::min(end, left + kMostSteps * kVectorBytes);
      for (const std::byte* from = image.at(y) + left; from < stop; from += kVectorBytes) {
        prefetch(from, (margin_of(kMethod) + 2) * pitch);
        add_half<kMethod, 0>(from, pitch, sums);
        add_half<kMethod, 1>(from, pitch, sums);
      }
      flush(sums.lanes);
    }
  }
  if (end < patch.right()) {
    const int64_t left = std::min(end, last);
    const Shorts evens = hn::ShiftLeft<1>(hn::Iota(Tag<int16_t>(), 0));
    const auto mask_from = [&](int64_t x) HWY_ATTR {
      const auto before = [&](int64_t edge) HWY_ATTR {
        return hn::Lt(evens, splat(static_cast<int16_t>(edge - x)));
      };
      return hn::VecFromMask(Tag<int16_t>(), hn::AndNot(before(end), before(patch.right())));
    };
    ByteSums<true> sums{zeros<int32_t>(), splat<int16_t>(0)};
    for (int64_t y = patch.top; y < patch.bottom(); ++y) {
      sums.mask = mask_from(left);
      add_half<kMethod, 0>(image.at(y) + left, pitch, sums);
      sums.mask = mask_from(left + 1);
      add_half<kMethod, 1>(image.at(y) + left, pitch, sums);
    }
    flush(sums.lanes);
  }
  PatchSums sums{};
  for (int i = 0; i < sums_of(kMethod); ++i) {
    sums[i] = static_cast<double>(hn::GetLane(hn::SumOfLanes(wide, totals[i])));
  }
  return sums;
}

struct ColumnSums {
  Four<Doubles> lanes;

  HWY_INLINE void add(int i, Doubles v) { lanes[i] = hn::Add(lanes[i], v); }
  HWY_INLINE void add_square(int i, Doubles v) { add(i, hn::Mul(v, v)); }
};

template <class T>
HWY_INLINE Doubles load_as_doubles(const std::byte* from) {
  const Tag<double> wide;
  const auto values = hn::LoadU(hn::Rebind<T, Tag<double>>(), reinterpret_cast<const T*>(from));
  if constexpr (std::is_same_v<T, float>) {
    return hn::PromoteTo(wide, values);
  } else {
    return hn::PromoteTo(wide, hn::PromoteTo(hn::Rebind<int32_t, Tag<double>>(), values));
  }
}

/// Converts a band of the patch at a time, so that each value is converted once.
template <SharpnessMethod kMethod, class T>
PatchSums sum_values(const ImageView& image, const Rect& patch) {
  constexpr int64_t kStep = kLanes / 2;
  constexpr int64_t kMargin = margin_of(kMethod);
  constexpr int64_t kBand = 64;
  if (patch.width < kStep) return sum_patch_reference(kMethod, image, patch);
  alignas(64) std::array<std::array<double, kBand + 8>, kPatchRows + 2 * kMargin> band;
  std::array<std::array<double, size_t{kPatchItems} * kItemColumns>, sums_of(kMethod)> columns;
  for (int64_t start = 0; start < patch.width; start += kBand) {
    const int64_t left = std::min(start, patch.width - kStep);
    const int64_t width = std::min(kBand, patch.width - left);
    for (int64_t y = 0; y < patch.height + 2 * kMargin; ++y) {
      const std::byte* const from = image.at(patch.top - kMargin + y, patch.left + left - kMargin);
      for (int64_t line = 0; line < kBand * int64_t{sizeof(T)}; line += 64) {
        prefetch(from, kBand * sizeof(T) + 64 + line);
      }
      for_each_step<kStep>(width + 2 * kMargin, [&](int64_t x) HWY_ATTR {
        store(load_as_doubles<T>(from + x * sizeof(T)), &band[y][x]);
      });
    }
    for_each_step<kStep>(width, [&](int64_t x) HWY_ATTR {
      ColumnSums sums{zeros<double>()};
      for (int64_t y = kMargin; y < patch.height + kMargin; ++y) {
        add_terms<kMethod>([&](int dy, int dx)
                               HWY_ATTR { return load<double>(&band[y + dy][x + kMargin + dx]); },
                           sums);
      }
      for (int i = 0; i < sums_of(kMethod); ++i) store(sums.lanes[i], &columns[i][left + x]);
    });
  }
  PatchSums sums{};
  for (int i = 0; i < sums_of(kMethod); ++i) {
    sums[i] = sum_of_columns(std::span(columns[i]).first(patch.width));
  }
  return sums;
}

template <SharpnessMethod kMethod>
PatchSums sum_by(const ImageView& image, const Rect& patch) {
  if (image.shape.dtype == DType::kUint8) return sum_bytes<kMethod>(image, patch);
  if (image.shape.dtype == DType::kUint16) return sum_values<kMethod, uint16_t>(image, patch);
  return sum_values<kMethod, float>(image, patch);
}

PatchSums sum(SharpnessMethod method, const ImageView& image, const Rect& patch) {
  constexpr std::array kKernels{sum_by<kLaplacianEnergy>, sum_by<kAbsDiff>, sum_by<kSquaredDiff>,
                                sum_by<kLaplacianVariance>, sum_by<kRobust>};
  return kKernels[static_cast<size_t>(method)](image, patch);
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

PatchSums sum_patch(SharpnessMethod method, const ImageView& image, const Rect& patch) {
  return PIXLANE_KERNEL(sum)(method, image, patch);
}

}  // namespace pixlane::detail
#endif
