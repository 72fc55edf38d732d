// The table that `pixlane sharpness` prints when it is given no output.
#pragma once

#include <string>
#include <vector>

#include "cli/output.h"

namespace pixlane::cli {

class Ranking final : public Output {
 public:
  explicit Ranking(std::span<const detail::Listed> inputs) : inputs_(inputs) {}

  void place(Outcome& outcome) override;
  /// Puts the highest score first. Equal ones stay in input order, and NaN comes last.
  void commit() override;

  /// A line for each input: its score, a tab and its path.
  [[nodiscard]] std::string text() const;
  /// A list of objects.
  [[nodiscard]] std::string json() const;

 private:
  struct Entry {
    double score;
    int64_t index;
  };

  std::span<const detail::Listed> inputs_;
  std::vector<Entry> entries_;
};

}  // namespace pixlane::cli
