// One file's way through a list of steps, within a budget of memory.
#pragma once

#include <filesystem>
#include <optional>
#include <span>

#include "core/budget.h"
#include "core/os/file.h"
#include "core/random.h"
#include "pixlane/error.h"
#include "pixlane/files.h"
#include "pixlane/operators.h"

namespace pixlane::detail {

/// Work that its budget cannot hold. It is found before any pixel is decoded, unless damage in
/// the file is the cause.
class OverBudget : public LimitError {
 public:
  OverBudget(const std::string& message, int64_t needed) : LimitError(message), needed_(needed) {}
  /// The least budget that would do, as far as is known.
  [[nodiscard]] int64_t needed() const { return needed_; }

 private:
  int64_t needed_;
};

struct BoundedTask {
  std::span<const Step> steps;  ///< Checked.
  StoredFile input;
  RandomKey key;
  Budget budget;
  /// The image file that the result is for, or empty if the caller stores its bytes as they are.
  std::filesystem::path output{};
  WriteOptions write{};

  /// Throws what `run` would before any work. Errors name the input.
  void check() const;
  /// A TIFF is written as its rows are made, and the result is then empty. Any other result is
  /// returned as its file should hold it, and the budget has room to write it.
  [[nodiscard]] Image run() const;
};

}  // namespace pixlane::detail
