#include "stages/adjust/unit_range.h"

#include <cmath>

#include "core/fail.h"
#include "stages/adjust/rules.h"
#include "stages/copy/copy.h"
#include "stages/survey.h"

namespace pixlane::detail {
namespace {

bool is_far_outside(float value) { return is_out_of_bounds(value) && std::isfinite(value); }

void check_unit_range(const Stage& stage, const ImageView& rows) {
  for (int64_t y = 0; y < rows.shape.height; ++y) {
    for (int64_t x = 0; x < rows.shape.width; ++x) {
      for (int c = 0; c < rows.shape.channels; ++c) {
        const auto value = value_at<float>(rows, y, x, c);
        if (!is_far_outside(value)) continue;
        fail(
            "{}: the image holds the float {:g}, but a picture's floats run from 0 to 1; scale "
            "them first",
            stage.origin(), value);
      }
    }
  }
}

class UnitRangeSurvey final : public Survey {
 public:
  explicit UnitRangeSurvey(const Stage& stage) : stage_(stage) {}

  void add(RowSource& in, int64_t top, int64_t bottom) override {
    for_each_strip(stage_.input(), top, bottom,
                   [&](int64_t y, int64_t count) { check_unit_range(stage_, in.rows(y, count)); });
  }

 private:
  const Stage& stage_;
};

}  // namespace

void UnitRangeStage::reference(const ImageView& in, const MutableImageView& out) const {
  check_unit_range(*this, in);
  copy_pixels_reference(cut_view(in, {made_}), out);
}

std::unique_ptr<Survey> UnitRangeStage::start_survey() const {
  return std::make_unique<UnitRangeSurvey>(*this);
}

void UnitRangeStage::run(RowSource& in, int64_t top, const MutableImageView& out,
                         Workspace& /*workspace*/) const {
  const int64_t count = out.shape.height;
  copy_pixels(cut_view(in.rows(made_.top + top, count), {{0, made_.left, count, made_.width}}),
              out);
}

void UnitRangeStage::encode(Jobs& /*jobs*/, const DeviceViews& /*views*/) const {
  fail<DeviceError>("{} of float32 runs only on the CPU", origin());
}

}  // namespace pixlane::detail
