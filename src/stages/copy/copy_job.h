// The jobs of the kernels that move pixels. See device/job.h.
#pragma once

#include "stages/window_job.h"

#ifndef DEVICE_CODE
namespace pixlane::detail {
#endif
// NOLINTBEGIN(modernize-avoid-c-arrays, performance-enum-size)

struct RowsJob {
  struct Work work;
  int32_t row_bytes;  ///< 2^30 at most.
};

enum { kCopyTileSide = 32 };

/// From one pixel to the next in a row, and from one channel to the next, in bytes.
struct TilesJob {
  struct Work work;
  int64_t in_step;
  int64_t in_channel_step;
  int64_t out_step;
  int64_t out_channel_step;
  int32_t channels;
  int32_t reads_by_columns;
  int32_t writes_by_columns;
};

/// The input is as it lies in memory: its rows are the output's columns.
struct TransposeJob {
  struct Work work;
};

/// The job's first table has a word for each value. Its `..._words` say how far apart they are.
struct PasteJob {
  struct Work work;
  int64_t out_step;
  int64_t out_channel_step;
  int64_t row_words;
  int32_t pixel_words;
  int32_t channels;
  int32_t value_bytes;
};

/// `columns` is how many patches there are across the image.
struct CutPatchesJob {
  struct Work work;
  int32_t side;
  int32_t block;
  int32_t columns;
  int32_t channels;
  int32_t value_bytes;
};

/// Where the job has tables, they give each output column's source and each row's instead.
struct GatherJob {
  struct Work work;
  int64_t in_step;
  int64_t channel_bytes[4];  ///< For each output channel, where it is in an input pixel.
  uint32_t fill[4];          ///< The values outside a constant border.
  int32_t filled_channels;   ///< A bit for each channel that has its fill everywhere.
  int32_t border;
  struct Extension rows;
  struct Extension columns;
};

// NOLINTEND(modernize-avoid-c-arrays, performance-enum-size)
#ifndef DEVICE_CODE
}  // namespace pixlane::detail
#endif
