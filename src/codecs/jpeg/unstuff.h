// A scan's bits, without the zero that follows each 0xFF, so that they can be read by the word.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "codecs/jpeg/markers.h"

namespace pixlane::detail::jpeg {

/// A marker becomes a *gap* of so many bytes of ones. No code is all ones, and a symbol that starts
/// before a gap takes at most 30 of its bits. So a decoder need not look for markers: it meets each
/// as 16 bits that are no code.
inline constexpr int64_t kGapBytes = 6;

/// The most that a block takes: a code of 16 bits and a value of 11 for each coefficient.
inline constexpr int64_t kMostBlockBytes = kBlockValues * 27 / 8;

/// A place in a scan.
struct Cursor {
  int64_t byte = 0;  ///< In the stored data.
  int bit = 0;
  int64_t restarts = 0;  ///< How many restart markers come before it.
};

/// Part of a scan, unstuffed into memory that belongs to the caller.
class Window {
 public:
  /// The memory must be this much larger than the bytes wanted.
  static constexpr int64_t kSpareBytes = 128;

  struct Gap {
    int64_t bit;          ///< Where it starts.
    int64_t stored_byte;  ///< Where its marker starts.
  };

  /// Unstuffs about `wanted` bytes from the byte of `from` on. It ends early at any marker but the
  /// next restart marker in turn, and at that too unless the scan `has_restarts`.
  void fill(ByteSpan scan, const Cursor& from, bool has_restarts, int64_t wanted, uint8_t* memory);

  /// Those of the restart markers, and then one where the window ends. At least 64 bytes of ones
  /// can be read from that one on.
  [[nodiscard]] std::span<const Gap> gaps() const { return gaps_; }
  [[nodiscard]] int64_t end_bit() const { return gaps_.back().bit; }
  /// Whether the scan ends where the window does.
  [[nodiscard]] bool is_last() const { return is_last_; }
  /// The first gap that ends after `bit`, which must be before the last one's end.
  [[nodiscard]] const Gap& gap_from(int64_t bit) const;
  /// The place of a bit that is in no gap, or is at the start of one.
  [[nodiscard]] Cursor cursor_at(int64_t bit) const;
  /// The marker that ends the scan, if this window is the last and a whole segment follows; or 0.
  [[nodiscard]] int closing_marker() const;

 private:
  ByteSpan scan_;
  const uint8_t* data_ = nullptr;
  int64_t earlier_restarts_ = 0;
  std::vector<Gap> gaps_;
  bool is_last_ = false;
};

/// Whether a decoder at `bit` has only the padding of a byte between it and `gap`.
inline bool has_reached(const Window::Gap& gap, int64_t bit) {
  return bit <= gap.bit && bit + 8 > gap.bit;
}

/// The 64 bits from a byte on, the first highest.
inline uint64_t big_endian_word(const uint8_t* bytes) {
  return __builtin_bswap64(word_at<uint64_t>(bytes));
}

/// The file from the first marker on that is not a restart marker.
ByteSpan after_scan(ByteSpan scan);

/// The kernel: copies from `from` to `to`, and moves both on, until a marker, `from_end` or about
/// `to_end`. It may write 32 bytes past that.
void unstuff(const uint8_t*& from, const uint8_t* from_end, uint8_t*& to, const uint8_t* to_end);

}  // namespace pixlane::detail::jpeg
