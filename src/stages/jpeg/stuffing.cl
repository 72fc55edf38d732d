// What a scan's stored bytes become. A sum has the bytes that are left in its low half, the restart
// markers in its high half, and a mark from the end of the scan on.
#include "stages/jpeg/slots.cl"

#define ONE_RESTART ((uint64_t)1 << 32)

/// The sum for the byte at `at`. The byte after a 0xFF is stuffing, or is a marker's code.
FUNCTION uint64_t sum_of_byte(const GLOBAL struct JpegScanJob* job, const GLOBAL uint8_t* stored,
                              uint32_t at) {
  const bool follows_ones = at > 0 && stored[at - 1] == 0xFF;
  if (stored[at] != 0xFF) return follows_ones ? 0 : 1;
  if (at + 1 == job->stored_bytes) return MARK;
  // Any number of 0xFF may come before a marker, but not before stuffing.
  if (stored[at + 1] == 0xFF) return 0;
  if (stored[at + 1] == 0) return follows_ones ? MARK : 1;
  const bool is_restart = (stored[at + 1] & ~7) == 0xD0 && job->most_restarts > 0;
  return is_restart ? ONE_RESTART + kRestartGapBytes : MARK;
}

FUNCTION uint32_t first_byte_of(int tile, int slot) {
  return ((uint32_t)tile * kJpegSlots + slot) * kSlotBytes;
}

/// Leaves the running sums of a tile's slots.
FUNCTION void sum_stored_bytes(const GLOBAL struct JpegScanJob* job, const GLOBAL uint8_t* stored,
                               int tile, LOCAL uint64_t* sums) {
  FOR_EACH_SLOT(slot) {
    const uint32_t first = first_byte_of(tile, slot);
    uint64_t sum = 0;
    for (uint32_t at = first; at < min(first + kSlotBytes, job->stored_bytes); ++at) {
      sum = joined(kUntilMark, sum, sum_of_byte(job, stored, at));
    }
    sums[slot] = sum;
  }
  take_running_sums(sums, kUntilMark);
}
