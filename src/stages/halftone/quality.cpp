#include "stages/halftone/quality.h"

#include "core/once.h"
#include "core/views.h"
#include "stages/halftone/gaussians.h"
#include "stages/halftone/kernels.h"
#include "stages/halftone/quality_rules.h"

namespace pixlane::detail {
namespace {

constexpr int64_t kSide = 2 * kBlurReach + 1;

double blurred_term(const Compared& images, int term, int64_t top, int64_t left) {
  const auto unit = [&](const ImageView& image, int64_t y, int64_t x) {
    return to_unit_of(image) * (image.shape.dtype == DType::kUint8
                                    ? value_at<uint8_t>(image, top + y, left + x, 0)
                                    : value_at<uint16_t>(image, top + y, left + x, 0));
  };
  const auto& blurs = made_once([] { return std::array{ssim_window(), eye_blur()}; });
  const double* const weights = blurs[term == kToneTerm ? 1 : 0].data();
  std::array<double, kSide> rows{};
  for (int64_t y = 0; y < kSide; ++y) {
    std::array<double, kSide> row{};
    for (int64_t x = 0; x < kSide; ++x) {
      row[x] = term_of(term, unit(images[0], y, x), unit(images[1], y, x));
    }
    rows[y] = blurred_exactly(&row[kBlurReach], 1, weights);
  }
  return blurred_exactly(&rows[kBlurReach], 1, weights);
}

}  // namespace

Shape windows_of(const Shape& shape) { return {shape.height - kSide + 1, shape.width - kSide + 1}; }

double to_unit_of(const ImageView& image) {
  return 1.0 / (image.shape.dtype == DType::kUint8 ? UINT8_MAX : UINT16_MAX);
}

std::vector<QualitySums> quality_reference(const Compared& images) {
  const Shape windows = windows_of(images[0].shape);
  std::vector<QualitySums> parts;
  for (int64_t i = 0; i < windows.height * windows.width; ++i) {
    std::array<double, kTerms> blurs{};
    for (int term = 0; term < kTerms; ++term) {
      blurs[term] = blurred_term(images, term, i / windows.width, i % windows.width);
    }
    if (i % 1024 == 0) parts.emplace_back();
    parts.back().ssim += in_fixed_point(ssim_of(blurs[0], blurs[1], blurs[2], blurs[3], blurs[4]));
    parts.back().tone += in_fixed_point(blurs[kToneTerm] * blurs[kToneTerm]);
  }
  return parts;
}

Shape quality_sums_shape(const Shape& shape) {
  const Shape windows = windows_of(shape);
  const int64_t tiles =
      divide_up<int64_t>(windows.height, kBlurSide) * divide_up<int64_t>(windows.width, kBlurSide);
  return {1, 2 * tiles, 1, DType::kInt64, Layout::kVector};
}

void add_quality(Jobs& jobs, const Compared& images, const ImageView& sums) {
  jobs.require_doubles("halftone_quality");
  ImageView centres = sums;
  centres.shape = windows_of(images[0].shape);
  QualityJob job{};
  job.work = work_in_tiles(images[0], centres, kBlurSide, kBlurSide);
  std::ranges::copy(ssim_window(), job.window);
  std::ranges::copy(eye_blur(), job.eye);
  job.side_pitch = images[1].strides.row_bytes;
  for (size_t i = 0; i < images.size(); ++i) {
    job.to_unit[i] = to_unit_of(images[i]);
    job.value_bytes[i] = static_cast<int32_t>(size_of(images[i].shape.dtype));
  }
  jobs.add(halftone_kernels().quality.variant({}), job, images[0], sums, {}, &images[1]);
}

std::array<double, 2> quality_means(std::span<const QualitySums> parts, const Shape& shape) {
  const auto mean = [&](int64_t QualitySums::* member) {
    __extension__ __int128 sum = 0;
    for (const QualitySums& part : parts) sum += part.*member;
    const Shape windows = windows_of(shape);
    return static_cast<double>(sum) * 0x1p-48 / static_cast<double>(windows.height * windows.width);
  };
  return {mean(&QualitySums::ssim), mean(&QualitySums::tone)};
}

}  // namespace pixlane::detail
