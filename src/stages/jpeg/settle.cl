// Finds the state in which each part of a scan starts, and how many blocks end in it.
//
// Each part is decoded from a guess, and then again whenever the part before it has left in another
// state. A tile also takes as many earlier parts as there are passes. So its own parts get what
// they would if all the tiles took their passes together, and no tile waits for another.
#include "stages/jpeg/symbols.cl"

#define NO_STATE (~0U)

/// Takes the rest of a part's symbols. Returns how many blocks end among them.
FUNCTION uint32_t skim(const GLOBAL struct JpegScanJob* job, const LOCAL struct Codes* codes,
                       struct Reader* reader) {
  const uint32_t block_components = job->block_components;
  const uint32_t period = job->period;
  uint32_t blocks = 0;
  while (reader->bit < reader->end) {
    const int table = table_of(reader, block_components);
    blocks += take_symbol(reader, symbol_at(codes, table, next_bits(reader)), period);
  }
  return blocks;
}

/// If a part's last 128 bits show where a flat MCU starts, returns the state in which it is left.
FUNCTION uint32_t flat_exit(const GLOBAL struct JpegScanJob* job, const LOCAL struct Codes* codes,
                            const GLOBAL uint8_t* stream, uint32_t scan_bits, int part) {
  if (part < 0 || !is_in_scan(part + 1, scan_bits)) return NO_STATE;
  const GLOBAL uint32_t* words =
      (const GLOBAL uint32_t*)stream + ((part + 1) * (kPartBits / 32) - 4);
  const uint64_t flat_bits = job->flat_bits;
  const uint32_t flat_period = job->flat_period;
  const uint64_t high = (uint64_t)words[0] << 32 | words[1];
  // With 63 bits, it never needs a shift by 64.
  const uint64_t low = (uint64_t)words[2] << 31 | words[3] >> 1;
  uint32_t shift = 0;
#pragma unroll 1
  while (shift < flat_period && (high << shift | low >> (63 - shift)) != flat_bits) ++shift;
  if (shift == flat_period) return NO_STATE;
  struct Reader reader = reader_for(stream, scan_bits, part, 0, kPartBits - 128 + shift);
  skim(job, codes, &reader);
  return state_of(&reader);
}

KERNEL jpeg_settle(LAUNCH_PARAMETERS) {
  FIND_TILE(JpegScanJob);
  LOCAL_ARRAY struct Codes codes;
  LOCAL_ARRAY uint64_t sums[2 * kJpegSlots];
  // What each part hands to the next, in the last pass and in this one, in turn.
  LOCAL_ARRAY uint32_t handed[2 * kJpegSlots];
  LOCAL_ARRAY uint32_t flat_exits[kJpegSlots];
  LOCAL_ARRAY uint32_t entries[kJpegSlots];
  LOCAL_ARRAY uint32_t exits[kJpegSlots];
  LOCAL_ARRAY uint32_t passes[kJpegSlots];
  const uint32_t scan_bits = ((const GLOBAL struct JpegStatus*)(in + work.in))->bits;
  const GLOBAL uint8_t* stream = in + (work.in + job->stream);
  const int first = tile.y * kOwnParts - kMostPasses;
  load_codes(&codes, control + work.tables[0], job->components);
  FOR_EACH_SLOT(slot) {
    sums[slot] = 0;
    entries[slot] = NO_STATE;
    exits[slot] = 0;
    flat_exits[slot] = flat_exit(job, &codes, stream, scan_bits, first + slot);
    handed[slot] = flat_exits[slot] != NO_STATE ? flat_exits[slot] : 0;
  }
  group_barrier();

#pragma unroll 1
  for (int pass = 0; pass < kMostPasses; ++pass) {
    const LOCAL uint32_t* before = handed + pass % 2 * kJpegSlots;
    LOCAL uint32_t* after = handed + (pass + 1) % 2 * kJpegSlots;
    FOR_EACH_SLOT(slot) {
      const uint32_t entry = slot > 0 ? before[slot - 1] : 0;
      if (entry != entries[slot] && is_in_scan(first + slot, scan_bits)) {
        struct Reader reader = reader_for(stream, scan_bits, first + slot, entry, 0);
        const uint32_t blocks = skim(job, &codes, &reader);
        exits[slot] = state_of(&reader);
        entries[slot] = entry;
        passes[slot] = pass + 1;
        sums[slot] = slot >= kMostPasses ? blocks : 0;
      }
      after[slot] = flat_exits[slot] != NO_STATE ? flat_exits[slot] : exits[slot];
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
    part->exit = exits[slot];
    part->blocks_before = (uint32_t)sum_before_slot(sums, slot);
    part->passes = passes[slot];
  }
}
