#include "pipeline/program.h"

#include "core/fail.h"
#include "core/isa.h"
#include "core/threads.h"
#include "device/registry.h"
#include "ops/registry.h"
#include "pipeline/decode.h"
#include "pipeline/task.h"

namespace pixlane::detail {
namespace {

bool is_image(const ToTensor& tensor) {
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
  if (steps_.size() > kMaxSteps) {
    fail<LimitError>("the pipeline has {} steps; the limit is {}", steps_.size(), kMaxSteps);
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
    if (tensor != nullptr && !is_image(*tensor) && !erases(steps_[i])) {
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

std::optional<Shape> Program::fixed_shape() const {
  const Mode mode = decode_step(steps_).mode;
  if (mode == Mode::kNative) return std::nullopt;
  const auto result_for = [&](int64_t height, int64_t width) {
    Chain chain({height, width, 3});
    lower_mode(mode, chain);
    for (const Step& step : steps_) lower(step, chain);
    return chain.shape();
  };
  try {
    const Shape wide = result_for(40'000, 60'000);
    return wide == result_for(70'000, 50'000) ? std::optional(wide) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace pixlane::detail
