// Doubles as bits.

#ifdef HAS_DOUBLES
union DoubleBits {
  double number;
  int64_t bits;
};

FUNCTION double double_of_bits(int64_t bits) {
  union DoubleBits both;
  both.bits = bits;
  return both.number;
}

/// Processors disagree on the bits of a NaN, so every result has the same one.
FUNCTION int64_t bits_of_double(double number) {
  union DoubleBits both;
  both.number = number;
  return number == number ? both.bits : 0x7FF8000000000000;
}
#endif
