// The CPU kernel of prefix sums.
#include "core/dispatch.h"
#include "stages/measure/measure_job.h"
#include "stages/measure/scan.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/measure/scan_cpu.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>

#include "core/simd-inl.h"
#include "stages/measure/prefix-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

/// All ones in the lanes whose heads are set.
template <class Sum>
HWY_INLINE Vector<Sum> load_heads(const uint8_t* heads) {
  using Bits = hwy::MakeUnsigned<Sum>;
  const Tag<Bits> tag;
  const auto words = hn::PromoteTo(hn::Rebind<uint32_t, Tag<Bits>>(),
                                   hn::LoadU(hn::Rebind<uint8_t, Tag<Bits>>(), heads));
  if constexpr (sizeof(Sum) == 4) {
    return as<Sum>(hn::VecFromMask(Tag<int32_t>(), hn::Gt(as<int32_t>(words), splat(0))));
  } else {
    return hn::VecFromMask(tag, hn::Ne(hn::PromoteTo(tag, words), hn::Zero(tag)));
  }
}

/// The last lane of `before`, and then all but the last of `v`.
template <class V>
HWY_INLINE V moved_up(V before, V v) {
  constexpr int kBytes = 16 - sizeof(hn::TFromV<V>);
  const Tag<uint8_t> tag;
  // NOLINTNEXTLINE(misc-const-correctness): some forms of this function change it.
  Bytes low = as<uint8_t>(before);
  if constexpr (kBlocks == 2) low = hn::ConcatLowerUpper(tag, as<uint8_t>(v), low);
  return as<hn::TFromV<V>>(hn::CombineShiftRightBytes<kBytes>(tag, as<uint8_t>(v), low));
}

template <class V>
HWY_INLINE void stream(V v, void* to) {
  const hn::Full128<uint32_t> block;
  auto* const words = static_cast<uint32_t*>(to);
#if PIXLANE_X86_256
  hn::Stream(hn::LowerHalf(block, as<uint32_t>(v)), block, words);
  hn::Stream(hn::UpperHalf(block, as<uint32_t>(v)), block, words + 4);
#else
  hn::Stream(as<uint32_t>(v), block, words);
#endif
}

/// A head leaves a zero to be added where the reference adds nothing. That could change only the
/// sign of a zero, and adding `before`, which is never -0, makes every zero positive.
template <class Sum, bool kSegmented>
// NOLINTNEXTLINE(readability-function-cognitive-complexity): its state must stay in registers.
void scan_as(const ScanRuns<Sum>& given, ScanState<Sum>& state) {
  using V = Vector<Sum>;
  constexpr int kStep = kVectorBytes / sizeof(Sum);
  constexpr int kVectors = kScanRun / kStep;
  const ScanRuns<Sum> runs = given;
  const auto unless = [](V closed, V v) HWY_ATTR { return kSegmented ? hn::AndNot(closed, v) : v; };
  V before = splat(state.before);
  V within = splat(state.within);
  V previous = hn::Add(before, within);
  V had_head = splat<Sum>(0);
  for (int64_t first = 0; first < runs.count; first += kScanRun) {
    // NOLINTBEGIN(modernize-avoid-c-arrays): std::array would lose the vectors' attributes.
    V own[kVectors];
    V closed[kVectors];  // Whether a head has come, in the span so far.
    // NOLINTEND(modernize-avoid-c-arrays)
    for (size_t line = 0; line < kScanRun * sizeof(Sum); line += 64) {
      prefetch(runs.values + first, static_cast<int64_t>(2048 + line));
    }
#pragma GCC unroll 8
    for (int i = 0; i < kVectors; ++i) {
      own[i] = load<Sum>(runs.values + first + i * kStep);
      closed[i] = kSegmented ? load_heads<Sum>(runs.heads + first + i * kStep) : splat<Sum>(0);
      for_each_doubling<Sum>([&](auto span) HWY_ATTR {
        own[i] = hn::Add(own[i], unless(closed[i], end_of_left_half<span>(own[i])));
        if (kSegmented) closed[i] = hn::Or(closed[i], end_of_left_half<span>(closed[i]));
      });
    }
#pragma GCC unroll 4
    for (int half = 1; half < kVectors; half *= 2) {
#pragma GCC unroll 8
      for (int i = 0; i < kVectors; ++i) {
        if ((i & half) == 0) continue;
        const int left = i / half * half - 1;
        own[i] = hn::Add(own[i], unless(closed[i], last_lane(own[left])));
        if (kSegmented) closed[i] = hn::Or(closed[i], last_lane(closed[left]));
      }
    }
#pragma GCC unroll 8
    for (int i = 0; i < kVectors; ++i) {
      if (runs.out == nullptr) break;
      const int64_t at = first + int64_t{i} * kStep;
      V sums = hn::Add(unless(closed[i], before), hn::Add(unless(closed[i], within), own[i]));
      if (runs.exclusive) {
        sums = moved_up(std::exchange(previous, sums), sums);
        if (kSegmented) sums = hn::AndNot(load_heads<Sum>(runs.heads + at), sums);
      }
      if constexpr (std::is_same_v<Sum, float>) {
        sums = hn::IfThenElse(hn::IsNaN(sums), as<float>(splat(0x7FC00000)), sums);
      }
      runs.streams ? stream(sums, runs.out + at) : store(sums, runs.out + at);
    }
    const V ended = last_lane(closed[kVectors - 1]);
    within = hn::Add(unless(ended, within), last_lane(own[kVectors - 1]));
    before = unless(ended, before);
    had_head = hn::Or(had_head, ended);
  }
  if (runs.streams) hwy::FlushStream();
  state = {hn::GetLane(before), hn::GetLane(within),
           state.had_head || hn::GetLane(as<int32_t>(had_head)) != 0};
}

template <class Sum>
void scan_any(const ScanRuns<Sum>& runs, ScanState<Sum>& state) {
  (runs.heads != nullptr ? scan_as<Sum, true> : scan_as<Sum, false>)(runs, state);
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

template <class Sum>
void scan_runs(const ScanRuns<Sum>& runs, ScanState<Sum>& state) {
  PIXLANE_KERNEL(scan_any<Sum>)(runs, state);
}
template void scan_runs(const ScanRuns<uint32_t>&, ScanState<uint32_t>&);
template void scan_runs(const ScanRuns<uint64_t>&, ScanState<uint64_t>&);
template void scan_runs(const ScanRuns<float>&, ScanState<float>&);

}  // namespace pixlane::detail
#endif
