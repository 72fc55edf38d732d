#include "pipeline/planner.h"

#include <algorithm>

#include "core/fail.h"
#include "stages/copy/copy.h"

namespace pixlane::detail {
namespace {

/// The strides of the rows that pass between stages, or come from a stream.
ImageView packed_view(const Shape& shape) { return {nullptr, interleaved(shape)}; }

/// What is left of `wanted` once `done`, whose rectangle holds its own, has been applied.
Cut remainder(const Cut& wanted, const Cut& done) {
  return {{wanted.rect.top - done.rect.top, wanted.rect.left - done.rect.left, wanted.rect.height,
           wanted.rect.width},
          wanted.flip_x != done.flip_x,
          wanted.flip_y != done.flip_y,
          wanted.transpose != done.transpose};
}

double pixels_of(const Rect& rect) { return static_cast<double>(rect.height * rect.width); }
double pixels_of(const Shape& shape) { return pixels_of(Rect::of(shape)); }

/// Refuses images between steps that are out of all proportion to the source and the result.
class PixelLimit {
 public:
  /// This bounds time, to a few seconds for a resize.
  static constexpr double kMostStreamedPixels = 0x1p32;

  PixelLimit(const Shape& source, const Shape& result)
      : in_proportion_(kMostGrowth * std::max(pixels_of(source), pixels_of(result))) {}

  /// Checks a stage that needs this share of its input.
  void check(const Stage& stage, double share = 1) const {
    const Needs needs = stage.needs();
    const bool holds = needs.access == Access::kSurvey || needs.access == Access::kRandom;
    const double pixels =
        std::max(share * pixels_of(stage.input()), static_cast<double>(needs.inner_pixels));
    const double limit = std::max(holds ? kMostHeldPixels : kMostStreamedPixels, in_proportion_);
    if (pixels <= limit) return;
    fail<LimitError>(
        "{} would {} an image of {:.0f} pixels between steps, and the limit is {:.0f}; crop "
        "earlier, or resize by less",
        stage.origin(), holds ? "hold" : "go through", pixels, limit);
  }

 private:
  /// This bounds memory. It is as many pixels as a file may have by default.
  static constexpr double kMostHeldPixels = 0x1p28;
  /// A large source or result may still be enlarged four times each way.
  static constexpr double kMostGrowth = 16;

  double in_proportion_;
};

}  // namespace

Plan plan_fused(Chain chain, const Input& input, const ImageView& out) {
  const Shape source = chain.source();
  const Shape result = chain.shape();
  auto links = std::move(chain).take_links();
  const PixelLimit limit(source, result);
  Plan plan;
  auto& stages = plan.stages;  // Last first, until the end.
  std::string_view turned_by;  // The step that a copy is out of order for.
  const auto add_copy = [&](const Shape& shape, const Cut& cut) {
    stages.emplace_back(std::make_unique<CopyStage>(shape, cut))->set_origin(turned_by);
    limit.check(*stages.back());
  };

  Cut wanted = Cut::of(result);
  std::ranges::reverse(links);
  for (Chain::Link& link : links) {
    if (!link.stage) {
      if (link.cut.flip_y || link.cut.transpose) turned_by = link.origin;
      wanted = link.cut.then(wanted);
      continue;
    }
    const Cut absorbed = link.stage->absorbable(wanted);
    if (absorbed != wanted) {
      add_copy(absorbed.shape(link.stage->output()), remainder(wanted, absorbed));
    } else if (stages.empty() && !link.stage->accepts(packed_view(link.stage->input()), out)) {
      add_copy(result, Cut::of(result));
    }
    link.stage->set_origin(link.origin);
    // Narrowing builds tables, which takes long for a huge image, so an estimate is checked first.
    if (pixels_of(link.stage->input()) > PixelLimit::kMostStreamedPixels) {
      limit.check(*link.stage, pixels_of(absorbed.rect) / pixels_of(link.stage->output()));
    }
    wanted = link.stage->narrow(absorbed);
    limit.check(*link.stage);
    stages.push_back(std::move(link.stage));
  }

  plan.source = wanted.rect;
  const Cut crop{wanted.rect};
  const auto* pixels = std::get_if<ImageView>(&input);
  bool direct = pixels == nullptr && is_packed(out);
  if (!stages.empty()) {
    const Stage& first = *stages.back();
    direct = pixels == nullptr ||
             first.accepts(*pixels, stages.size() == 1 ? out : packed_view(first.output()));
  }
  if (!direct || wanted != crop) add_copy(crop.shape(source), remainder(wanted, crop));
  std::ranges::reverse(stages);
  return plan;
}

Plan plan_unfused(Chain chain) {
  Plan plan{Rect::of(chain.source()), {}};
  // The references take any strides, but only aligned values in this machine's byte order.
  plan.stages.push_back(std::make_unique<CopyStage>(chain.source(), Cut::of(chain.source())));
  for (Chain::Link& link : std::move(chain).take_links()) {
    if (link.stage) {
      link.input = link.stage->input();
      link.cut = link.stage->narrow(Cut::of(link.stage->output()));
    }
    if (link.cut != Cut::of(link.input)) {
      plan.stages.push_back(std::make_unique<CopyStage>(link.input, link.cut));
    }
    if (link.stage) plan.stages.push_back(std::move(link.stage));
  }
  return plan;
}

}  // namespace pixlane::detail
