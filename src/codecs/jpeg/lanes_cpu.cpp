// The lanes' inner loops. Steps have no vectors, but are compiled for each instruction set for the
// sake of BMI2's shifts.
//
// A step reads `data` within 8 bytes of its bit, which is at most 30 bits past the window's end. It
// writes no more than a block ahead, and `Lanes` has cleared what a stride can reach.
#include <bit>
#include <utility>

#include "codecs/jpeg/lanes.h"
#include "core/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codecs/jpeg/lanes_cpu.cpp"
#include <hwy/foreach_target.h>

#include "core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::jpeg::HWY_NAMESPACE {
namespace {

using namespace detail::HWY_NAMESPACE;

constexpr int kStepsPerLoad = 56 / kLongestStep;

/// A lane while it is in registers.
class Running {
 public:
  HWY_INLINE Running(const LaneMemory& memory, int lane) : at_(memory.places[lane].at) {}

  /// The bits end in a 1, so the zeros after it count those that have been taken.
  HWY_INLINE void load(const LaneMemory& memory, int lane) {
    const auto bit = static_cast<uint64_t>(memory.places[lane].bit);
    bits_ = (big_endian_word(&memory.data[bit / 8]) | 1) << bit % 8;
  }
  HWY_INLINE void store_bit(LaneMemory& memory, int lane) const {
    int64_t& bit = memory.places[lane].bit;
    bit = (bit & ~int64_t{7}) + __builtin_ctzll(bits_);
  }
  HWY_INLINE void store_at(LaneMemory& memory, int lane) const { memory.places[lane].at = at_; }

  HWY_INLINE void step(Lanes& lanes, LaneMemory& memory, int lane) {
    // NOLINTNEXTLINE(misc-const-correctness): the next statement seems to change it.
    uint64_t index = memory.table_after[at_] * kTableSteps + (bits_ >> (64 - kStepIndexBits));
    asm("" : "+r"(index));  // Or GCC works out an address for each field.
    const Step& step = memory.steps[index];
    const uint64_t taken = step.bits;
    if (taken == 0) [[unlikely]] {
      store_bit(memory, lane);
      store_at(memory, lane);
      lanes.step_slowly(lane);
      at_ = memory.places[lane].at;
      load(memory, lane);
      return;
    }
    const auto value = static_cast<int16_t>((bits_ >> (-taken & 63)) + step.bias);
    const int64_t first_at = at_ + step.first_advance;
    const int16_t first_value = step.first_value;
    at_ += step.advance;
    // A Zen 3 is 6% quicker if nothing comes between the two stores.
    memory.values[lane][first_at] = first_value;
    memory.values[lane][at_] = value;
    bits_ <<= taken;
    at_ |= step.block_end;
  }

 private:
  uint64_t bits_ = 0;
  int64_t at_;
};

template <int... kLane>
HWY_INLINE void stride_of(Lanes& lanes, LaneMemory& memory,
                          std::integer_sequence<int, kLane...> /*all*/) {
  std::array<Running, kLaneCount> running{Running(memory, kLane)...};
  for (int done = 0; done < kStrideSteps; done += kStepsPerLoad) {
    (running[kLane].load(memory, kLane), ...);
#pragma GCC unroll 3
    for (int i = 0; i < kStepsPerLoad; ++i) (running[kLane].step(lanes, memory, kLane), ...);
    (running[kLane].store_bit(memory, kLane), ...);
  }
  (running[kLane].store_at(memory, kLane), ...);
}

void stride(Lanes& lanes, LaneMemory& memory) {
  stride_of(lanes, memory, std::make_integer_sequence<int, kLaneCount>());
}

void stride_alone(Lanes& lanes, LaneMemory& memory, int lane, Place until) {
  Running running(memory, lane);
  const Place& place = memory.places[lane];
  for (int i = 0; i < kStrideSteps && place.bit < until.bit && place.at < until.at; ++i) {
    running.load(memory, lane);
    running.step(lanes, memory, lane);
    running.store_bit(memory, lane);
    running.store_at(memory, lane);
  }
}

void clear(int16_t* values) {
  const Shorts zero = held(splat<int16_t>(0));
#pragma GCC unroll 16
  for (int64_t i = 0; i < kClearedValues; i += kVectorBytes / 2) store(zero, values + i);
}

LaneKernels lane_kernels() { return {stride, stride_alone, clear}; }

}  // namespace
}  // namespace pixlane::detail::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail::jpeg {

LaneKernels lane_kernels() { return PIXLANE_KERNEL(lane_kernels)(); }

}  // namespace pixlane::detail::jpeg
#endif
