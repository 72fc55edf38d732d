// AVIF and HEIC. A picture's orientation comes from its irot and imir boxes alone, because writers
// repeat it in EXIF. Each library decodes a whole picture at once.
#include <algorithm>
#include <array>
#include <mutex>
#include <tuple>

#include "codecs/heif/source.h"
#include "codecs/row_decoder.h"
#include "core/fail.h"
#include "core/text.h"
#include "core/threads.h"

namespace pixlane::detail {
namespace {

/// What the decoders of a file's pages share.
struct HeifFile {
  HeifFile(const Codec& codec, const ByteSource& file, const DecoderOptions& options)
      : format(codec.name), options(options), boxes(file) {
    try {
      // libavif knows only the primary one of several still pictures.
      if (&codec == &kAvif && (boxes.has_tracks() || boxes.pictures() < 2)) {
        source = open_by_libavif(file, options.max_pixels);
      } else if (boxes.has_tracks() && boxes.pictures() == 0) {
        fail<Unsupported>("a HEIC sequence without a still picture is not supported");
      } else {
        source = open_by_libheif(file, boxes, format);
      }
    } catch (const DecodeError&) {
      check_length();
      throw;
    }
  }

  void check_length() const {
    if (boxes.is_truncated()) fail<DecodeError>("the {} is truncated", format);
  }

  std::string_view format;
  DecoderOptions options;
  HeifBoxes boxes;
  std::mutex mutex;
  std::unique_ptr<HeifSource> source;
};

class HeifDecoder final : public RowDecoder {
 public:
  HeifDecoder(std::shared_ptr<HeifFile> file, int64_t page) : file_(std::move(file)), page_(page) {
    const std::scoped_lock lock(file_->mutex);
    picture_ = file_->source->picture(page);
    const Shape& stored = picture_.stored;
    const int channels = stored.channels;
    const bool has_alpha = channels % 2 == 0;
    declare({lower_case(file_->format), stored.height, stored.width, channels, picture_.depth,
             colour_of(channels), picture_.orientation, has_alpha},
            has_alpha && !file_->options.alpha ? channels - 1 : channels,
            picture_.depth > 8 && file_->options.native ? DType::kUint16 : DType::kUint8);
  }

  [[nodiscard]] Metadata metadata() const override {
    const std::scoped_lock lock(file_->mutex);
    return file_->source->metadata(page_);
  }

  /// The decoders hold their planes, and libheif up to two more copies as it converts and turns.
  [[nodiscard]] Holding holding(const Rect& /*needed*/) override {
    const int64_t pixels = picture_.coded_pixels;
    return {16 * pixels * (picture_.depth > 8 ? 2 : 1) + (int64_t{32} << 20), pixels};
  }

  void allow_threads(int threads) override { threads_ = threads; }

  std::string examine_rest() override {
    pixels_ = {};
    for (int64_t page = page_ + 1; page < file_->source->count(); ++page) {
      InterruptScope::poll();
      std::ignore = decode(page, DType::kUint8);
    }
    return "";
  }

 private:
  [[nodiscard]] HeifPixels decode(int64_t page, DType dtype) const {
    const std::scoped_lock lock(file_->mutex);
    const int64_t pixels = file_->source->picture(page).coded_pixels;
    if (pixels > file_->options.max_pixels) {
      fail<LimitError>("the {} is coded as {} pixels, which is more than max_pixels, {}",
                       file_->format, pixels, file_->options.max_pixels);
    }
    return file_->source->decode(page, dtype, usable_threads(threads_));
  }

  void prepare(const Rect& /*needed*/, Rect& /*delivered*/) override {
    if (!file_->options.partial) file_->check_length();
    pixels_ = decode(page_, shape().dtype);
  }

  bool read_row(int64_t y, std::byte* to) override {
    const ImageView& from = pixels_.view;
    const Shape size = shape();
    if (from.shape.dtype == size.dtype && !pixels_.is_premultiplied && size.channels != 2) {
      copy_first_channels(from, y, size.pixel_bytes(), to);
    } else if (size.dtype == DType::kUint16) {
      convert_row<uint16_t, uint16_t>(y, to);
    } else if (from.shape.dtype == DType::kUint16) {
      convert_row<uint16_t, uint8_t>(y, to);
    } else {
      convert_row<uint8_t, uint8_t>(y, to);
    }
    return true;
  }

  /// Picks the channels that are wanted, and divides premultiplied colour by its alpha.
  template <class From, class To>
  void convert_row(int64_t y, std::byte* row) const {
    const ImageView from = pixels_.view;
    const Shape size = shape();
    const int colours = size.channels < 3 ? 1 : 3;
    const int depth = sizeof(From) == 1 ? 8 : picture_.depth;
    const int shift = sizeof(To) < sizeof(From) ? depth - 8 : 0;
    const uint32_t white = (1U << depth) - 1;
    const bool has_alpha = from.shape.channels == 4;
    const bool divides = has_alpha && pixels_.is_premultiplied;
    auto* to = reinterpret_cast<To*>(row);
    for (int64_t x = 0; x < size.width; ++x) {
      const uint32_t alpha = has_alpha ? value_at<From>(from, y, x, 3) : white;
      for (int c = 0; c < colours; ++c) {
        uint32_t value = value_at<From>(from, y, x, c);
        if (divides && alpha > 0) value = std::min(value * white / alpha, white);
        *to++ = static_cast<To>(value >> shift);
      }
      if (size.channels > colours) *to++ = static_cast<To>(alpha >> shift);
    }
  }

  std::shared_ptr<HeifFile> file_;
  int64_t page_;
  int threads_ = 1;
  HeifPicture picture_;
  HeifPixels pixels_;
};

class HeifPages final : public Pages {
 public:
  explicit HeifPages(std::shared_ptr<HeifFile> file) : file_(std::move(file)) {}

  int64_t count() override { return file_->source->count(); }
  void turn_to(int64_t page) override { page_ = page; }
  [[nodiscard]] std::unique_ptr<Decoder> open() const override {
    return std::make_unique<HeifDecoder>(file_, page_);
  }

 private:
  std::shared_ptr<HeifFile> file_;
  int64_t page_ = 0;
};

template <const Codec* kCodec>
std::unique_ptr<Pages> heif_pages(const ByteSource& file, const DecoderOptions& options) {
  return std::make_unique<HeifPages>(std::make_shared<HeifFile>(*kCodec, file, options));
}

template <const Codec* kCodec>
std::unique_ptr<Decoder> open_heif(const ByteSource& file, const DecoderOptions& options) {
  return heif_pages<kCodec>(file, options)->open();
}

std::string_view main_brand(std::string_view head) {
  return head.size() >= 12 && head.substr(4, 4) == "ftyp" ? head.substr(8, 4) : "";
}

/// A file whose main brand names only the container lists its codec among its other brands.
bool is_avif(std::string_view head) {
  const std::string_view brand = main_brand(head);
  if (!brand.starts_with("mif") && brand != "msf1") return brand == "avif" || brand == "avis";
  const std::string_view brands = head.substr(0, static_cast<uint8_t>(head[3]));
  return brands.find("avi") != std::string_view::npos;
}

bool is_heic(std::string_view head) {
  const std::string_view brand = main_brand(head);
  return (brand.starts_with("he") || brand.starts_with("mif") || brand == "msf1") && !is_avif(head);
}

constexpr auto kAvifExtensions = std::to_array<std::string_view>({".avif"});
constexpr auto kHeicExtensions = std::to_array<std::string_view>({".heic", ".heif", ".hif"});

}  // namespace

constinit const Codec kAvif{"AVIF",  {},      kAvifExtensions, open_heif<&kAvif>,
                            nullptr, is_avif, false,           heif_pages<&kAvif>};
constinit const Codec kHeic{"HEIC",  {},      kHeicExtensions, open_heif<&kHeic>,
                            nullptr, is_heic, false,           heif_pages<&kHeic>};

}  // namespace pixlane::detail
