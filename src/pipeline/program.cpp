#include "pipeline/program.h"

#include "core/fail.h"
#include "core/isa.h"
#include "core/threads.h"
#include "device/registry.h"
#include "ops/registry.h"
#include "pipeline/reading.h"

namespace pixlane::detail {
namespace {

bool gives_an_image(const ToTensor& tensor) {
  return tensor.layout == Layout::kHwc && tensor.dtype <= DType::kFloat32;
}

}  // namespace

Program::Program(std::vector<Step> steps, PipelineOptions options)
    : steps_(std::move(steps)),
      options_(std::move(options)),
      seed_(options_.seed ? *options_.seed : system_seed()),
      fork_token_(fork_token()) {
  check_threads(options_.threads);
  // A mistake in the environment is reported here, rather than as a failure of every sample.
  active_isa();
  usable_threads(options_.threads);
  // The command gives every list of steps a `Decode`, so that one does not count.
  const bool has_decode = !steps_.empty() && steps_.front().get_if<Decode>() != nullptr;
  if (const size_t count = steps_.size() - (has_decode ? 1 : 0); count > kMaxSteps) {
    fail<LimitError>("the pipeline has {} steps; the limit is {}", count, kMaxSteps);
  }
  for (size_t i = 0; i < steps_.size(); ++i) {
    check(steps_[i]);
    if (i > 0 && (steps_[i].get_if<Decode>() != nullptr)) {
      fail("decode must be the first step, but it is step {}", i + 1);
    }
    if (ends_in_measure(std::span(steps_).first(i))) {
      fail("{} must be the last step, since its result is not an image, but {} follows it",
           operator_of(steps_[i - 1]).name, operator_of(steps_[i]).name);
    }
    const ToTensor* tensor = tensor_step(std::span(steps_).first(i));
    if (tensor != nullptr && !gives_an_image(*tensor) &&
        (operator_of(steps_[i]).traits & kTakesTensors) == 0) {
      fail(
          "to_tensor must be the last step, but {} follows it; only erasing may, unless its layout "
          "is 'hwc' and its dtype 'float32'",
          operator_of(steps_[i]).name);
    }
  }
  device_ = find_device(options_.device);
}

RandomKey Program::next_keys(uint64_t count, uint64_t epoch) {
  const uint64_t token = fork_token();
  return {seed_, token == fork_token_ ? stream_.load() : token, epoch,
          next_index_.fetch_add(count)};
}

void Program::restart(uint64_t stream) {
  stream_ = stream;
  next_index_ = 0;
  fork_token_ = fork_token();
}

std::vector<Shape> Program::result_shapes(int64_t height, int64_t width) const {
  const Reading reading(steps_);
  std::vector<Shape> files{{height, width, reading.options().mode == Mode::kRgba ? 4 : 3}};
  if (reading.options().mode == Mode::kGray) {
    files = {{height, width, 1, DType::kUint8, Layout::kHw}};
  }
  if (reading.keeps_channels()) {
    files.clear();
    for (const DType dtype : {DType::kUint8, DType::kUint16, DType::kFloat32}) {
      files.push_back({height, width, 1, dtype, Layout::kHw});
      files.push_back({height, width, 3, dtype});
    }
  }
  std::vector<Shape> results;
  for (const Shape& file : files) {
    try {
      const Shape result = infer_shape(steps_, file);
      if (std::ranges::count(results, result) == 0) results.push_back(result);
    } catch (const Error&) {
      if (results.empty() && &file == &files.back()) throw;
    }
  }
  return results;
}

std::optional<Shape> Program::fixed_shape() const try {
  const std::vector<Shape> shapes = result_shapes();
  return shapes.size() == 1 && has_known_size(shapes[0]) ? std::optional(shapes[0]) : std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace pixlane::detail
