// The jobs of the enhancements' kernels, and the constants that they share with the CPU's. See
// device/job.h. Values have one or two bytes, counts four, and the entries of tables two.
#pragma once

#include "stages/window_job.h"

#ifndef DEVICE_CODE
namespace pixlane::detail {
#endif
// NOLINTBEGIN(modernize-avoid-c-arrays, performance-enum-size)

enum {
  kNodesPerLevel = 16,
  kClaheNodes = 256 * kNodesPerLevel,  ///< The room for one tile's, of a uint16 image.
  kBillion = 1000000000,
  kChromaBits = 15,
  /// What one group counts. The width is in values.
  kCountRows = 128,
  kCountValues = 256,
  /// The columns that one group sums down, and the tiles that one makes tables for.
  kGroupColumns = 256,
  /// A column's sum has this many bits, and the sum of its squares is above them.
  kColumnSumBits = 24,
};

/// Makes `work.width` counts: zeros, or if it `widens` the input's as int64.
struct CountsJob {
  struct Work work;
  int32_t widens;
};

/// Adds up the `bins` counts of each channel of each cell of a grid. `work.height` and `work.width`
/// are the input's, which is reflected where the grid goes past it. Each cell has whole tiles.
struct CountJob {
  struct Work work;
  int32_t cell_height;
  int32_t cell_width;
  int32_t cells_across;
  int32_t cells;
  int32_t channels;
  int32_t value_bytes;
  int32_t bins;  ///< With `kClaheNodes`, values are counted at their nodes.
};

/// For the kernels that equalise and stretch. The tables are at `work.side`, one for each of the
/// `colours`.
struct EqualizeJob {
  struct Work work;
  uint32_t pixels;
  int32_t channels;
  int32_t colours;
  int32_t value_bytes;
  int32_t is_autocontrast;  ///< For pillow_table.cl, whose first table, if any, follows its own.
};

/// Integers go through the job's first table. For floats, see `mapped_float`.
struct MapLevelsJob {
  struct Work work;
  int32_t channels;
  int32_t colours;
  int32_t value_bytes;
  float levels;
  float threshold;
};

struct Clipping {
  uint32_t limit;
  float scale;  ///< White over a tile's pixels.
  int32_t value_bytes;
};

/// Position 0 of the output is position `first` of the image.
struct TileAxis {
  int32_t first;
  int32_t tiles;
  float tiles_per_pixel;
};

/// For both of CLAHE's kernels. The tables are at `work.side`.
struct ClaheJob {
  struct Work work;
  struct Clipping clipping;
  struct TileAxis rows;
  struct TileAxis columns;
};

/// The sum of squares is `squares_high` * 2^32 + `squares_low`.
struct Moments {
  uint64_t pixels;
  uint64_t sum;
  uint64_t squares_high;
  uint64_t squares_low;
};

enum { kSumBoth, kSumValues, kSumSquares };

/// Writes one int64 for each extended column of each row.
struct ColumnSumsJob {
  struct Work work;
  struct Window window;
  int32_t run;  ///< How many rows one thread slides over.
  int32_t value_bytes;
  int32_t terms;  ///< `kSumBoth` packs the two sums by `kColumnSumBits`. The others take one alone.
};

/// For three kernels of local_enhance. `moments` writes two int64 for each of `moment_tiles`,
/// `local_bounds` makes four of those, and the last finds the bounds at `work.side` and the sums
/// of a `ColumnSumsJob` `columns_offset` further on.
struct LocalJob {
  struct Work work;
  struct Window window;
  uint64_t multiples[4];
  uint64_t gain;
  uint64_t pixels;
  int64_t columns_offset;
  int32_t moment_tiles;
  int32_t run;  ///< How many pixels one thread slides over. It is not less than the window's side.
  int32_t value_bytes;
  uint32_t white;
};

/// The new luminance is at `work.side`, without gaps.
struct RelightJob {
  struct Work work;
  int32_t channels;
  int32_t value_bytes;
  uint32_t white;
};

// NOLINTEND(modernize-avoid-c-arrays, performance-enum-size)
#ifndef DEVICE_CODE
}  // namespace pixlane::detail
#endif
