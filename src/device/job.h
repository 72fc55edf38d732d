// How work is described to a kernel. Both the host and the kernels compile this file and the other
// job headers, so they are plain C, with scalars of fixed width and offsets instead of pointers.
//
// A job is one kernel's work on one image, cut into tiles. One group of threads does one tile, and
// one launch does any number of jobs.
#pragma once

#ifndef DEVICE_CODE
#include <cstdint>
namespace pixlane::detail {
#endif
// NOLINTBEGIN(modernize-avoid-c-arrays, performance-enum-size)

enum {
  kSmallestGroup = 64,
  kLargestGroup = 256,
  /// Most kernels give each thread a few items, such as four pixels or 16 bytes, of a tile.
  kTileItemsLog2 = 10,
  kTileItems = 1 << kTileItemsLog2,
  /// That many quads as a square, in pixels.
  kSquareSide = 64,
};

/// Every job starts with this. Its other places count from `in`, `out` or `side`, so that moving
/// those gives the job to another image.
struct Work {
  /// The top left pixels, in bytes from the launch's buffers of the same names.
  int64_t in;
  int64_t out;
  int64_t side;  ///< Something else that an earlier job has made, if the job needs that.
  int64_t in_pitch;
  int64_t out_pitch;
  /// In bytes from the start of the launch's control buffer, and multiples of 16; or 0 for none.
  int64_t tables[2];
  /// Of the output, in pixels.
  int32_t height;
  int32_t width;
  uint32_t first_group;
  uint32_t tiles;
  uint32_t tiles_across;
  int32_t tile_width_log2;  ///< In items.
};

// NOLINTEND(modernize-avoid-c-arrays, performance-enum-size)
#ifndef DEVICE_CODE
}  // namespace pixlane::detail
#endif
