// Steps that hold other steps, or a function. The draws of a held step depend only on its place in
// the tree of steps, and not on which other steps ran.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "pixlane/parameters.h"
#include "pixlane/step.h"

namespace pixlane {

struct RandomApply {
  std::vector<Step> steps{};
  double p = 0.5;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{"random_apply", Role::kRandom, "Run all of some steps, or none of them.",
                     Field{"steps", &RandomApply::steps, Use::kRequired, "The steps, in order."},
                     Field{"p", &RandomApply::p, Use::kOptional, "The probability that they run."}}
        .with(kHoldsSteps);
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const RandomApply&) const = default;
};

struct RandomChoice {
  std::vector<Step> steps{};
  std::vector<double> p{};
  int64_t count = 1;
  bool replace = true;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{
        "random_choice",
        Role::kRandom,
        "Run one step that is chosen at random, or several.",
        Field{"steps", &RandomChoice::steps, Use::kRequired,
              "The choices. A list among them is one choice, whose steps run in order."},
        Field{"p", &RandomChoice::p, Use::kOptional,
              "A weight for each choice. Without them, all are equally likely."},
        Field{"count", &RandomChoice::count, Use::kKeyword, "How many times to choose."},
        Field{"replace", &RandomChoice::replace, Use::kKeyword,
              "Whether a step may be chosen again."}}
        .with(kHoldsSteps);
  }
  void check() const;
  void lower(detail::Chain& chain) const;
  bool operator==(const RandomChoice&) const = default;
};

struct RandomOrder {
  std::vector<Step> steps{};

  static constexpr auto signature() {
    using namespace detail;
    return Signature{"random_order", Role::kRandom, "Run some steps in a random order.",
                     Field{"steps", &RandomOrder::steps, Use::kRequired,
                           "The steps. A list among them stays together."}}
        .with(kHoldsSteps);
  }
  void lower(detail::Chain& chain) const;
  bool operator==(const RandomOrder&) const = default;
};

struct Views {
  std::vector<std::vector<Step>> views{};

  static constexpr auto signature() {
    using namespace detail;
    return Signature{"views", Role::kRandom,
                     "Make several results from one decode. Later steps run on each of them.",
                     Field{"views", &Views::views, Use::kRequired,
                           "A list of steps for each result. Each list has draws of its own."}}
        .with(kHoldsSteps | kMakesViews);
  }
  void check() const;
  bool operator==(const Views&) const = default;
};

/// A function of your own. It runs on the CPU, and several threads may call it at once.
struct Lambda {
  /// It is given a contiguous image of its own, which it may change and return.
  using Function = std::function<Image(Image)>;

  std::shared_ptr<const Function> function{};
  Layout layout = Layout::kHwc;

  static constexpr auto signature() {
    using namespace detail;
    return Signature{"lambda", Role::kRandom, "Call a function. A recipe cannot hold this step.",
                     Field{"function", &Lambda::function, Use::kRequired,
                           "It takes an image with its channels last, and returns one."},
                     Field{"layout", &Lambda::layout, Use::kKeyword,
                           "The order of the axes in which the function's result is stored.",
                           only(Layout::kChw, Layout::kHwc)}}
        .with(kCallsBack);
  }
  void lower(detail::Chain& chain) const;
  bool operator==(const Lambda&) const = default;
};

}  // namespace pixlane
