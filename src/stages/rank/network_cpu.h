// The CPU kernels that run networks. Each lane is one value of a row, whatever its channel.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "pixlane/image.h"
#include "stages/rank/network.h"

namespace pixlane::detail {

/// A program works on this many bytes of a row at once.
inline constexpr int64_t kSlotBytes = 64;

/// A network whose wires take turns in a few slots of scratch. These are the slots' offsets.
struct NetworkProgram {
  struct Step {
    uint16_t a;
    uint16_t b;
    uint16_t low;
    uint16_t high;
  };

  int width = 0;
  std::vector<uint16_t> inputs;
  std::vector<Step> steps;
  std::vector<uint16_t> medians;
  int64_t scratch_bytes = 0;
};

/// Some rows of a network's work.
struct NetworkTile {
  /// Every row of the network's input, from the first window's first pixel.
  const std::byte* const* in;
  std::byte* out;
  int64_t out_pitch;
  int64_t out_rows;   ///< No more are stored.
  int64_t out_bytes;  ///< At least `kSlotBytes`.
  int64_t pixel_bytes;
};

/// The rows of the network that is compiled for a square of side 3, 5, 7 or 9. Eight would save
/// the larger ones a sixth of their work, but take much longer to compile.
constexpr int compiled_rows(int side) { return side >= 7 ? 4 : 8; }

constexpr size_t compiled_swaps(int side) {
  const Network network(side, side, compiled_rows(side));
  return network.swaps().size();
}

template <int kSide>
inline constexpr auto kCompiled = [] {
  constexpr int kRows = compiled_rows(kSide);
  // NOLINTBEGIN(modernize-avoid-c-arrays): their elements are constants before any inlining.
  struct {
    Swap swaps[compiled_swaps(kSide)];
    int medians[kRows];
  } constant{};
  // NOLINTEND(modernize-avoid-c-arrays)
  const Network network(kSide, kSide, kRows);
  std::ranges::copy(network.swaps(), constant.swaps);
  std::ranges::copy(network.medians(), constant.medians);
  return constant;
}();

using NetworkKernel = void (*)(const NetworkTile& tile);
/// Null if there is none for this square, or this instruction set.
NetworkKernel compiled_network(int side, DType dtype);

void run_program(const NetworkProgram& program, DType dtype, const NetworkTile& tile,
                 std::byte* scratch);

}  // namespace pixlane::detail
