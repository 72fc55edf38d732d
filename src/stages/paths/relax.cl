// One round of a search from any number of sources. An item is a vertex in one source's row. Those
// in the queue that are within the round's bound try their edges, and the others wait, which spares
// most of the work that would be done again.
//
// Distances are the bits of floats, which are in the same order, and are only touched atomically.
// An item's mark is the complement of the last round that queued it, so none is queued twice.
//
// This kernel is not run as jobs. Each round is a launch, over one queue of all the sources'
// frontiers, and distances fall by an atomic minimum.
#include "stages/paths/paths_job.h"

FUNCTION void queue_once(GLOBAL uint32_t* marks, GLOBAL uint32_t* queue, GLOBAL struct Round* next,
                         uint32_t round, uint32_t item) {
  if (min_to_global(marks + item, ~(round + 1)) != ~(round + 1)) {
    queue[add_to_global(&next->count, 1)] = item;
  }
}

/// For a GRID, `data` is half of each cell's cost, and `width` a row of cells; otherwise `width` is
/// the number of vertices. The first round's queue is the sources.
KERNEL paths_relax(const GLOBAL int64_t* indptr, const GLOBAL int32_t* indices,
                   const GLOBAL float* data, GLOBAL uint32_t* distances, GLOBAL uint32_t* marks,
                   const GLOBAL uint32_t* queue, GLOBAL uint32_t* next_queue,
                   GLOBAL struct Round* rounds, uint32_t round, uint32_t threads, uint32_t width,
                   float least_step, float beyond) {
  const struct Round now = rounds[round % 3];
  GLOBAL struct Round* next = rounds + (round + 1) % 3;
  const float nearest = float_of_bits(now.nearest);
  // Where weights are far above the typical one, nearly everything waits, so the step grows.
  float step = now.step;
  if (now.waiting > now.last_count - now.last_count / 8 && step < 1e37F) step *= 2;
  if (now.waiting < now.last_count / 2 && step > least_step) step /= 2;
  const float bound = (now.bound > nearest ? now.bound : nearest) + step;
  if (global_index() == 0) {
    next->last_count = now.count;
    next->bound = bound;
    next->step = step;
    rounds[(round + 2) % 3].count = 0;
    rounds[(round + 2) % 3].nearest = 0x7F800000U;
    rounds[(round + 2) % 3].waiting = 0;
  }

  uint32_t least = ~0U;
  uint32_t waiting = 0;
  for (uint32_t i = (uint32_t)global_index(); i < now.count; i += threads) {
    const uint32_t item = queue[i];
    const uint32_t cap = round == 0 ? 0U : ~0U;
    const uint32_t bits = min(min_to_global(distances + item, cap), cap);
    const float distance = float_of_bits(bits);
    if (distance > bound) {
      queue_once(marks, next_queue, next, round, item);
      least = min(least, bits);
      ++waiting;
      continue;
    }
    const uint32_t vertex = GRID ? 0 : item % width;
    const int64_t end = GRID ? 8 : indptr[vertex + 1];
    for (int64_t edge = GRID ? 0 : indptr[vertex]; edge < end; ++edge) {
#if GRID
      const uint32_t cell = (uint32_t)(edge + (edge >> 2));
      const uint32_t to = item + cell / 3 * width + cell % 3 - width - 1;
      const float through = distance + (cell % 2 == 0 ? 1.41421356F : 1) * (data[item] + data[to]);
#else
      const uint32_t to = item - vertex + (uint32_t)indices[edge];
      const float through = distance + data[edge];
#endif
      // After a limit of 0, `beyond` is denormal, and some devices would compare it as 0.
      if (bits_of_float(through) < bits_of_float(beyond) &&
          bits_of_float(through) < min_to_global(distances + to, bits_of_float(through))) {
        queue_once(marks, next_queue, next, round, to);
        least = min(least, bits_of_float(through));
      }
    }
  }
  if (least != ~0U) min_to_global(&next->nearest, least);
  if (waiting > 0) add_to_global(&next->waiting, waiting);
}
