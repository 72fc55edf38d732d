// Copies a scan without its stuffing, turns its restart markers into gaps, and finds its end.
#include "stages/jpeg/stuffing.cl"

/// The bytes of each word are in the reverse order, so that a word's highest bit comes first.
FUNCTION void put_byte(GLOBAL uint8_t* stream, uint32_t at, uint8_t value) {
  stream[at ^ 3] = value;
}

/// `sum` is that of all the earlier bytes.
FUNCTION void unstuff_slot(const GLOBAL struct JpegScanJob* job, const GLOBAL uint8_t* stored,
                           uint32_t first, uint64_t sum, GLOBAL uint8_t* scratch) {
  GLOBAL struct JpegStatus* status = (GLOBAL struct JpegStatus*)scratch;
  GLOBAL uint8_t* stream = scratch + job->stream;
  const uint32_t end = min(first + kSlotBytes, job->stored_bytes);
  for (uint32_t at = first; at < end && (sum & MARK) == 0; ++at) {
    const uint64_t more = sum_of_byte(job, stored, at);
    const uint32_t to = (uint32_t)sum;
    const uint32_t restarts = (uint32_t)(sum >> 32);
    sum += more;
    // The stream has room for the gaps of only so many markers.
    if (restarts > job->most_restarts) break;
    if (more == 1) {
      put_byte(stream, to, stored[at]);
    } else if (more == MARK) {
      for (int i = 0; i < kScanEndBytes; ++i) put_byte(stream, to + i, 0xFF);
      status->bits = 8 * to;
      status->restarts = restarts;
    } else if (more != 0 && restarts < job->most_restarts) {
      for (int i = 0; i < kRestartGapBytes; ++i) {
        put_byte(stream, to + i, i + 1 < kRestartGapBytes ? 0xFF : 0xFE);
      }
      ((GLOBAL uint32_t*)(scratch + job->gap_ends))[restarts] = 8 * (to + kRestartGapBytes);
      if ((stored[at + 1] & 7) != restarts % 8) max_to_global(&status->is_damaged, 1);
    }
  }
}

KERNEL jpeg_unstuff(LAUNCH_PARAMETERS) {
  FIND_TILE(JpegScanJob);
  LOCAL_ARRAY uint64_t sums[2 * kJpegSlots];
  const uint64_t before =
      sum_before_tile(sums, kUntilMark, side + (work.side + job->byte_totals), work, tile.y);
  sum_stored_bytes(job, in + work.in, tile.y, sums);
  FOR_EACH_SLOT(slot) {
    unstuff_slot(job, in + work.in, first_byte_of(tile.y, slot),
                 joined(kUntilMark, before, sum_before_slot(sums, slot)), out + work.out);
  }
}
