// A job's inputs, and the part of them that is its shard.
#pragma once

#include "datasets/sample_index.h"
#include "pixlane/jobs.h"

namespace pixlane::detail {

/// An index is always a position among the inputs of all shards.
class Inputs : public SampleIndex {
 public:
  /// The folder `passed_over` is not entered from another.
  Inputs(std::span<const std::string> arguments, const std::optional<Shard>& shard,
         const std::filesystem::path& passed_over = {});

  [[nodiscard]] int64_t first() const { return first_; }
  [[nodiscard]] int64_t end() const { return end_; }
  [[nodiscard]] int64_t part_size() const { return end_ - first_; }

  /// Whether the input is neither a pipe nor missing.
  [[nodiscard]] bool can_reread(int64_t index) const;

  // Saved states hold these hashes, so their formulas must never change.
  [[nodiscard]] uint64_t hash_of_keys() const;
  /// The `stamp_of` the input's file or shard.
  [[nodiscard]] uint64_t stamp(int64_t index) const { return stamp_of(holder(index), index); }
  /// Returns a hash of a file's size, its time of writing and a number, or 0 if there is no such
  /// file. The stamp of several files is the sum of theirs.
  static uint64_t stamp_of(const std::filesystem::path& file, int64_t number);

 private:
  int64_t first_;
  int64_t end_;
};

}  // namespace pixlane::detail
