// A command's inputs, and the part of them that `--shard` gives it.
#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "cli/request.h"
#include "datasets/sample_index.h"

namespace pixlane::cli {

/// An index is always a position among them all.
class Inputs : public detail::SampleIndex {
 public:
  Inputs(std::span<const std::string> arguments, const Part& part,
         const std::filesystem::path& passed_over = {});

  [[nodiscard]] int64_t first() const { return first_; }
  [[nodiscard]] int64_t end() const { return end_; }
  [[nodiscard]] int64_t part_size() const { return end_ - first_; }

  /// Throws if there are none at all, though the part may be empty. Warns of what was passed over.
  void check_found() const;
  /// Whether it is neither a pipe nor missing.
  [[nodiscard]] bool can_reread(int64_t index) const;

  /// With `--shard`, the members of a JSON summary that place this part, each after a comma.
  [[nodiscard]] std::string json_of_part() const;

  // Saved states hold these two, so they must not change.
  [[nodiscard]] uint64_t hash_of_keys() const;
  /// As `stamp_of` its file or its shard.
  [[nodiscard]] uint64_t stamp(int64_t index) const { return stamp_of(holder(index), index); }

  /// A hash of a file's size, its time of writing and a number; or 0 if there is no such file. The
  /// stamp of several is the sum of theirs.
  static uint64_t stamp_of(const std::filesystem::path& file, int64_t number);

 private:
  std::string first_argument_;
  bool is_part_;
  int64_t first_;
  int64_t end_;
};

/// FNV-1a.
uint64_t hash_of(std::string_view bytes, uint64_t hash = 0xCBF29CE484222325);

}  // namespace pixlane::cli
