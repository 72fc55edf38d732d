// What the two kernels for large windows share. A tile's *region* is all that its windows reach.
// Its list has each place of the region, as the row above 16 bits of the column, in the order of
// keys. Places with equal keys stay in their own order.
#include "stages/rank/keys.cl"

struct Region {
  int top;
  int left;
  int channel;
  /// Of the tile's results. A group that has no tile has no rows.
  int height;
  int width;
  int64_t list;  ///< In bytes from the job's first.
};

FUNCTION struct Region region_of(struct MedianJob job) {
  const struct Work work = job.work;
  const uint32_t own = group_index() - work.first_group;
  const uint32_t number = job.first_tile + min(own, work.tiles - 1);
  const uint32_t rectangle = number / job.channels;
  struct Region region;
  region.top = (int)(rectangle / work.tiles_across) * job.tile_height;
  region.left = (int)(rectangle % work.tiles_across) * job.tile_width;
  region.channel = (int)(number % job.channels);
  region.height = own < work.tiles ? min(job.tile_height, work.height - region.top) : 0;
  region.width = min(job.tile_width, work.width - region.left);
  region.list = (int64_t)(number - job.first_tile) * job.list_words * 4;
  return region;
}

FUNCTION uint32_t place_of(int y, int x) { return (uint32_t)(y << 16 | x); }

FUNCTION uint32_t key_at(const GLOBAL uint8_t* in, struct MedianJob job, struct Region region,
                         uint32_t place) {
  return load_key(in + (row_offset(job, region.top + (int)(place >> 16)) +
                        column_offset(job, region.left + (int)(place & 0xFFFF), region.channel)),
                  job.value_bytes);
}
