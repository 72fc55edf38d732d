// An animated WebP's frames, with the bytes of libwebp's animation decoder, which Pillow uses. That
// decoder finds each frame by walking from the first, and needs the whole file in memory.
#include <webp/decode.h>
#include <webp/mux_types.h>

#include <algorithm>
#include <array>

#include "codecs/animation.h"
#include "codecs/webp/chunks.h"
#include "core/fail.h"

namespace pixlane::detail {
namespace {

/// An ANMF chunk has a place, a duration and flags before the frame's own chunks.
constexpr int64_t kFrameHeaderBytes = 16;

/// Lays a pixel over another, neither of them premultiplied, with libwebp's rounding.
void lay_over(const uint8_t* top, uint8_t* below) {
  const uint32_t alpha = top[3];
  if (alpha == 0) return;
  const uint32_t rest = below[3] * (256 - alpha) >> 8;
  const uint32_t scale = (1U << 24) / (alpha + rest);
  for (int c = 0; c < 3; ++c) below[c] = (top[c] * alpha + below[c] * rest) * scale >> 24;
  below[3] = alpha + rest;
}

class WebpAnimation final : public Animation {
 public:
  WebpAnimation(const ByteSource& source, const DecoderOptions& options)
      : Animation(kWebp, source, options), chunks_(source) {
    const auto first = chunks_.next();
    if (!first || first->type != "VP8X" || (chunks_.flags_of(*first) & ANIMATION_FLAG) == 0) return;
    while (const auto chunk = chunks_.next()) {
      if (chunk->type != "ANMF" || chunk->data.offset + kFrameHeaderBytes > chunks_.end()) continue;
      frames_.push_back(chunk->data);
      check_frame_count("WebP", std::ssize(frames_));
    }
  }

  int64_t count() override { return std::max<int64_t>(std::ssize(frames_), 1); }

 private:
  struct Drawn {
    Rect place;
    bool clears = false;  ///< Whether it is cleared before the next.
    bool is_key = false;  ///< Whether it owes nothing to earlier frames.
  };

  [[nodiscard]] Description describe() const override {
    Description found = describe_first(options());
    found.canvas.channels = 4;
    return found;
  }

  void draw(int64_t index, const MutableImageView& canvas) override {
    if (chunks_.is_truncated() && !options().partial) fail_truncated_webp();
    const ByteSpan data = chunks_.data_of({"", frames_[index]}, INT64_MAX);
    if (std::ssize(data) < kFrameHeaderBytes) {
      fail<DecodeError>("the WebP is damaged: its chunks are not valid");
    }
    const auto number = [&](size_t at) {
      int64_t value = 0;
      std::memcpy(&value, &data[at], 3);
      return value;
    };
    const ByteSpan stream = data.subspan(kFrameHeaderBytes);
    // As in libwebp, the size is the stream's own, if it has one.
    int height = static_cast<int>(number(9) + 1);
    int width = static_cast<int>(number(6) + 1);
    WebPGetInfo(reinterpret_cast<const uint8_t*>(stream.data()), stream.size(), &width, &height);
    const Rect place{2 * number(3), 2 * number(0), height, width};
    if (place.bottom() > canvas.shape.height || place.right() > canvas.shape.width) {
      fail<DecodeError>("the WebP is damaged: its frame lies outside its canvas");
    }
    const int flags = std::to_integer<int>(data[15]);
    const bool is_key =
        index == 0 || (last_.clears && (last_.is_key || last_.place == Rect::of(canvas.shape)));
    constexpr std::array<std::byte, 4> kTransparent{};
    if (is_key || last_.clears) {
      fill(is_key ? canvas : cut_view(canvas, {last_.place}), kTransparent);
    }
    const MutableImageView area = cut_view(canvas, {place});
    if (is_key || (flags & 2) != 0) {
      decode_webp_frame(stream, area, options().partial);
    } else {
      Image pixels(area.shape);
      if (options().partial) fill(pixels.mutable_view(), kTransparent);
      decode_webp_frame(stream, pixels.mutable_view(), options().partial);
      blend(pixels.view(), place, area);
    }
    last_ = {place, (flags & 1) != 0, is_key};
  }

  /// Where the last frame was cleared, a pixel is copied whatever its alpha.
  void blend(const ImageView& pixels, const Rect& place, const MutableImageView& area) const {
    const Rect cleared = last_.clears ? last_.place : Rect{};
    for (int64_t y = 0; y < place.height; ++y) {
      const bool meets = place.top + y >= cleared.top && place.top + y < cleared.bottom();
      const auto* from = reinterpret_cast<const uint8_t*>(pixels.at(y));
      auto* to = reinterpret_cast<uint8_t*>(area.at(y));
      for (int64_t x = place.left; x < place.right(); ++x, from += 4, to += 4) {
        if (from[3] == 255 || (meets && x >= cleared.left && x < cleared.right())) {
          std::memcpy(to, from, 4);
        } else {
          lay_over(from, to);
        }
      }
    }
  }

  WebpChunks chunks_;
  std::vector<Extent> frames_;
  Drawn last_;
};

}  // namespace

std::unique_ptr<Pages> webp_pages(const ByteSource& file, const DecoderOptions& options) {
  return pages_as<WebpAnimation>(file, options);
}

}  // namespace pixlane::detail
