// A scan that is decoded a symbol at a time, into rows of MCUs that other scans add to.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "codecs/jpeg/picture.h"
#include "codecs/jpeg/unstuff.h"

namespace pixlane::detail::jpeg {

/// Whole rows of MCUs, laid out as a `Round` has them.
struct McuRows {
  int64_t top = 0;
  int64_t count = 0;
  int16_t* values = nullptr;
  /// For each block, bit k says whether AC coefficient k is other than zero.
  uint64_t* masks = nullptr;
};

/// Finds a short code with one load.
class CodeTable {
 public:
  static constexpr int kIndexBits = 9;

  struct Entry {
    uint8_t length;      ///< 0 if the code is longer than the index, or there is none.
    uint8_t with_value;  ///< The length and the size together.
    uint8_t size;
    uint8_t run;
  };

  explicit CodeTable(const HuffmanCode& code);

  [[nodiscard]] Entry find(uint64_t bits) const {
    const Entry entry = entries_[bits >> (64 - kIndexBits)];
    if (entry.length == 0) [[unlikely]] {
      return find_long(bits);
    }
    return entry;
  }

 private:
  /// Throws `Irregular` if there is none.
  [[nodiscard]] Entry find_long(uint64_t bits) const;

  const HuffmanCode& code_;
  std::array<Entry, 1 << kIndexBits> entries_{};
};

/// What a scan keeps from one round to the next.
struct ScanReader {
  static constexpr int64_t kWindowBytes = 8192;

  ScanReader(const Picture& of, const Scan& which);

  /// Makes sure that `bit` has not passed a marker, and that a whole MCU lies between it and the
  /// end of a window that is not the last. It sets `safe_bit`, and may move the window on.
  void check_place();
  /// Passes the restart marker that must come next.
  void restart();
  /// After the last MCU.
  [[nodiscard]] bool has_ended_cleanly() const;

  const Picture& picture;
  const Scan& scan;
  std::vector<CodeTable> dc_codes;  ///< For each part, if the scan has such symbols.
  std::vector<CodeTable> ac_codes;

  std::array<uint8_t, kWindowBytes + Window::kSpareBytes> data;
  Window window;
  size_t next_gap = 0;
  int64_t bit = 0;
  int64_t safe_bit = 0;  ///< Up to here, `check_place` has nothing to do.

  int64_t until_restart;     ///< In MCUs, or in blocks if the scan has one component.
  int64_t empty_blocks = 0;  ///< What is left of a run of blocks with no new values.
  std::array<int, kMostComponents> dc{};
};

/// The kernel: adds the scan's share of `rows`, which follow those of the last call. Throws
/// `Irregular`.
void read_rows(ScanReader& reader, const McuRows& rows);

}  // namespace pixlane::detail::jpeg
