#include "jobs/outputs/ranking.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"

namespace pixlane::detail {
namespace {

const Sharpness& scoring_step(const Job& job) {
  const auto* const sharpness = job.steps.back().get_if<Sharpness>();
  if (sharpness == nullptr) {
    fail<UsageError>("{} is required, unless the last step is sharpness", job.spell("output"));
  }
  if (sharpness->grid) {
    fail<UsageError>("a grid gives a map of scores; add {}", job.spell(R"(output="maps.npy")"));
  }
  return *sharpness;
}

}  // namespace

Ranking::Ranking(const Job& job, const Inputs& inputs, std::vector<RunReport::Score>& scores)
    : job_(job),
      inputs_(inputs),
      scores_(scores),
      depends_on_depth_(scoring_step(job).method != SharpnessMethod::kRobust) {}

void Ranking::place(Outcome& outcome) {
  if (outcome.error) return;
  scores_.push_back({inputs_.key(outcome.index), value_at<double>(outcome.image, 0, 0, 0)});
  depths_ |= uint64_t{1} << outcome.result.input_bits;
}

void Ranking::complete() {
  if (depends_on_depth_ && std::popcount(depths_) > 1) {
    job_.reporter.warn(fmt::format(
        "these files have different depths, so their scores are in different units; give {} or {}",
        job_.spell(R"(method="robust")"), job_.spell(R"(mode="rgb")")));
  }
  std::ranges::stable_sort(scores_, {}, [](const RunReport::Score& each) {
    return std::isnan(each.score) ? 1 : -each.score;
  });
}

}  // namespace pixlane::detail
