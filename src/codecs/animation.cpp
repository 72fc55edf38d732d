#include "codecs/animation.h"

#include <algorithm>
#include <utility>

#include "codecs/row_decoder.h"
#include "core/fail.h"

namespace pixlane::detail {

void check_frame_count(std::string_view format, int64_t frames) {
  if (frames <= kMaxFrames) return;
  fail<LimitError>("the {} has more than {} frames, which is the limit", format, kMaxFrames);
}

void examine_frames(Pages& pages) {
  if (pages.count() == 1) return;
  pages.turn_to(pages.count() - 1);
  const std::unique_ptr<Decoder> last = pages.open();
  last->start(Rect::of(last->shape()));
}

class Animation::Page final : public RowDecoder {
 public:
  Page(Animation& animation, const Description& description)
      : animation_(animation), description_(description) {
    declare(description.info, description.shape.channels, description.shape.dtype);
  }

  [[nodiscard]] Channels channels() const override { return description_.metadata.channels; }
  [[nodiscard]] Metadata metadata() const override { return description_.metadata; }
  /// The canvas, a copy to go back to, a frame's pixels, and what decoding those takes.
  [[nodiscard]] Holding holding(const Rect& needed) override {
    Holding held = Decoder::holding(needed);
    held.bytes += 3 * description_.canvas.bytes();
    return held;
  }

 private:
  void prepare(const Rect& /*needed*/, Rect& /*delivered*/) override {
    canvas_ = animation_.composed();
  }

  bool read_row(int64_t y, std::byte* to) override {
    const Shape size = shape();
    copy_first_channels(canvas_, y, size.pixel_bytes(), to);
    return true;
  }

  Animation& animation_;
  const Description& description_;
  ImageView canvas_;
};

std::unique_ptr<Decoder> Animation::open() const {
  if (page_ == 0) return codec_.open(file_, options_);
  const std::scoped_lock lock(mutex_);
  if (!description_) description_ = describe();
  // The canvas is only a cache of the chosen page, and the lock guards it.
  return std::make_unique<Page>(const_cast<Animation&>(*this), *description_);
}

Animation::Description Animation::describe_first(const DecoderOptions& options) const {
  const std::unique_ptr<Decoder> first = codec_.open(file_, options);
  Description found{first->info(), first->shape(), first->metadata(), first->shape()};
  found.metadata.channels = first->channels();
  return found;
}

ImageView Animation::composed() {
  const std::scoped_lock lock(mutex_);
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): `open` has set it.
  if (canvas_.empty()) canvas_ = Image(description_->canvas);
  // If a frame throws, the canvas is of no use, and the next call starts again.
  int64_t frame = std::exchange(drawn_, 0);
  if (frame > page_ + 1) frame = 0;
  for (; frame <= page_; ++frame) {
    InterruptScope::poll();
    draw(frame, canvas_.mutable_view());
  }
  drawn_ = frame;
  return canvas_.view();
}

void Animation::fill(const MutableImageView& area, ByteSpan pixel) {
  if (area.shape.height == 0) return;
  for (int64_t x = 0; x < area.shape.width; ++x) {
    std::copy_n(pixel.data(), area.shape.pixel_bytes(), area.at(0, x));
  }
  for (int64_t y = 1; y < area.shape.height; ++y) {
    std::ranges::copy(packed_row(area, 0), area.at(y));
  }
}

Image Animation::saved(const MutableImageView& area) {
  Image copy(area.shape);
  for (int64_t y = 0; y < area.shape.height; ++y) {
    std::ranges::copy(packed_row(area, y), copy.mutable_view().at(y));
  }
  return copy;
}

void Animation::restore(const Image& copy, const MutableImageView& area) {
  for (int64_t y = 0; y < area.shape.height; ++y) {
    std::ranges::copy(packed_row(copy.view(), y), area.at(y));
  }
}

}  // namespace pixlane::detail
