// Moving runs of bytes between global memory and registers, as widely as their alignment allows.
// Buffers start at multiples of 16, so an offset's alignment is the address's. Every `count` is a
// constant, which keeps the arrays in registers.

/// `from` is a multiple of 16 if `count` is one of 4, and otherwise of 4.
FUNCTION void load_aligned_words(uint32_t* words, int count, const GLOBAL uint8_t* from) {
#pragma unroll
  for (int i = 0; i < count; ++i) {
    if (count % 4 != 0) {
      words[i] = ((const GLOBAL uint32_t*)from)[i];
    } else if (i % 4 == 0) {
      const uint4 four = ((const GLOBAL uint4*)from)[i / 4];
      words[i] = four.x;
      words[i + 1] = four.y;
      words[i + 2] = four.z;
      words[i + 3] = four.w;
    }
  }
}

/// As `load_words` below, with no branch, so that a thread can have several under way at once.
FUNCTION void load_skewed_words(uint32_t* words, int count, const GLOBAL uint8_t* buffer,
                                int64_t offset, int valid) {
  const int skew = (int)offset & 3;
  const GLOBAL uint32_t* from = (const GLOBAL uint32_t*)(buffer + (offset - skew));
  const int end = valid > 0 ? skew + min(valid, 4 * count) : 0;
  uint32_t low = end > 0 ? from[0] : 0;
#pragma unroll
  for (int i = 0; i < count; ++i) {
    const uint32_t high = 4 * i + 4 < end ? from[i + 1] : 0;
    words[i] = funnel(low, high, skew);
    low = high;
  }
}

/// Loads `count` words from any offset. Only the first `valid` bytes need exist, and the rest of
/// the result is unspecified. It reads no aligned word that lacks a valid byte.
FUNCTION void load_words(uint32_t* words, int count, const GLOBAL uint8_t* buffer, int64_t offset,
                         int valid) {
  if (valid >= 4 * count && ((int)offset & (count % 4 == 0 ? 15 : 3)) == 0) {
    load_aligned_words(words, count, buffer + offset);
  } else {
    load_skewed_words(words, count, buffer, offset, valid);
  }
}

/// Stores the low `count` bytes of `word`, three at most.
FUNCTION void store_bytes(GLOBAL uint8_t* to, uint32_t word, int count) {
#pragma unroll
  for (int i = 0; i < 3; ++i) {
    if (i < count) to[i] = (uint8_t)(word >> 8 * i);
  }
}

FUNCTION uint4 four_of(const uint32_t* words) {
  uint4 four;
  four.x = words[0];
  four.y = words[1];
  four.z = words[2];
  four.w = words[3];
  return four;
}

/// `to` is a multiple of 16.
FUNCTION void store_four_words(GLOBAL uint8_t* to, const uint32_t* words) {
  *(GLOBAL uint4*)to = four_of(words);
}

/// Stores the first `valid` bytes of `count` words at any offset, and touches no others.
FUNCTION void store_words(GLOBAL uint8_t* buffer, int64_t offset, const uint32_t* words, int count,
                          int valid) {
  GLOBAL uint8_t* to = buffer + offset;
  const int widest = count % 4 == 0 ? 4 : 2 - count % 2;
  if (valid >= 4 * count && ((int)offset & (4 * widest - 1)) == 0) {
#pragma unroll
    for (int i = 0; i < count; i += widest) {
      if (widest == 4) {
        store_four_words(to + 4 * i, words + i);
      } else if (widest == 2) {
        uint2 two;
        two.x = words[i];
        two.y = words[i + 1];
        *(GLOBAL uint2*)(to + 4 * i) = two;
      } else {
        *(GLOBAL uint32_t*)(to + 4 * i) = words[i];
      }
    }
    return;
  }
  // Bytes up to the first aligned word, whole words, and bytes again.
  valid = min(valid, 4 * count);
  const int lead = min(-((int)offset & 3) & 3, valid);
  const int whole = (valid - lead) / 4;
  store_bytes(to, words[0], lead);
  uint32_t tail = 0;
#pragma unroll
  for (int i = 0; i < count; ++i) {
    const uint32_t word = funnel(words[i], words[min(i + 1, count - 1)], lead);
    if (i < whole) *(GLOBAL uint32_t*)(to + lead + 4 * i) = word;
    if (i == whole) tail = word;
  }
  store_bytes(to + lead + 4 * whole, tail, (valid - lead) % 4);
}

/// Value number `i`, a constant, of words that hold values of 1, 2 or 4 bytes.
FUNCTION uint32_t value_in(const uint32_t* words, int value_bytes, int i) {
  if (value_bytes == 4) return words[i];
  if (value_bytes == 2) return permute(words[i / 2], 0, i % 2 == 0 ? 0x4410 : 0x4432);
  return permute(words[i / 4], 0, 0x4440 + i % 4);
}

/// Stores the low `value_bytes` of `count` values, which is 4, 8, 12 or 16, or of the first `valid`
/// if that is fewer. They are `step` apart in `values`.
FUNCTION void store_values(GLOBAL uint8_t* buffer, int64_t offset, const uint32_t* values, int step,
                           int count, int value_bytes, int valid) {
  uint32_t words[16];
#pragma unroll
  for (int i = 0; i < count * value_bytes / 4; ++i) {
    const uint32_t* first = values + 4 / value_bytes * i * step;
    if (value_bytes == 4) {
      words[i] = first[0];
    } else if (value_bytes == 2) {
      words[i] = permute(first[0], first[step], 0x5410);
    } else {
      words[i] = permute(permute(first[0], first[step], 0x40),
                         permute(first[2 * step], first[3 * step], 0x40), 0x5410);
    }
  }
  store_words(buffer, offset, words, count * value_bytes / 4, valid * value_bytes);
}

/// Stores the first `valid` of four pixels, each of which is the low `pixel_bytes` of its word.
FUNCTION void store_pixels(GLOBAL uint8_t* buffer, int64_t offset, const uint32_t* pixels,
                           int pixel_bytes, int valid) {
  if (pixel_bytes != 3) {
    store_values(buffer, offset, pixels, 1, 4, pixel_bytes, valid);
    return;
  }
  uint32_t words[3];
  words[0] = permute(pixels[0], pixels[1], 0x4210);
  words[1] = permute(pixels[1], pixels[2], 0x5421);
  words[2] = permute(pixels[2], pixels[3], 0x6542);
  store_words(buffer, offset, words, 3, 3 * valid);
}

/// One aligned value.
FUNCTION uint32_t load_value(const GLOBAL uint8_t* from, int value_bytes) {
  if (value_bytes == 1) return *from;
  return value_bytes == 2 ? *(const GLOBAL uint16_t*)from : *(const GLOBAL uint32_t*)from;
}

FUNCTION void store_value(GLOBAL uint8_t* to, uint32_t value, int value_bytes) {
  if (value_bytes == 1) {
    *to = (uint8_t)value;
  } else if (value_bytes == 2) {
    *(GLOBAL uint16_t*)to = (uint16_t)value;
  } else {
    *(GLOBAL uint32_t*)to = value;
  }
}

/// The number that a uint8, a uint16 or the bits of a float32 stand for.
FUNCTION float number_of(uint32_t value, int value_bytes) {
  return value_bytes == 4 ? float_of_bits(value) : (float)value;
}

/// The other way: the nearest integer in range, with ties to even, or the float's bits.
FUNCTION uint32_t value_of(float number, int value_bytes) {
  if (value_bytes == 4) return bits_of_float(number);
  return clamped(round_even(number), 0, value_bytes == 1 ? 255 : 65535);
}
