#include "pipeline/feed.h"

#include <algorithm>
#include <atomic>

#include "core/fail.h"
#include "core/threads.h"
#include "pipeline/decode.h"
#include "pipeline/dispatcher.h"
#include "pipeline/program.h"
#include "pipeline/task.h"

namespace pixlane::detail {
namespace {

// A group ends at this or `kGroupSamples`. The device is idle between groups, so they are many
// chunks.
constexpr int64_t kGroupBytes = int64_t{256} << 20;

}  // namespace

Feed::Feed(const Pipeline& pipeline, const Samples& samples, int64_t first, Trace* trace)
    : program_(Program::of(pipeline)),
      samples_(samples),
      first_(first),
      end_(samples.count),
      trace_(trace) {
  if (program_.device() != nullptr) run_group();
}

Image Feed::take(int64_t index) {
  if (program_.device() != nullptr) {
    Result& result = group_[index - first_];
    if (result.error) std::rethrow_exception(result.error);
    return std::move(result.image);
  }
  Image image;
  Dispatcher dispatcher(nullptr, program_.options().threads);
  run(index, dispatcher, image);
  return image;
}

void Feed::run_group() {
  const int threads = program_.options().threads;
  group_.resize(std::min(kGroupSamples, end_ - first_));
  Dispatcher dispatcher(program_.device(), threads, std::ssize(group_), trace_);
  std::atomic<int64_t> started{0};
  std::atomic<int64_t> bytes{0};
  parallel_for(std::ssize(group_), threads, [&](int64_t /*turn*/) {
    if (bytes >= kGroupBytes) return;
    const int64_t i = started++;
    try {
      run(first_ + i, dispatcher, group_[i].image);
      bytes += group_[i].image.shape().bytes();
    } catch (const Error& error) {
      if (!is_of_one_sample(error)) throw;
      group_[i] = {{}, std::current_exception()};
    }
  });
  dispatcher.finish();
  end_ = first_ + started;
}

void Feed::run(int64_t index, Dispatcher& dispatcher, Image& result) const {
  const StoredFile stored = samples_.file_of(index);
  const auto destination = [&](const Shape& shape) {
    result = Image(shape);
    return result.mutable_view();
  };
  const std::string& name = stored.name.native();
  traced(trace_, program_.device() != nullptr ? "decode" : "decode and steps", name, [&] {
    try {
      InputFile file(stored);
      run_unnamed(program_.steps(), image_bytes(file), program_.key(index, samples_.epoch),
                  dispatcher, destination);
    } catch (...) {
      rethrow_about(name);
    }
  });
}

}  // namespace pixlane::detail
