// The median's jobs, and the order of floats that its kernels share with the CPU's. See
// device/job.h.
#pragma once

#include "device/job.h"

#ifndef DEVICE_CODE
namespace pixlane::detail {
#endif
// NOLINTBEGIN(performance-enum-size)

/// A float is sorted by its *key*, an unsigned number: its bits, all flipped if it is negative and
/// else the sign alone, less this. That takes the NaNs below -inf round to the top.
enum { kNegativeNans = 0x7FFFFF };

/// A tile of `median_small`: as many pixels across as fit these values, and this many rows of
/// words. A word is a float's key, or two integers that are that many rows apart.
enum { kSmallTileValues = 128, kSmallTileRows = 16 };

/// The sort takes this many bits of the keys in each pass.
enum { kDigitBits = 4 };

/// The window of output (y, x) starts at (top + y, left + x) of the input, which has `in_height` by
/// `in_width` pixels. Its edge is the image's wherever a window passes it.
struct MedianJob {
  struct Work work;
  int32_t top;
  int32_t left;
  int32_t in_height;
  int32_t in_width;
  int32_t height;
  int32_t width;
  int32_t channels;
  int32_t value_bytes;
  /// The rest is for large windows, where a tile is one channel of a rectangle. The job does
  /// `work.tiles` of them from this one on. Each has a list of `list_words` in turn, at `work.side`
  /// to read and `work.out` to write.
  uint32_t first_tile;
  int32_t tile_height;
  int32_t tile_width;
  int32_t list_words;
  int32_t shift;  ///< Of the digit to sort by. At 0 there is no list to read yet.
};

// NOLINTEND(performance-enum-size)
#ifndef DEVICE_CODE
}  // namespace pixlane::detail
#endif
