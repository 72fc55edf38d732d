// Decodes each part once more, now that its place is known, and writes its coefficients. It checks
// all that a decoder which is out of step could not. DC values count from the start of their part.
#include "stages/jpeg/symbols.cl"

/// One part's progress.
struct Writer {
  uint32_t number;    ///< Of its block.
  uint32_t interval;  ///< How many restart markers come before that block.
  uint32_t interval_end;
  bool is_in_gap;       ///< Whether an interval has ended, and the next has not begun.
  uint64_t dc;          ///< With a mark once an interval has begun in this part.
  uint32_t dc_run_end;  ///< The block after the last whose DC value came before the mark.
};

/// Returns false if the blocks so far took more bits than their interval has, or a byte too few.
FUNCTION bool finish_block(const GLOBAL struct JpegScanJob* job, const GLOBAL uint8_t* scratch,
                           uint32_t bit, struct Writer* writer) {
  const bool is_last = ++writer->number == job->end_block;
  if (!is_last && writer->number != writer->interval_end) return true;
  const GLOBAL struct JpegStatus* found = (const GLOBAL struct JpegStatus*)scratch;
  const bool has_gap = writer->interval < found->restarts;
  const GLOBAL uint32_t* gap_ends = (const GLOBAL uint32_t*)(scratch + job->gap_ends);
  const uint32_t limit = has_gap ? gap_ends[writer->interval] - 8 * kRestartGapBytes : found->bits;
  ++writer->interval;
  writer->interval_end += job->interval_blocks;
  writer->is_in_gap = true;
  return bit <= limit && (is_last || (has_gap && bit + 8 > limit));
}

/// Returns false unless the interval's first symbol comes straight after its gap.
FUNCTION bool begin_interval(const GLOBAL struct JpegScanJob* job, const GLOBAL uint8_t* scratch,
                             uint32_t bit, struct Writer* writer) {
  writer->is_in_gap = false;
  writer->dc = MARK;
  return writer->interval <= ((const GLOBAL struct JpegStatus*)scratch)->restarts &&
         bit == ((const GLOBAL uint32_t*)(scratch + job->gap_ends))[writer->interval - 1];
}

/// The value that follows a symbol's code. A negative one starts with a zero.
FUNCTION int value_after(uint32_t symbol, uint32_t bits) {
  const int most = (1 << size_in(symbol)) - 1;
  const int value = (int)(bits >> (32 - bits_in(symbol))) & most;
  return 2 * value > most ? value : value - most;
}

/// Returns false if the part is damaged.
FUNCTION bool write_part(const GLOBAL struct JpegScanJob* job, const LOCAL struct Codes* codes,
                         const GLOBAL uint8_t* scratch, struct Reader reader,
                         GLOBAL int16_t* coefficients, struct Writer* writer) {
  const uint32_t block_components = job->block_components;
  const uint32_t mcu_blocks = job->mcu_blocks;
  const uint32_t first_block = job->first_block;
  const uint32_t last_block = job->end_block - 1;
  bool is_sound = true;
  while (is_sound && reader.bit < reader.end && writer->number <= last_block) {
    const uint32_t bits = next_bits(&reader);
    const uint32_t symbol = symbol_at(codes, table_of(&reader, block_components), bits);
    const int advance = advance_in(symbol);
    const int place = reader.coefficient + advance - 1;
    int value = value_after(symbol, bits);
    if (advance == kNoCode) {
      is_sound = writer->is_in_gap;
    } else if (place > 63) {
      is_sound = advance == kEndOfBlock;
    } else {
      if (place == 0) {
        if (writer->is_in_gap) is_sound = begin_interval(job, scratch, reader.bit, writer);
        const int shift = 20 * component_of(&reader, block_components);
        writer->dc = (writer->dc + ((uint64_t)(value & 0xFFFF) << shift)) & (MARK | DC_BITS);
        value = (int)(writer->dc >> shift & 0xFFFF);
        if ((writer->dc & MARK) == 0) writer->dc_run_end = writer->number + 1;
      }
      if (writer->number >= first_block) {
        coefficients[(int64_t)(writer->number - first_block) * 64 + place] = (int16_t)value;
      }
    }
    if (take_symbol(&reader, symbol, mcu_blocks)) {
      is_sound = is_sound && finish_block(job, scratch, reader.bit, writer);
    }
  }
  return is_sound;
}

/// Returns the sum of the part's DC differences, and fills in which blocks its `run` has.
FUNCTION uint64_t decode_part(const GLOBAL struct JpegScanJob* job, const LOCAL struct Codes* codes,
                              const GLOBAL uint8_t* scratch, int index, uint32_t tile_blocks,
                              GLOBAL uint8_t* results, GLOBAL struct JpegDcRun* run) {
  GLOBAL struct JpegStatus* status = (GLOBAL struct JpegStatus*)results;
  const GLOBAL struct JpegPart* part =
      (const GLOBAL struct JpegPart*)(scratch + job->parts) + index;
  struct Reader reader =
      reader_for(scratch + job->stream, ((const GLOBAL struct JpegStatus*)scratch)->bits, index,
                 part->entry, 0);
  struct Writer writer;
  writer.number = tile_blocks + part->blocks_before;
  run->first = writer.number + (reader.coefficient > 0 ? 1 : 0);
  run->end = 0;
  if (writer.number >= job->end_block) return 0;
  max_to_global(&status->passes, part->passes);
  if (index > 0 && part->entry != part[-1].exit) {
    max_to_global(&status->is_unsettled, 1);
    return 0;
  }
  writer.interval = writer.number / job->interval_blocks;
  writer.interval_end = (writer.interval + 1) * job->interval_blocks;
  writer.is_in_gap =
      writer.interval > 0 && writer.number % job->interval_blocks == 0 && reader.coefficient == 0;
  writer.dc = 0;
  writer.dc_run_end = 0;
  const bool is_in_step = reader.block == writer.number % job->period;
  reader.block = writer.number % job->mcu_blocks;
  if (!is_in_step || !write_part(job, codes, scratch, reader,
                                 (GLOBAL int16_t*)(results + job->coefficients), &writer)) {
    max_to_global(&status->is_damaged, 1);
    return 0;
  }
  if (writer.number == job->end_block) max_to_global(&status->has_reached_end, 1);
  run->end = writer.dc_run_end;
  return writer.dc;
}

KERNEL jpeg_coefficients(LAUNCH_PARAMETERS) {
  FIND_TILE(JpegScanJob);
  LOCAL_ARRAY struct Codes codes;
  LOCAL_ARRAY uint64_t sums[2 * kJpegSlots];
  const GLOBAL uint8_t* scratch = in + work.in;
  const uint32_t scan_bits = ((const GLOBAL struct JpegStatus*)scratch)->bits;
  GLOBAL struct JpegDcRun* runs = (GLOBAL struct JpegDcRun*)(out + (work.out + job->dc_runs));
  const int first = tile.y * kOwnParts;
  load_codes(&codes, control + work.tables[0], job->components);
  const uint32_t blocks =
      (uint32_t)sum_before_tile(sums, kUntilMark, scratch + job->block_totals, work, tile.y);
  FOR_EACH_SLOT(slot) {
    const int index = first + slot;
    sums[slot] =
        slot < kOwnParts && is_in_scan(index, scan_bits)
            ? decode_part(job, &codes, scratch, index, blocks, out + work.out, runs + index)
            : 0;
  }
  take_running_sums(sums, kDcSinceMark);
  store_tile_total(sums, out + (work.out + job->dc_totals), work, tile.y);
  FOR_EACH_SLOT(slot) {
    if (slot < kOwnParts && is_in_scan(first + slot, scan_bits)) {
      runs[first + slot].before = sum_before_slot(sums, slot);
    }
  }
}
