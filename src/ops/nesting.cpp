// The steps that hold steps. The order of their draws must never change.
#include "ops/nesting.h"

#include <algorithm>
#include <numeric>

#include "ops/bands.h"
#include "ops/checks.h"
#include "ops/registry.h"
#include "pixlane/operators.h"

namespace pixlane {

using namespace detail;

namespace {

constexpr int64_t kMostViews = 256;
constexpr int64_t kMostChoices = 256;

/// Throws as soon as the tree of steps passes a limit.
void check_tree(const Step& step, int depth, int64_t& count) {
  if (depth > kMaxNesting) fail<LimitError>("steps are nested more than {} deep", kMaxNesting);
  if (++count > kMostHeldSteps) fail<LimitError>("it holds more than {} steps", kMostHeldSteps);
  for (const std::vector<Step>& list : held_steps(step)) {
    for (const Step& held : list) check_tree(held, depth + 1, count);
  }
}

/// Some steps decide how a file is read, or what kind of thing the result is.
bool may_be_held(const Step& step, bool in_view) {
  const Operator& op = operator_of(step);
  if (step.get_if<ToTensor>() != nullptr || has_planar_function({&step, 1})) return in_view;
  return op.role != Role::kSource && op.role != Role::kMeasure &&
         (op.traits & (kMakesDots | kMakesCodes | kMakesViews | kReadsOnWhite)) == 0 &&
         step.get_if<Thumbnail>() == nullptr && step.get_if<PrintSize>() == nullptr;
}

void lower_branch(std::span<const Step> steps, uint64_t branch, uint64_t turn, Chain& chain) {
  chain.in_branch(branch, turn, [&] {
    const Chain::HeldLowering lower_held = chain.held_lowering();
    for (const Step& step : steps) lower_held ? lower_held(step, chain) : lower(step, chain);
  });
}

/// Some weight must be positive.
size_t draw_by_weight(std::span<const double> weights, Random& random) {
  double left = random.uniform(0, std::accumulate(weights.begin(), weights.end(), 0.0));
  size_t chosen = 0;
  for (size_t i = 0; i < weights.size() && left >= 0; ++i) {
    if (weights[i] > 0) chosen = i;
    left -= weights[i];
  }
  return chosen;
}

}  // namespace

void detail::check_held_steps(const Step& holder) {
  int64_t count = 0;
  check_tree(holder, 0, count);
  for (const std::vector<Step>& list : held_steps(holder)) {
    for (const Step& step : list) {
      check(step);
      if (may_be_held(step, holder.get_if<Views>() != nullptr)) continue;
      fail("it cannot hold {}, which must be one of the pipeline's own steps",
           operator_of(step).name);
    }
  }
}

bool detail::has_planar_function(std::span<const Step> steps) {
  return any_step(steps, [](const Step& step) {
    return step.get_if<Lambda>() != nullptr && step.get_if<Lambda>()->layout == Layout::kChw;
  });
}

int64_t detail::most_steps_run(std::span<const Step> steps) {
  int64_t total = 0;
  for (const Step& step : steps) {
    const auto* policy = step.get_if<RandAugment>();
    int64_t most = policy != nullptr ? policy->num_ops : 1;
    if (const auto* choice = step.get_if<RandomChoice>()) {
      for (const Step& each : choice->steps) most = std::max(most, most_steps_run({&each, 1}));
      most = std::min<int64_t>(most * choice->count, INT32_MAX);
    } else {
      for (const auto& list : held_steps(step)) most = std::max(most, most_steps_run(list));
    }
    total += most;
  }
  return total;
}

void RandomApply::check() const { check_probability(p); }

void RandomApply::lower(Chain& chain) const {
  if (chain.random().uniform() < p) lower_branch(steps, 0, 0, chain);
}

void RandomChoice::check() const {
  if (!p.empty() && p.size() != steps.size()) {
    fail("p has {} weights, but there are {} steps", p.size(), steps.size());
  }
  for (const double weight : p) check_between("a weight in p", weight, 0, 1e18);
  const int64_t possible = std::ssize(steps) - std::ranges::count(p, 0.0);
  if (possible == 0) fail("every weight in p is 0");
  check_count("count", count, 0, replace ? kMostChoices : std::min(possible, kMostChoices));
}

void RandomChoice::lower(Chain& chain) const {
  Random random = chain.random();
  std::vector<double> weights = p;
  weights.resize(steps.size(), 1);
  for (int64_t turn = 0; turn < count; ++turn) {
    const size_t chosen = draw_by_weight(weights, random);
    if (!replace) weights[chosen] = 0;
    lower_branch({&steps[chosen], 1}, chosen, turn, chain);
  }
}

void RandomOrder::lower(Chain& chain) const {
  Random random = chain.random();
  for (const int64_t chosen : random.permutation(std::ssize(steps))) {
    lower_branch({&steps[chosen], 1}, chosen, 0, chain);
  }
}

void Views::check() const {
  if (std::ssize(views) > kMostViews) {
    fail<LimitError>("there are {} views; the limit is {}", views.size(), kMostViews);
  }
  for (const std::vector<Step>& steps : views) {
    if ((tensor_step(steps) == nullptr) == (tensor_step(views.front()) == nullptr)) continue;
    fail("some views end in to_tensor and some do not; put one to_tensor after views");
  }
}

void Lambda::lower(Chain& chain) const {
  chain.random();
  if (chain.tracker()) fail("a function cannot move masks, boxes or keypoints with the image");
  Image given = chain.evaluate();
  const Shape before = given.shape();
  Image result = (*function)(std::move(given));
  try {
    check_image(result);
    if (result.device() != "cpu") fail("it is on {}, and must be on the CPU", result.device());
  } catch (const Error&) {
    rethrow_about("the function's result");
  }
  if (result.shape().channels != before.channels || result.shape().dtype != before.dtype) {
    chain.channels() = channels_in_memory(result);
  }
  chain.restart(std::move(result));
  if (layout == Layout::kChw) chain.set_layout(layout);
  Matrix unknown{};
  unknown.fill(std::numeric_limits<double>::quiet_NaN());
  chain.reset_transform(unknown);
}

}  // namespace pixlane
