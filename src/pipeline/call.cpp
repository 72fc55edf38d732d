#include "pipeline/call.h"

#include "core/fail.h"
#include "device/registry.h"
#include "ops/registry.h"
#include "pipeline/sample_driver.h"
#include "pixlane/operators.h"

namespace pixlane::detail {
namespace {

void run_alone(const Call& call, Destination destination) {
  SampleDriver driver(call.steps, {call.device, call.threads});
  driver.run_and_finish({sample_source(call.source), call.key}, destination);
}

Device* home_of(const Source& source) {
  const auto* pixels = std::get_if<ImageView>(&source);
  return pixels != nullptr ? device_of(*pixels) : nullptr;
}

Call checked_call(const Step& step, const Source& source, std::string_view device) {
  if (step.get_if<Decode>() != nullptr && std::holds_alternative<ImageView>(source)) {
    fail("read: the source must be a path or encoded bytes, not an image");
  }
  check(step);
  return {{&step, 1}, source, device.empty() ? home_of(source) : find_device(device)};
}

}  // namespace

Image Call::run(Device* home) const {
  Image image;
  run_alone(*this, [&](const ResultInfo& result) -> Placement {
    image = new_image(result.shape, home);
    return {image.mutable_view()};
  });
  return image;
}

void Call::run(const MutableImageView& out) const {
  run_alone(*this, [&](const ResultInfo& /*result*/) -> Placement { return {out}; });
}

Image run_step(const Step& step, const Source& source, std::string_view device) {
  return checked_call(step, source, device).run(home_of(source));
}

void run_step(const Step& step, const Source& source, std::string_view device,
              const MutableImageView& out) {
  checked_call(step, source, device).run(out);
}

Image apply(const ImageView& image, const Step& step, std::string_view device) {
  return run_step(step, image, device);
}

void apply(const ImageView& image, const Step& step, const MutableImageView& out,
           std::string_view device) {
  run_step(step, image, device, out);
}

}  // namespace pixlane::detail
