#include "ops/chain.h"

#include "core/fail.h"

namespace pixlane::detail {

BatchEditor& Chain::batch() const {
  if (batch_ == nullptr) fail("it works on a batch, so it needs a pipeline's batch or a loader");
  return *batch_;
}

Chain Chain::continuation() const {
  Chain next(shape_, key_);
  next.transform_ = transform_;
  next.random_steps_ = random_steps_;
  next.metadata_ = metadata_;
  next.dpi_ = dpi_;
  next.origin_ = origin_;
  next.evaluator_ = evaluator_;
  next.held_lowering_ = held_lowering_;
  if (tracker_) next.tracker_ = std::make_shared<TargetTracker>(*tracker_);
  return next;
}

Rect Chain::reach() const {
  return links_.empty() || links_.front().stage ? Rect::of(source_) : links_.front().cut.rect;
}

void Chain::narrow_source(const Rect& part) {
  if (part == Rect::of(source_)) return;
  source_ = links_.front().input = Cut{part}.shape(source_);
  links_.front().cut.rect.top -= part.top;
  links_.front().cut.rect.left -= part.left;
}

Image Chain::evaluate() {
  if (!evaluator_) fail("it needs a pipeline's call, its batch or a loader");
  Chain so_far = std::exchange(*this, continuation());
  if (so_far.shape_.layout == Layout::kChw) so_far.set_layout(Layout::kHwc);
  return evaluator_(std::move(so_far));
}

void Chain::restart(Image source) {
  source_ = shape_ = source.shape();
  held_source_ = std::move(source);
}

}  // namespace pixlane::detail
