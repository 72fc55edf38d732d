// A limit on the memory of a job. It counts address space, and so bounds resident pages too.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "pixlane/error.h"

namespace pixlane::detail {

/// Every budget allows for this much, to find out what the work would need.
inline constexpr int64_t kUncheckedBytes = int64_t{4} << 20;

/// Work that its budget cannot hold. It is found before any pixel is decoded, unless damage in the
/// file is the cause.
class OverBudget : public LimitError {
 public:
  struct Need {
    int64_t bytes = 0;  ///< The least budget that would do, or 0 if none would.
    bool is_lower_bound = false;
    bool is_for_orientation = false;  ///< Setting the picture upright is the cause.
    int64_t pixels = 0;  ///< If no budget would do: the pixels, past `max_pixels`, that are held.
  };

  OverBudget(const std::string& reason, const Need& need) : LimitError(reason), need_(need) {}
  [[nodiscard]] const Need& need() const { return need_; }

 private:
  Need need_;
};

class Budget {
 public:
  /// `threads` is the most that may work, or 0 for the default. The caller itself holds `held`.
  Budget(int64_t bytes, int threads, int64_t held = 0);

  [[nodiscard]] int64_t bytes() const { return bytes_; }
  /// No more than the budget has stacks for.
  [[nodiscard]] int threads() const;
  /// What the program and its threads leave for work. It may be negative.
  [[nodiscard]] int64_t spare() const;
  /// The least budget, in whole MiB, that has so much to spare.
  [[nodiscard]] int64_t needed_for(int64_t work) const;

  /// Makes every later budget cover the whole process, with its code and its threads. It changes
  /// the allocators for good, so it is for the command alone.
  static void cover_whole_process();

 private:
  int64_t bytes_;
  int threads_;
  int64_t held_;
};

/// Reads "512M", "512 MB" or "1.5GiB". Every unit is a power of 1024, and one must be given.
std::optional<int64_t> parse_size(std::string_view text);
/// As that takes it, rounded up to a whole MiB if it is more than one.
std::string size_text(int64_t bytes);

}  // namespace pixlane::detail
