// Making each input's result, in memory that does not grow with the number of inputs.
#pragma once

#include "jobs/outputs/output.h"
#include "pipeline/sample_driver.h"

namespace pixlane::detail {

/// The CPU makes each result when it is asked for. A device makes a group of results beforehand, so
/// that they share launches.
class Results {
 public:
  /// The arguments must outlive the object.
  Results(const Job& job, const Inputs& inputs, const Output& output, Trace* trace);

  /// Throws if one of these inputs is over the budget, and would end the run.
  void check(int64_t first, int64_t end) const;
  /// How many threads should take results. A budget serves one input at a time.
  [[nodiscard]] int threads() const { return budget_ ? 1 : options_.threads; }

  /// Readies some of these inputs, from `first` on, and returns the end of those that it readied.
  int64_t open_group(int64_t first, int64_t end);
  /// Returns an input's result or its error. Any thread may take each input of the group, once.
  /// Errors that are not the input's own are thrown.
  Outcome take(int64_t index);

 private:
  Outcome make(int64_t index, SampleDriver& driver) const;
  void make_file(const std::filesystem::path& file, Task task, SampleDriver& driver,
                 Outcome& outcome) const;
  /// Makes `count` pages, from the opened file's present one on, and writes them as a TIFF.
  void make_tiff(const std::filesystem::path& file, const Task& task, int64_t count,
                 Outcome& outcome) const;
  [[nodiscard]] Task task_for(int64_t index, const std::filesystem::path& file) const;
  [[nodiscard]] Placement place(const std::filesystem::path& file, const ResultInfo& result,
                                Image& image) const;
  /// Starts a page of a TIFF. For the first, it makes the `sink`.
  Placement place_page(const std::filesystem::path& file, int64_t count, const ResultInfo& result,
                       Image& image, std::optional<TiffSink>& sink) const;

  const Job& job_;
  const Inputs& inputs_;
  const Output& output_;
  std::optional<Budget> budget_;
  std::optional<PoolingPause> pause_;
  DriverOptions options_;
  int64_t group_first_ = 0;
  std::vector<Outcome> group_;
};

}  // namespace pixlane::detail
