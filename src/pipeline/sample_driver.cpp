#include "pipeline/sample_driver.h"

#include "core/fail.h"
#include "core/threads.h"
#include "device/memory.h"
#include "ops/registry.h"
#include "pipeline/masks.h"
#include "pipeline/plan_cache.h"
#include "pipeline/streaming.h"
#include "stages/jpeg/device_jpeg.h"

namespace pixlane::detail {
namespace {

MutableImageView view_for(const Task& task, const ResultInfo& result, Destination destination) {
  const Placement placement = destination(result);
  if (Image* const* image = std::get_if<Image*>(&placement.target)) {
    return (**image = Image(result.shape)).mutable_view();
  }
  const auto& out = std::get<MutableImageView>(placement.target);
  check_output(out, result.shape);
  if (source_overlaps(task.source, out)) fail("out overlaps the input; give it memory of its own");
  return out;
}

Rect hull_of(const Rect& a, const Rect& b) {
  const int64_t top = std::min(a.top, b.top);
  const int64_t left = std::min(a.left, b.left);
  return {top, left, std::max(a.bottom(), b.bottom()) - top, std::max(a.right(), b.right()) - left};
}

DecodeSide side_for(std::span<const Step> steps, const DriverOptions& options) {
  if (options.device == nullptr || (traits_of(steps) & kCallsBack) != 0) return DecodeSide::kCpu;
  return options.side ? *options.side : decode_side(*options.device);
}

}  // namespace

SampleDriver::SampleDriver(std::span<const Step> steps, const DriverOptions& options)
    : steps_(steps),
      options_(options),
      dispatcher_(options.device, options.threads, options.samples, options.trace),
      side_(side_for(steps, options)) {
  if (options.device != nullptr && options.samples > 1 && !has_random_step(steps)) {
    plans_ = std::make_unique<PlanCache>();
  }
}

SampleDriver::~SampleDriver() = default;

void SampleDriver::run(const Task& task, Destination destination) try {
  const auto* file = std::get_if<StoredFile>(&task.source);
  if (runs_again_ && task.ticket) {
    const std::scoped_lock lock(mutex_);
    waiting_.erase(*task.ticket);
  }
  traced(options_.trace, options_.device != nullptr ? "decode" : "decode and steps",
         file != nullptr ? std::string_view(file->name.native()) : "", [&] {
           if (options_.budget != nullptr) {
             StreamedSample(steps_, task, *options_.budget, destination).run();
           } else if (!run_resident(task, destination)) {
             run_in_memory(task, destination);
           }
         });
  if (options_.trace != nullptr && file != nullptr) ++files_;
} catch (...) {
  rethrow_for(task.source);
}

std::vector<int64_t> SampleDriver::finish(FunctionRef<void(int64_t ticket)> again) {
  const std::vector<DeviceDecoding> decodings = dispatcher_.finish();
  std::vector<int64_t> decoded;
  std::vector<int64_t> left;
  for (const auto& [ticket, status] : decodings) {
    (is_decoded(status) ? decoded : left).push_back(ticket);
  }
  if (!left.empty()) {
    side_ = DecodeSide::kCpu;
    runs_again_ = true;
    files_ -= std::ssize(left);
    parallel_for(std::ssize(left), options_.threads, [&](int64_t i) { again(left[i]); });
    dispatcher_.finish();
  }
  if (!waiting_.empty()) run_waiting_views();
  if (options_.trace != nullptr && options_.device != nullptr) {
    trace_decoding(decodings, std::ssize(decoded));
  }
  return decoded;
}

void SampleDriver::trace_decoding(std::span<const DeviceDecoding> decodings,
                                  int64_t decoded) const {
  const auto now = Trace::Clock::now();
  for (const auto& [ticket, status] : decodings) {
    const std::string passes = fmt::format("{} passes", status.passes);
    const std::string_view cause = status.is_unsettled != 0 ? "unsettled" : "refused";
    options_.trace->add(is_decoded(status) ? Trace::Span{"", "settled", passes, now, now}
                                           : Trace::Span{"", "sent back", cause, now, now});
  }
  options_.trace->add(
      {"", "decoded",
       fmt::format("{} files on the device, {} on the CPU", decoded, files_ - decoded), now, now});
}

bool SampleDriver::run_and_finish(Task task, Destination destination) {
  task.ticket = 0;
  run(task, destination);
  return !finish([&](int64_t /*ticket*/) { run(task, destination); }).empty();
}

void SampleDriver::check(const Task& task, Destination destination) const try {
  const StreamedSample planned(steps_, task, *options_.budget, destination);
} catch (...) {
  rethrow_for(task.source);
}

void SampleDriver::run_in_memory(const Task& task, Destination destination) {
  const auto* image = std::get_if<ImageView>(&task.source);
  if (image != nullptr && is_only_for_masks(image->shape.dtype) && only_moves_pixels(steps_)) {
    run_mask(task, *image, destination);
    return;
  }
  const bool is_cacheable = plans_ && task.targets == nullptr && image != nullptr &&
                            device_of(*image) == options_.device && is_native(*image);
  std::optional<MutableImageView> out;
  if (const ResultInfo* known = is_cacheable ? plans_->result_for(*image) : nullptr) {
    out = view_for(task, *known, destination);
    const RecordedJobs* jobs = plans_->jobs_for(*image, *out);
    if (jobs != nullptr && device_of(*out) == options_.device) {
      dispatcher_.run(*jobs, *image, *out);
      return;
    }
  }
  PreparedSample sample(steps_, task);
  if (!sample.views().empty()) {
    run_prepared(task, sample, input_of(task, sample), destination);
    return;
  }
  if (!out) out = view_for(task, sample.result(), destination);
  RecordedJobs recorded;
  const bool records = is_cacheable && device_of(*out) == options_.device && plans_->has_room() &&
                       !sample.chain().is_kept_on_host();
  const Input input = input_of(task, sample);
  dispatcher_.run(std::move(sample.chain()), input, *out, records ? &recorded : nullptr);
  if (records) plans_->add(sample.result(), std::move(recorded));
}

void SampleDriver::run_mask(const Task& task, const ImageView& mask, Destination destination) {
  check_pixels_exist(mask);
  const Size size(mask.shape.height, mask.shape.width);
  // The steps are lowered for floats, which take any fill, and only their geometry is kept.
  const auto lowered = [&](std::shared_ptr<TargetTracker> tracker) {
    Chain chain({size.height, size.width, mask.shape.channels, DType::kFloat32}, task.key);
    chain.track(std::move(tracker));
    for (const Step& step : steps_) lower(step, chain);
    return chain;
  };
  const Chain chain = lowered(std::make_shared<TargetTracker>(size));
  ResultInfo result{.shape = {}, .transform = chain.transform()};
  if (task.targets != nullptr) {
    result.tracker = lowered(std::make_shared<TargetTracker>(*task.targets, size)).tracker();
  }
  move_masks(*chain.tracker(), mask, nullptr, dispatcher_, [&](const Shape& shape) {
    result.shape = shape;
    return view_for(task, result, destination);
  });
}

void SampleDriver::run_prepared(const Task& task, PreparedSample& sample, const Input& input,
                                Destination destination) {
  Chain& chain = sample.chain();
  if (sample.views().empty()) {
    dispatcher_.run(std::move(chain), input, view_for(task, sample.result(), destination));
    return;
  }
  Rect needed = sample.views().front().chain.reach();
  for (const auto& view : sample.views()) needed = hull_of(needed, view.chain.reach());
  WaitingViews waiting;
  if (std::optional<Chain>& canvas = sample.canvas()) {
    needed = Rect::of(chain.shape());
    waiting.canvas = new_image(interleaved(canvas->shape()), options_.device);
    waiting.to_canvas = std::move(canvas);
  }
  const bool shares = chain.held_source().empty();
  for (auto& view : sample.views()) {
    if (shares && !view.is_of_canvas) view.chain.narrow_source(needed);
    const MutableImageView out = view_for(task, view.result, destination);
    waiting.views.emplace_back(std::move(view), out);
  }
  if (shares) {
    chain.track(nullptr);
    chain.cut({needed});
    waiting.shared = new_image(interleaved(chain.shape()), options_.device);
    dispatcher_.run(std::move(chain), input, waiting.shared.mutable_view());
  }
  if (options_.device == nullptr || !shares) {
    waiting.make_canvas(dispatcher_);
    waiting.run(dispatcher_);
    return;
  }
  const std::scoped_lock lock(mutex_);
  waiting_.emplace(task.ticket.value_or(0), std::move(waiting));
}

void SampleDriver::WaitingViews::make_canvas(Dispatcher& dispatcher) {
  if (to_canvas) dispatcher.run(std::move(*to_canvas), shared.view(), canvas.mutable_view());
}

void SampleDriver::WaitingViews::run(Dispatcher& dispatcher) {
  for (auto& [view, out] : views) {
    const Image source = shared.empty() ? view.chain.held_source() : shared;
    dispatcher.run(std::move(view.chain), (view.is_of_canvas ? canvas : source).view(), out);
  }
}

void SampleDriver::run_waiting_views() {
  std::vector<WaitingViews> all;
  for (auto& [ticket, waiting] : std::exchange(waiting_, {})) all.push_back(std::move(waiting));
  Dispatcher dispatcher(options_.device, options_.threads,
                        std::ssize(all) * std::ssize(all.front().views), options_.trace);
  for (WaitingViews& each : all) each.make_canvas(dispatcher);
  dispatcher.finish();
  parallel_for(std::ssize(all), options_.threads, [&](int64_t i) { all[i].run(dispatcher); });
  dispatcher.finish();
}

std::optional<int64_t> SampleDriver::ticket_of(const Task& task) const {
  const bool was_sent_back = task.resident != nullptr && task.resident->was_sent_back;
  return side_ == DecodeSide::kCpu || was_sent_back ? std::nullopt : task.ticket;
}

Input SampleDriver::input_of(const Task& task, PreparedSample& sample) const {
  const std::optional<int64_t> ticket = ticket_of(task);
  // A pipe could not be read again if the device left it to the CPU.
  if (!ticket || sample.file() == nullptr || sample.file()->is_pipe() ||
      sample.chain().is_kept_on_host()) {
    return sample.input();
  }
  Decoder& decoder = sample.file()->decoder();
  const jpeg::Picture* picture = decoder.ordinary_jpeg();
  if (!DeviceJpeg::takes(picture)) return sample.input();
  const ByteSpan scan = picture->scans[0].data;
  return EncodedInput{picture,
                      {scan.data(), {1, std::ssize(scan)}},
                      &decoder,
                      side_ == DecodeSide::kDevice,
                      *ticket};
}

bool SampleDriver::run_resident(const Task& task, Destination destination) {
  if (task.resident == nullptr) return false;
  if (runs_again_) task.resident->was_sent_back = true;
  const std::optional<int64_t> ticket = ticket_of(task);
  if (!ticket || device_of(task.resident->scan) != options_.device) return false;
  Task by_header = task;
  by_header.source = as_bytes(task.resident->header);
  PreparedSample sample(steps_, by_header);
  if (sample.chain().is_kept_on_host()) return false;
  const EncodedInput input{sample.file()->decoder().ordinary_jpeg(), task.resident->scan, nullptr,
                           true, *ticket};
  run_prepared(task, sample, input, destination);
  return true;
}

bool source_overlaps(const SampleSource& source, const ImageView& out) {
  if (const auto* pixels = std::get_if<ImageView>(&source)) return overlap(*pixels, out);
  const auto* bytes = std::get_if<ByteSpan>(&source);
  return bytes != nullptr && overlap(ImageView(bytes->data(), {1, std::ssize(*bytes)}), out);
}

}  // namespace pixlane::detail
