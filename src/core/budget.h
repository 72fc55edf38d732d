// A limit on all the memory of a process: its address space, and so its resident pages too.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace pixlane::detail {

/// Every budget allows for this much, to find out what the work would need.
inline constexpr int64_t kUncheckedBytes = int64_t{4} << 20;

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

  /// Makes the allocators and new threads take no more than is reckoned for them. It changes the
  /// whole process for good, so it is for the command alone.
  static void economise();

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
