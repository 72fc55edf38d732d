#include "pixlane/ops/morphology.h"

#include <algorithm>
#include <initializer_list>

#include "core/fail.h"
#include "ops/annotation.h"
#include "ops/chain.h"
#include "ops/checks.h"
#include "stages/morphology/morphology.h"

namespace pixlane {

using namespace detail;

namespace {

void check_element(const Size& size) {
  if (const int64_t longest = std::max(size.height, size.width); longest > kLongestElementSide) {
    fail<LimitError>("{} is {}; the limit is {}", size.single ? "size" : "a side in size", longest,
                     kLongestElementSide);
  }
  check_size(size);
}

template <class Op>
void lower_morphology(const Op& op, std::initializer_list<Extreme> extremes, Chain& chain) {
  const Element element = element_of(op.shape, op.size, chain.shape());
  if (element.back().rows.length() == 1 && element.front().columns.length() == 1) return;
  for (const Extreme extreme : extremes) {
    chain.add<MorphologyStage>(chain.shape(), element, extreme);
  }
}

/// The least or greatest of some grays is one of them, but colours mix channel by channel.
void keep_only_grays(Annotation& result) {
  const auto is_gray = [](const std::vector<int>& entry) {
    return std::ranges::count(entry, entry.front()) == std::ssize(entry);
  };
  if (!std::ranges::all_of(result.palette.entries, is_gray)) result.forget_palette();
}

}  // namespace

void Erode::check() const { check_element(size); }
void Erode::lower(Chain& chain) const { lower_morphology(*this, {Extreme::kLeast}, chain); }
void Erode::annotate(Annotation& result) { keep_only_grays(result); }

void Dilate::check() const { check_element(size); }
void Dilate::lower(Chain& chain) const { lower_morphology(*this, {Extreme::kGreatest}, chain); }
void Dilate::annotate(Annotation& result) { keep_only_grays(result); }

void Opening::check() const { check_element(size); }
void Opening::lower(Chain& chain) const {
  lower_morphology(*this, {Extreme::kLeast, Extreme::kGreatest}, chain);
}
void Opening::annotate(Annotation& result) { keep_only_grays(result); }

void Closing::check() const { check_element(size); }
void Closing::lower(Chain& chain) const {
  lower_morphology(*this, {Extreme::kGreatest, Extreme::kLeast}, chain);
}
void Closing::annotate(Annotation& result) { keep_only_grays(result); }

}  // namespace pixlane
