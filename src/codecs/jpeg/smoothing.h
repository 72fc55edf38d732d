// A progressive file that lacks its later scans would look blocky. So the lowest frequencies that
// it lacks are estimated from the DC values of the 5x5 blocks around, as in annex K.8 of T.81. The
// weights and the treatment of edges give the bytes of libjpeg-turbo 3, which earlier versions of
// the library do not.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace pixlane::detail::jpeg {

/// For the first coefficients in zigzag order: how many low bits are missing, or -1 for all.
using MissingBits = std::array<int, 10>;

/// Smooths the blocks of one component. Blocks and steps are in natural order.
class BlockSmoother {
 public:
  using Steps = std::span<const uint16_t, 64>;

  /// Whether the steps that it divides by are not 0.
  static bool suits(Steps steps);

  /// The sizes are in blocks. `mcu_rows` is how many rows of blocks an MCU has.
  BlockSmoother(int64_t height, int64_t width, int mcu_rows, Steps steps);

  /// The height, rounded up to whole MCUs.
  [[nodiscard]] int64_t padded_height() const;
  /// Call this with each of those rows, before any is smoothed.
  void note_row(int64_t y, const int16_t* blocks);
  void smooth_row(int64_t y, const MissingBits& missing, int16_t* blocks) const;

 private:
  [[nodiscard]] std::array<const int16_t*, 5> rows_around(int64_t y) const;

  int64_t height_;
  int64_t width_;
  int64_t mcu_rows_;
  Steps steps_;
  std::vector<int16_t> dc_;
};

}  // namespace pixlane::detail::jpeg
