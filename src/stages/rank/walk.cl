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

FUNCTION int precedes(uint32_t key, uint32_t place, uint32_t other_key, uint32_t other_place) {
  return (key < other_key) | ((key == other_key) & (place < other_place));
}

/// How many more values come before `place`, which has `key`, once window (y, x) has moved down.
FUNCTION int gain_below(const GLOBAL uint8_t* in, struct MedianJob job, struct Region region, int y,
                        int x, uint32_t place, uint32_t key) {
  const GLOBAL uint8_t* leaving = in + row_offset(job, region.top + y);
  const GLOBAL uint8_t* coming = in + row_offset(job, region.top + y + job.height);
  int gain = 0;
#pragma unroll 1
  for (int i = x; i < x + job.width; ++i) {
    const int64_t column = column_offset(job, region.left + i, region.channel);
    const uint32_t lost = load_key(leaving + column, job.value_bytes);
    const uint32_t won = load_key(coming + column, job.value_bytes);
    gain += precedes(won, place_of(y + job.height, i), key, place) -
            precedes(lost, place_of(y, i), key, place);
  }
  return gain;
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
      before += gain_below(in, job, region, y, x, place, key);
    }
  }
}
