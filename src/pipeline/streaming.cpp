#include "pipeline/streaming.h"

#include "core/fail.h"
#include "pipeline/planner.h"
#include "stages/copy/copy.h"

namespace pixlane::detail {
namespace {

int64_t pixel_count(const Shape& shape) { return shape.height * shape.width; }

}  // namespace

StreamedSample::StreamedSample(std::span<const Step> steps, const Task& task, const Budget& budget,
                               Destination destination)
    : budget_(budget), sample_(steps, task, &budget) {
  if (!sample_.file()->is_open()) refuse(sample_.file()->held_bytes(), held_for_decoding(), true);
  // Some stages fill their tables as they are planned, so those must fit first.
  for (const Chain::Link& link : sample_.chain().links()) {
    const int64_t bytes = link.stage ? link.stage->held_bytes() : 0;
    if (bytes > std::max(budget.spare(), kUncheckedBytes)) {
      refuse(bytes, {fmt::format("{} holds {} of its own", link.origin, size_text(bytes))}, true);
    }
  }
  placement_ = destination(sample_.result());
  if (RowSink* const* sink = std::get_if<RowSink*>(&placement_.target)) sink_ = *sink;
  plan();
  try {
    check_with(preferred_);
  } catch (const OverBudget&) {
    if (preferred_.least_bytes == 0) throw;
    holds_least_ = true;
    check_with({preferred_.least_bytes});
  }
}

void StreamedSample::plan() {
  Decoder& decoder = sample_.file()->decoder();
  const Shape& result = sample_.result().shape;
  plan_ = plan_fused(std::move(sample_.chain()), &decoder, ImageView(nullptr, result));
  // The executor can hold or write only what a stage has made.
  if (plan_.stages.empty() || !plan_.stages.front()->reads_in_order()) {
    const Shape source = Cut{plan_.source}.shape(decoder.shape());
    plan_.stages.insert(plan_.stages.begin(), std::make_unique<CopyStage>(source, Cut::of(source)));
  }
  preferred_ = decoder.holding(plan_.source);
  const auto reopen = [this] {
    std::unique_ptr<Decoder> another = sample_.reopen();
    if (holds_least_) another->hold_least();
    return another;
  };
  passes_ = std::make_unique<Passes>(
      plan_, RowOrigin{decoder.shape(), reopen, preferred_.bytes, preferred_.skips}, result, sink_);
}

void StreamedSample::run() try {
  Image result = passes_->run(budget_.spare() - kept_bytes(), budget_.threads());
  if (sink_ == nullptr) *std::get<Image*>(placement_.target) = std::move(result);
} catch (const MustHoldMore&) {
  is_irregular_ = true;
  check_with(preferred_);  // This refuses, as it did at first.
  throw;
}

void StreamedSample::check_with(const Holding& decoding) {
  decoding_ = decoding;
  passes_->set_stream_bytes(decoding.bytes);
  const Shape& shape = sample_.result().shape;
  Held result{"a result is held whole unless it is an image in a TIFF"};
  if (sink_ == nullptr) {
    result.bytes = shape.bytes() + placement_.storing_bytes;
    result.pixels = pixel_count(shape);
  }
  const Held step = held_for_step();
  const std::array held{step, held_for_decoding(), result};

  const int64_t work = std::max(kept_bytes() + passes_->least_bytes(), result.bytes);
  if (const int64_t lack = work - budget_.spare(); lack > 0) {
    if (step.bytes >= lack) refuse(work, step);
    const Held& most = *std::ranges::max_element(held, {}, &Held::bytes);
    const bool stands_out = most.bytes > std::max(work / 3, kUncheckedBytes);
    refuse(work, stands_out ? most : Held{"the program and a few rows do not fit"});
  }
  // As without a budget, steps may make an image that is larger than the limit.
  const int64_t limit = sample_.decode().max_pixels;
  const Held& most = *std::ranges::max_element(held, {}, &Held::pixels);
  if (std::min(most.pixels, pixel_count(sample_.file()->decoder().shape())) > limit) {
    throw OverBudget(most.reason,
                     {.is_for_orientation = most.is_orientation, .pixels = most.pixels});
  }
}

void StreamedSample::refuse(int64_t work, const Held& cause, bool is_lower_bound) const {
  throw OverBudget(cause.reason, {budget_.needed_for(work), is_lower_bound, cause.is_orientation});
}

int64_t StreamedSample::kept_bytes() const {
  return sample_.file()->held_bytes() + decoding_.header_bytes +
         (sink_ != nullptr ? placement_.storing_bytes : 0);
}

StreamedSample::Held StreamedSample::held_for_decoding() const {
  const ImageFile& file = *sample_.file();
  const char* reason = "this kind of file cannot be read in parts";
  if (&file.codec() == &kTiff) reason = "a row of its strips or tiles is held at once";
  if (file.is_pipe()) reason = "a pipe is held whole";
  if (is_irregular_) reason = "its data is damaged or unusual, so it is held whole";
  return {reason, file.held_bytes() + decoding_.bytes, decoding_.pixels};
}

StreamedSample::Held StreamedSample::held_for_step() const {
  const Stage* stage = passes_->largest_holder();
  if (stage == nullptr) return {};
  const bool is_orientation = stage->origin() == kOrientation;
  return {fmt::format("{}{} cannot be streamed", is_orientation ? "its " : "", stage->origin()),
          stage->input().bytes(), pixel_count(stage->input()), is_orientation};
}

}  // namespace pixlane::detail
