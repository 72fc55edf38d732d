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
  /// The arguments must outlive this. Throws if an input that is over the budget would end the run.
  Results(const Request& request, std::span<const detail::Listed> inputs, const Output& output,
          detail::Trace* trace);

  /// How many threads should take results. A budget serves one input at a time.
  [[nodiscard]] int threads() const { return budget_ ? 1 : request_.pipeline.threads; }
  /// Readies the inputs from `first` on, and returns the end of those that it did.
  int64_t open_group(int64_t first);
  /// Throws the input's error, if it has one. The result is empty if it has been written already.
  Image take(int64_t index);

 private:
  /// Whether the input takes `tiff_steps`, and those differ.
  [[nodiscard]] bool is_special(int64_t index) const;
  [[nodiscard]] detail::BoundedTask task_for(int64_t index, const detail::Budget& budget) const;
  void check_all(const detail::Budget& budget) const;

  const Request& request_;
  std::span<const detail::Listed> inputs_;
  const Output& output_;
  detail::Trace* trace_;
  std::optional<detail::Budget> budget_;
  std::function<std::filesystem::path(int64_t)> path_of_;
  detail::Feed::Samples samples_;
  /// Each by `is_special`.
  std::array<Pipeline, 2> pipelines_;
  std::array<std::unique_ptr<detail::Feed>, 2> feeds_;
};

}  // namespace pixlane::cli
