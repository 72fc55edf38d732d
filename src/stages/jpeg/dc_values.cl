// Adds to each part's DC values the differences that came before the part.
#include "stages/jpeg/slots.cl"

KERNEL jpeg_dc_values(LAUNCH_PARAMETERS) {
  FIND_TILE(JpegScanJob);
  LOCAL_ARRAY uint64_t sums[2 * kJpegSlots];
  const GLOBAL uint8_t* scratch = in + work.in;
  const uint32_t scan_bits = ((const GLOBAL struct JpegStatus*)scratch)->bits;
  GLOBAL uint16_t* coefficients = (GLOBAL uint16_t*)(out + (work.out + job->coefficients));
  const uint64_t before =
      sum_before_tile(sums, kDcSinceMark, scratch + job->dc_totals, work, tile.y);
  FOR_EACH_SLOT(slot) {
    const int index = tile.y * kOwnParts + slot;
    if (slot >= kOwnParts || !is_in_scan(index, scan_bits)) continue;
    const struct JpegDcRun run = ((const GLOBAL struct JpegDcRun*)(scratch + job->dc_runs))[index];
    const uint64_t dc = joined(kDcSinceMark, before, run.before);
    uint32_t number = max(run.first, job->first_block);
    for (uint32_t block = number % job->mcu_blocks; number < run.end; ++number) {
      const int shift = 20 * (job->block_components >> 2 * block & 3);
      coefficients[(int64_t)(number - job->first_block) * 64] += (uint16_t)(dc >> shift);
      block = block + 1 < job->mcu_blocks ? block + 1 : 0;
    }
  }
}
