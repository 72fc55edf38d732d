// A plan's weights, rearranged for the CPU kernels.
//
// Integer kernels multiply pairs of neighbouring taps, so their weights are stored as pairs of
// int16 in one int32. A 22-bit weight is 256 * high + low, which takes two such pairs.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "stages/resample/permuted.h"
#include "stages/resample/plan.h"

namespace pixlane::detail {

/// The horizontal pass takes this many rows at a time.
inline constexpr int kBatchRows = 8;
/// It writes rows in whole runs of this many values.
inline constexpr int64_t kRunValues = 16;
/// The most bytes that a vector has on any instruction set.
inline constexpr int64_t kWidestVector = 64;

/// For short filters. A group is four neighbouring values of the output, whose first pair of taps
/// lies within 16 bytes of the source; one shuffle lines them up, and serves each later pair too.
struct NarrowTable {
  int64_t pairs = 0;             ///< 0 if this table is not in use.
  std::vector<int32_t> offsets;  ///< For each group, where its 16 bytes start.
  /// For each group, four int32 for the shuffle, then four for each pair of weights.
  std::vector<int32_t> groups;
};

/// For OpenCV's linear filter, where the taps of four values lie within 16 bytes. A weight is
/// 16 * high + low, so that bytes multiply bytes and 16-bit lanes hold the results.
struct BlendTable {
  int64_t loads = 0;             ///< For each 8 values: 1 or 2, or 0 if this table is not in use.
  std::vector<int32_t> offsets;  ///< For each 8 values and load, where its 16 bytes start.
  /// For each run of values, 32 bytes of each: a shuffle for each load, the highs and the lows.
  std::vector<uint8_t> runs;
};

/// For exact sums of up to eight taps of RGB or RGBA, however far apart the outputs' taps are. A
/// load has four taps of one pixel.
struct PixelStep {
  std::array<uint8_t, 16> order;  ///< It lines up the first pair of taps of each channel.
  std::array<int32_t, 4> pairs;
  int32_t offset;  ///< Of the first load.
};

/// For long filters. A tile of columns is transposed, so that each lane of a
/// vector holds another row and one weight serves them all.
struct WideTable {
  struct Tile {
    int32_t first_byte;
    int32_t chunks;  ///< Of `chunk_bytes`.
  };
  struct Output {
    int32_t first_vector;  ///< In its tile.
    int32_t steps;         ///< Pairs of taps, or for floats single taps.
  };

  /// Whether a lane holds a whole pixel of bytes, which is turned into floats as it is used.
  bool has_pixels = false;
  int64_t chunk_bytes = 0;
  int64_t tile_outputs = 0;  ///< A multiple of `kRunValues`.
  int64_t tile_vectors = 0;  ///< The most that any tile's chunks turn into.
  std::vector<Tile> tiles;
  std::vector<Output> outputs;
  std::vector<int32_t> weights;  ///< One output's after another's. Floats are stored as their bits.
};

/// For short float filters. A group is a few neighbouring values of the output. For each of their
/// taps, one, two or four loads and shuffles pick the values from the source.
struct PickedTable {
  int64_t loads = 0;             ///< 0 if this table is not in use.
  int64_t taps = 0;              ///< 2 or 4.
  int64_t group_values = 0;      ///< 4; or 3, and the next group's store covers the spare lane.
  std::vector<int32_t> offsets;  ///< For each group, tap and load, where its 16 bytes start.
  /// For each group and tap, four int32 for each load's shuffle, and then four weights' bits. A
  /// missing tap picks 0, so a NaN spreads no further than it must.
  std::vector<int32_t> steps;
};

struct CpuTables {
  /// `permutes` is for `Isa::kAvx512Vbmi`. Other tables suit every instruction set.
  CpuTables(std::shared_ptr<const ResamplePlan> of, bool permutes);

  std::shared_ptr<const ResamplePlan> plan_owner;
  const ResamplePlan& plan;
  int64_t row_values = 0;  ///< In one row of the output.

  /// That pass would only copy bytes, and is left out. Pillow's other order is two such stages.
  bool keeps_columns = false;
  bool keeps_rows = false;

  /// If `staged_bytes` is not 0, each source row is first copied to a scratch row of that size: as
  /// it is, if it is too short to load from, or else the `gather_bytes` at each `gather` offset.
  int64_t staged_bytes = 0;
  std::vector<int64_t> gather;
  int64_t gather_bytes = 0;
  int64_t readable_bytes = 0;  ///< In the row that the horizontal kernel gets.
  NarrowTable narrow;
  BlendTable blend;
  std::vector<PixelStep> pixels;
  WideTable wide;
  PickedTable picked;
  PermutedColumns permuted;

  /// The source rows that some tap reaches. OpenCV's filters skip many as they shrink.
  std::vector<int32_t> source_rows;
  std::vector<int32_t> first_slot;  ///< For each output row, its first in `source_rows`.
  std::vector<int32_t> row_pairs;   ///< `row_pairs_stride` for each output row.
  int64_t row_pairs_stride = 0;
  RowDigits row_digits;
};

struct RowBatch {
  /// All are set: those from `count` on repeat the last.
  std::array<const std::byte*, kBatchRows> in;
  std::array<std::byte*, kBatchRows> out;
  int count;
  /// The source rows of the next batch, of which the kernel asks the cache for so many bytes.
  std::array<const std::byte*, kBatchRows> soon;
  int64_t soon_bytes;
};

/// Reads `readable_bytes` of each row, and may write up to `kWidestVector` bytes past its end.
using HorizontalKernel = void (*)(const CpuTables&, const RowBatch&, std::byte* scratch);
HorizontalKernel horizontal_kernel(const CpuTables& tables);
/// Its choice where `permuted` is in use.
HorizontalKernel permuting_kernel(const CpuTables& tables);

/// Makes output row `y` from the horizontal pass's `rows`, which are padded to `kWidestVector`
/// values.
using VerticalKernel = void (*)(const CpuTables&, int64_t y, const std::byte* const* rows,
                                std::byte* out);
VerticalKernel vertical_kernel(const CpuTables& tables);
/// Its choice where `row_digits` is in use.
VerticalKernel digit_kernel(const CpuTables& tables);

}  // namespace pixlane::detail
