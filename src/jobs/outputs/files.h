// One file for each input.
#pragma once

#include <atomic>

#include "jobs/outputs/output.h"

namespace pixlane::detail {

class FileOutput final : public SavedOutput {
 public:
  /// Throws if two results would have one name. The arguments must outlive the object.
  FileOutput(const Job& job, const Inputs& inputs);

  [[nodiscard]] std::filesystem::path image_path(int64_t index) const override;
  [[nodiscard]] bool exists_already(int64_t index) const override;
  void prepare(Outcome& outcome) override;
  [[nodiscard]] uint64_t result_stamp(int64_t index) const override;
  void complete() override;

  [[nodiscard]] std::filesystem::path state_path() const override;
  [[nodiscard]] std::vector<std::filesystem::path> other_states() const override;
  void check(OverwriteGuard& guard) const override;
  [[nodiscard]] bool is_piecemeal() const override { return true; }
  [[nodiscard]] bool holds(const RunMark& mark) const override;
  void open(const RunState& state, bool after_another) override;
  void sync() const override;
  [[nodiscard]] bool has_named_any() const override { return has_named_any_; }
  [[nodiscard]] uint64_t stamp() const override;
  void find_existing(FunctionRef<bool(const std::filesystem::path&)> visit) const override;
  [[nodiscard]] std::filesystem::path first_file() const override;

 private:
  [[nodiscard]] std::filesystem::path path_for(int64_t index) const;
  /// Where the result is written: `path_for`, unless it is only to be compared with that.
  [[nodiscard]] std::filesystem::path destination(int64_t index) const;
  [[nodiscard]] bool is_compared(int64_t index) const;
  [[nodiscard]] std::filesystem::path comparing_folder() const;
  void compare(int64_t index) const;
  [[nodiscard]] bool has_png_beside(int64_t index) const;
  using Namer = std::filesystem::path (FileOutput::*)(int64_t) const;
  void check_distinct(Namer namer) const;
  /// Calls `visit(index, path)` for the part's inputs before `end` that can have a result.
  template <class Visit>
  void for_each_path(int64_t end, const Visit& visit) const;
  [[nodiscard]] uint64_t stamp_before(int64_t end) const;
  void note_existing();
  void remove_temporaries() const;
  [[nodiscard]] std::filesystem::path preview_path(int64_t index) const;
  /// Writes the files that go with a result. They come first, so that a result implies them.
  void write_companions(const Outcome& outcome) const;
  /// Calls `visit(path)` for each result that the shard makes, and for each file that goes with
  /// one.
  template <class Visit>
  void for_each_file(const Visit& visit) const;

  const Job& job_;
  const Inputs& inputs_;
  std::vector<uint64_t> png_members_;  // Their keys' hashes, sorted.
  /// For each of the part's inputs: whether a file that may not be replaced is in its result's
  /// place. An earlier run may have written it and not lived to say so.
  std::vector<bool> is_occupied_;
  std::vector<bool> exists_already_;  // Likewise, with `skip_existing`.
  std::atomic<bool> has_named_any_{false};
};

}  // namespace pixlane::detail
