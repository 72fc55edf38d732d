// A running sum of weighted pairs of taps, shared by both passes.

#if defined(PIXLANE_STAGES_RESAMPLE_SUM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PIXLANE_STAGES_RESAMPLE_SUM_INL_H
#undef PIXLANE_STAGES_RESAMPLE_SUM_INL_H
#else
#define PIXLANE_STAGES_RESAMPLE_SUM_INL_H
#endif

#include "core/simd-inl.h"
#include "stages/resample/taps.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {

template <Arithmetic kArithmetic>
class PairSum {
 public:
  /// How many int16 make one weight.
  static constexpr int64_t kParts = kArithmetic == Arithmetic::kPillow ? 2 : 1;

  struct Weights {
    Ints high;
    Ints low;
  };
  /// From a table with four lanes' pairs for each part, which every block shares.
  HWY_INLINE static Weights each_lane(const int32_t* table) {
    return {as<int32_t>(load_repeated(table)),
            as<int32_t>(load_repeated(table + 4 * (kParts - 1)))};
  }
  /// From a table with one pair for each part.
  HWY_INLINE static Weights all_lanes(const int32_t* table) {
    return {splat(table[0]), splat(table[kParts - 1])};
  }

  /// `shift` is the number of fraction bits in the weights.
  HWY_INLINE explicit PairSum(int shift) : high_(splat(0)), low_(splat(0)), shift_(shift) {
    if constexpr (kArithmetic == Arithmetic::kPillow) low_ = splat(1 << 21);
    if constexpr (kArithmetic == Arithmetic::kTorchvision) low_ = splat(1 << (shift - 1));
  }

  /// Each 32-bit lane of `taps` holds two pixels' values as int16.
  HWY_INLINE void add(Bytes taps, const Weights& weights) {
    if constexpr (kParts == 2) accumulate(high_, dot_pairs(taps, weights.high));
    accumulate(low_, dot_pairs(taps, weights.low));
  }

  /// The sum, shifted as the arithmetic says but not yet clamped.
  [[nodiscard]] HWY_INLINE Ints result() const {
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
  Ints high_;
  Ints low_;
  int shift_;
};

}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
