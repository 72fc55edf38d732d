// The chain of a TIFF's directories, followed without keeping a list of them.
#pragma once

#include <optional>

#include "codecs/tiff/directory.h"

namespace pixlane::detail {

/// The most directories that a file may have, as in libtiff.
inline constexpr int64_t kMostTiffDirectories = int64_t{1} << 20;

/// A place in the chain. A chain that loops ends before it would repeat a directory.
class DirectoryCursor {
 public:
  enum class End : uint8_t { kProper, kLoop, kBroken };

  explicit DirectoryCursor(const TiffDirectory& first) : first_(first), current_(first) {}

  [[nodiscard]] const TiffDirectory& first() const { return first_; }
  [[nodiscard]] const TiffDirectory& current() const { return current_; }
  [[nodiscard]] int64_t index() const { return index_; }
  /// Returns false, and stays where it is, if the chain ends here. Throws `LimitError`.
  bool advance();
  /// Why `advance` has returned false.
  [[nodiscard]] End end() const { return end_; }
  void rewind();

 private:
  /// How many different directories there are if the chain loops, or else the greatest integer.
  [[nodiscard]] int64_t length_of_looping_chain() const;

  TiffDirectory first_;
  TiffDirectory current_;
  int64_t index_ = 0;
  int64_t bytes_passed_ = 0;
  std::optional<int64_t> length_;  // Only a chain that goes backwards is searched for a loop.
  End end_ = End::kProper;
};

/// Throws the reason why there is no directory at an offset.
[[noreturn]] void fail_directory(const ByteSource& source, uint64_t offset);

}  // namespace pixlane::detail
