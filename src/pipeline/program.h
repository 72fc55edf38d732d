// What a `Pipeline` and its copies share.
#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "core/random.h"
#include "ops/inference.h"
#include "pixlane/pipeline.h"

namespace pixlane::detail {

class Device;

/// Far more than any real recipe has, and few enough for the executor's stack.
inline constexpr size_t kMaxSteps = 256;

class Program {
 public:
  /// Checks everything that can be checked without an image.
  Program(std::vector<Step> steps, PipelineOptions options);

  static Program& of(const Pipeline& pipeline) { return *pipeline.program_; }

  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }
  [[nodiscard]] std::span<const Step> sample_steps() const {
    return std::span(steps_).first(sample_step_count_);
  }
  [[nodiscard]] std::span<const Step> batch_steps() const {
    return std::span(steps_).subspan(sample_step_count_);
  }
  /// How many views each sample gives, or 0 if there is no such step.
  [[nodiscard]] size_t views() const { return views_; }
  [[nodiscard]] bool has_outputs() const {
    return !steps_.empty() && steps_.back().get_if<Outputs>() != nullptr;
  }
  /// How many columns the soft labels have, or 0 if no step mixes.
  [[nodiscard]] int64_t classes() const { return classes_; }
  [[nodiscard]] const PipelineOptions& options() const { return options_; }
  [[nodiscard]] uint64_t seed() const { return seed_; }
  /// Replaces a seed that was drawn from the system. No other thread may have the program yet.
  void set_drawn_seed(uint64_t seed) { seed_ = seed; }
  /// Null for the CPU.
  [[nodiscard]] Device* device() const { return device_; }

  [[nodiscard]] RandomKey key(uint64_t index, uint64_t epoch) const {
    return {seed_, 0, epoch, index};
  }
  /// The key of the first of `count` samples that have no index. The rest follow it.
  RandomKey next_keys(uint64_t count, uint64_t epoch);
  /// Numbers such samples from 0 again, in a stream of their own. A copy of a pipeline in another
  /// process needs this; after a fork it gets a random stream unasked.
  void restart(uint64_t stream);

  /// Returns the shapes that results of files of this size can have. In mode auto, a file counts as
  /// having 8 bits unless its channels are kept too. Throws if the steps refuse every such file.
  [[nodiscard]] std::vector<Shape> result_shapes(int64_t height = kUnknownSide,
                                                 int64_t width = kUnknownSide) const {
    return shapes_after(sample_steps(), height, width);
  }
  /// The shape of every result of reading a file, if the steps fix it. Without views, `view` is 0.
  [[nodiscard]] std::optional<Shape> fixed_shape(size_t view) const;

 private:
  [[nodiscard]] std::vector<Shape> shapes_after(std::span<const Step> line, int64_t height,
                                                int64_t width) const;

  std::vector<Step> steps_;
  PipelineOptions options_;
  uint64_t seed_;
  size_t sample_step_count_ = 0;
  size_t views_ = 0;
  int64_t classes_ = 0;
  Device* device_ = nullptr;
  std::atomic<uint64_t> stream_{0};
  std::atomic<uint64_t> next_index_{0};
  std::atomic<uint64_t> fork_token_;  // Of the process that `stream_` is meant for.
};

}  // namespace pixlane::detail
