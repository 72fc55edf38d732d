// The pages of an animation whose frames are each drawn over what the earlier ones left.
#pragma once

#include <mutex>

#include "codecs/codec.h"

namespace pixlane::detail {

inline constexpr int64_t kMaxFrames = 1'000'000;

/// Throws `LimitError` past `kMaxFrames`.
void check_frame_count(std::string_view format, int64_t frames);

/// Composes every frame after the first, and so throws if one is damaged.
void examine_frames(Pages& pages);

/// The first page comes from the codec's own decoder. Later pages are composed on one canvas, when
/// their decoder is started. Turning back starts again from the first frame.
class Animation : public Pages {
 public:
  void turn_to(int64_t page) final { page_ = page; }
  [[nodiscard]] std::unique_ptr<Decoder> open() const final;

 protected:
  Animation(const Codec& codec, const ByteSource& file, const DecoderOptions& options)
      : codec_(codec), file_(file), options_(options) {}

  /// What the later pages have in common.
  struct Description {
    FileInfo info;
    Shape shape;  ///< As delivered: the first channels of the canvas.
    Metadata metadata;
    Shape canvas;
  };

  /// Returns the first page's description, with a canvas of the same shape.
  [[nodiscard]] Description describe_first(const DecoderOptions& options) const;
  [[nodiscard]] const ByteSource& file() const { return file_; }
  [[nodiscard]] const DecoderOptions& options() const { return options_; }

  /// Sets each pixel to the first bytes of `pixel`.
  static void fill(const MutableImageView& area, ByteSpan pixel);
  /// Returns a copy of part of the canvas, and puts one back.
  static Image saved(const MutableImageView& area);
  static void restore(const Image& copy, const MutableImageView& area);

 private:
  class Page;

  /// Called once, before the first `draw`.
  [[nodiscard]] virtual Description describe() const = 0;
  /// Disposes of the frame before, and draws this one. Frame 0 finds the canvas unset.
  virtual void draw(int64_t frame, const MutableImageView& canvas) = 0;
  [[nodiscard]] ImageView composed();

  const Codec& codec_;
  const ByteSource& file_;
  DecoderOptions options_;
  int64_t page_ = 0;
  mutable std::mutex mutex_;
  mutable std::optional<Description> description_;
  Image canvas_;
  int64_t drawn_ = 0;  // How many frames the canvas has had.
};

template <class Concrete>
std::unique_ptr<Pages> pages_as(const ByteSource& file, const DecoderOptions& options) {
  return std::make_unique<Concrete>(file, options);
}

}  // namespace pixlane::detail
