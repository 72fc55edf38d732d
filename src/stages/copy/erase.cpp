#include "stages/copy/erase.h"

#include <algorithm>
#include <cstring>

#include "stages/copy/copy.h"
#include "stages/copy/copy_device.h"
#include "stages/copy/kernels.h"

namespace pixlane::detail {
namespace {

bool is_empty(const Rect& rect) { return rect.height == 0 || rect.width == 0; }

/// The rest of an image of this shape. Some of the four may be empty.
std::array<Rect, 4> around(const Rect& hole, const Shape& shape) {
  return {{{0, 0, hole.top, shape.width},
           {hole.top, 0, hole.height, hole.left},
           {hole.top, hole.right(), hole.height, shape.width - hole.right()},
           {hole.bottom(), 0, shape.height - hole.bottom(), shape.width}}};
}

}  // namespace

EraseStage::EraseStage(const Shape& shape, const Rect& rect, std::vector<std::byte> fill)
    : Stage(shape, shape),
      rect_(rect),
      cover_(std::move(fill)),
      strides_{0, 0, size_of(shape.dtype)} {}

EraseStage::EraseStage(const Shape& shape, const Rect& rect, Painter paint)
    : Stage(shape, shape),
      rect_(rect),
      paint_(std::move(paint)),
      strides_(Strides::contiguous(interleaved(Cut{rect}.shape(shape)))) {}

Cut EraseStage::plan(const Cut& wanted) {
  if (paint_) {
    cover_.resize(rect_.height * strides_.row_bytes);
    paint_(cover_);
  }
  rect_.top -= wanted.rect.top;
  rect_.left -= wanted.rect.left;
  return wanted;
}

Rect EraseStage::within(const Rect& part) const {
  const int64_t top = std::clamp(rect_.top, part.top, part.bottom());
  const int64_t left = std::clamp(rect_.left, part.left, part.right());
  return {top, left, std::clamp(rect_.bottom(), top, part.bottom()) - top,
          std::clamp(rect_.right(), left, part.right()) - left};
}

ImageView EraseStage::cover_of(const Rect& part) const {
  return cut_view(ImageView(cover_.data(), interleaved(output()), strides_),
                  {{part.top - rect_.top, part.left - rect_.left, part.height, part.width}});
}

void EraseStage::reference(const ImageView& in, const MutableImageView& out) const {
  copy_pixels_reference(in, out);
  const Rect hole = within(Rect::of(out.shape));
  if (!is_empty(hole)) copy_pixels_reference(cover_of(hole), cut_view(out, {hole}));
}

/// One pixel becomes a row, which is quick to copy.
void EraseStage::prepare_for_cpu() {
  if (strides_.pixel_bytes != 0) return;
  strides_.pixel_bytes = output().pixel_bytes();
  const size_t bytes = rect_.width * strides_.pixel_bytes;
  size_t done = cover_.size();
  for (cover_.resize(bytes); done < bytes; done *= 2) {
    std::memcpy(&cover_[done], cover_.data(), std::min(done, bytes - done));
  }
}

void EraseStage::run(RowSource& in, int64_t top, const MutableImageView& out,
                     Workspace& /*workspace*/) const {
  const ImageView rows = in.rows(top, out.shape.height);
  const Rect hole = within({top, 0, out.shape.height, out.shape.width});
  if (is_empty(hole)) {
    copy_pixels(rows, out);
    return;
  }
  const Rect in_strip{hole.top - top, hole.left, hole.height, hole.width};
  for (const Rect& side : around(in_strip, out.shape)) {
    if (!is_empty(side)) copy_pixels(cut_view(rows, {side}), cut_view(out, {side}));
  }
  copy_pixels(cover_of(hole), cut_view(out, {in_strip}));
}

void EraseStage::encode(Jobs& jobs, const DeviceViews& views) const {
  const Shape& shape = output();
  const Rect hole = within(Rect::of(shape));
  for (const Rect& side : around(hole, shape)) {
    if (!is_empty(side)) add_copy(jobs, cut_view(views.in, {side}), cut_view(views.out, {side}));
  }
  if (is_empty(hole)) return;

  const bool repeats = strides_.row_bytes == 0;
  const ImageView cover = cover_of(repeats ? Rect{hole.top, hole.left, 1, 1} : hole);
  const int64_t row_words = cover.shape.width * shape.channels;
  std::vector<int32_t> words(cover.shape.height * row_words);
  // A narrower value is the low end of its word.
  copy_pixels(cover, {words.data(), cover.shape, {4 * row_words, int64_t{4} * shape.channels, 4}});
  const ImageView out = cut_view(views.out, {hole});
  const PasteJob job{work_in_items(out, out, hole.width),
                     out.strides.pixel_bytes,
                     out.strides.channel_bytes,
                     repeats ? 0 : row_words,
                     repeats ? 0 : shape.channels,
                     shape.channels,
                     static_cast<int32_t>(size_of(shape.dtype))};
  jobs.add(copy_kernels().paste.variant({}), job, views.in, out,
           {std::make_shared<const std::vector<int32_t>>(std::move(words))});
}

}  // namespace pixlane::detail
