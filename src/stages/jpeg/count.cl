// Counts what each tile of a scan's stored bytes will become.
#include "stages/jpeg/stuffing.cl"

KERNEL jpeg_count(LAUNCH_PARAMETERS) {
  FIND_TILE(JpegScanJob);
  LOCAL_ARRAY uint64_t sums[2 * kJpegSlots];
  sum_stored_bytes(job, in + work.in, tile.y, sums);
  store_tile_total(sums, out + (work.out + job->byte_totals), work, tile.y);
}
