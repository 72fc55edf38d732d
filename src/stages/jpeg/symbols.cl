// Reading Huffman symbols from any place in an unstuffed scan.
#include "codecs/jpeg/rules.h"
#include "stages/jpeg/slots.cl"

enum {
  kIndexBits = 10,
  kMostCodes = 6,
  /// These are a symbol's `advance`, apart from the 1 to 16 of a value or a run of zeros.
  kNoCode = 0,
  kEndOfBlock = 64,
  kValueTooLarge = 65,
};

/// A group's Huffman tables: for each component, its DC table and then its AC table.
struct Codes {
  int32_t given[kMostCodes * kCodeWords];
  /// The symbol that each run of bits starts with, or 0 if its code is longer or there is none.
  uint16_t symbols[kMostCodes][1 << kIndexBits];
};

// A symbol has how many bits it takes with its value, the size of that value, and by how many
// coefficients it advances.
FUNCTION int bits_in(uint32_t symbol) { return symbol & 31; }
FUNCTION int size_in(uint32_t symbol) { return symbol >> 5 & 15; }
FUNCTION int advance_in(uint32_t symbol) { return symbol >> 9; }

/// Searches a table for the symbol that these 16 bits start with. It returns 0 unless there is one
/// whose code has at most `longest` bits.
FUNCTION uint32_t search_code(const LOCAL struct Codes* codes, int table, int bits, int longest) {
  const LOCAL int32_t* limits = codes->given + table * kCodeWords;
  if (bits >= limits[longest - 1]) return 0;
  int shorter = 0;
#pragma unroll
  for (int step = 8; step > 0; step /= 2) shorter += bits >= limits[shorter + step - 1] ? step : 0;
  const int index = limits[16 + shorter] + (bits >> (15 - shorter));
  const int stated = limits[32 + (index >> 2)] >> 8 * (index & 3) & 255;
  const int size = stated & 15;
  const bool is_dc = table % 2 == 0;
  int advance = 1 + (stated >> 4);
  if (!is_dc && size == 0 && stated != kSixteenZeros) advance = kEndOfBlock;
  if (size > (is_dc ? kLargestDcSize : kLargestAcSize)) advance = kValueTooLarge;
  return (uint32_t)((shorter + 1 + size) | size << 5 | advance << 9);
}

/// The whole group must call this.
FUNCTION void load_codes(LOCAL struct Codes* codes, const GLOBAL uint8_t* given, int components) {
  for (int i = thread_index(); i < 2 * components * kCodeWords; i += GROUP_SIZE) {
    codes->given[i] = ((const GLOBAL int32_t*)given)[i];
  }
  group_barrier();
#pragma unroll 1
  for (int i = thread_index(); i < 2 * components << kIndexBits; i += GROUP_SIZE) {
    const int table = i >> kIndexBits;
    const int index = i & ((1 << kIndexBits) - 1);
    codes->symbols[table][index] =
        (uint16_t)search_code(codes, table, index << (16 - kIndexBits), kIndexBits);
  }
  group_barrier();
}

/// The symbol that these 32 bits start with. It takes at least one bit, so every decoder gets on.
///
/// Bits that are no code take their ones and the zero after them, which passes a gap. If that is
/// too far for one step, they take only so many ones that the rest are still no code.
FUNCTION uint32_t symbol_at(const LOCAL struct Codes* codes, int table, uint32_t bits) {
  const uint32_t known = codes->symbols[table][bits >> (32 - kIndexBits)];
  if (known != 0) return known;
  const uint32_t found = search_code(codes, table, (int)(bits >> 16), 16);
  if (found != 0) return found;
  const uint32_t ones = leading_zeros(~bits);
  return ones < 31 ? ones + 1 : 8;
}

/// A decoder's place. It holds the next three words, so that a load is not waited for at once.
struct Reader {
  const GLOBAL uint32_t* words;
  uint32_t high;
  uint32_t low;
  uint32_t ahead;
  uint32_t bit;
  uint32_t end;     ///< Of its part.
  int coefficient;  ///< The next one of the block, in zigzag order.
  uint32_t block;   ///< In the MCU, or in the tables' period.
};

/// Starts `skipped` bits after the place that `state` says. The state of a guess is 0, in which an
/// MCU starts.
FUNCTION struct Reader reader_for(const GLOBAL uint8_t* stream, uint32_t scan_bits, int part,
                                  uint32_t state, uint32_t skipped) {
  struct Reader reader;
  reader.words = (const GLOBAL uint32_t*)stream;
  reader.bit = (uint32_t)part * kPartBits + (state & 31) + skipped;
  reader.end = min((uint32_t)(part + 1) * kPartBits, scan_bits);
  reader.coefficient = state >> 8 & 63;
  reader.block = state >> 16;
  reader.high = reader.words[reader.bit / 32];
  reader.low = reader.words[reader.bit / 32 + 1];
  reader.ahead = reader.words[reader.bit / 32 + 2];
  return reader;
}

/// For a reader that has passed its part's end.
FUNCTION uint32_t state_of(const struct Reader* reader) {
  return (reader->bit - reader->end) | reader->coefficient << 8 | reader->block << 16;
}

FUNCTION uint32_t next_bits(const struct Reader* reader) {
  return (uint32_t)(((uint64_t)reader->high << 32 | reader->low) << reader->bit % 32 >> 32);
}

FUNCTION int component_of(const struct Reader* reader, uint32_t block_components) {
  return block_components >> 2 * reader->block & 3;
}

FUNCTION int table_of(const struct Reader* reader, uint32_t block_components) {
  return 2 * component_of(reader, block_components) + (reader->coefficient > 0 ? 1 : 0);
}

/// Takes a symbol. Returns whether that ends a block.
FUNCTION bool take_symbol(struct Reader* reader, uint32_t symbol, uint32_t period) {
  const uint32_t from = reader->bit;
  reader->bit += bits_in(symbol);
  if (((reader->bit ^ from) & 32) != 0) {
    reader->high = reader->low;
    reader->low = reader->ahead;
    reader->ahead = reader->words[reader->bit / 32 + 2];
  }
  reader->coefficient += advance_in(symbol);
  const bool ends_block = reader->coefficient >= 64;
  if (ends_block) ++reader->block;
  if (ends_block || advance_in(symbol) == kNoCode) reader->coefficient = 0;
  if (reader->block == period || advance_in(symbol) == kNoCode) reader->block = 0;
  return ends_block;
}
