// The second pass of a prefix sum: one group turns the blocks' totals into what comes before each.
#include "stages/measure/scan.cl"

#define PIECE 1024

KERNEL scan_totals(LAUNCH_PARAMETERS) {
  LOCAL_ARRAY Sum totals[PIECE];
  LOCAL_ARRAY uint8_t closed[PIECE];
  FIND_TILE(ScanJob);
  const int blocks = tile.y == 0 ? (int)((job->count + kScanBlock - 1) / kScanBlock) : 0;
  Sum before = 0;
  int first = 0;
  do {
#pragma unroll 4
    for (int i = thread_index(); i < PIECE; i += GROUP_SIZE) {
      const bool exists = first + i < blocks - 1;
      const int64_t at = (int64_t)(first + i) * kScanBlock;
      totals[i] = exists ? *result_at(out, work, at) : 0;
      closed[i] = exists && *result_at(out, work, at + 1) != 0;
    }
    group_barrier();
    if (thread_index() == 0)
      before = chain(totals, closed, min(blocks - first + 7, PIECE) & ~7, before);
    group_barrier();
    // A thread reads the places that it fills next, so no barrier need follow.
    for (int i = thread_index(); i < PIECE; i += GROUP_SIZE) {
      if (first + i < blocks) *result_at(out, work, (int64_t)(first + i) * kScanBlock) = totals[i];
    }
    first += PIECE;
  } while (first < blocks);
}
