// GIF: a decoder of the first frame, and the later frames composed as Pillow composes them.
#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "codecs/animation.h"
#include "codecs/colour_spaces.h"
#include "codecs/encoding.h"
#include "codecs/exif.h"
#include "codecs/gif/blocks.h"
#include "codecs/row_decoder.h"
#include "core/fail.h"

namespace pixlane::detail {
namespace {

/// A frame that sticks out of the screen enlarges it.
Rect enlarged(const Rect& screen, const Rect& frame) {
  return {0, 0, std::max(screen.height, frame.bottom()), std::max(screen.width, frame.right())};
}

int64_t entries_of(const GifFrame& frame) {
  return frame.palette.bytes > 0 ? frame.palette.bytes / 3 : 256;
}

/// Gives each index itself for a colour.
Palette palette_of_indices() {
  Palette palette;
  for (size_t i = 0; i < 256; ++i) palette[i][0] = static_cast<uint8_t>(i);
  return palette;
}

class GifDecoder final : public RowDecoder {
 public:
  GifDecoder(const ByteSource& source, const DecoderOptions& options)
      : source_(source),
        file_(source),
        options_(options),
        keeps_indices_(options.native && options.indices) {
    const std::optional<GifFrame> first = file_.next_frame();
    if (!first && file_.has_end_marker()) {
      fail<DecodeError>("the GIF is damaged: it has no picture");
    }
    if (!first || first->codes_at == source.size()) fail_truncated_gif();
    frame_ = *first;
    const Rect& place = frame_.place;
    if (place.height < 1 || place.width < 1) {
      fail<DecodeError>("the GIF is damaged: its size is {}x{}", place.height, place.width);
    }
    palette_ = keeps_indices_ ? palette_of_indices() : file_.palette_of(frame_);
    const Rect screen = enlarged(file_.screen(), place);
    const bool has_alpha = frame_.transparent.has_value();
    const int colours = has_alpha && options.alpha ? 4 : 3;
    declare({"gif", screen.height, screen.width, 1, 8, "palette", 1, has_alpha},
            keeps_indices_ ? 1 : colours);
  }

  [[nodiscard]] Channels channels() const override {
    Channels found = Decoder::channels();
    if (keeps_indices_) found.model = ColourModel::kIndices;
    return found;
  }

  [[nodiscard]] Metadata metadata() const override {
    GifFile file(source_);
    file.next_frame();
    Metadata found;
    if (file.aspect() != 0) {
      found.resolution = {64, file.aspect() + 15.0};
      found.unit = 1;
    }
    if (file.profile_at() > 0) {
      found.profile =
          profile_for(ColourModel::kRgb, file.joined_blocks(file.profile_at(), kMostMetadataBytes));
    }
    found.xmp = file.xmp();
    if (!keeps_indices_) return found;
    Palette palette = file.palette_of(frame_);
    const int64_t count = std::max<int64_t>(entries_of(frame_), frame_.transparent.value_or(0) + 1);
    for (int64_t i = 0; i < count; ++i) found.palette.push_back(widened(palette[i]));
    return found;
  }

  std::string examine_rest() override {
    bool has_empty_frame = false;
    while (const auto frame = file_.next_frame()) {
      const Rect& place = frame->place;
      if (place.height * place.width > options_.max_pixels) {
        fail<LimitError>("the GIF has a frame of {}x{}, which is more than max_pixels, {}",
                         place.height, place.width, options_.max_pixels);
      }
      file_.indices_of(*frame, false);
      has_empty_frame = has_empty_frame || place.height * place.width == 0;
    }
    if (file_.is_cut_short()) fail_truncated_gif();
    if (file_.has_stray_bytes()) {
      fail<DecodeError>("the GIF is damaged: it has stray bytes between its blocks");
    }
    if (has_empty_frame) return "a later frame has no pixels";
    return file_.has_end_marker() ? "" : "it has no end marker";
  }

 private:
  void prepare(const Rect& /*needed*/, Rect& /*delivered*/) override {
    // Around the frame, as in Pillow, is the transparent index or else the first.
    line_.resize(static_cast<size_t>(shape().width), frame_.transparent.value_or(0));
    indices_ = file_.indices_of(frame_, options_.partial);
  }

  bool read_row(int64_t y, std::byte* to) override {
    const Shape size = shape();
    const Rect& place = frame_.place;
    const bool in_frame = y >= place.top && y < place.bottom();
    if (in_frame && indices_.row(y - place.top) == nullptr) return false;
    if (!in_frame || place.width < size.width) {
      palette_.expand(line_.data(), size.width, size.channels, to);
    }
    if (in_frame) {
      palette_.expand(indices_.row(y - place.top), place.width, size.channels,
                      to + place.left * size.channels);
    }
    return true;
  }

  const ByteSource& source_;
  GifFile file_;
  DecoderOptions options_;
  bool keeps_indices_;
  GifFrame frame_;
  Palette palette_;
  GifIndices indices_;
  std::vector<uint8_t> line_;
};

/// The canvas is RGBA, or has the index in place of red. The pages have alpha only if the first
/// frame has.
class GifAnimation final : public Animation {
 public:
  GifAnimation(const ByteSource& source, const DecoderOptions& options)
      : Animation(kGif, source, options), gif_(source), screen_(gif_.screen()) {
    int disposal = 0;
    while (auto frame = gif_.next_frame()) {
      if (options.partial && frame->codes_at == source.size()) break;
      // In Pillow, a frame that names no disposal has that of the frame before.
      frame->disposal = disposal = frame->disposal != 0 ? frame->disposal : disposal;
      screen_ = enlarged(screen_, frame->place);
      frames_.push_back(*frame);
      check_frame_count("GIF", std::ssize(frames_));
    }
    keeps_indices_ = options.native && options.indices && has_one_palette();
  }

  int64_t count() override { return std::max<int64_t>(std::ssize(frames_), 1); }

 private:
  static constexpr int kClears = 2;

  /// Whether every index on the canvas has the meaning that it has in the first frame.
  bool has_one_palette() {
    ByteReader first(file());
    ByteReader other(file());
    return std::ranges::all_of(frames_, [&](const GifFrame& frame) {
      const GifFrame& model = frames_.front();
      return (!model.transparent || frame.transparent == model.transparent) &&
             std::ranges::equal(first.view(model.palette.offset, model.palette.bytes),
                                other.view(frame.palette.offset, frame.palette.bytes));
    });
  }

  [[nodiscard]] Description describe() const override {
    DecoderOptions first = options();
    first.indices = keeps_indices_;
    Description found = describe_first(first);
    found.info.height = found.shape.height = screen_.height;
    found.info.width = found.shape.width = screen_.width;
    found.canvas = {screen_.height, screen_.width, 4};
    return found;
  }

  void draw(int64_t index, const MutableImageView& canvas) override {
    const GifFrame& frame = frames_[index];
    const GifIndices indices = gif_.indices_of(frame, options().partial);
    Palette palette = keeps_indices_ ? palette_of_indices() : gif_.palette_of(frame);
    if (index == 0) {
      fill(canvas, std::as_bytes(std::span(palette[frame.transparent.value_or(0)])));
    } else {
      dispose_of(frames_[index - 1], canvas);
    }
    if (frame.place.height * frame.place.width == 0) return;
    const MutableImageView area = cut_view(canvas, {frame.place});
    before_ = {};
    if (frame.disposal == kClears) {
      const uint8_t clear = frame.transparent.value_or(gif_.background());
      cleared_ = palette[index == 0 || clear < entries_of(frame) ? clear : 0];
      if (frame.transparent) cleared_[3] = 0;
    } else if (frame.disposal > kClears && (index > 0 || frame.transparent)) {
      before_ = saved(area);
    }
    const int skipped = frame.transparent ? *frame.transparent : -1;
    for (int64_t y = 0; y < area.shape.height; ++y) {
      const uint8_t* const from = indices.row(y);
      std::byte* const to = area.at(y);
      const Palette::Colour* const colours = &palette[0];
      for (int64_t x = 0; from != nullptr && x < frame.place.width; ++x) {
        if (std::cmp_not_equal(from[x], skipped)) std::memcpy(to + 4 * x, &colours[from[x]], 4);
      }
    }
  }

  void dispose_of(const GifFrame& frame, const MutableImageView& canvas) const {
    if (frame.place.height * frame.place.width == 0) return;
    const MutableImageView area = cut_view(canvas, {frame.place});
    if (frame.disposal == kClears) fill(area, std::as_bytes(std::span(cleared_)));
    if (!before_.empty()) restore(before_, area);
  }

  GifFile gif_;
  Rect screen_;
  std::vector<GifFrame> frames_;
  bool keeps_indices_ = false;
  Palette::Colour cleared_{};  // What the last frame leaves, if it clears.
  Image before_;               // Or what it puts back.
};

constexpr auto kSignatures = std::to_array<std::string_view>({"GIF87a", "GIF89a"});
constexpr auto kExtensions = std::to_array<std::string_view>({".gif"});

}  // namespace

constinit const Codec kGif{"GIF",   kSignatures, kExtensions, open_as<GifDecoder>,
                           nullptr, nullptr,     false,       pages_as<GifAnimation>};

}  // namespace pixlane::detail
