#include "stages/halftone/points.h"

#include <algorithm>
#include <cmath>

#include "stages/halftone/kernels.h"
#include "stages/halftone/rules.h"

namespace pixlane::detail {
namespace {

Shape shape_with(const Shape& shape, DType dtype, int channels) {
  return {shape.height, shape.width, channels, dtype, channels == 1 ? Layout::kHw : Layout::kHwc};
}

int32_t value_bytes_of(const Shape& shape) { return static_cast<int32_t>(size_of(shape.dtype)); }

/// Stores the low bytes of `word` as the pixel's values.
void set_pixel(const MutableImageView& out, int64_t y, int64_t x, uint32_t word) {
  const int bytes = value_bytes_of(out.shape);
  for (int c = 0; c < out.shape.channels; ++c, word >>= 8 * bytes) {
    std::memcpy(out.at(y, x, c), &word, bytes);
  }
}

template <class Job>
void add_job(Jobs& jobs, const KernelFamily& family, Job job, DeviceViews views, Table table) {
  join_rows(views.in, views.out);
  job.work = work_in_quads(views.in, views.out);
  jobs.add(family.variant({}), job, views.in, views.out, {std::move(table)});
}

}  // namespace

OnPaperStage::OnPaperStage(const Shape& input, double white, DType dtype, const PerChannel& colour)
    : PointStage(input, shape_with(input, dtype, input.channels)),
      scale_(static_cast<float>(1 / white)) {
  const double most = dtype == DType::kUint8 ? UINT8_MAX : UINT16_MAX;
  for (int i = 0; i < 4; ++i) {
    paper_.levels[i] = static_cast<int32_t>(std::lround(colour[i % 3] / UINT8_MAX * most));
    paper_.units[i] = static_cast<float>(paper_.levels[i] / most);
  }
}

double OnPaperStage::level_for(double value) const {
  const int white = output().dtype == DType::kUint8 ? UINT8_MAX : UINT16_MAX;
  if (value < 0) return -1;
  // Integers above a value are those above its floor.
  const double lowest = input().dtype == DType::kFloat32 ? value : std::floor(value);
  return on_paper(unit_of(static_cast<float>(std::min(lowest, 1e9)), scale_), 1, white, white, 1);
}

void OnPaperStage::reference(const ImageView& in, const MutableImageView& out) const {
  const int channels = in.shape.channels;
  const int white = out.shape.dtype == DType::kUint8 ? UINT8_MAX : UINT16_MAX;
  const auto unit = [&](int64_t y, int64_t x, int c) {
    return with_type(in.shape.dtype, [&]<class T>(T) {
      return unit_of(static_cast<float>(value_at<T>(in, y, x, c)), scale_);
    });
  };
  for (int64_t y = 0; y < in.shape.height; ++y) {
    for (int64_t x = 0; x < in.shape.width; ++x) {
      const float alpha = channels % 2 == 0 ? unit(y, x, channels - 1) : 1;
      for (int c = 0; c < channels; ++c) {
        set_pixel(plane_of(out, c), y, x,
                  on_paper(unit(y, x, c), alpha, white, paper_.levels[c], paper_.units[c]));
      }
    }
  }
}

void OnPaperStage::encode(Jobs& jobs, const DeviceViews& views) const {
  OnPaperJob job{
      {}, value_bytes_of(input()), value_bytes_of(output()), input().channels, scale_, {}, {}};
  std::ranges::copy(paper_.levels, job.paper);
  std::ranges::copy(paper_.units, job.paper_units);
  add_job(jobs, halftone_kernels().on_paper, job, views, {});
}

LookUpStage::LookUpStage(const Shape& input, DType dtype, int channels, Table table)
    : PointStage(input, shape_with(input, dtype, channels)), table_(std::move(table)) {}

void LookUpStage::reference(const ImageView& in, const MutableImageView& out) const {
  for (int64_t y = 0; y < in.shape.height; ++y) {
    for (int64_t x = 0; x < in.shape.width; ++x) {
      const size_t value = in.shape.dtype == DType::kUint8 ? value_at<uint8_t>(in, y, x, 0)
                                                           : value_at<uint16_t>(in, y, x, 0);
      set_pixel(out, y, x, table_->at(value));
    }
  }
}

void LookUpStage::encode(Jobs& jobs, const DeviceViews& views) const {
  const LookUpJob job{{}, value_bytes_of(input()), static_cast<int32_t>(output().pixel_bytes())};
  add_job(jobs, halftone_kernels().look_up, job, views, table_);
}

GamutStage::GamutStage(const Shape& input, Table table)
    : PointStage(input, shape_with(input, DType::kUint16, 2)),
      table_(std::move(table)),
      pure_count_((static_cast<int>(table_->size()) - kGamutNodes * kGamutNodes * kGamutNodes) /
                  2) {}

void GamutStage::reference(const ImageView& in, const MutableImageView& out) const {
  for (int64_t y = 0; y < in.shape.height; ++y) {
    for (int64_t x = 0; x < in.shape.width; ++x) {
      uint32_t rgb = 0;
      for (int c = 0; c < 3; ++c) rgb |= uint32_t{value_at<uint8_t>(in, y, x, c)} << 8 * c;
      set_pixel(out, y, x, colour_to_diffuse(table_->data(), pure_count_, rgb));
    }
  }
}

void GamutStage::encode(Jobs& jobs, const DeviceViews& views) const {
  add_job(jobs, halftone_kernels().gamut, GamutJob{{}, pure_count_}, views, table_);
}

}  // namespace pixlane::detail
