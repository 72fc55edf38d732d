// What the kernels of the two passes share.

#if defined(PIXLANE_STAGES_RESAMPLE_PASSES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PIXLANE_STAGES_RESAMPLE_PASSES_INL_H
#undef PIXLANE_STAGES_RESAMPLE_PASSES_INL_H
#else
#define PIXLANE_STAGES_RESAMPLE_PASSES_INL_H
#endif

#include <algorithm>
#include <array>

#include "core/numbers.h"
#include "core/wide-inl.h"
#include "stages/resample/tables.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {

/// Asks for the next batch a little at a time, so that memory is busy while the kernel computes.
template <int64_t kRows>
class Lookahead {
 public:
  /// For `kRows` rows from `first` on, which the kernel takes in `steps` steps.
  HWY_INLINE Lookahead(const RowBatch& batch, int64_t first, int64_t steps)
      : rows_(&batch.soon[first]), step_(divide_up(batch.soon_bytes, steps)) {}

  HWY_INLINE void step() {
    for (due_ += step_; asked_ < due_; asked_ += 64) {
      for (int64_t i = 0; i < kRows; ++i) prefetch<2>(rows_[i], asked_);
    }
  }

 private:
  const std::byte* const* rows_;
  int64_t step_;
  int64_t due_ = 0;
  int64_t asked_ = 0;
};

/// A float sum as the vertical pass takes it.
template <class V>
HWY_INLINE V between(bool rounds, V sum) {
  return rounds ? to_floats(round_to<uint16_t>(sum)) : sum;
}

using Rows = const std::byte* const*;

/// Fills `count` values of T with `run(i, to)`, which writes `kWideBytes` values from the i-th.
template <class T, class Run>
HWY_INLINE void fill_row(int64_t count, std::byte* out, const Run& run) {
  constexpr int64_t kSize = sizeof(T);
  alignas(64) std::array<std::byte, kWideBytes * kSize> spare;
  const bool is_short = count < kWideBytes;
  std::byte* const to = is_short ? spare.data() : out;
  for_each_step<kWideBytes>(is_short ? kWideBytes : count,
                            [&](int64_t i) HWY_ATTR { run(i, to + i * kSize); });
  if (is_short) std::copy_n(spare.begin(), count * kSize, out);
}

/// A running sum of weighted pairs of taps.
template <Arithmetic kArithmetic, int64_t kBytes = kVectorBytes>
class PairSum {
 public:
  using Sums = Vector<int32_t, kBytes>;

  /// How many int16 make one weight.
  static constexpr int64_t kParts = kArithmetic == Arithmetic::kPillow ? 2 : 1;

  struct Weights {
    Sums high;
    Sums low;
  };
  /// From a table with four lanes' pairs for each part, which every block shares.
  HWY_INLINE static Weights each_lane(const int32_t* table) {
    return {as<int32_t>(load_repeated<kBytes>(table)),
            as<int32_t>(load_repeated<kBytes>(table + 4 * (kParts - 1)))};
  }
  /// From a table with one pair for each part.
  HWY_INLINE static Weights all_lanes(const int32_t* table) {
    return {splat<kBytes>(table[0]), splat<kBytes>(table[kParts - 1])};
  }

  /// `shift` is the number of fraction bits in the weights.
  HWY_INLINE explicit PairSum(int shift)
      : high_(splat<kBytes>(0)), low_(splat<kBytes>(0)), shift_(shift) {
    if constexpr (kArithmetic == Arithmetic::kPillow) low_ = splat<kBytes>(1 << 21);
    if constexpr (kArithmetic == Arithmetic::kTorchvision) low_ = splat<kBytes>(1 << (shift - 1));
  }

  /// Each 32-bit lane of `taps` holds two pixels' values as int16.
  HWY_INLINE void add(Vector<uint8_t, kBytes> taps, const Weights& weights) {
    if constexpr (kParts == 2) accumulate(high_, dot_pairs(taps, weights.high));
    accumulate(low_, dot_pairs(taps, weights.low));
  }

  /// The sum, shifted as the arithmetic says but not yet clamped.
  [[nodiscard]] HWY_INLINE Sums result() const {
    if constexpr (kArithmetic == Arithmetic::kPillow) {
      return hn::ShiftRight<22>(hn::Add(hn::ShiftLeft<8>(high_), low_));
    } else if constexpr (kArithmetic == Arithmetic::kTorchvision) {
      return hn::ShiftRightSame(low_, shift_);
    } else if constexpr (kArithmetic == Arithmetic::kOpencvLinear) {
      return hn::ShiftRight<4>(low_);
    } else {
      return low_;
    }
  }

 private:
  Sums high_;
  Sums low_;
  int shift_;
};

}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
