// PNG, through libpng, and through `PngRows` where that can be used.
#include <png.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "codecs/animation.h"
#include "codecs/codec.h"
#include "codecs/encoding.h"
#include "codecs/guard.h"
#include "codecs/png/ancillary.h"
#include "codecs/png/apng.h"
#include "codecs/png/rows.h"
#include "codecs/png/writer.h"
#include "codecs/samples.h"
#include "core/fail.h"
#include "core/interrupt.h"
#include "core/text.h"

namespace pixlane::detail {
namespace {

class PngDecoder final : public Decoder {
 public:
  PngDecoder(const ByteSource& source, const DecoderOptions& options)
      : file_(source), ancillaries_(source), options_(options) {}
  ~PngDecoder() override { png_destroy_read_struct(&png_, &header_, nullptr); }
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;

  void read_header() {
    survey_chunks();
    guard_.run([&] {
      png_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, on_warning);
      header_ = png_create_info_struct(png_);
      if (header_ == nullptr) throw std::bad_alloc();
      png_set_read_fn(png_, this, on_read);
      png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // Our own limits say more.
      png_set_chunk_malloc_max(png_, 0);
      // Skip text, profiles and the like, which libpng would inflate without end.
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
      // A block that the file ends within is lost whole, so keep them small if the rest is wanted.
      if (options_.partial) png_set_compression_buffer_size(png_, 64);
      png_read_info(png_, header_);
    });
    constexpr auto kColours =
        std::to_array<const char*>({"gray", "", "rgb", "palette", "gray+alpha", "", "rgba"});
    const int type = png_get_color_type(png_, header_);
    info_ = {"png",
             png_get_image_height(png_, header_),
             png_get_image_width(png_, header_),
             png_get_channels(png_, header_),
             png_get_bit_depth(png_, header_),
             kColours[type],
             ancillaries_.orientation()};
    const bool has_key = png_get_valid(png_, header_, PNG_INFO_tRNS) != 0;
    info_.alpha = has_key || (type & PNG_COLOR_MASK_ALPHA) != 0;
    has_palette_ = type == PNG_COLOR_TYPE_PALETTE;
    keeps_values_ = options_.native && options_.indices &&
                    (has_palette_ || (info_.depth < 8 && !(has_key && options_.key_alpha)));
    adds_alpha_ = has_key && !keeps_values_ && (has_palette_ ? options_.alpha : options_.key_alpha);
  }

  [[nodiscard]] FileInfo info() const override { return info_; }
  [[nodiscard]] Shape shape() const override {
    const int channels = has_palette_ && !keeps_values_ ? 3 : info_.channels;
    return {info_.height, info_.width, channels + (adds_alpha_ ? 1 : 0),
            info_.depth == 16 ? DType::kUint16 : DType::kUint8};
  }

  [[nodiscard]] Channels channels() const override {
    Channels found = Decoder::channels();
    if (keeps_values_ && has_palette_) found.model = ColourModel::kIndices;
    return found;
  }

  [[nodiscard]] Metadata metadata() const override {
    const bool is_gray = !has_palette_ && info_.channels < 3;
    Metadata found = ancillaries_.metadata(is_gray ? ColourModel::kGray : ColourModel::kRgb);
    if (keeps_values_ && has_palette_) {
      for (const Palette::Colour& colour : colours()) found.palette.push_back(widened(colour));
    }
    return found;
  }

  [[nodiscard]] Holding holding(const Rect& /*needed*/) override {
    const int64_t rows = is_interlaced() ? info_.height : 0;
    return {(rows + 4) * shape().row_bytes() + (int64_t{1} << 20), rows * info_.width};
  }

  Rect start(const Rect& needed) override {
    top_ = needed.top;
    if (inflate_at_once()) return {needed.top, 0, needed.height, info_.width};
    int passes = 1;
    guard_.run([&] {
      if (keeps_values_) {
        png_set_packing(png_);
      } else if (has_palette_) {
        png_set_palette_to_rgb(png_);
        if (!adds_alpha_) png_set_strip_alpha(png_);
      } else if (info_.depth < 8) {
        png_set_expand_gray_1_2_4_to_8(png_);
      }
      if (adds_alpha_) png_set_tRNS_to_alpha(png_);
      png_set_swap(png_);
      passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, header_);
    });
    if (png_get_rowbytes(png_, header_) != static_cast<size_t>(shape().row_bytes())) {
      fail<DecodeError>("the PNG is damaged: its transparency does not suit its colour type");
    }
    if (passes > 1) read_interlaced(passes);
    return {needed.top, 0, needed.height, info_.width};
  }

  void read(int64_t top, const MutableImageView& out) override {
    for (int64_t y = 0; y < out.shape.height; ++y) {
      const int64_t row = top_ + top + y;
      if (rows_) {
        if (y % 16 == 0) InterruptScope::poll();
        convert_row(rows_->row(row), out.at(y));
        continue;
      }
      if (!interlaced_.empty()) {
        std::copy_n(interlaced_.view().at(row), out.shape.row_bytes(), out.at(y));
        continue;
      }
      while (next_row_ < row) read_row(nullptr);
      std::fill_n(out.at(y), options_.partial ? out.shape.row_bytes() : 0, std::byte{0});
      read_row(out.at(y));
    }
  }

  /// Checksums come after the data that they cover, so every row is read, wanted or not.
  void finish() override {
    while (next_row_ < info_.height && !options_.partial && !rows_) read_row(nullptr);
  }

  std::string examine_rest() override {
    PngChunks chunks(file_.source());
    while (const auto chunk = chunks.next()) {
      if (chunks.has_valid_checksum(*chunk)) continue;
      fail<DecodeError>("the PNG is damaged: its chunk {} fails its checksum", quote(chunk->type));
    }
    examine_frames(*png_pages(file_.source(), options_));
    if (chunks.has_ended()) return warning_;
    constexpr std::string_view kEndMarker("\0\0\0\0IEND\xAE\x42\x60\x82", 12);
    if (!kEndMarker.starts_with(as_text(file_.view(chunks.offset(), kEndMarker.size() + 1)))) {
      fail<DecodeError>("the PNG is truncated");
    }
    return "it has no end marker";
  }

 private:
  static void on_error(png_structp png, png_const_charp message) {
    static_cast<PngDecoder*>(png_get_error_ptr(png))->guard_.attempt([&] {
      if (is_about_memory(message)) throw std::bad_alloc();
      fail<DecodeError>("the PNG is damaged: {}", message);
    });
  }

  /// libpng only warns of a bad checksum if it has delivered the last row. It also only warns when
  /// it skips a chunk for lack of memory.
  static void on_warning(png_structp png, png_const_charp message) {
    if (std::string_view(message).ends_with("incorrect data check") || is_about_memory(message)) {
      on_error(png, message);
    }
    PngDecoder& self = *static_cast<PngDecoder*>(png_get_error_ptr(png));
    self.guard_.attempt([&] {
      if (self.warning_.empty()) self.warning_ = message;
    });
  }

  /// Finds the pixels' chunks and the metadata. That may follow the pixels, where libpng would find
  /// it too late.
  void survey_chunks() {
    PngChunks chunks(file_.source());
    for (int64_t start = chunks.offset(); const auto chunk = chunks.next();
         start = chunks.offset()) {
      if (chunk->type == "IDAT") {
        if (pixel_chunks_.bytes == 0) pixel_chunks_.offset = start;
        if (start != pixel_chunks_.offset + pixel_chunks_.bytes) continue;
        pixel_chunks_.bytes += chunks.offset() - start;
      } else if (chunk->type == "CgBI" && start == std::ssize(kPngSignature)) {
        fail<Unsupported>("Apple's CgBI variant of PNG is not supported");
      } else {
        ancillaries_.note(*chunk, chunks);
      }
    }
  }

  [[nodiscard]] std::vector<Palette::Colour> colours() const {
    png_colorp stored = nullptr;
    png_bytep alphas = nullptr;
    int count = 0;
    int alpha_count = 0;
    png_get_PLTE(png_, header_, &stored, &count);
    png_get_tRNS(png_, header_, &alphas, &alpha_count, nullptr);
    std::vector<Palette::Colour> all(static_cast<size_t>(count));
    for (int i = 0; i < count; ++i) {
      all[i] = {stored[i].red, stored[i].green, stored[i].blue,
                i < alpha_count ? alphas[i] : png_byte{255}};
    }
    return all;
  }

  [[nodiscard]] bool is_interlaced() const {
    return png_get_interlace_type(png_, header_) != PNG_INTERLACE_NONE;
  }

  /// Takes the quick way, if the file allows it.
  bool inflate_at_once() {
    if (options_.frugal || is_interlaced() || (adds_alpha_ && !has_palette_)) return false;
    rows_ = PngRows::inflate(file_.source(), pixel_chunks_, info_.height, info_.width,
                             info_.channels * info_.depth);
    if (!rows_) return false;
    converter_ = SampleConverter({.bits = info_.depth, .big_endian = true}, true);
    if (!has_palette_) return true;
    std::ranges::copy(colours(), &palette_[0]);
    indices_.resize(static_cast<size_t>(info_.width));
    return true;
  }

  void convert_row(const std::byte* from, std::byte* to) {
    if (keeps_values_) {
      unpack_indices(from, info_.depth, info_.width, reinterpret_cast<uint8_t*>(to));
    } else if (has_palette_) {
      unpack_indices(from, info_.depth, info_.width, indices_.data());
      palette_.expand(indices_.data(), info_.width, shape().channels, to);
    } else {
      converter_.convert(from, info_.width * info_.channels, to);
    }
  }

  static void on_read(png_structp png, png_bytep to, size_t count) {
    PngDecoder& self = *static_cast<PngDecoder*>(png_get_io_ptr(png));
    self.guard_.attempt([&] {
      const ByteSpan bytes = self.file_.view(self.position_, static_cast<int64_t>(count));
      if (bytes.size() < count) fail<DecodeError>("the PNG is truncated");
      std::copy_n(bytes.data(), count, reinterpret_cast<std::byte*>(to));
      self.position_ += std::ssize(bytes);
    });
    // libpng would lose the last row to a wrong Adler checksum that came in the same piece.
    constexpr int64_t kLastBytes = 256;
    const Extent& pixels = self.pixel_chunks_;
    if (self.options_.partial && pixels.bytes > 0 &&
        self.position_ + kLastBytes > pixels.offset + pixels.bytes) {
      png_set_compression_buffer_size(png, 1);
    }
  }

  /// With `partial`, an error only ends the picture.
  void read_row(std::byte* to) {
    if (next_row_++ % 16 == 0) InterruptScope::poll();
    if (broken_) return;
    try {
      guard_.run([&] { png_read_row(png_, nullptr, reinterpret_cast<png_bytep>(to)); });
    } catch (const DecodeError&) {
      if (!options_.partial) throw;
      broken_ = true;
    }
  }

  void read_interlaced(int passes) {
    interlaced_ = Image(shape());
    std::fill_n(interlaced_.data(), shape().bytes(), std::byte{0});
    for (int pass = 0; pass < passes; ++pass) {
      for (int64_t y = 0; y < info_.height; ++y) read_row(interlaced_.mutable_view().at(y));
    }
  }

  ByteReader file_;
  PngAncillaries ancillaries_;
  int64_t position_ = 0;  // How far libpng has read.
  Extent pixel_chunks_;   // The first run of IDAT chunks.
  DecoderOptions options_;
  png_structp png_ = nullptr;
  png_infop header_ = nullptr;
  CodecGuard guard_;
  FileInfo info_;
  bool has_palette_ = false;
  bool keeps_values_ = false;  // Indices, or gray of fewer than 8 bits, are delivered as stored.
  bool adds_alpha_ = false;
  bool broken_ = false;
  int64_t top_ = 0;
  int64_t next_row_ = 0;
  Image interlaced_;
  std::string warning_;

  std::optional<PngRows> rows_;
  SampleConverter converter_;
  Palette palette_;
  std::vector<uint8_t> indices_;
};

std::unique_ptr<Decoder> open(const ByteSource& file, const DecoderOptions& options) {
  auto decoder = std::make_unique<PngDecoder>(file, options);
  decoder->read_header();
  return decoder;
}

constexpr std::array kSignatures{kPngSignature};
constexpr auto kExtensions = std::to_array<std::string_view>({".png"});

}  // namespace

constinit const Codec kPng{"PNG",      kSignatures, kExtensions, open,
                           encode_png, nullptr,     false,       png_pages};

}  // namespace pixlane::detail
