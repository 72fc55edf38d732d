#include "stages/threshold/global.h"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstring>

#include "device/launches.h"
#include "stages/enhance/counts.h"
#include "stages/scratch.h"
#include "stages/threshold/kernels.h"
#include "stages/threshold/rules.h"

namespace pixlane::detail {
namespace {

constexpr Shape kLevelShape{1, 1, 1, DType::kInt32};

int32_t level_for(double threshold, DType dtype) {
  if (dtype == DType::kFloat32) {
    const float nearest =
        threshold < -FLT_MAX ? -INFINITY : static_cast<float>(std::min<double>(threshold, FLT_MAX));
    return std::bit_cast<int32_t>(nearest);
  }
  return static_cast<int32_t>(
      std::clamp(std::floor(threshold), -1.0, static_cast<double>(levels_of(dtype) - 1)));
}

void compare_plainly(int32_t level, const ImageView& in, const MutableImageView& out) {
  const auto bytes = static_cast<int>(size_of(in.shape.dtype));
  for (int64_t y = 0; y < out.shape.height; ++y) {
    for (int64_t x = 0; x < out.shape.width; ++x) {
      uint32_t value = 0;
      std::memcpy(&value, in.at(y, x), bytes);
      set_value<uint8_t>(out, y, x, 0, is_above(value, level, bytes) ? UINT8_MAX : 0);
    }
  }
}

/// If `found` is not null, the level is there instead.
void add_comparing(Jobs& jobs, ImageView in, ImageView out, int32_t level, const ImageView* found) {
  join_rows(in, out);
  const CompareJob job{work_in_quads(in, out), level, found != nullptr ? 1 : 0,
                       static_cast<int32_t>(size_of(in.shape.dtype))};
  jobs.add(threshold_kernels().compare_with_level.variant({}), job, in, out, {}, found);
}

}  // namespace

FixedThresholdStage::FixedThresholdStage(const Shape& input, double threshold)
    : PointStage(input, bilevel_shape(input)), level_(level_for(threshold, input.dtype)) {}

void FixedThresholdStage::reference(const ImageView& in, const MutableImageView& out) const {
  compare_plainly(level_, in, out);
}

void FixedThresholdStage::map(const ImageView& in, const MutableImageView& out) const {
  compare_with_level(level_, in, out);
}

void FixedThresholdStage::encode(Jobs& jobs, const DeviceViews& views) const {
  add_comparing(jobs, views.in, views.out, level_, nullptr);
}

int32_t SurveyedThresholdStage::level_of(std::span<const int64_t> counts) const {
  return (is_otsu_ ? otsu_level : mean_level)(counts.data(), static_cast<int>(counts.size()));
}

void SurveyedThresholdStage::reference(const ImageView& in, const MutableImageView& out) const {
  compare_plainly(level_of(counts_of(in)), cut_view(in, {made()}), out);
}

class SurveyedThresholdStage::Level final : public Counts {
 public:
  explicit Level(const SurveyedThresholdStage& stage) : Counts(stage.input()), stage_(stage) {}
  void finish() override { level_ = stage_.level_of(counts()); }
  [[nodiscard]] int32_t level() const { return level_; }

 private:
  const SurveyedThresholdStage& stage_;
  int32_t level_ = 0;
};

std::unique_ptr<Survey> SurveyedThresholdStage::start_survey() const {
  return std::make_unique<Level>(*this);
}

void SurveyedThresholdStage::run(RowSource& in, int64_t top, const MutableImageView& out,
                                 Workspace& workspace) const {
  const ImageView rows = in.rows(made().top + top, out.shape.height);
  compare_with_level(workspace.survey_as<Level>().level(),
                     cut_view(rows, {{0, made().left, rows.shape.height, made().width}}), out);
}

int64_t SurveyedThresholdStage::device_scratch_bytes() const {
  return room_for(counts_shape()) + room_for(kLevelShape);
}

void SurveyedThresholdStage::encode(Jobs& jobs, const DeviceViews& views) const {
  if (is_otsu_) jobs.require_doubles("Otsu's threshold");
  ImageView scratch = views.scratch;
  const ImageView counts = take_from(scratch, counts_shape());
  const ImageView level = take_from(scratch, kLevelShape);
  add_counting(jobs, views.in, 1, {input().height, input().width}, counts);
  const FindLevelJob job{work_in_tiles(counts, level, 1, 1),
                         static_cast<int32_t>(counts.shape.width), is_otsu_ ? 1 : 0};
  jobs.add(threshold_kernels().find_level.variant({}), job, counts, level);
  jobs.next_phase();
  add_comparing(jobs, cut_view(views.in, {made()}), views.out, 0, &level);
}

}  // namespace pixlane::detail
