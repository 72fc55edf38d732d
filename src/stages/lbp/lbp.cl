// Local binary patterns of one tile of one cell. MAKES says what becomes of them, and NEAR that the
// tile and its halo are kept in local memory.
//
// A thread takes a few rows of a column, which share the loads of each sample's weights. It
// estimates in floats, and follows the rule only where an estimate is too near 0 to trust.
//
// Codes are counted in local memory too, in up to 32 copies of the bins.
#include "device/tiles.cl"
#include "stages/doubles.cl"
#include "stages/lbp/rules.h"
#include "stages/window.cl"

#define ROWS 4
#define PITCH (kLbpGroupColumns + 2 * kLbpLocalReach)
#define LOCAL_COUNTS 2048

#ifdef HAS_DOUBLES
struct Source {
  const GLOBAL uint8_t* pixels;
  const LOCAL float* kept;
  int64_t pitch;
  struct Window window;
  struct Place first;  ///< The window of the tile's first pixel.
  int value_bytes;
};

/// Rows and columns are counted from the tile's first pixel.
FUNCTION float fetch(struct Source from, int y, int x) {
  const struct Window window = from.window;
  const int row = position_in(window.rows, window.border, from.first.y + window.height / 2 + y);
  const int column =
      position_in(window.columns, window.border, from.first.x + window.width / 2 + x);
  if (row < 0 || column < 0) return 0;
  const GLOBAL uint8_t* pixel = from.pixels + row * from.pitch + (int64_t)column * from.value_bytes;
  return number_of(load_value(pixel, from.value_bytes), from.value_bytes);
}

FUNCTION float pixel_at(struct Source from, int y, int x) {
  return NEAR ? from.kept[(y + kLbpLocalReach) * PITCH + x + kLbpLocalReach] : fetch(from, y, x);
}

/// It does not return them, since Oclgrind cannot run what that compiles to.
FUNCTION void load_corners(struct Corners* at, struct Source from,
                           const GLOBAL struct LbpSample* sample, int y, int x) {
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    at->values[i] = pixel_at(from, y + sample->top + i / 2 * sample->down,
                             x + sample->left + i % 2 * sample->right);
  }
}

/// Where a pixel of the tile is in the whole image.
FUNCTION struct Place in_whole(struct Source from, int y, int x) {
  struct Place place;
  place.y = from.window.rows.start + from.window.height / 2 + from.first.y + y;
  place.x = from.window.columns.start + from.window.width / 2 + from.first.x + x;
  return place;
}

FUNCTION bool find_bit(const GLOBAL struct LbpSample* sample, struct Corners at, float centre,
                       struct Place whole, int comparison) {
  float estimate = 0;
  float size = 0;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    estimate += sample->shares[i] * (at.values[i] - centre);
    size += fabs(at.values[i] - centre);
  }
  if (fabs(estimate) > size * LBP_DOUBTFUL_SHARE + LBP_DOUBTFUL_FLOOR) return estimate > 0;
  if (size == 0 && (comparison != kAsSkimage || min(whole.y, whole.x) > 0)) return true;
  return is_set(sample, at, centre, whole.y, whole.x, comparison);
}

/// For ROWS pixels down from (y, x). None goes below `last`.
FUNCTION void find_patterns(uint32_t* patterns, struct Source from, const GLOBAL struct LbpJob* job,
                            const GLOBAL struct LbpSample* samples, int y, int x, int last) {
  float centres[ROWS];
#pragma unroll
  for (int k = 0; k < ROWS; ++k) {
    centres[k] = pixel_at(from, min(y + k, last), x);
    patterns[k] = 0;
  }
#pragma unroll 1
  for (int i = 0; i < job->points; ++i) {
    const GLOBAL struct LbpSample* sample = samples + i;
    const bool is_plain = job->value_bytes < 4 && sample->down + sample->right == 0;
#pragma unroll
    for (int k = 0; k < ROWS; ++k) {
      const int row = min(y + k, last);
      bool bit;
      if (is_plain) {
        bit = pixel_at(from, row + sample->top, x + sample->left) >= centres[k];
      } else {
        struct Corners at;
        load_corners(&at, from, sample, row, x);
        bit = find_bit(sample, at, centres[k], in_whole(from, row, x), job->comparison);
      }
      patterns[k] |= (bit ? 1U : 0U) << i;
    }
  }
}

FUNCTION int64_t find_variance(struct Source from, const GLOBAL struct LbpJob* job,
                               const GLOBAL struct LbpSample* samples, int y, int x) {
  const bool as_skimage = job->comparison == kAsSkimage;
  const struct Place whole = in_whole(from, y, x);
  struct Corners first;
  load_corners(&first, from, samples, y, x);
  const double base = margin_over(samples, first, first.values[0]);
  double sum = 0;
  double squares = 0;
#pragma unroll 1
  for (int i = 0; i < job->points; ++i) {
    struct Corners at;
    load_corners(&at, from, samples + i, y, x);
    const double value = as_skimage ? skimage_value(samples + i, at, whole.y, whole.x)
                                    : margin_over(samples + i, at, first.values[0]) - base;
    sum += value;
    squares += value * value;
  }
  const double variance = variance_of(sum, squares, job->points, job->comparison);
  return bits_of_double(as_skimage && variance == 0 ? double_of_bits(-1) : variance);
}
#endif

KERNEL_FOR(2) lbp(LAUNCH_PARAMETERS) {
#ifdef HAS_DOUBLES
  LOCAL_ARRAY float kept[NEAR ? (kLbpGroupRows + 2 * kLbpLocalReach) * PITCH : 1];
  LOCAL_ARRAY uint32_t own[MAKES == kMakesCounts ? LOCAL_COUNTS : 1];
  FIND_TILE(LbpJob);
  const struct LbpGrid grid = job->grid;
  const int tiles_down = (int)(work.tiles / work.tiles_across) / grid.cells_down;
  const int tiles_across = (int)work.tiles_across / grid.cells_across;
  const int cell_y = min(tile.y / tiles_down, grid.cells_down);
  const int cell_x = tile.x / tiles_across;
  struct Source from;
  from.pixels = in + work.in;
  from.kept = kept;
  from.pitch = work.in_pitch;
  from.window = job->window;
  from.first.y =
      cell_start(cell_y, grid.height, grid.cells_down) + tile.y % tiles_down * kLbpGroupRows;
  from.first.x =
      cell_start(cell_x, grid.width, grid.cells_across) + tile.x % tiles_across * kLbpGroupColumns;
  from.value_bytes = job->value_bytes;
  const int bottom = min(cell_start(cell_y + 1, grid.height, grid.cells_down), grid.height);
  const int right = cell_start(cell_x + 1, grid.width, grid.cells_across);
  const int columns = clamped(right - from.first.x, 0, kLbpGroupColumns);
  const int rows = columns > 0 ? clamped(bottom - from.first.y, 0, kLbpGroupRows) : 0;

  const int reach = job->reach;
  const int loaded = NEAR && rows > 0 ? (rows + 2 * reach) * PITCH : 0;
#pragma unroll 1
  for (int i = thread_index(); i < loaded; i += GROUP_SIZE) {
    const int y = i / PITCH - reach;
    const int x = i % PITCH - reach;
    if (x < columns + reach)
      kept[(y + kLbpLocalReach) * PITCH + x + kLbpLocalReach] = fetch(from, y, x);
  }
  // Neighbours often have the same code, so they count in different copies of the bins.
  const int bins = job->bins;
  const int copies = MAKES == kMakesCounts ? min(LOCAL_COUNTS / bins, 32) : 0;
  for (int i = thread_index(); i < copies * bins; i += GROUP_SIZE) own[i] = 0;
  group_barrier();

  const GLOBAL struct LbpSample* samples =
      (const GLOBAL struct LbpSample*)(control + work.tables[0]);
  const GLOBAL uint32_t* bins_of_patterns = (const GLOBAL uint32_t*)(control + work.tables[1]);
  const int64_t counts = work.out + 4 * ((int64_t)cell_y * grid.cells_across + cell_x) * bins;
  const int copy = copies > 0 ? thread_index() % copies : 0;
  const int x = thread_index() % kLbpGroupColumns;
#pragma unroll 1
  for (int y = thread_index() / kLbpGroupColumns * ROWS; y < rows && x < columns;
       y += GROUP_SIZE / kLbpGroupColumns * ROWS) {
    const int64_t first = work.out + (from.first.y + y) * work.out_pitch +
                          (int64_t)(from.first.x + x) * job->code_bytes;
    if (MAKES == kMakesVariances) {
#pragma unroll 1
      for (int k = 0; k < min(ROWS, rows - y); ++k) {
        *(GLOBAL int64_t*)(out + (first + k * work.out_pitch)) =
            find_variance(from, job, samples, y + k, x);
      }
      continue;
    }
    uint32_t patterns[ROWS];
    find_patterns(patterns, from, job, samples, y, x, rows - 1);
#pragma unroll
    for (int k = 0; k < ROWS; ++k) {
      if (y + k >= rows) continue;
      const uint32_t code = work.tables[1] != 0 ? bins_of_patterns[patterns[k]]
                                                : code_of(patterns[k], job->points, job->method);
      if (MAKES == kStoresCodes) {
        store_value(out + (first + k * work.out_pitch), code, job->code_bytes);
      } else if (copies > 0) {
        add_to_local(own + code * copies + copy, 1);
      } else {
        add_to_global((GLOBAL uint32_t*)(out + counts) + code, 1);
      }
    }
  }
  group_barrier();
  for (int bin = thread_index(); copies > 0 && bin < bins; bin += GROUP_SIZE) {
    uint32_t count = 0;
    for (int i = 0; i < copies; ++i) count += own[bin * copies + i];
    if (count > 0) add_to_global((GLOBAL uint32_t*)(out + counts) + bin, count);
  }
#endif
}
