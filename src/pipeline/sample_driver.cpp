#include "pipeline/sample_driver.h"

#include "core/fail.h"
#include "device/memory.h"
#include "ops/registry.h"
#include "pipeline/plan_cache.h"
#include "pipeline/streaming.h"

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

}  // namespace

SampleDriver::SampleDriver(std::span<const Step> steps, const DriverOptions& options)
    : steps_(steps),
      options_(options),
      dispatcher_(options.device, options.threads, options.samples, options.trace) {
  if (options.device != nullptr && options.samples > 1 && !has_random_step(steps)) {
    plans_ = std::make_unique<PlanCache>();
  }
}

SampleDriver::~SampleDriver() = default;

void SampleDriver::run(const Task& task, Destination destination) try {
  const auto* file = std::get_if<StoredFile>(&task.source);
  traced(options_.trace, options_.device != nullptr ? "decode" : "decode and steps",
         file != nullptr ? std::string_view(file->name.native()) : "", [&] {
           if (options_.budget == nullptr) {
             run_in_memory(task, destination);
           } else {
             StreamedSample(steps_, task, *options_.budget, destination).run();
           }
         });
} catch (...) {
  rethrow_for(task.source);
}

void SampleDriver::check(const Task& task, Destination destination) const try {
  const StreamedSample planned(steps_, task, *options_.budget, destination);
} catch (...) {
  rethrow_for(task.source);
}

void SampleDriver::run_in_memory(const Task& task, Destination destination) {
  const auto* image = std::get_if<ImageView>(&task.source);
  const bool is_cacheable =
      plans_ && image != nullptr && device_of(*image) == options_.device && is_native(*image);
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
  if (!out) out = view_for(task, sample.result(), destination);
  RecordedJobs recorded;
  const bool records = is_cacheable && device_of(*out) == options_.device && plans_->has_room() &&
                       !sample.chain().is_kept_on_host();
  dispatcher_.run(std::move(sample.chain()), sample.input(), *out, records ? &recorded : nullptr);
  if (records) plans_->add(sample.result(), std::move(recorded));
}

bool source_overlaps(const SampleSource& source, const ImageView& out) {
  if (const auto* pixels = std::get_if<ImageView>(&source)) return overlap(*pixels, out);
  const auto* bytes = std::get_if<ByteSpan>(&source);
  return bytes != nullptr && overlap(ImageView(bytes->data(), {1, std::ssize(*bytes)}), out);
}

}  // namespace pixlane::detail
