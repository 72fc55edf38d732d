#include "stages/adjust/adjust.h"

#include <algorithm>
#include <cmath>

#include "core/numbers.h"
#include "device/launches.h"
#include "stages/adjust/adjust_job.h"
#include "stages/adjust/kernels.h"
#include "stages/survey.h"

namespace pixlane::detail {
namespace {

using Kind = Adjustment::Kind;

/// The mean comes first in a device's scratch, and the tiles' sums after it.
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

AdjustStage::AdjustStage(const Shape& shape, std::span<const Adjustment> adjustments)
    : Stage(shape, shape) {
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

void AdjustStage::survey(RowSource& in, int64_t top, int64_t bottom) {
  for_each_strip(input(), top, bottom, [&](int64_t y, int64_t count) {
    sum_ += adjust({before_contrast()}, in.rows(y, count), nullptr);
  });
}

void AdjustStage::run(RowSource& in, int64_t top, const MutableImageView& out,
                      Workspace& /*workspace*/) const {
  const ImageView rows = in.rows(made_.top + top, out.shape.height);
  adjust({steps_, mean_of(sum_), table_.data()},
         cut_view(rows, {{0, made_.left, out.shape.height, made_.width}}), &out);
}

int64_t AdjustStage::device_scratch_bytes() const {
  if (!surveys()) return 0;
  // Tiles that are 32 items wide, or as wide as a narrower image, are never fewer than the real
  // ones.
  const Shape& shape = input();
  const int64_t tiles =
      divide_up<int64_t>(shape.width, 32) * divide_up<int64_t>(shape.height, kTileItems / 32);
  return kSumsOffset + tiles * int64_t{sizeof(int64_t)};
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
  job.white = white_of(shape.dtype);
  job.levels_per_unit = levels_per_unit(shape.dtype);

  ImageView mean = views.scratch;
  if (surveys()) {
    mean.shape = {1, 1};
    ImageView sums = mean;
    sums.data += kSumsOffset;
    job.work = work_of(views.in, views.in);
    job.work.out = address_of(sums).offset;
    job.count = static_cast<int32_t>(before_contrast().size());
    jobs.add(variant(1), job, views.in, sums);
    jobs.next_phase();
    const MeanJob division{work_in_tiles(sums, mean, 1, 1), shape.height * shape.width,
                           static_cast<int32_t>(job.work.tiles), 1 / job.levels_per_unit};
    jobs.add(adjust_kernels().mean.variant({}), division, sums, mean);
    jobs.next_phase();
  }
  const ImageView in = cut_view(views.in, {made_});
  job.work = work_of(in, views.out);
  job.count = static_cast<int32_t>(steps_.size());
  const Table table =
      table_.empty() ? nullptr
                     : std::make_shared<const std::vector<int32_t>>(table_.begin(), table_.end());
  jobs.add(variant(0), job, in, views.out, {table}, surveys() ? &mean : nullptr);
}

}  // namespace pixlane::detail
