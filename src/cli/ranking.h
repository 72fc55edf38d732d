// The table that `pixlane sharpness` prints when it is given no output.
#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "cli/output.h"

namespace pixlane::cli {

class Ranking final : public Output {
 public:
  Ranking(const Request& request, const Inputs& inputs) : request_(request), inputs_(inputs) {}

  /// Notes the input's depth, if scores depend on that.
  void prepare(Outcome& outcome) override;
  void place(Outcome& outcome) override;
  /// Puts the highest score first. Equal ones stay in input order, and NaN comes last.
  void complete() override;

  /// A line for each input: its score, a tab and its path.
  [[nodiscard]] std::string text() const;
  /// A list of objects.
  [[nodiscard]] std::string json() const;

 private:
  struct Entry {
    double score;
    int64_t index;
  };

  const Request& request_;
  const Inputs& inputs_;
  std::atomic<uint32_t> whites_{0};  // A bit for each number of bits, and bit 0 for floats.
  std::vector<Entry> entries_;
};

}  // namespace pixlane::cli
