// How a group finds its job and its tile. `Launches` is the other side of this.
#include "device/job.h"
#include "device/words.cl"

/// `control` holds the launch's tile list, from word `list` on, and its jobs and tables. Each entry
/// of the list names the job of 2^`list_log2` groups. No byte is both read and written.
#define LAUNCH_PARAMETERS                                                               \
  const GLOBAL uint8_t *RESTRICT control, const GLOBAL uint8_t *RESTRICT in,            \
      const GLOBAL uint8_t *RESTRICT side, GLOBAL uint8_t *RESTRICT out, uint32_t list, \
      uint32_t list_log2

/// Declares `job`, `work` and `tile`. A job may have more groups than tiles, and their tiles lie
/// below the image. They must not return early for that: PoCL 3.1 miscompiles a barrier that is
/// conditional.
#define FIND_TILE(Job)                                                                       \
  const GLOBAL struct Job* job = (const GLOBAL struct Job*)job_of(control, list, list_log2); \
  const struct Work work = job->work;                                                        \
  const struct Place tile = tile_of(work)

/// A row and a column, of tiles or of items.
struct Place {
  int y;
  int x;
};

FUNCTION const GLOBAL uint8_t* job_of(const GLOBAL uint8_t* control, uint32_t list,
                                      uint32_t list_log2) {
  return control + ((const GLOBAL uint32_t*)control)[list + (group_index() >> list_log2)];
}

FUNCTION struct Place tile_of(struct Work work) {
  const uint32_t number = group_index() - work.first_group;
  struct Place tile;
  tile.y = (int)(number / work.tiles_across);
  tile.x = (int)(number % work.tiles_across);
  return tile;
}

/// Where item `i` of the tile is in the image. It may lie outside.
FUNCTION struct Place item_of(struct Work work, struct Place tile, int i) {
  struct Place item;
  item.y = (tile.y << (kTileItemsLog2 - work.tile_width_log2)) + (i >> work.tile_width_log2);
  item.x = (tile.x << work.tile_width_log2) + (i & ((1 << work.tile_width_log2) - 1));
  return item;
}

/// Quad `i` of a square of kSquareSide pixels. Each 32 in turn are 8 across and 4 down.
FUNCTION struct Place quad_in_square(int i) {
  struct Place place;
  place.y = (i >> 3 & 3) + 4 * (i >> 6);
  place.x = (i & 7) + 8 * (i >> 5 & 1);
  return place;
}

/// Where such a quad is in the image, if the tiles are those squares.
FUNCTION struct Place quad_of(struct Place tile, struct Place in_square) {
  struct Place place;
  place.y = tile.y * kSquareSide + in_square.y;
  place.x = tile.x * (kSquareSide / 4) + in_square.x;
  return place;
}

/// For kernels whose item is a quad: four pixels side by side. How many of them are in the image.
FUNCTION int pixels_in(struct Work work, struct Place place) {
  return place.y < work.height ? min(work.width - 4 * place.x, 4) : 0;
}

FUNCTION int64_t in_offset(struct Work work, struct Place item, int item_bytes) {
  return work.in + item.y * work.in_pitch + (int64_t)item.x * item_bytes;
}

FUNCTION int64_t out_offset(struct Work work, struct Place item, int item_bytes) {
  return work.out + item.y * work.out_pitch + (int64_t)item.x * item_bytes;
}
