// Each input's result, made in memory or within the budget.
#pragma once

#include <array>
#include <functional>

#include "cli/output.h"
#include "pipeline/bounded.h"
#include "pipeline/feed.h"

namespace pixlane::cli {

class Results {
 public:
  /// The arguments must outlive this.
  Results(const Request& request, const Inputs& inputs, const Output& output, detail::Trace* trace);

  /// Throws if one of these inputs is over the budget, and would end the run.
  void check(int64_t first, int64_t end) const;
  /// How many threads should take results. A budget serves one input at a time.
  [[nodiscard]] int threads() const { return budget_ ? 1 : request_.pipeline.threads; }
  /// Readies some of these inputs, from `first` on, and returns the end of those that it did.
  int64_t open_group(int64_t first, int64_t end);
  /// Throws the input's error, if it has one. The result is empty if it has been written already.
  Image take(int64_t index);

 private:
  /// Whether the input takes `tiff_steps`, and those differ.
  [[nodiscard]] bool is_special(int64_t index) const;
  [[nodiscard]] detail::BoundedTask task_for(int64_t index, const detail::Budget& budget) const;

  const Request& request_;
  const Inputs& inputs_;
  const Output& output_;
  detail::Trace* trace_;
  std::optional<detail::Budget> budget_;
  std::function<detail::StoredFile(int64_t)> file_of_;
  detail::Feed::Samples samples_;
  /// Each by `is_special`.
  std::array<Pipeline, 2> pipelines_;
  std::array<std::unique_ptr<detail::Feed>, 2> feeds_;
};

}  // namespace pixlane::cli
