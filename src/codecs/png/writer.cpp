#include "codecs/png/writer.h"

#include <png.h>
#include <zlib.h>

#include <algorithm>
#include <bit>

#include "codecs/encoding.h"
#include "codecs/guard.h"
#include "codecs/inflate.h"
#include "codecs/packing.h"
#include "codecs/png/ancillary.h"
#include "codecs/png/filter.h"
#include "codecs/png/quick_deflate.h"
#include "core/bytes.h"
#include "core/fail.h"
#include "core/interrupt.h"
#include "core/text.h"

namespace pixlane::detail {
namespace {

/// For palettes and halftones. zlib's default, 6, takes twice as long for a few percent.
constexpr int kCompressionLevel = 3;

/// How the pixels are stored.
struct Form {
  Form(const ImageView& image, const Metadata& metadata, const WriteOptions& options) {
    constexpr std::array kTypes{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                PNG_COLOR_TYPE_RGB_ALPHA};
    const Shape& shape = image.shape;
    if (is_indexed(metadata, options)) {
      take_palette(palette_to_write(image, metadata));
      return;
    }
    if (!is_halftone(options)) {
      bits = 8 * static_cast<int>(size_of(shape.dtype));
      type = kTypes[shape.channels - 1];
      return;
    }
    const Inks inks = inks_of(options);
    bits = bits_for(inks);
    row.resize(packer.emplace(shape, inks).row_bytes());
    if (inks.channels == 1 && inks.words == Inks(int64_t{1} << bits, {}).words) return;
    type = PNG_COLOR_TYPE_PALETTE;
    for (const int32_t word : inks.words) {
      palette.push_back({static_cast<png_byte>(word), static_cast<png_byte>(word >> 8),
                         static_cast<png_byte>(word >> 16)});
    }
  }

  void take_palette(std::span<const std::array<uint8_t, 4>> colours) {
    type = PNG_COLOR_TYPE_PALETTE;
    bits = static_cast<int>(std::bit_ceil<unsigned>(std::bit_width(colours.size() - 1)));
    for (const auto& [red, green, blue, alpha] : colours) {
      palette.push_back({red, green, blue});
      alphas.push_back(alpha);
    }
    while (!alphas.empty() && alphas.back() == 255) alphas.pop_back();
  }

  [[nodiscard]] ColourModel model() const {
    return (type & PNG_COLOR_MASK_COLOR) != 0 ? ColourModel::kRgb : ColourModel::kGray;
  }

  int bits = 0;
  int type = PNG_COLOR_TYPE_GRAY;
  std::vector<png_color> palette;
  std::vector<png_byte> alphas;
  std::optional<Packer> packer;
  std::vector<std::byte> row;  ///< Room for the packer.
};

struct ExtraChunk {
  const char* type;
  std::string data;
};

/// libpng's own functions for these refuse many profiles that are in wide use.
std::vector<ExtraChunk> chunks_for(const Metadata& metadata) {
  using namespace std::string_literals;
  std::vector<ExtraChunk> chunks;
  if (!metadata.profile.empty()) {
    uLongf size = compressBound(metadata.profile.size());
    std::string stream(size, '\0');
    if (compress(reinterpret_cast<Bytef*>(stream.data()), &size,
                 reinterpret_cast<const Bytef*>(metadata.profile.data()),
                 metadata.profile.size()) != Z_OK) {
      throw std::bad_alloc();
    }
    chunks.push_back({"iCCP", "ICC profile\0\0"s.append(stream, 0, size)});
  }
  if (!metadata.exif.empty()) chunks.push_back({"eXIf", std::string(as_text(metadata.exif))});
  if (!metadata.xmp.empty()) {
    chunks.push_back({"iTXt", std::string(kPngXmpKeyword).append(5, '\0') + metadata.xmp});
  }
  return chunks;
}

/// Filters and deflates whole pixels of 8 or 16 bits, and hands on the stream a piece at a time.
void deflate_rows(const ImageView& image, FunctionRef<void(ByteSpan)> take) {
  constexpr int64_t kPieceBytes = 1 << 18;
  const int64_t bytes = image.shape.row_bytes();
  const int64_t piece_bytes = std::min(kPieceBytes, (bytes + 1) * image.shape.height);
  std::vector<std::byte> row(bytes + 2 * kFilterMargin);
  std::vector<std::byte> above(row.size());
  const Buffer filtered(piece_bytes + bytes + 1 + kFilterMargin);
  QuickDeflater deflater(2 * piece_bytes);
  int64_t held = 0;
  for (int64_t y = 0; y < image.shape.height; ++y) {
    std::swap(row, above);
    std::byte* const values = row.data() + kFilterMargin;
    std::copy_n(image.at(y), bytes, values);
    for (int64_t i = 0; image.shape.dtype == DType::kUint16 && i < bytes; i += 2) {
      std::swap(values[i], values[i + 1]);
    }
    filter_row(values, above.data() + kFilterMargin, bytes, image.shape.pixel_bytes(),
               filtered.data() + held);
    held += bytes + 1;
    const bool is_last = y + 1 == image.shape.height;
    if (held < piece_bytes && !is_last) continue;
    for (ByteSpan left(filtered.data(), std::exchange(held, 0)); !left.empty();) {
      InterruptScope::poll();
      const ByteSpan piece = left.first(std::min<size_t>(left.size(), 2 * piece_bytes));
      left = left.subspan(piece.size());
      take(deflater.add(piece, is_last && left.empty()));
    }
  }
}

class PngEncoder {
 public:
  PngEncoder() = default;
  ~PngEncoder() { png_destroy_write_struct(&png_, &header_); }
  PngEncoder(const PngEncoder&) = delete;
  PngEncoder& operator=(const PngEncoder&) = delete;

  std::vector<std::byte> encode(const ImageView& image, const Metadata& given,
                                const WriteOptions& options) {
    const Shape& shape = image.shape;
    Form form(image, given, options);
    const Metadata metadata = metadata_to_write(given, form.model(), options);
    const std::vector<ExtraChunk> extras = chunks_for(metadata);
    const bool is_quick = !options.level && !form.packer && form.palette.empty();
    guard_.run([&] {
      png_ = png_create_write_struct(PNG_LIBPNG_VER_STRING, &guard_, on_error,
                                     [](png_structp /*png*/, png_const_charp /*message*/) {});
      header_ = png_create_info_struct(png_);
      if (header_ == nullptr) throw std::bad_alloc();
      png_set_write_fn(png_, this, on_write, [](png_structp /*png*/) {});
      png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
      png_set_compression_level(png_, options.level.value_or(kCompressionLevel));
      png_set_IHDR(png_, header_, shape.width, shape.height, form.bits, form.type,
                   PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
      if (!form.palette.empty()) {
        png_set_PLTE(png_, header_, form.palette.data(), static_cast<int>(form.palette.size()));
      }
      if (!form.alphas.empty()) {
        png_set_tRNS(png_, header_, form.alphas.data(), static_cast<int>(form.alphas.size()),
                     nullptr);
      }
      if (const auto [across, down] = pixels_per_metre(metadata); across > 0) {
        png_set_pHYs(png_, header_, across, down, PNG_RESOLUTION_METER);
      } else if (const std::array aspect = aspect_of(metadata); aspect[0] > 0) {
        png_set_pHYs(png_, header_, aspect[0], aspect[1], PNG_RESOLUTION_UNKNOWN);
      }
      png_write_info_before_PLTE(png_, header_);
      for (const ExtraChunk& chunk : extras) {
        png_write_chunk(png_, reinterpret_cast<png_const_bytep>(chunk.type),
                        reinterpret_cast<png_const_bytep>(chunk.data.data()), chunk.data.size());
      }
      png_write_info(png_, header_);
      if (is_quick) return;
      if (!form.packer) png_set_packing(png_);
      png_set_swap(png_);
      for (int64_t y = 0; y < shape.height; ++y) {
        guard_.attempt(InterruptScope::poll);
        if (form.packer) guard_.attempt([&] { form.packer->pack(image.at(y), form.row.data()); });
        png_write_row(
            png_, reinterpret_cast<png_const_bytep>(form.packer ? form.row.data() : image.at(y)));
      }
      png_write_end(png_, nullptr);
    });
    if (is_quick) {
      deflate_rows(image, [this](ByteSpan piece) { add_chunk("IDAT", piece); });
      add_chunk("IEND", {});
    }
    return std::move(bytes_);
  }

 private:
  void add_chunk(std::string_view type, ByteSpan data) {
    const auto add = [this](ByteSpan more) {
      bytes_.insert(bytes_.end(), more.begin(), more.end());
    };
    const auto add_number = [&](uint32_t number) {
      add(std::bit_cast<std::array<std::byte, 4>>(__builtin_bswap32(number)));
    };
    add_number(data.size());
    add(as_bytes(type));
    add(data);
    add_number(crc32_of(ByteSpan(bytes_).last(type.size() + data.size()), 0));
  }

  static void on_error(png_structp png, png_const_charp message) {
    static_cast<CodecGuard*>(png_get_error_ptr(png))->attempt([&] {
      if (is_about_memory(message)) throw std::bad_alloc();
      fail<LimitError>("cannot encode the PNG: {}", message);
    });
  }

  static void on_write(png_structp png, png_bytep data, size_t count) {
    PngEncoder& self = *static_cast<PngEncoder*>(png_get_io_ptr(png));
    const ByteSpan more = std::as_bytes(std::span(data, count));
    self.guard_.attempt([&] { self.bytes_.insert(self.bytes_.end(), more.begin(), more.end()); });
  }

  png_structp png_ = nullptr;
  png_infop header_ = nullptr;
  CodecGuard guard_;
  std::vector<std::byte> bytes_;
};

}  // namespace

bool is_about_memory(std::string_view message) {
  const std::string text = lower_case(message);
  return text.ends_with("out of memory") || text.find("insufficient memory") != std::string::npos;
}

std::vector<std::byte> encode_png(const ImageView& image, const Metadata& metadata,
                                  const WriteOptions& options) {
  if (image.shape.dtype == DType::kFloat32) {
    fail("the image is {}, but PNG holds uint8 or uint16; TIFF holds any image",
         describe(image.shape));
  }
  check_meaning("PNG", image.shape, metadata, options, {.palette = true});
  return PngEncoder().encode(image, metadata, options);
}

}  // namespace pixlane::detail
