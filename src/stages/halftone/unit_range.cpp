#include "stages/halftone/unit_range.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "core/fail.h"
#include "stages/copy/copy.h"
#include "stages/survey.h"

namespace pixlane::detail {
namespace {

/// A picture from 0 to 1 stays within this even after a strong sharpening, and is then clamped.
constexpr float kMostMagnitude = 8;

void check_unit_range(const ImageView& rows, bool has_alpha) {
  const int last = rows.shape.channels - 1;
  for (int64_t y = 0; y < rows.shape.height; ++y) {
    for (int64_t x = 0; x < rows.shape.width; ++x) {
      // Resizing can leave a huge colour in a nearly transparent pixel, where it does not show.
      const float opacity =
          has_alpha ? std::clamp(value_at<float>(rows, y, x, last), 0.0F, 1.0F) : 1;
      for (int c = 0; c <= last; ++c) {
        const auto value = value_at<float>(rows, y, x, c);
        const float shown = c < last ? value * opacity : value;
        if (std::abs(shown) <= kMostMagnitude || !std::isfinite(shown)) continue;
        fail(
            "halftone: the image holds the float {:g}, but a picture's floats run from 0 to 1; "
            "scale them first",
            value);
      }
    }
  }
}

class UnitRangeSurvey final : public Survey {
 public:
  UnitRangeSurvey(const Shape& input, bool has_alpha) : input_(input), has_alpha_(has_alpha) {}

  void add(RowSource& in, int64_t top, int64_t bottom) override {
    for_each_strip(input_, top, bottom, [&](int64_t y, int64_t count) {
      check_unit_range(in.rows(y, count), has_alpha_);
    });
  }

 private:
  Shape input_;
  bool has_alpha_;
};

}  // namespace

void UnitRangeStage::reference(const ImageView& in, const MutableImageView& out) const {
  check_unit_range(in, has_alpha_);
  copy_pixels_reference(cut_view(in, {made_}), out);
}

std::unique_ptr<Survey> UnitRangeStage::start_survey() const {
  return std::make_unique<UnitRangeSurvey>(input(), has_alpha_);
}

void UnitRangeStage::run(RowSource& in, int64_t top, const MutableImageView& out,
                         Workspace& /*workspace*/) const {
  const int64_t count = out.shape.height;
  copy_pixels(cut_view(in.rows(made_.top + top, count), {{0, made_.left, count, made_.width}}),
              out);
}

void UnitRangeStage::encode(Jobs& /*jobs*/, const DeviceViews& /*views*/) const {
  throw std::logic_error("a stage of the host was given to a device");
}

}  // namespace pixlane::detail
