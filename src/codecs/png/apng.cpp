// Each frame is wrapped as a PNG of its own, and decoded as one. As in Pillow, a default image that
// is not part of the animation is the first page, and a frame that blends is pasted through its
// alpha in every channel.
#include "codecs/png/apng.h"

#include <algorithm>
#include <array>
#include <limits>

#include "codecs/animation.h"
#include "codecs/inflate.h"
#include "codecs/png/rows.h"
#include "core/fail.h"

namespace pixlane::detail {
namespace {

struct ApngFrame {
  enum class Disposal : uint8_t { kNone, kClear, kPrevious };

  Rect place;
  Disposal disposal = Disposal::kNone;
  bool blends = false;
  int64_t chunks_at = 0;  ///< Where the first chunk of its pixels is, or 0 if it has none.
};

void append_number(std::string& file, int64_t number) {
  for (int shift = 24; shift >= 0; shift -= 8) file += static_cast<char>(number >> shift);
}

void append_chunk(std::string& file, std::string_view type, std::string_view data) {
  append_number(file, std::ssize(data));
  file.append(type).append(data);
  append_number(file, crc32_of(as_bytes(file).last(type.size() + data.size()), 0));
}

/// This is PNG's own rule. Pillow blends alpha as if it were a colour, which makes holes.
template <class T>
void composite_over(const ImageView& frame, const MutableImageView& area) {
  constexpr uint64_t kWhite = std::numeric_limits<T>::max();
  const int channels = frame.shape.channels;
  for (int64_t y = 0; y < frame.shape.height; ++y) {
    const auto* from = reinterpret_cast<const T*>(frame.at(y));
    auto* to = reinterpret_cast<T*>(area.at(y));
    for (int64_t x = 0; x < frame.shape.width; ++x, from += channels, to += channels) {
      const uint64_t above = from[channels - 1] * kWhite;
      if (above == 0) continue;
      const uint64_t below = to[channels - 1] * (kWhite - from[channels - 1]);
      const uint64_t both = above + below;
      for (int c = 0; c + 1 < channels; ++c) {
        to[c] = static_cast<T>((from[c] * above + to[c] * below + both / 2) / both);
      }
      to[channels - 1] = static_cast<T>((both + kWhite / 2) / kWhite);
    }
  }
}

class Apng final : public Animation {
 public:
  Apng(const ByteSource& source, const DecoderOptions& options) : Animation(kPng, source, options) {
    std::optional<int64_t> declared;
    PngChunks chunks(source);
    for (int64_t start = chunks.offset(); const auto chunk = chunks.next();
         start = chunks.offset()) {
      const std::string& type = chunk->type;
      if (type == "IDAT" || type == "fdAT") {
        if (!declared) return;
        if (frames_.empty()) {
          ++*declared;
          frames_.push_back({.place = Rect::of(size())});
        }
        if (frames_.back().chunks_at == 0) frames_.back().chunks_at = start;
      } else if (type == "acTL" && chunk->data.bytes == 8 && !declared) {
        declared = png_number(chunks.data_of(*chunk, 4).data());
      } else {
        take(*chunk, chunks);
      }
    }
    // Frames that a truncated file lacks still count, so that reading them is an error.
    count_ = declared.value_or(1);
    if (options.partial) {
      count_ = std::min<int64_t>(
          count_, std::ranges::count_if(frames_, [](const auto& f) { return f.chunks_at > 0; }));
    }
    check_frame_count("PNG", count_);
    is_whole_ = chunks.has_ended();
  }

  int64_t count() override { return std::max<int64_t>(count_, 1); }

 private:
  [[nodiscard]] Shape size() const {
    if (header_.size() < 8) return {0, 0, 1};
    return {png_number(&as_bytes(header_)[4]), png_number(as_bytes(header_).data()), 1};
  }
  [[nodiscard]] bool has_palette() const { return header_.size() > 9 && header_[9] == 3; }

  void take(const PngChunk& chunk, PngChunks& chunks) {
    constexpr int64_t kLongestPalette = 768;
    const auto data = [&] { return std::string(as_text(chunks.data_of(chunk, kLongestPalette))); };
    if (chunk.type == "fcTL") add_frame(data());
    if (!frames_.empty() && frames_.front().chunks_at != 0) return;
    if (chunk.type == "IHDR") header_ = data();
    if (chunk.type == "PLTE") palette_ = data();
    if (chunk.type == "tRNS") transparency_ = data();
  }

  /// A chunk that is too short gives a frame of no size, which `draw` refuses.
  void add_frame(std::string control) {
    control.resize(26);
    const auto number = [&](size_t at) { return png_number(&as_bytes(control)[at]); };
    frames_.push_back({{number(16), number(12), number(8), number(4)},
                       static_cast<ApngFrame::Disposal>(control[24]),
                       control[25] == 1});
    check_frame_count("PNG", std::ssize(frames_));
  }

  /// Stored values are kept unless a frame blends with a colour that is partly transparent, which
  /// no index could stand for. Otherwise a frame has any alpha that it can have.
  [[nodiscard]] DecoderOptions frame_options() const {
    DecoderOptions chosen = options();
    const auto is_partial = [](char alpha) { return alpha != '\0' && alpha != '\xFF'; };
    const bool mixes = !transparency_.empty() && std::ranges::any_of(frames_, &ApngFrame::blends) &&
                       (!has_palette() || std::ranges::any_of(transparency_, is_partial));
    chosen.indices = chosen.indices && !mixes;
    chosen.alpha = true;
    chosen.key_alpha = chosen.key_alpha || mixes;
    return chosen;
  }

  [[nodiscard]] Description describe() const override {
    DecoderOptions delivered = options();
    delivered.indices = frame_options().indices;
    Description found = describe_first(delivered);
    if (delivered.indices != options().indices && !has_palette() && found.info.depth < 8) {
      fail<Unsupported>("mode index cannot blend frames of {}-bit gray", found.info.depth);
    }
    found.canvas = kPng.open(file(), frame_options())->shape();
    return found;
  }

  [[nodiscard]] std::string wrapped(const ApngFrame& frame) const {
    std::string header;
    append_number(header, frame.place.width);
    append_number(header, frame.place.height);
    std::string png(kPngSignature);
    append_chunk(png, "IHDR", header + header_.substr(header.size()));
    if (!palette_.empty()) append_chunk(png, "PLTE", palette_);
    if (!transparency_.empty()) append_chunk(png, "tRNS", transparency_);
    PngChunks chunks(file(), frame.chunks_at);
    while (const auto chunk = chunks.next()) {
      if (chunk->type == "fcTL") break;
      if (chunk->type != "IDAT" && chunk->type != "fdAT") continue;
      if (!options().partial && !chunks.has_valid_checksum(*chunk)) {
        fail<DecodeError>("the PNG is damaged: its chunk '{}' fails its checksum", chunk->type);
      }
      const std::string_view data = as_text(chunks.data_of(*chunk, chunk->data.bytes));
      // A sequence number comes first.
      append_chunk(png, "IDAT", data.substr(chunk->type == "fdAT" && data.size() >= 4 ? 4 : 0));
    }
    // A frame that runs to the end of a truncated file is left so.
    if (is_whole_ || &frame != &frames_.back()) append_chunk(png, "IEND", "");
    return png;
  }

  [[nodiscard]] Image pixels_of(const ApngFrame& frame, const Shape& shape) const {
    const std::string png = wrapped(frame);
    const MemorySource source(as_bytes(png));
    const std::unique_ptr<Decoder> decoder = kPng.open(source, frame_options());
    if (!same_values(decoder->shape(), shape)) {
      fail<DecodeError>("the PNG is damaged: its transparency is not valid");
    }
    Image pixels(shape);
    decoder->start(Rect::of(shape));
    decoder->read(0, pixels.mutable_view());
    decoder->finish();
    return pixels;
  }

  /// As in Pillow, what is cleared has the stored value 0.
  void clear(const MutableImageView& area) const {
    std::string pixel(8, '\0');
    if (has_palette() && area.shape.channels > 1) {
      palette_.copy(pixel.data(), 3);
      transparency_.copy(&pixel[3], 1);
    }
    fill(area, as_bytes(pixel));
  }

  void blend(const ImageView& pixels, const MutableImageView& area) const {
    if (pixels.shape.dtype == DType::kUint16) {
      composite_over<uint16_t>(pixels, area);
    } else if (pixels.shape.channels > 1) {
      composite_over<uint8_t>(pixels, area);
    } else {
      for (int64_t y = 0; y < area.shape.height; ++y) {
        for (int64_t x = 0; x < area.shape.width; ++x) {
          const auto index = std::to_integer<size_t>(*pixels.at(y, x));
          const bool shows = index >= transparency_.size() || transparency_[index] != 0;
          if (shows) *area.at(y, x) = *pixels.at(y, x);
        }
      }
    }
  }

  void draw(int64_t index, const MutableImageView& canvas) override {
    if (index >= std::ssize(frames_) || frames_[index].chunks_at == 0) {
      fail<DecodeError>("the PNG is {}", is_whole_ ? "damaged: a frame is missing" : "truncated");
    }
    const ApngFrame& frame = frames_[index];
    const Rect& place = frame.place;
    if (place.height < 1 || place.width < 1 || place.bottom() > canvas.shape.height ||
        place.right() > canvas.shape.width) {
      fail<DecodeError>("the PNG is damaged: a frame lies outside its canvas");
    }
    if (index == 0) {
      clear(canvas);
    } else if (const ApngFrame& last = frames_[index - 1]; !before_.empty()) {
      restore(before_, cut_view(canvas, {last.place}));
    } else if (last.disposal == ApngFrame::Disposal::kClear) {
      clear(cut_view(canvas, {last.place}));
    }
    const MutableImageView area = cut_view(canvas, {place});
    before_ = frame.disposal == ApngFrame::Disposal::kPrevious ? saved(area) : Image();
    const Image pixels = pixels_of(frame, area.shape);
    const bool has_alpha =
        area.shape.channels % 2 == 0 || (has_palette() && area.shape.channels == 1);
    if (frame.blends && has_alpha && index > 0) {
      blend(pixels.view(), area);
    } else {
      restore(pixels, area);
    }
  }

  std::string header_;  // The data of IHDR, PLTE and tRNS.
  std::string palette_;
  std::string transparency_;
  std::vector<ApngFrame> frames_;
  int64_t count_ = 1;
  bool is_whole_ = true;
  Image before_;
};

}  // namespace

std::unique_ptr<Pages> png_pages(const ByteSource& file, const DecoderOptions& options) {
  return pages_as<Apng>(file, options);
}

}  // namespace pixlane::detail
