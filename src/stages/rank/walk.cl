// The median of any window, from its tile's sorted list.
//
// A thread goes down a column of the tile. It keeps the last median's entry in the list, and how
// many of the window's values come before that. The rows that leave and enter change that count,
// and the thread walks along the list until it is right again. On a photograph the work for a pixel
// thus grows with the window's side, and on any image it is at most the list's length.
#include "stages/rank/lists.cl"

FUNCTION int is_inside(struct MedianJob job, uint32_t place, int y, int x) {
  return (place >> 16) - y < (uint32_t)job.height && (place & 0xFFFF) - x < (uint32_t)job.width;
}

/// How many of a window's values in row `y` of the region come before `place`, which has `key`.
FUNCTION int count_before(const GLOBAL uint8_t* in, struct MedianJob job, struct Region region,
                          int y, int x, uint32_t place, uint32_t key) {
  const GLOBAL uint8_t* row = in + row_offset(job, region.top + y);
  int count = 0;
#pragma unroll 4
  for (int i = x; i < x + job.width; ++i) {
    const uint32_t other =
        load_key(row + column_offset(job, region.left + i, region.channel), job.value_bytes);
    count += (other < key) | ((other == key) & (place_of(y, i) < place));
  }
  return count;
}

KERNEL median_walk(LAUNCH_PARAMETERS) {
  const struct MedianJob job = *(const GLOBAL struct MedianJob*)job_of(control, list, list_log2);
  const struct Region region = region_of(job);
  const GLOBAL uint32_t* places = (const GLOBAL uint32_t*)(side + job.work.side + region.list);
  const int rank = job.height * job.width / 2;
  // Threads that are left over share the columns.
  const int parts = max(GROUP_SIZE / job.tile_width, 1);
  const int rows = job.tile_height / parts;

  for (int i = thread_index(); i < parts * job.tile_width; i += GROUP_SIZE) {
    const int x = i % job.tile_width;
    const int begin = i / job.tile_width * rows;
    const int end = x < region.width ? min(begin + rows, region.height) : 0;
    int entry = 0;
    int before = 0;
    for (int y = begin; y < end; ++y) {
      while (before > rank) before -= is_inside(job, places[--entry], y, x);
      for (;; ++entry) {
        const int through = before + is_inside(job, places[entry], y, x);
        if (through > rank) break;
        before = through;
      }
      const uint32_t place = places[entry];
      const uint32_t key = key_at(in, job, region, place);
      const int value = (region.left + x) * job.channels + region.channel;
      store_key(out + (job.work.out + (region.top + y) * job.work.out_pitch +
                       (int64_t)value * job.value_bytes),
                key, job.value_bytes);
      before += count_before(in, job, region, y + job.height, x, place, key) -
                count_before(in, job, region, y, x, place, key);
    }
  }
}
