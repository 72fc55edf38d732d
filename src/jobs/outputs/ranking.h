// Sharpness scores in order, for a run that has no output.
#pragma once

#include "jobs/outputs/output.h"

namespace pixlane::detail {

class Ranking final : public Output {
 public:
  /// Throws unless the steps give one score. The arguments must outlive the object.
  Ranking(const Job& job, const Inputs& inputs, std::vector<RunReport::Score>& scores);

  void place(Outcome& outcome) override;
  /// Puts the highest score first. Equal scores stay in input order, and NaN comes last.
  void complete() override;

 private:
  struct Entry {
    double score;
    int64_t index;
  };

  const Job& job_;
  const Inputs& inputs_;
  std::vector<RunReport::Score>& scores_;
  std::vector<Entry> entries_;
  bool depends_on_depth_;
  uint64_t depths_ = 0;  // Bit n is set if some input had n bits.
};

}  // namespace pixlane::detail
