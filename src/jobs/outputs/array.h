// One .npy file with a row for each input, and its index.
#pragma once

#include <memory>

#include "jobs/outputs/output.h"

namespace pixlane::detail {

class ArrayOutput final : public SavedOutput {
 public:
  /// The arguments must outlive the object.
  ArrayOutput(const Job& job, const Inputs& inputs);

  /// The shape is unknown until an input has succeeded or `set_row_shape` has been called.
  [[nodiscard]] const std::optional<Shape>& row_shape() const { return shape_; }
  void set_row_shape(const std::optional<Shape>& shape) { shape_ = shape; }
  [[nodiscard]] int64_t rows_at(const RunMark& mark) const {
    return mark.taken - (marks_ ? 0 : mark.failed);
  }

  [[nodiscard]] const std::filesystem::path& index_path() const { return index_.path; }

  void place(Outcome& outcome) override;
  void store(const Outcome& outcome) override;
  void complete() override;

  [[nodiscard]] std::filesystem::path state_path() const override;
  void check(OverwriteGuard& guard) const override;
  [[nodiscard]] bool is_piecemeal() const override { return false; }
  [[nodiscard]] bool holds(const RunMark& mark) const override;
  void open(const RunState& state, bool after_another) override;
  void describe(RunMark& mark, std::optional<Shape>& row) const override;
  void flush() override;
  void sync() const override;
  void discard() noexcept override;
  void close() override;
  [[nodiscard]] uint64_t stamp() const override;
  void publish() override;
  [[nodiscard]] std::filesystem::path first_file() const override { return array_.path; }

 private:
  struct File {
    explicit File(std::filesystem::path name);

    std::filesystem::path path;
    std::filesystem::path unfinished;
    std::unique_ptr<AtomicFile> open;
    int64_t bytes = 0;  ///< Its size once all that has been placed is written.
  };

  const Job& job_;
  const Inputs& inputs_;
  bool marks_;
  std::optional<Shape> shape_;
  std::optional<ResultInfo> first_;  // The first result of this try.
  int64_t rows_ = 0;
  std::string lines_;  // The end of the index, which has not been written.
  File array_;
  File index_;
};

}  // namespace pixlane::detail
