// Finds the state in which each part of a scan starts, and how many blocks end in it.
//
// Each part is decoded from a guess, and then again whenever the part before it has left in another
// state. A tile also takes as many earlier parts as there are passes. So its own parts get what
// they would if all the tiles took their passes together, and no tile waits for another.
#include "stages/jpeg/symbols.cl"

KERNEL jpeg_settle(LAUNCH_PARAMETERS) {
  FIND_TILE(JpegScanJob);
  LOCAL_ARRAY struct Codes codes;
  LOCAL_ARRAY uint64_t sums[2 * kJpegSlots];
  LOCAL_ARRAY uint32_t exits[2 * kJpegSlots];  // Of the last pass and of this one, in turn.
  LOCAL_ARRAY uint32_t entries[kJpegSlots];
  LOCAL_ARRAY uint32_t passes[kJpegSlots];
  const uint32_t scan_bits = ((const GLOBAL struct JpegStatus*)(in + work.in))->bits;
  const GLOBAL uint8_t* stream = in + (work.in + job->stream);
  const uint32_t block_components = job->block_components;
  const uint32_t period = job->period;
  const int first = tile.y * kOwnParts - kMostPasses;
  FOR_EACH_SLOT(slot) {
    sums[slot] = 0;
    exits[slot] = 0;
    entries[slot] = ~0U;
  }
  load_codes(&codes, control + work.tables[0], job->components);

#pragma unroll 1
  for (int pass = 0; pass < kMostPasses; ++pass) {
    const LOCAL uint32_t* before = exits + pass % 2 * kJpegSlots;
    LOCAL uint32_t* after = exits + (pass + 1) % 2 * kJpegSlots;
    FOR_EACH_SLOT(slot) {
      const uint32_t entry = slot > 0 ? before[slot - 1] : 0;
      uint32_t exit = before[slot];
      if (entry != entries[slot] && is_in_scan(first + slot, scan_bits)) {
        struct Reader reader = reader_for(stream, scan_bits, first + slot, entry);
        uint32_t blocks = 0;
        while (reader.bit < reader.end) {
          const int table = table_of(&reader, block_components);
          blocks += take_symbol(&reader, symbol_at(&codes, table, next_bits(&reader)), period);
        }
        exit = state_of(&reader);
        entries[slot] = entry;
        passes[slot] = pass + 1;
        sums[slot] = slot >= kMostPasses ? blocks : 0;
      }
      after[slot] = exit;
    }
    group_barrier();
  }

  take_running_sums(sums, kUntilMark);
  store_tile_total(sums, out + (work.out + job->block_totals), work, tile.y);
  FOR_EACH_SLOT(slot) {
    if (slot < kMostPasses || !is_in_scan(first + slot, scan_bits)) continue;
    GLOBAL struct JpegPart* part = (GLOBAL struct JpegPart*)(out + (work.out + job->parts));
    part += first + slot;
    part->entry = entries[slot];
    part->exit = exits[kMostPasses % 2 * kJpegSlots + slot];
    part->blocks_before = (uint32_t)sum_before_slot(sums, slot);
    part->passes = passes[slot];
  }
}
