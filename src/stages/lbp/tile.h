// The CPU works on a tile at a time. It copies in the pixels that the samples need, so that its
// kernels know nothing of borders and may run past the end of a row.
#pragma once

#include <array>
#include <span>

#include "stages/lbp/circle.h"
#include "stages/window.h"

namespace pixlane::detail {

struct LbpTile {
  static constexpr int64_t kRows = 32;
  static constexpr int64_t kColumns = 512;

  static int64_t scratch_bytes(const Circle& circle, const Shape& input);

  /// Loads the pixels for `part` of the stage's output.
  LbpTile(const WindowStage& stage, const WindowStage::Rows& source, const Rect& part,
          const Circle& of, int compared, std::byte* scratch);

  /// The part's codes, or with `kDefault` for `method` its patterns. They lie in the scratch.
  [[nodiscard]] ImageView codes(LbpMethod method) const;

  const Circle& circle;
  int comparison;
  DType dtype;
  Rect rect;  ///< In the whole image.

  // The pixel at (y, x) of the tile is value `centre + y * pitch + x`, and the first corner of its
  // sample i is value `anchors[i] + y * pitch + x`. Kernels may read a few vectors past the last.
  std::byte* pixels = nullptr;
  int64_t values = 0;
  int64_t pitch = 0;
  int64_t centre = 0;
  std::array<int32_t, kMostLbpPoints> anchors{};

  // For the kernels.
  std::byte* words = nullptr;  ///< Four bytes for each value.
  uint8_t* limits = nullptr;   ///< One byte for each.
  /// Four planes of `kRows` by `kColumns`. Bit j of plane k belongs to sample 8 k + j.
  uint8_t* planes = nullptr;
  std::byte* results = nullptr;  ///< As many values of up to eight bytes.
};

// The kernels.

/// Fills the planes.
void find_patterns(const LbpTile& tile);
/// Fills the results from the planes.
void find_codes(const LbpTile& tile, LbpMethod method);
/// Fills the results.
void find_variances(const LbpTile& tile);
/// Adds some of a tile's uint8 codes to `counts`. It suits few bins and long rows.
void count_by_comparing(const ImageView& codes, std::span<uint32_t> counts);

}  // namespace pixlane::detail
