// Lanes: several decoders at different places in one sequential scan, which take their steps in
// turn. One decoder alone would wait for each symbol before it could find the next.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "codecs/jpeg/picture.h"
#include "codecs/jpeg/steps.h"
#include "codecs/jpeg/unstuff.h"
#include "core/buffer.h"

namespace pixlane::detail::jpeg {

/// On a Zen 3, three lanes or five took about a tenth longer than four.
inline constexpr int kLaneCount = 4;
/// A lane's place is noted once in a *stride*, of so many steps.
inline constexpr int kStrideSteps = 24;
/// The room in each lane.
inline constexpr int64_t kLaneBlocks = 2048;
/// Values are cleared just before they are needed, so many at a time.
inline constexpr int64_t kClearedValues = 1024;
inline constexpr int64_t kMostWindowBytes = int64_t{96} << 10;

/// Where a lane is. Two lanes that are at the same bit and the same place in an MCU are *in step*:
/// from there on they decode alike.
struct Place {
  int64_t bit = 0;  ///< The next, in the window.
  int64_t at = 0;   ///< The last of the lane's values that is done.
};

/// All that a step touches, in one block, so that one register reaches it.
struct LaneMemory {
  /// Lanes start a little apart, so that they do not compete for the same sets of the cache.
  static constexpr int64_t kLaneValues = kLaneBlocks * kBlockValues + 544;

  std::array<Step, kTableSteps * kPartTables * kMostComponents> steps;
  /// For each `at`, which table of `steps` the next symbol takes.
  std::array<uint8_t, kLaneValues> table_after;
  std::array<uint8_t, kMostWindowBytes + Window::kSpareBytes> data;
  /// Blocks in zigzag order, with tagged differences for their DC values.
  alignas(64) std::array<std::array<int16_t, kLaneValues>, kLaneCount> values;
  std::array<Place, kLaneCount> places;
};

class Lanes;

/// The kernels, which move `memory.places` on.
struct LaneKernels {
  /// Takes every lane through a stride.
  void (*stride)(Lanes& lanes, LaneMemory& memory);
  /// Takes one lane through a stride, or until it has reached `until` in either respect.
  void (*stride_alone)(Lanes& lanes, LaneMemory& memory, int lane, Place until);
  /// Makes `kClearedValues` zero. The C library would use a string instruction, which is slower.
  void (*clear)(int16_t* values);
};
LaneKernels lane_kernels();

/// A lane decodes whatever it meets, since it may have started in the middle of a symbol. Where it
/// meets something invalid it leaves the next block without a tag. So a block is sound if both it
/// and the next have their tags.
class Lanes {
 public:
  explicit Lanes(const Picture& picture);

  [[nodiscard]] int64_t mcu_values() const { return mcu_values_; }
  [[nodiscard]] const Window& window() const { return window_; }
  [[nodiscard]] int16_t* values(int lane) const { return memory_.values[lane].data(); }
  [[nodiscard]] const Place& place(int lane) const { return memory_.places[lane]; }
  /// Places that the lane has been at since it started, in order, a stride apart at most.
  [[nodiscard]] std::span<const Place> trail(int lane) const { return trails_[lane]; }
  /// Whether the lane has come to the end of the window, where it stays.
  [[nodiscard]] bool has_ended(int lane) const { return place(lane).bit > window_.end_bit(); }

  /// Unstuffs so many bytes, up to `kMostWindowBytes`.
  void fill_window(const Cursor& from, int64_t bytes);
  /// Starts each lane at its bit, as if an MCU began there. That MCU is the second of its values.
  /// Runs them together, until all have reached their `ends` or one is full.
  void run(const std::array<int64_t, kLaneCount>& starts,
           const std::array<int64_t, kLaneCount>& ends);
  /// Runs one lane on, until it has reached `bit`. Returns false if it ends or is full first.
  bool run_to_bit(int lane, int64_t bit);
  /// Likewise until it has reached the value `at`.
  void run_to_value(int lane, int64_t at);
  /// The first place that the lane was at, of those whose `at` is no less than this. The lane goes
  /// back there, and writes its last few values again.
  Place retrace(int lane, int64_t at);

  /// For the kernels: takes one step where the table cannot tell what to do.
  void step_slowly(int lane);

 private:
  /// Notes the lane's place, and makes ready for a stride. Returns false if it has no room for one.
  bool begin_stride(int lane);
  void clear_ahead(int lane);
  void run_alone(int lane, Place until);
  [[nodiscard]] uint64_t next_bits(int lane) const;
  /// Passes a restart marker's gap, if the lane is at one.
  bool pass_gap(int lane);

  const LaneKernels kernels_ = lane_kernels();
  const Scan& scan_;
  int64_t mcu_values_;
  Buffer buffer_;
  LaneMemory& memory_;
  Window window_;
  std::array<std::vector<Place>, kLaneCount> trails_;
  std::array<const Window::Gap*, kLaneCount> next_gaps_{};  ///< Guesses, which save a search.
  std::array<int64_t, kLaneCount> cleared_{};  ///< How many values of each lane are ready.
  int64_t tables_laid_;                        ///< How many entries of `table_after` are ready.
};

}  // namespace pixlane::detail::jpeg
