// PNG, through libpng, and through `PngRows` where that can be used.
#include <png.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "codecs/codec.h"
#include "codecs/exif.h"
#include "codecs/guard.h"
#include "codecs/inflate.h"
#include "codecs/png/rows.h"
#include "codecs/png/writer.h"
#include "codecs/samples.h"
#include "core/fail.h"
#include "core/interrupt.h"
#include "core/text.h"

namespace pixlane::detail {
namespace {

constexpr size_t kLargestProfile = size_t{2} << 20;
/// The orientation is among the first tags.
constexpr int64_t kMostExifBytes = int64_t{1} << 20;

class PngDecoder final : public Decoder {
 public:
  PngDecoder(const ByteSource& source, const DecoderOptions& options)
      : file_(source), options_(options) {}
  ~PngDecoder() override { png_destroy_read_struct(&png_, &header_, nullptr); }
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;

  void read_header() {
    const int orientation = survey_chunks();
    guard_.run([&] {
      png_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, on_warning);
      header_ = png_create_info_struct(png_);
      if (header_ == nullptr) throw std::bad_alloc();
      png_set_read_fn(png_, this, on_read);
      png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // Our own limits say more.
      png_set_chunk_malloc_max(png_, 0);
      // Skip text, profiles and the like unread: they are unused, and may inflate without end.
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
             orientation};
    has_palette_ = type == PNG_COLOR_TYPE_PALETTE;
    adds_alpha_ = png_get_valid(png_, header_, PNG_INFO_tRNS) != 0 &&
                  (has_palette_ ? options_.alpha : options_.key_alpha);
  }

  [[nodiscard]] FileInfo info() const override { return info_; }
  [[nodiscard]] Shape shape() const override {
    return {info_.height, info_.width, (has_palette_ ? 3 : info_.channels) + (adds_alpha_ ? 1 : 0),
            info_.depth == 16 ? DType::kUint16 : DType::kUint8};
  }

  [[nodiscard]] Metadata metadata() const override {
    Metadata found;
    for (PngChunks chunks(file_.source()); const auto chunk = chunks.next();) {
      if (chunk->type == "IDAT") break;
      if (chunk->type != "pHYs" && chunk->type != "iCCP") continue;
      const std::string_view data = as_text(chunks.data_of(*chunk, kLargestProfile));
      if (chunk->type == "pHYs" && data.size() == 9 && data[8] == PNG_RESOLUTION_METER) {
        const auto* numbers = reinterpret_cast<png_const_bytep>(data.data());
        found.resolution = {png_get_uint_32(numbers) / 100.0, png_get_uint_32(numbers + 4) / 100.0};
        found.unit = 3;
      }
      // A name, its zero, and a byte for the method come first.
      if (const size_t end = data.find('\0'); chunk->type == "iCCP" && end < data.size() - 1) {
        const Buffer room(kLargestProfile);
        const auto size =
            Inflater().inflate(as_bytes(data.substr(end + 2)), {room.data(), kLargestProfile});
        found.profile.assign(room.data(), room.data() + size.value_or(0));
      }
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
      if (has_palette_) png_set_palette_to_rgb(png_);
      if (has_palette_ && !adds_alpha_) png_set_strip_alpha(png_);
      if (!has_palette_ && info_.depth < 8) png_set_expand_gray_1_2_4_to_8(png_);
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

  /// An animation's later frames are not decoded, but their checksums are compared.
  std::string examine_rest() override {
    PngChunks chunks(file_.source());
    while (const auto chunk = chunks.next()) {
      if (chunks.has_valid_checksum(*chunk)) continue;
      fail<DecodeError>("the PNG is damaged: its chunk {} fails its checksum", quote(chunk->type));
    }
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

  /// Finds the pixels' chunks, and returns the orientation. The eXIf chunk may follow the pixels,
  /// where libpng would find it too late.
  int survey_chunks() {
    std::optional<int> orientation;
    PngChunks chunks(file_.source());
    for (int64_t start = chunks.offset(); const auto chunk = chunks.next();
         start = chunks.offset()) {
      if (chunk->type == "IDAT") {
        if (pixel_chunks_.bytes == 0) pixel_chunks_.offset = start;
        if (start != pixel_chunks_.offset + pixel_chunks_.bytes) continue;
        pixel_chunks_.bytes += chunks.offset() - start;
      } else if (chunk->type == "eXIf" && !orientation) {
        orientation = exif_orientation(chunks.data_of(*chunk, kMostExifBytes));
      }
    }
    return orientation.value_or(1);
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
    png_colorp colours = nullptr;
    png_bytep alphas = nullptr;
    int count = 0;
    png_get_PLTE(png_, header_, &colours, &count);
    for (int i = 0; i < count; ++i) {
      palette_[i] = {colours[i].red, colours[i].green, colours[i].blue, 255};
    }
    count = 0;
    png_get_tRNS(png_, header_, &alphas, &count, nullptr);
    for (int i = 0; i < count; ++i) palette_[i][3] = alphas[i];
    indices_.resize(static_cast<size_t>(info_.width));
    return true;
  }

  void convert_row(const std::byte* from, std::byte* to) {
    if (has_palette_) {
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
  int64_t position_ = 0;  // How far libpng has read.
  Extent pixel_chunks_;   // The first run of IDAT chunks.
  DecoderOptions options_;
  png_structp png_ = nullptr;
  png_infop header_ = nullptr;
  CodecGuard guard_;
  FileInfo info_;
  bool has_palette_ = false;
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

constinit const Codec kPng{"PNG", kSignatures, kExtensions, open, encode_png};

}  // namespace pixlane::detail
