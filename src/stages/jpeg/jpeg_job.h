// The jobs that decode a JPEG on a device, and what they pass on to each other. README.md in this
// folder explains the method.
#pragma once

#include "device/job.h"

#ifndef DEVICE_CODE
namespace pixlane::detail {
#endif
// NOLINTBEGIN(modernize-avoid-c-arrays, performance-enum-size)

enum {
  /// A tile has this many *slots* of work, whatever the number of threads in a group.
  kJpegSlots = 256,
  /// The stored bytes that one slot unstuffs.
  kSlotBytes = 16,
  /// A restart marker becomes a *gap* of this many bytes: 55 ones, and then a zero.
  kRestartGapBytes = 7,
  /// This many bytes of ones follow the scan, because a decoder reads ahead.
  kScanEndBytes = 24,
  /// The bits that one slot decodes.
  kPartBits = 2048,
  /// How often a part may be decoded again. It is also how many parts before its own a tile takes.
  kMostPasses = 32,
  kOwnParts = kJpegSlots - kMostPasses,
  /// The host gives each Huffman table as 16 limits, 16 offsets and 256 bytes of symbols.
  kCodeWords = 96,
  /// The 16-byte items that one tile clears.
  kClearedItems = 4096,
};

/// It starts as zeros, at the start of a file's scratch memory.
struct JpegStatus {
  uint32_t has_reached_end;  ///< The last block that is needed has been decoded.
  uint32_t is_damaged;
  uint32_t is_unsettled;  ///< A part that is needed did not fall into step.
  uint32_t passes;        ///< The most that a needed part took.
  uint32_t bits;          ///< The scan's length after unstuffing.
  uint32_t restarts;
};

/// What settling finds out about one part. A *state* is where a decoder stands between symbols.
struct JpegPart {
  uint32_t entry;  ///< The state from which it was last decoded.
  uint32_t exit;
  uint32_t blocks_before;  ///< The blocks that end in its tile's earlier parts.
  uint32_t passes;
};

/// The blocks of one part whose DC values still lack what came before the part.
struct JpegDcRun {
  uint64_t before;  ///< The differences of its tile's earlier parts, summed for each component.
  uint32_t first;
  uint32_t end;
};

/// For all the kernels up to the coefficients. `tables[0]` has each component's DC and AC table.
struct JpegScanJob {
  struct Work work;
  // Places in the file's scratch memory.
  int64_t coefficients;  ///< 64 int16 in zigzag order, for each block from `first_block` on.
  int64_t stream;        ///< The unstuffed scan, in words whose highest bit comes first.
  int64_t gap_ends;      ///< For each restart marker, the bit after its gap.
  int64_t byte_totals;   ///< These three have a uint64 for each tile.
  int64_t block_totals;
  int64_t dc_totals;
  int64_t parts;
  int64_t dc_runs;
  /// The first 64 bits of a flat area, and after how many they repeat; or 0 if they do not show
  /// where an MCU starts.
  uint64_t flat_bits;
  uint32_t flat_period;
  uint32_t stored_bytes;
  uint32_t most_restarts;    ///< What `gap_ends` and `stream` have room for.
  uint32_t interval_blocks;  ///< From one restart marker to the next, or more than the picture has.
  uint32_t first_block;      ///< Blocks are numbered in the scan's order.
  uint32_t end_block;
  uint32_t components;
  uint32_t mcu_blocks;
  /// After how many blocks the tables repeat. It is 1 if all the components have the same ones.
  uint32_t period;
  uint32_t block_components;  ///< Two bits for each block of an MCU, the first lowest.
};

/// One component's blocks in the needed MCUs. The work's height and width count blocks, and `in` is
/// the first such block.
struct JpegTransformJob {
  struct Work work;
  uint16_t quantisation[64];  ///< In zigzag order.
  int64_t status;             ///< From `out`.
  int32_t mcu_blocks;
  int32_t across_log2;  ///< Of the component's blocks in an MCU.
  int32_t down_log2;
};

/// `in` is the luma of the first pixel, which is at `top` and `left` in the picture.
struct JpegPixelsJob {
  struct Work work;
  int64_t chroma[2];  ///< From `in`, where each plane would have the picture's first sample.
  int64_t chroma_pitch;
  int32_t top;
  int32_t left;
  int32_t chroma_height;
  int32_t chroma_width;
  int32_t halves_columns;
  int32_t halves_rows;
  int32_t is_ycbcr;
};

struct JpegClearJob {
  struct Work work;
  int64_t items;
};

// NOLINTEND(modernize-avoid-c-arrays, performance-enum-size)
#ifndef DEVICE_CODE
static_assert(offsetof(JpegTransformJob, quantisation) % 16 == 0, "it is loaded as vectors");
}  // namespace pixlane::detail
#endif
