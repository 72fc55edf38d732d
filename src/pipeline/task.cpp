#include "pipeline/task.h"

#include "core/fail.h"
#include "device/registry.h"
#include "ops/registry.h"
#include "pipeline/decode.h"
#include "pipeline/dispatcher.h"

namespace pixlane::detail {
namespace {

Matrix run_chain(std::span<const Step> steps, const Source& source, Chain chain, const Input& input,
                 Dispatcher& dispatcher, Destination destination) {
  for (const Step& step : steps) lower(step, chain);
  const MutableImageView out = destination(chain.shape());
  check_output(out, chain.shape());
  if (source_overlaps(source, out)) fail("out overlaps the input; give it memory of its own");
  const Matrix transform = chain.transform();
  dispatcher.run(std::move(chain), input, out);
  return transform;
}

void run_alone(const Call& call, Destination destination) {
  Dispatcher dispatcher(call.device, call.threads);
  run_task(call.steps, call.source, call.key, dispatcher, destination);
  dispatcher.finish();
}

Device* home_of(const Source& source) {
  const auto* pixels = std::get_if<ImageView>(&source);
  return pixels != nullptr ? device_of(*pixels) : nullptr;
}

Call call_of(const Step& step, const Source& source, std::string_view device) {
  if ((step.get_if<Decode>() != nullptr) && std::holds_alternative<ImageView>(source)) {
    fail("read: the source must be a path or encoded bytes, not an image");
  }
  check(step);
  return {{&step, 1}, source, device.empty() ? home_of(source) : find_device(device)};
}

}  // namespace

Matrix run_unnamed(std::span<const Step> steps, const Source& source, const RandomKey& key,
                   Dispatcher& dispatcher, Destination destination) {
  const Reading decode = decode_step(steps);
  if (const auto* pixels = std::get_if<ImageView>(&source)) {
    check_image(*pixels);
    Chain chain(pixels->shape, key);
    // So that an opened file acts as its path does. Deeper images must not lose their depth.
    const bool has_decode = !steps.empty() && (steps.front().get_if<Decode>() != nullptr);
    if (has_decode && !decode.files_only && pixels->shape.dtype == DType::kUint8) {
      lower_mode(decode.mode, chain);
    }
    return run_chain(steps, source, std::move(chain), *pixels, dispatcher, destination);
  }
  const OpenImage file(source, decode);
  Chain chain(file.decoder().shape(), key);
  file.lower(chain, only_reads(steps));
  return run_chain(steps, source, std::move(chain), &file.decoder(), dispatcher, destination);
}

void run_task(std::span<const Step> steps, const Source& source, const RandomKey& key,
              Dispatcher& dispatcher, Destination destination) {
  try {
    run_unnamed(steps, source, key, dispatcher, destination);
  } catch (...) {
    rethrow_for(source);
  }
}

Image Call::run(Device* home) const {
  Image result;
  run_alone(*this, [&](const Shape& shape) {
    result = new_image(shape, home);
    return result.mutable_view();
  });
  return result;
}

void Call::run(const MutableImageView& out) const {
  run_alone(*this, [&](const Shape& /*shape*/) { return out; });
}

Image run_step(const Step& step, const Source& source, std::string_view device) {
  return call_of(step, source, device).run(home_of(source));
}

void run_step(const Step& step, const Source& source, std::string_view device,
              const MutableImageView& out) {
  call_of(step, source, device).run(out);
}

bool erases(const Step& step) {
  return (step.get_if<Erase>() != nullptr) || (step.get_if<RandomErasing>() != nullptr);
}

const ToTensor* tensor_step(std::span<const Step> steps) {
  while (!steps.empty() && erases(steps.back())) steps = steps.first(steps.size() - 1);
  return steps.empty() ? nullptr : steps.back().get_if<ToTensor>();
}

bool source_overlaps(const Source& source, const ImageView& out) {
  if (const auto* pixels = std::get_if<ImageView>(&source)) return overlap(*pixels, out);
  const auto* bytes = std::get_if<ByteSpan>(&source);
  return bytes != nullptr && overlap(ImageView(bytes->data(), {1, std::ssize(*bytes)}), out);
}

Image apply(const ImageView& image, const Step& step, std::string_view device) {
  return run_step(step, image, device);
}

void apply(const ImageView& image, const Step& step, const MutableImageView& out,
           std::string_view device) {
  run_step(step, image, device, out);
}

}  // namespace pixlane::detail
