#include "pipeline/task.h"

#include <optional>

#include "core/fail.h"
#include "core/isa.h"
#include "core/text.h"
#include "exec/strips.h"
#include "exec/whole.h"
#include "ops/registry.h"
#include "pipeline/decode.h"
#include "pipeline/planner.h"

namespace pixlane::detail {
namespace {

void run_chain(std::span<const Step> steps, const Source& source, Chain chain, const Input& input,
               int threads, Destination destination) {
  for (const Step& step : steps) lower(step, chain);
  const MutableImageView out = destination(chain.shape());
  check_output(out, chain.shape());
  if (source_overlaps(source, out)) fail("out overlaps the input; give it memory of its own");
  if (active_isa() == Isa::kReference) {
    run_whole(plan_unfused(std::move(chain)), input, out);
  } else {
    run_strips(plan_fused(std::move(chain), input, out), input, out, threads);
  }
}

}  // namespace

void run_task(std::span<const Step> steps, const Source& source, const RandomKey& key, int threads,
              Destination destination) {
  try {
    if (const auto* pixels = std::get_if<ImageView>(&source)) {
      check_image(*pixels);
      Chain chain(pixels->shape, key);
      // So that an opened file acts as its path does. Deeper images must not lose their depth.
      const bool has_decode = !steps.empty() && std::holds_alternative<Decode>(steps.front());
      if (has_decode && pixels->shape.dtype == DType::kUint8) {
        lower_mode(decode_step(steps).mode, chain);
      }
      run_chain(steps, source, std::move(chain), *pixels, threads, destination);
      return;
    }
    const OpenImage file(source, decode_step(steps));
    Chain chain(file.decoder().shape(), key);
    file.lower(chain, steps.size() == 1);
    run_chain(steps, source, std::move(chain), &file.decoder(), threads, destination);
  } catch (...) {
    rethrow_for(source);
  }
}

Image run_task(std::span<const Step> steps, const Source& source, const RandomKey& key,
               int threads) {
  Image result;
  run_task(steps, source, key, threads, [&](const Shape& shape) {
    result = Image(shape);
    return result.mutable_view();
  });
  return result;
}

Decode decode_step(std::span<const Step> steps) {
  const Decode* first = steps.empty() ? nullptr : std::get_if<Decode>(&steps.front());
  return first != nullptr ? *first : Decode{};
}

const ToTensor* tensor_step(std::span<const Step> steps) {
  return steps.empty() ? nullptr : std::get_if<ToTensor>(&steps.back());
}

bool source_overlaps(const Source& source, const ImageView& out) {
  if (const auto* pixels = std::get_if<ImageView>(&source)) return overlap(*pixels, out);
  const auto* bytes = std::get_if<ByteSpan>(&source);
  return bytes != nullptr && overlap(ImageView(bytes->data(), {1, std::ssize(*bytes)}), out);
}

void check_device(std::string_view device) {
  if (device == "cpu") return;
  const std::string_view kind = device.substr(0, device.find(':'));
  if (kind == "cuda" || kind == "opencl") {
    fail<DeviceError>("device is {}, but this version of Pixlane runs only on 'cpu'",
                      quote(device));
  }
  fail("device is {}; it must be cpu, cuda[:n] or opencl[:n]", quote(device));
}

Image apply(const ImageView& image, const Step& step) {
  check(step);
  return run_task({&step, 1}, image, {}, 0);
}

void apply(const ImageView& image, const Step& step, const MutableImageView& out) {
  check(step);
  run_task({&step, 1}, image, {}, 0, [&](const Shape& /*shape*/) { return out; });
}

}  // namespace pixlane::detail
