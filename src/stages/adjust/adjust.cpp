#include "stages/adjust/adjust.h"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <numeric>

#include "core/numbers.h"
#include "device/launches.h"
#include "stages/adjust/kernels.h"
#include "stages/adjust/rules.h"
#include "stages/survey.h"

namespace pixlane::detail {
namespace {

using Kind = Adjustment::Kind;

/// The `Findings` come first in a device's scratch, and the tiles' sums after it.
constexpr int64_t kSumsOffset = 16;

int64_t adjust(const AdjustProgram& program, const ImageView& in, const MutableImageView* out) {
  return (in.shape.dtype == DType::kUint8 ? adjust_bytes : adjust_values)(program, in, out);
}

/// Bytes go by quads, and other types by pixels.
Work work_of(ImageView in, ImageView out) {
  join_rows(in, out);
  return in.shape.dtype == DType::kUint8 ? work_in_quads(in, out)
                                         : work_in_items(in, out, out.shape.width);
}

}  // namespace

AdjustStage::AdjustStage(const Shape& shape, std::span<const Adjustment> adjustments, float white)
    : Stage(shape, shape), white_(white) {
  const bool bytes = shape.dtype == DType::kUint8;
  for (const auto& [kind, amount] : adjustments) {
    // With this limit, no product is infinite.
    steps_.push_back({kind, static_cast<float>(std::min(amount, 0x1p100))});
    if (bytes && kind == Kind::kHue) {
      steps_.back().amount = static_cast<uint8_t>(static_cast<int>(amount * 255));
    }
    for (int value = 0; bytes && kind == Kind::kGamma && value < 256; ++value) {
      table_.push_back(static_cast<uint8_t>((256 - 1e-3) * std::pow(value / 255.0, amount)));
    }
  }
}

std::span<const AdjustProgram::Step> AdjustStage::before_contrast() const {
  return {steps_.begin(), std::ranges::find(steps_, Kind::kContrast, &AdjustProgram::Step::kind)};
}

std::vector<uint16_t> AdjustStage::as_table() const {
  const auto is_table = [](const AdjustProgram::Step& step) {
    return step.kind == Kind::kBrightness || step.kind == Kind::kGamma;
  };
  if (input().dtype != DType::kUint8 || !std::ranges::all_of(steps_, is_table)) return {};
  std::array<uint8_t, 256> ramp{};
  std::array<uint8_t, 256> result{};
  std::iota(ramp.begin(), ramp.end(), 0);
  const MutableImageView out(result.data(), {1, 256});
  adjust({steps_, white_, 0, table_.data()}, {ramp.data(), {1, 256}}, &out);
  return {result.begin(), result.end()};
}

Cut AdjustStage::plan(const Cut& wanted) {
  Cut needed = wanted;
  if (surveys()) needed.rect = Rect::of(input());
  const Rect& all = needed.rect;
  const Rect& part = wanted.rect;
  made_ = {wanted.flip_y ? all.bottom() - part.bottom() : part.top - all.top,
           wanted.flip_x ? all.right() - part.right() : part.left - all.left, part.height,
           part.width};
  if (wanted.transpose) made_ = {made_.left, made_.top, made_.width, made_.height};
  return needed;
}

float AdjustStage::mean_of(int64_t sum) const {
  const int64_t pixels = input().height * input().width;
  const int64_t level = (sum + pixels / 2) / pixels;
  return static_cast<float>(level) / levels_per_unit(input().dtype);
}

class AdjustStage::Sums final : public Survey {
 public:
  explicit Sums(const AdjustStage& stage) : stage_(stage) {}

  void add(RowSource& in, int64_t top, int64_t bottom) override {
    int64_t own_levels = 0;
    RangeSums own_range{};
    for_each_strip(stage_.input(), top, bottom, [&](int64_t y, int64_t count) {
      const ImageView rows = in.rows(y, count);
      if (stage_.has_contrast() && own_range[kOutliers] == 0) {
        own_levels += adjust({stage_.before_contrast(), stage_.white_}, rows, nullptr);
      }
      if (stage_.is_float()) add_float_range(rows, stage_.has_contrast(), own_range);
    });
    const std::scoped_lock lock(mutex_);
    levels += own_levels;
    for (int i = 0; i < kRangeSums; ++i) range[i] += own_range[i];
  }

  int64_t levels = 0;
  RangeSums range{};

 private:
  const AdjustStage& stage_;
  std::mutex mutex_;
};

std::unique_ptr<Survey> AdjustStage::start_survey() const { return std::make_unique<Sums>(*this); }

void AdjustStage::run(RowSource& in, int64_t top, const MutableImageView& out,
                      Workspace& workspace) const {
  const ImageView rows = cut_view(in.rows(made_.top + top, out.shape.height),
                                  {{0, made_.left, out.shape.height, made_.width}});
  if (is_float() && workspace.survey_as<Sums>().range[kOutliers] > 0) {
    const float mean = unbounded_mean(workspace.survey_as<Sums>().range.data());
    adjust_unbounded_values({steps_, white_, mean}, rows, out);
    return;
  }
  const float mean = has_contrast() ? mean_of(workspace.survey_as<Sums>().levels) : 0;
  adjust({steps_, white_, mean, table_.data()}, rows, &out);
}

int64_t AdjustStage::device_scratch_bytes() const {
  if (!surveys()) return 0;
  // Tiles that are 32 items wide, or as wide as a narrower image, are never fewer than the real
  // ones.
  const Shape& shape = input();
  const int64_t tiles =
      divide_up<int64_t>(shape.width, 32) * divide_up<int64_t>(shape.height, kTileItems / 32);
  return kSumsOffset + (is_float() ? 1 + kRangeSums : 1) * tiles * int64_t{sizeof(int64_t)};
}

void AdjustStage::encode(Jobs& jobs, const DeviceViews& views) const {
  static_assert(static_cast<int>(Kind::kContrast) == kJobContrast &&
                static_cast<int>(Kind::kSaturation) == kJobSaturation &&
                static_cast<int>(Kind::kHue) == kJobHue &&
                static_cast<int>(Kind::kGamma) == kJobGamma);
  const Shape& shape = input();
  const bool bytes = shape.dtype == DType::kUint8;
  if (!bytes) jobs.require_exact_floats("adjusting the colour of a uint16 or float32 image");
  const auto variant = [&](int survey) {
    return bytes ? adjust_kernels().adjust_bytes.variant({survey, shape.channels})
                 : adjust_kernels().adjust_values.variant({survey});
  };
  AdjustJob job{};
  for (size_t i = 0; i < steps_.size(); ++i) {
    job.kinds[i] = static_cast<int32_t>(steps_[i].kind);
    job.amounts[i] = steps_[i].amount;
  }
  job.channels = shape.channels;
  job.value_bytes = static_cast<int32_t>(size_of(shape.dtype));
  job.white = white_;
  job.levels_per_unit = levels_per_unit(shape.dtype);

  ImageView findings = views.scratch;
  if (surveys()) {
    findings.shape = {1, 1};
    job.work = work_of(views.in, views.in);
    const auto tiles = static_cast<int32_t>(job.work.tiles);
    ImageView sums = findings;
    sums.data += kSumsOffset;
    ImageView range = sums;
    RangeJob range_job{job.work, shape.channels, tiles};
    if (is_float()) {
      range.data += tiles * sizeof(int64_t);
      range_job.work.out = address_of(range).offset;
      jobs.add(adjust_kernels().float_range.variant({1}), range_job, views.in, range);
    }
    if (has_contrast()) {
      job.work.out = address_of(sums).offset;
      job.count = static_cast<int32_t>(before_contrast().size());
      jobs.add(variant(1), job, views.in, sums);
    }
    jobs.next_phase();
    if (is_float()) {
      range_job.work = work_in_tiles(range, findings, 1, 1);
      jobs.add(adjust_kernels().float_range.variant({0}), range_job, range, findings);
    }
    if (has_contrast()) {
      const MeanJob division{work_in_tiles(sums, findings, 1, 1), shape.height * shape.width, tiles,
                             1 / job.levels_per_unit};
      jobs.add(adjust_kernels().mean.variant({}), division, sums, findings);
    }
    jobs.next_phase();
  }
  const ImageView in = cut_view(views.in, {made_});
  job.work = work_of(in, views.out);
  job.count = static_cast<int32_t>(steps_.size());
  const Table table =
      table_.empty() ? nullptr
                     : std::make_shared<const std::vector<int32_t>>(table_.begin(), table_.end());
  jobs.add(variant(0), job, in, views.out, {table}, surveys() ? &findings : nullptr);
}

}  // namespace pixlane::detail
