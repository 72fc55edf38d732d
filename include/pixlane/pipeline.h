// Pipelines: a list of steps that is planned, fused and run as one.
#pragma once

#include <array>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pixlane/files.h"
#include "pixlane/image.h"
#include "pixlane/operators.h"
#include "pixlane/outputs.h"
#include "pixlane/targets.h"

namespace pixlane {

namespace detail {
class Program;
}

struct PipelineOptions {
  std::string device = "cpu";  ///< Where the steps run and new results live; see devices.h.
  int threads = 0;             ///< 0 means the default; see `set_threads`.
  /// For the random steps. Without one, the pipeline draws a seed from the system.
  std::optional<uint64_t> seed{};
};

/// Which sample a call is. Random steps are a pure function of seed, epoch and index. Without an
/// index, a pipeline numbers its calls 0, 1, 2 and so on.
struct Sample {
  std::optional<uint64_t> index{};
  uint64_t epoch = 0;
};

enum class OnError : uint8_t {
  kRaise,  ///< Throw the error of the first sample that fails.
  kSkip,   ///< Drop the sample.
  kMark,   ///< Keep its slot, filled with zeros.
};

/// `count` contiguous images of one shape, one after another.
struct BatchView {
  MutableImageView first;
  size_t count = 0;
};

struct BatchOptions {
  OnError on_error = OnError::kRaise;
  /// One index for each source, or none; see `Sample`.
  std::span<const uint64_t> indices{};
  uint64_t epoch = 0;
  /// Memory to use instead of new memory, with room for every source's result.
  std::optional<BatchView> out{};
  std::span<const Targets> targets{};  ///< One for each source, or none.
  std::span<const int64_t> labels{};   ///< Each source's class, or none. Mixing steps need them.
  /// With `Outputs`: how many sources in turn share each place on the first axis, as a chat's
  /// pictures or a video's frames do. By default each has its own.
  std::span<const size_t> groups{};
  /// With `Outputs`: memory on the host to use instead of new memory, for each of `output_shapes`.
  std::span<const std::span<std::byte>> buffers{};
};

struct Batch {
  struct Failure {
    size_t position;  ///< Among the sources.
    std::exception_ptr error;
  };

  /// The results in order. A marked slot is empty if the results have no common shape.
  std::vector<Image> images;
  /// Set if the results share one shape. They then follow one another from `images[0].data()`.
  std::optional<Shape> stacked;
  std::vector<size_t> positions;  ///< For each result, which source it came from.
  std::vector<bool> ok;           ///< For each result, whether it is real.
  std::vector<Failure> errors;
  /// For each result, the 3x3 matrix, row by row, that takes a point (x, y, 1) of the decoded image
  /// to the result. Pixel i covers the coordinates from i to i + 1. A marked slot has the identity.
  std::vector<std::array<double, 9>> transforms;
  std::optional<std::vector<int64_t>> labels;  ///< For each result, if the sources have them.
  /// With `MixUp` or `CutMix`: float32, with a row for each result and a column for each class.
  Image soft_labels{};
  std::vector<MovedTargets> targets{};  ///< For each result, if targets were given.
  /// As `stacked`, for the targets' masks. It is never set for masks of the layout `kChw`.
  std::optional<Shape> stacked_masks{};
  /// With `PadBatch`: for each result, the size of its top left part that is not padding.
  std::vector<Size> sizes{};
  /// With `Views`: a batch for each view, which has its images, transforms and targets. This batch
  /// then has none of those.
  std::vector<Batch> views{};
  /// With `Outputs`: the named arrays, unless every source failed. There are then no `images`.
  std::vector<Tensor> outputs{};
};

/// Any number of threads may call a pipeline at once. Copies share the numbering of calls.
class Pipeline {
 public:
  explicit Pipeline(std::vector<Step> steps, const PipelineOptions& options = {});

  /// "imagenet-eval", "imagenet-train", "clip", "vit" or "dinov2".
  static Pipeline preset(std::string_view name, const PipelineOptions& options = {});
  static Pipeline load(const std::filesystem::path& recipe, const PipelineOptions& options = {});
  static Pipeline from_json(std::string_view recipe, const PipelineOptions& options = {});

  /// Writes the recipe, with every default spelled out. It holds no seed, device or thread count.
  void save(const std::filesystem::path& recipe) const;
  [[nodiscard]] std::string to_json() const;

  [[nodiscard]] const std::vector<Step>& steps() const;
  /// The options as they were given.
  [[nodiscard]] const PipelineOptions& options() const;
  /// The seed that was given, or else the one that was drawn.
  [[nodiscard]] uint64_t seed() const;

  Image operator()(const Source& source, const Sample& sample = {}) const;
  /// `out` must have the result's shape, and must not overlap the source.
  void operator()(const Source& source, const Sample& sample, const MutableImageView& out) const;
  /// Moves masks, boxes and keypoints with the image.
  [[nodiscard]] Annotated with_targets(const Source& source, const Targets& targets,
                                       const Sample& sample = {}) const;
  /// Returns each result of a pipeline that has `Views`, or else its one result.
  [[nodiscard]] std::vector<Image> views(const Source& source, const Sample& sample = {}) const;
  /// Returns a model's inputs, as those of a batch of one. Without an `Outputs` step there is only
  /// "pixel_values". `buffers` is as in `BatchOptions`.
  [[nodiscard]] std::vector<Tensor> outputs(
      const Source& source, std::span<const std::span<std::byte>> buffers = {}) const;
  /// Returns the outputs of a batch without their storage. It reads only the files' headers.
  [[nodiscard]] std::vector<Tensor> output_shapes(std::span<const Source> sources,
                                                  std::span<const size_t> groups = {}) const;

  [[nodiscard]] Batch batch(std::span<const Source> sources,
                            const BatchOptions& options = {}) const;

 private:
  friend class detail::Program;
  std::shared_ptr<detail::Program> program_;
};

}  // namespace pixlane
