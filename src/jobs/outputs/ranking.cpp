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
  entries_.push_back({value_at<double>(outcome.image, 0, 0, 0), outcome.index});
  depths_ |= uint64_t{1} << outcome.result.input_bits;
}

void Ranking::complete() {
  if (depends_on_depth_ && std::popcount(depths_) > 1) {
    job_.reporter.warn(fmt::format(
        "these files have different depths, so their scores are in different units; give {} or {}",
        job_.spell(R"(method="robust")"), job_.spell(R"(mode="rgb")")));
  }
  std::ranges::sort(entries_, {}, [](const Entry& entry) {
    return std::pair(std::isnan(entry.score) ? 1 : -entry.score, entry.index);
  });
  for (const auto& [score, index] : entries_) scores_.push_back({inputs_.key(index), score});
}

}  // namespace pixlane::detail
