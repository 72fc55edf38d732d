#include "stages/halftone/screen.h"

#include "stages/halftone/kernels.h"
#include "stages/halftone/rules.h"

namespace pixlane::detail {
namespace {

/// `lift_of` takes the greatest fraction, in steps of `kLevelBits`, that still rounds down.
template <class T, class LiftOf>
void fill(Screen& screen, const Mask& mask, const LiftOf& lift_of) {
  std::vector<int32_t> lifts;
  lifts.reserve(mask.ranks.size());
  for (const int64_t rank : mask.ranks) {
    lifts.push_back(
        lift_of(static_cast<int32_t>((2 * rank + 1) * (kLevelStep / 2) / std::ssize(mask.ranks))));
  }
  for (int64_t y = 0; y < mask.side; ++y) {
    for (int64_t x = 0; x < screen.period + Screen::kOverrun; ++x) {
      const auto lift = static_cast<T>(lifts[y * mask.side + x % mask.side]);
      const auto bytes = std::as_bytes(std::span(&lift, 1));
      screen.rows.insert(screen.rows.end(), bytes.begin(), bytes.end());
    }
  }
  screen.lifts = table_of(std::move(lifts));
}

}  // namespace

Screen::Screen(const Mask& mask, int bits)
    : side(mask.side), period(round_up<int64_t>(kOverrun, side)) {
  fill<uint16_t>(*this, mask, [&](int32_t threshold) {
    return (kLevelStep - 1 - threshold) >> (kLevelBits - bits);
  });
}

Screen::Screen(const Mask& mask, std::span<const int32_t> positions)
    : side(mask.side),
      scale(divide_up(1 << 16, static_cast<int>(positions.size()))),
      period(round_up<int64_t>(kOverrun, side)) {
  fill<uint8_t>(*this, mask, [&](int32_t threshold) {
    return static_cast<int32_t>(positions.end() - std::ranges::upper_bound(positions, threshold));
  });
}

ScreenStage::ScreenStage(const Shape& input, std::shared_ptr<const Screen> screen,
                         Quantiser quantiser, int64_t top, int64_t left)
    : Stage(input, dots_shape(input)),
      screen_(std::move(screen)),
      quantiser_(quantiser),
      top_(top),
      left_(left) {}

Cut ScreenStage::plan(const Cut& wanted) {
  top_ = (top_ + wanted.rect.top) % screen_->side;
  left_ = (left_ + wanted.rect.left) % screen_->side;
  return wanted;
}

void ScreenStage::reference(const ImageView& in, const MutableImageView& out) const {
  const int64_t side = screen_->side;
  for (int64_t y = 0; y < in.shape.height; ++y) {
    for (int64_t x = 0; x < in.shape.width; ++x) {
      const int position = in.shape.dtype == DType::kUint8 ? value_at<uint8_t>(in, y, x, 0)
                                                           : value_at<uint16_t>(in, y, x, 0);
      const int lift = (*screen_->lifts)[(top_ + y) % side * side + (left_ + x) % side];
      set_value(out, y, x, 0,
                static_cast<uint8_t>(screened(quantiser_, screen_->scale, position, lift)));
    }
  }
}

void ScreenStage::encode(Jobs& jobs, const DeviceViews& views) const {
  const ScreenJob job{work_in_quads(views.in, views.out),
                      quantiser_,
                      screen_->scale,
                      static_cast<int32_t>(size_of(input().dtype)),
                      screen_->side,
                      static_cast<int32_t>(top_),
                      static_cast<int32_t>(left_)};
  jobs.add(halftone_kernels().screen.variant({}), job, views.in, views.out, {screen_->lifts});
}

}  // namespace pixlane::detail
