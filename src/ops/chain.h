// What operators lower to: one sample's stages, and the cuts between them.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "core/matrix.h"
#include "core/metadata.h"
#include "core/random.h"
#include "ops/target_tracker.h"
#include "pixlane/step.h"
#include "stages/stage.h"

namespace pixlane::detail {

class BatchEditor;

class Chain {
 public:
  /// A stage, or if there is none a cut of an image of shape `input`.
  struct Link {
    std::unique_ptr<Stage> stage;
    Shape input;
    Cut cut;
    std::string_view origin;  ///< As `Stage::origin`.
  };

  explicit Chain(const Shape& source, const RandomKey& key = {})
      : source_(source), shape_(source), key_(key) {
    metadata_.channels = Channels::usual(source.channels);
  }

  [[nodiscard]] const Shape& source() const { return source_; }
  /// The shape of the image so far.
  [[nodiscard]] const Shape& shape() const { return shape_; }

  void cut(const Cut& cut) {
    links_.push_back({nullptr, shape_, cut, origin_});
    shape_ = cut.shape(shape_);
    moved(cut.matrix());
    if (tracker_) tracker_->cut(cut);
  }

  /// Where the image's points have gone. An operator that adds a stage which moves them says so.
  [[nodiscard]] const Matrix& transform() const { return transform_; }
  void moved(const Matrix& by) {
    transform_ = product(by, transform_);
    metadata_.follow(by);
  }
  /// Makes `transform` start from an image that `so_far` takes to the present one.
  void reset_transform(const Matrix& so_far = kIdentity) { transform_ = so_far; }

  template <class Kind, class... Args>
  void add(Args&&... args) {
    add(std::make_unique<Kind>(std::forward<Args>(args)...));
  }
  void add(std::unique_ptr<Stage> stage) {
    shape_ = stage->output();
    check_sides(shape_);
    links_.push_back({std::move(stage), {}, {}, origin_});
  }

  /// Returns null unless the last link is a stage.
  [[nodiscard]] Stage* last_stage() { return links_.empty() ? nullptr : links_.back().stage.get(); }
  /// Takes back the last stage, which must have kept the shape.
  void remove_last_stage() { links_.pop_back(); }

  /// Null unless targets move with the image. An operator whose stage moves pixels tells it how.
  [[nodiscard]] const std::shared_ptr<TargetTracker>& tracker() const { return tracker_; }
  void track(std::shared_ptr<TargetTracker> tracker) { tracker_ = std::move(tracker); }

  /// What the steps on a batch work on. Throws if this is a sample's chain.
  [[nodiscard]] BatchEditor& batch() const;
  void set_batch(BatchEditor& batch) { batch_ = &batch; }

  /// Returns a chain with no links, which starts from this one's result and knows what this knows.
  [[nodiscard]] Chain continuation() const;
  /// The part of the source that the chain reads, as far as its first link shows.
  [[nodiscard]] Rect reach() const;
  /// Makes `part` of the source, which holds `reach()`, the whole source.
  void narrow_source(const Rect& part);

  /// Runs a chain on the CPU, from the sample's own pixels unless it has a `held_source`.
  using Evaluator = std::function<Image(Chain)>;
  void set_evaluator(Evaluator evaluator) { evaluator_ = std::move(evaluator); }
  /// Runs the links so far, and returns a new image. `restart` must follow.
  Image evaluate();
  void restart(Image source);
  /// Empty unless the chain has been restarted. It then reads this instead of the sample's pixels.
  [[nodiscard]] const Image& held_source() const { return held_source_; }

  /// How a step lowers those that it holds. If it is empty, they are lowered plainly.
  using HeldLowering = std::function<void(const Step&, Chain&)>;
  [[nodiscard]] HeldLowering& held_lowering() { return held_lowering_; }

  /// Names the step that the links from now on come from. The text must outlive their stages.
  void set_origin(std::string_view step) { origin_ = step; }

  /// Changes which axes the result has. No pixel moves until the result is stored.
  void set_layout(Layout layout) { shape_.layout = layout; }

  /// What the image so far means. An operator that changes its channels or their range says so.
  [[nodiscard]] Metadata& metadata() { return metadata_; }
  [[nodiscard]] Channels& channels() { return metadata_.channels; }

  /// Whether a stage has no device kernel. The CPU then runs the whole chain.
  [[nodiscard]] bool is_kept_on_host() const { return is_kept_on_host_; }
  void keep_on_host() { is_kept_on_host_ = true; }

  /// The resolution of the device that the image has been sized for.
  [[nodiscard]] std::optional<double> dpi() const { return dpi_; }
  void set_dpi(std::optional<double> dpi) { dpi_ = dpi; }

  /// The rows and columns of the tiles or patches that the image has been cut into.
  [[nodiscard]] const Size& grid() const { return grid_; }
  void set_grid(const Size& grid) { grid_ = grid; }

  /// The draws of the next random step. Each such step calls this once, whatever it then does.
  Random random() { return {key_, random_steps_++}; }
  /// Calls `lower_steps` with the draws of one branch of the step that drew last. A step that runs
  /// a branch twice gives each `turn` a number.
  template <class Lower>
  void in_branch(uint64_t branch, uint64_t turn, const Lower& lower_steps) {
    const uint64_t place = random_steps_;
    // With the top bit set, no branch counts up to the number of a step at the top.
    random_steps_ = philox({place, branch, turn, 0}, {})[0] >> 2 | uint64_t{1} << 63;
    lower_steps();
    random_steps_ = place;
  }

  [[nodiscard]] const std::vector<Link>& links() const { return links_; }
  std::vector<Link> take_links() && { return std::move(links_); }

 private:
  Shape source_;
  Shape shape_;
  Matrix transform_ = kIdentity;
  RandomKey key_;
  uint64_t random_steps_ = 0;
  Metadata metadata_;
  bool is_kept_on_host_ = false;
  std::optional<double> dpi_;
  Size grid_{1, 1};
  std::string_view origin_;
  std::vector<Link> links_;
  std::shared_ptr<TargetTracker> tracker_;
  BatchEditor* batch_ = nullptr;
  Evaluator evaluator_;
  HeldLowering held_lowering_;
  Image held_source_;
};

}  // namespace pixlane::detail
