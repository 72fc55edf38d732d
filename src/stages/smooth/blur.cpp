#include "stages/smooth/blur.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "device/launches.h"
#include "stages/copy/copy.h"
#include "stages/scratch.h"
#include "stages/smooth/kernels.h"
#include "stages/smooth/rules.h"

namespace pixlane::detail {
namespace {

constexpr int64_t kMostTaps = 2 * static_cast<int64_t>(kLargestPillowSigma) + 3;
/// Up to here, adding up a box's rows is as quick as keeping their sum.
constexpr int64_t kMostPlainReach = 3;

int64_t reach_of(const ExtendedBox& box) { return box.radius + 1; }
int64_t taps_of(const ExtendedBox& box) { return 2 * reach_of(box) + 1; }

/// Blurs the rows of `in`.
void blur_rows_plainly(const ExtendedBox& box, const ImageView& in, const MutableImageView& out) {
  for (int64_t y = 0; y < in.shape.height; ++y) {
    for (int64_t x = 0; x < in.shape.width; ++x) {
      for (int c = 0; c < in.shape.channels; ++c) {
        const auto at = [&](int64_t k) -> uint32_t {
          return value_at<uint8_t>(in, y, std::clamp<int64_t>(x + k, 0, in.shape.width - 1), c);
        };
        uint32_t inner = 0;
        for (int64_t k = -box.radius; k <= box.radius; ++k) inner += at(k);
        set_value<uint8_t>(out, y, x, c,
                           box_mean(box, inner, at(-reach_of(box)) + at(reach_of(box))));
      }
    }
  }
}

}  // namespace

ExtendedBox box_for(double sigma) {
  // The types of these steps are Pillow's, since their rounding decides the weights.
  const auto deviation = static_cast<float>(sigma);
  const float variance = deviation * deviation / PillowBlurStage::kPasses;
  const auto length = static_cast<float>(std::sqrt(12.0 * variance + 1));
  const auto whole = static_cast<float>(std::floor((length - 1.0) / 2));
  const float fraction = (2 * whole + 1) * (whole * (whole + 1) - 3 * variance) /
                         (6 * (variance - (whole + 1) * (whole + 1)));
  const float radius = whole + fraction;
  ExtendedBox box{static_cast<int32_t>(radius), static_cast<uint32_t>(0x1p24F / (radius * 2 + 1)),
                  0};
  box.edge_weight = ((1U << 24) - (2 * box.radius + 1) * box.weight) / 2;
  return box;
}

CpuBox::CpuBox(const ExtendedBox& exact) : box(exact) {
  constexpr int32_t kMostEdges = 2 * UINT8_MAX;
  const int32_t most = kMostEdges * (2 * box.radius + 1);
  if (most > INT16_MAX) return;
  // Half of an odd weight is rounded, and the edges' weight was rounded down. With d for 2I - nE,
  // the sum is then off by (d - E) / 2, or (-d - E) / 2, which must not pass a multiple of 2^23.
  // At d = 0 it can pass only an odd multiple, which changes no result.
  for (const int32_t sign : {1, -1}) {
    const uint32_t half = (box.weight - sign * static_cast<int32_t>(box.weight % 2)) / 2;
    int32_t crossings = 0;
    for (int32_t d = -most; box.weight % 2 != 0 && d <= most; ++d) {
      const int32_t twice = 2 * static_cast<int32_t>(half * d % (1U << 23)) + sign * d;
      crossings += static_cast<int32_t>(d != 0 && (twice < kMostEdges || twice >= 1 << 24));
    }
    if (crossings > 0) continue;
    half_weight = static_cast<int32_t>(half);
    return;
  }
}

PillowBlurStage::PillowBlurStage(const Shape& shape, const ExtendedBox& vertical,
                                 const ExtendedBox& horizontal)
    : WindowStage(shape,
                  {2 * reach_of(vertical) * kPasses + 1, 2 * reach_of(horizontal) * kPasses + 1},
                  Border::kReplicate),
      vertical_(vertical),
      horizontal_(horizontal),
      down_(vertical),
      along_(horizontal) {}

Rect PillowBlurStage::made() const {
  return {source_row(window().height / 2), source_column(window().width / 2), output().height,
          output().width};
}

void PillowBlurStage::reference(const ImageView& in, const MutableImageView& out) const {
  Image blurred(interleaved(in.shape));
  copy_pixels_reference(in, blurred.mutable_view());
  for (int pass = 0; pass < 2 * kPasses; ++pass) {
    const Cut axis{.rect = Rect::of(in.shape), .transpose = pass >= kPasses};
    Image next(blurred.shape());
    blur_rows_plainly(axis.transpose ? vertical_ : horizontal_, cut_view(blurred.view(), axis),
                      cut_view(next.mutable_view(), axis));
    blurred = std::move(next);
  }
  copy_pixels_reference(cut_view(blurred.view(), {made()}), out);
}

/// A thread's scratch: for each vertical pass, a ring of the rows that it reads. Level 0 has been
/// through the horizontal passes, and each later level through one more vertical one. For a
/// large box, each level has a running sum of rows too.
class PillowBlurStage::Rings {
 public:
  explicit Rings(const PillowBlurStage& stage)
      : stage_(stage),
        channels_(stage.input().channels),
        margin_(round_up(reach_of(stage.horizontal_) * channels_, kLineSlack)),
        line_(round_up(stage.input().width * channels_, kLineSlack) + 2 * margin_ + kLineSlack),
        made_(stage.made()) {}

  [[nodiscard]] int64_t bytes() const {
    return kCacheLine + 2 * line_ * (kSpares + kPasses * taps_of(stage_.vertical_));
  }

  void run(RowSource& in, int64_t top, const MutableImageView& out, Workspace& workspace) {
    next_ = reinterpret_cast<int64_t*>(workspace.scratch);
    lines_ = reinterpret_cast<uint16_t*>(workspace.scratch + kCacheLine);
    const int64_t first = made_.top + top;
    if (workspace.held_end == 0) std::memset(workspace.scratch, 0, bytes());
    if (workspace.held_end == 0 || workspace.held_end != top) {
      for (int level = 0; level < kPasses; ++level) {
        next_[level] = std::max<int64_t>(first - (kPasses - level) * reach_of(stage_.vertical_), 0);
        has_sum(level) = 0;
      }
    }
    workspace.held_end = top + out.shape.height;
    source_top_ = std::min(next_[0], stage_.input().height - 1);
    const int64_t end =
        std::min(first + out.shape.height + stage_.window().height / 2, stage_.input().height);
    source_ = in.rows(source_top_, end - source_top_);
    for (int64_t y = 0; y < out.shape.height; ++y) {
      blur_down(kPasses - 1, first + y, spare(0));
      narrow_line(spare(0), values(), out.at(y));
    }
  }

 private:
  /// Two lines to pass between, one for sums along a line, and the running sums.
  static constexpr int64_t kSpares = 3 + kPasses;

  [[nodiscard]] int64_t& has_sum(int level) const { return next_[kPasses + level]; }
  [[nodiscard]] int64_t values() const { return made_.width * channels_; }
  [[nodiscard]] uint16_t* spare(int64_t which) const { return lines_ + which * line_ + margin_; }
  [[nodiscard]] uint16_t* row(int level, int64_t y) const {
    const int64_t taps = taps_of(stage_.vertical_);
    return spare(kSpares + level * taps + y % taps);
  }

  /// Makes row `y` of the level after `level`.
  void blur_down(int level, int64_t y, uint16_t* out) {
    const int64_t reach = reach_of(stage_.vertical_);
    const int64_t last = stage_.input().height - 1;
    for (int64_t& next = next_[level]; next <= std::min(y + reach, last); ++next) {
      level == 0 ? blur_along(next, row(0, next)) : blur_down(level - 1, next, row(level, next));
    }
    const auto at = [&](int64_t k) { return row(level, std::clamp<int64_t>(y + k, 0, last)); };
    uint16_t* const sum = spare(3 + level);
    if (has_sum(level) != 0) {
      slide_sum(at(reach - 1), at(-reach), values(), sum);
    } else {
      for (int64_t k = -reach; k <= reach; ++k) taps_[k + reach] = at(k);
      if (reach <= kMostPlainReach) {
        box_pass(stage_.down_, std::span(taps_).first(2 * reach + 1), values(), out);
        return;
      }
      sum_lines(std::span(taps_).subspan(1, 2 * reach - 1), values(), sum);
      has_sum(level) = 1;
    }
    const std::array<const uint16_t*, 3> taps{at(-reach), sum, at(reach)};
    box_pass(stage_.down_, taps, values(), out);
  }

  /// Returns the taps for the boxes around `count` values. A large box is added up from blocks.
  std::span<const uint16_t* const> taps_around(const uint16_t* line, int64_t count) {
    const int64_t reach = reach_of(stage_.horizontal_);
    size_t taps = 0;
    int64_t k = -reach;
    if (reach > 2 * kMostPlainReach) {
      const auto block = static_cast<int64_t>(std::sqrt(2 * reach));
      const int64_t blocks = (2 * reach - 1) / block;
      for (int64_t i = 0; i < block; ++i) taps_[i] = line + (1 - reach + i) * channels_;
      uint16_t* const sums = spare(2) - margin_;
      sum_lines(std::span(taps_).first(block), count + (blocks - 1) * block * channels_, sums);
      taps_[taps++] = line - reach * channels_;
      for (int64_t i = 0; i < blocks; ++i) taps_[taps++] = sums + i * block * channels_;
      k += 1 + blocks * block;
    }
    for (; k <= reach; ++k) taps_[taps++] = line + k * channels_;
    return std::span(taps_).first(taps);
  }

  void blur_along(int64_t y, uint16_t* out) {
    const int64_t reach = reach_of(stage_.horizontal_);
    const int64_t count = stage_.input().width * channels_;
    widen_line(source_.at(y - source_top_), count, spare(0));
    for (int pass = 0; pass < kPasses; ++pass) {
      uint16_t* const line = spare(pass % 2);
      for (int64_t i = 0; i < reach * channels_; ++i) {
        line[-1 - i] = line[channels_ - 1 - i];
        line[count + i] = line[count + i - channels_];
      }
      const bool is_last = pass + 1 == kPasses;
      const int64_t made = is_last ? values() : count;
      box_pass(stage_.along_, taps_around(line + (is_last ? made_.left * channels_ : 0), made),
               made, is_last ? out : spare(1 - pass % 2));
    }
  }

  const PillowBlurStage& stage_;
  int64_t channels_;
  int64_t margin_;  // In values, on each side of a line.
  int64_t line_;    // From one line to the next.
  Rect made_;
  int64_t* next_ = nullptr;  // For each level, the first row that its ring lacks.
  uint16_t* lines_ = nullptr;
  ImageView source_;
  int64_t source_top_ = 0;
  std::array<const uint16_t*, kMostTaps> taps_{};
};

Needs PillowBlurStage::needs() const {
  return {.scratch_bytes = Rings(*this).bytes(), .extra_work_bytes = 4 * input().bytes()};
}

void PillowBlurStage::run(RowSource& in, int64_t top, const MutableImageView& out,
                          Workspace& workspace) const {
  Rings(*this).run(in, top, out, workspace);
}

int64_t PillowBlurStage::device_scratch_bytes() const { return 2 * room_for(input()); }

void PillowBlurStage::encode(Jobs& jobs, const DeviceViews& views) const {
  const Shape shape = interleaved(input());
  ImageView scratch = views.scratch;
  const std::array between{take_from(scratch, shape), take_from(scratch, shape)};
  ImageView in = views.in;
  for (int pass = 0; pass < 2 * kPasses; ++pass) {
    const bool is_vertical = pass >= kPasses;
    const bool is_last = pass + 1 == 2 * kPasses;
    const ImageView& out = is_last ? views.out : between[pass % 2];
    const Rect part = is_last ? made() : Rect::of(shape);
    const BoxPassJob job{work_in_items(in, out, divide_up<int64_t>(out.shape.row_bytes(), 4)),
                         is_vertical ? vertical_ : horizontal_,
                         is_vertical ? 1 : 0,
                         shape.channels,
                         static_cast<int32_t>(is_vertical ? shape.height : shape.width),
                         static_cast<int32_t>(part.top),
                         static_cast<int32_t>(part.left)};
    jobs.add(smooth_kernels().box_pass.variant({}), job, in, out);
    jobs.next_phase();
    in = out;
  }
}

}  // namespace pixlane::detail
