#include "stages/smooth/sharpen.h"

#include <algorithm>

#include "device/launches.h"
#include "stages/copy/copy.h"
#include "stages/enhance/counts.h"
#include "stages/smooth/kernels.h"
#include "stages/smooth/rules.h"

namespace pixlane::detail {

// With this limit on the factor, products of integers fit an int32.
SharpenStage::SharpenStage(const Shape& shape, double factor, float white)
    : WindowStage(shape, 3, Border::kReplicate),
      factor_(static_cast<float>(std::min(factor, 0x1p14))),
      white_(white) {}

Rect SharpenStage::inner() const {
  const auto along = [](const Extension& axis, int64_t length) {
    const int64_t begin = axis.start < 0 ? 1 : 0;
    const int64_t end = std::min<int64_t>(length, axis.full_length - 2 - axis.start);
    return std::pair(begin, std::max<int64_t>(end - begin, 0));
  };
  const auto [top, height] = along(window().rows, output().height);
  const auto [left, width] = along(window().columns, output().width);
  return {top, left, height, width};
}

void SharpenStage::reference(const ImageView& in, const MutableImageView& out) const {
  const Rect changed = inner();
  with_type(in.shape.dtype, [&]<class T>(T) {
    for (int64_t y = 0; y < out.shape.height; ++y) {
      for (int64_t x = 0; x < out.shape.width; ++x) {
        const bool is_inner =
            y >= changed.top && y < changed.bottom() && x >= changed.left && x < changed.right();
        for (int c = 0; c < out.shape.channels; ++c) {
          const auto at = [&](int64_t down, int64_t across) -> float {
            return extended<T>(in, y + down, x + across, c);
          };
          float sum = 0;
          for (int64_t across = 0; across < 3; ++across) {
            sum += at(0, across) + at(1, across) + at(2, across);
          }
          set_value(out, y, x, c,
                    is_inner && c < colours_of(in.shape)
                        ? static_cast<T>(sharpened(at(1, 1), sum, factor_, white_, sizeof(T)))
                        : extended<T>(in, y + 1, x + 1, c));
        }
      }
    }
  });
}

void SharpenStage::run(RowSource& in, int64_t top, const MutableImageView& out,
                       Workspace& /*workspace*/) const {
  const int64_t height = out.shape.height;
  const int64_t first = source_row(top);
  const ImageView same =
      cut_view(in.rows(first, source_row(top + height + 1) - first + 1),
               {{source_row(top + 1) - first, source_column(1), height, out.shape.width}});
  Rect changed = inner();
  const int64_t bottom = std::min(changed.bottom() - top, height);
  changed.top = std::max<int64_t>(changed.top - top, 0);
  changed.height = bottom - changed.top;
  if (changed.height <= 0 || changed.width == 0) {
    copy_pixels(same, out);
    return;
  }
  sharpen_pixels(factor_, white_, cut_view(same, {changed}), cut_view(out, {changed}));
  for (const Rect& edge :
       {Rect{0, 0, changed.top, out.shape.width}, Rect{bottom, 0, height - bottom, out.shape.width},
        Rect{0, 0, height, changed.left},
        Rect{0, changed.right(), height, out.shape.width - changed.right()}}) {
    if (edge.height * edge.width > 0) copy_pixels(cut_view(same, {edge}), cut_view(out, {edge}));
  }
  if (const int kept = colours_of(out.shape); kept < out.shape.channels) {
    copy_pixels(plane_of(same, kept), plane_of(out, kept));
  }
}

void SharpenStage::encode(Jobs& jobs, const DeviceViews& views) const {
  if (input().dtype == DType::kFloat32) jobs.require_exact_floats("sharpening a float32 image");
  const SharpenJob job{
      work_in_items(views.in, views.out, output().width), window(), colours_of(input()),
      static_cast<int32_t>(size_of(input().dtype)),       factor_,  white_};
  jobs.add(smooth_kernels().sharpen.variant({}), job, views.in, views.out);
}

}  // namespace pixlane::detail
