// The decoder holds one row of strips or tiles at a time, and decodes only those that the needed
// region touches.
#include "codecs/tiff/decoder.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <memory>

#include "codecs/row_decoder.h"
#include "codecs/samples.h"
#include "codecs/tiff/blocks.h"
#include "codecs/tiff/colours.h"
#include "codecs/tiff/geo.h"
#include "codecs/tiff/imagej.h"
#include "codecs/tiff/lab.h"
#include "codecs/tiff/tags.h"
#include "core/fail.h"
#include "core/numbers.h"

namespace pixlane::detail {
namespace {

/// Gray that counts down from white.
template <class T>
void invert(std::byte* row, int64_t width, int channels, T white) {
  auto* values = reinterpret_cast<T*>(row);
  for (int64_t i = 0; i < width * channels; i += channels) {
    values[i] = static_cast<T>(white - values[i]);
  }
}

/// Integers are truncated, as in Pillow. Bands after the colours were never multiplied.
template <class T>
void unpremultiply(std::byte* row, int64_t width, int channels, int colours, T white) {
  auto* pixel = reinterpret_cast<T*>(row);
  for (int64_t x = 0; x < width; ++x, pixel += channels) {
    const T alpha = pixel[channels - 1];
    for (int c = 0; c < colours && alpha != white; ++c) {
      if constexpr (std::is_integral_v<T>) {
        pixel[c] =
            alpha > 0
                ? static_cast<T>(std::min<uint32_t>(uint32_t{white} * pixel[c] / alpha, white))
                : 0;
      } else {
        pixel[c] = alpha > 0 ? pixel[c] / alpha : 0;
      }
    }
  }
}

/// Copies the first `bytes` of each of `count` pixels.
void copy_strided(const std::byte* from, int64_t from_step, int64_t bytes, int64_t count,
                  std::byte* to, int64_t to_step) {
  const auto copy = [=](auto size) {
    for (int64_t x = 0; x < count; ++x) std::memcpy(to + x * to_step, from + x * from_step, size);
  };
  if (bytes <= 4) {
    with_channels(static_cast<int>(bytes), copy);
  } else {
    copy(bytes);
  }
}

class TiffDecoder final : public RowDecoder {
 public:
  TiffDecoder(TiffPage page, const DecoderOptions& options)
      : page_(std::move(page)),
        file_(page_.pixels, page_.shift),
        options_(options),
        colours_(file_, page_.pixels, options),
        planar_(file_.tag<uint16_t>(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) ==
                PLANARCONFIG_SEPARATE),
        keeps_indices_(options.native && options.indices),
        expands_(colours_.model == ColourModel::kIndices && !keeps_indices_) {
    const FileInfo stored{"tiff",
                          file_.tag<uint32_t>(TIFFTAG_IMAGELENGTH, 0),
                          file_.tag<uint32_t>(TIFFTAG_IMAGEWIDTH, 0),
                          colours_.samples,
                          colours_.type.bits,
                          colours_.name,
                          tiff_orientation(page_.tags),
                          colours_.alpha_at >= 0};
    if (stored.height < 1 || stored.width < 1) {
      fail<DecodeError>("the TIFF is damaged: its size is {}x{}", stored.height, stored.width);
    }
    SampleType type = colours_.type;
    const bool is_palette = colours_.model == ColourModel::kIndices;
    if (is_palette) type.kind = NumberKind::kUnsigned;
    // With a white of 255, samples of fewer than 8 bits keep their values.
    if (is_palette || (keeps_indices_ && colours_.model == ColourModel::kGray)) type.white = 255;
    converter_ = SampleConverter(type, options.native || is_palette);
    white_ = type.bits > 16 || (converter_.dtype() == DType::kUint8 && type.white == 0)
                 ? 255
                 : (1 << type.bits) - 1;
    const bool is_bytes = expands_ || colours_.by_libtiff;
    if (const std::optional<double> mark = expands_ && colours_.kept == 1 && options.key_alpha
                                               ? read_no_data(page_.tags)
                                               : std::nullopt;
        mark && type.bits <= 16 && *mark >= 0 && *mark < (1 << type.bits)) {
      clear_index_ = static_cast<size_t>(*mark);
    }
    declare(stored, colours_.kept + (expands_ ? 2 : 0) + (clear_index_ ? 1 : 0),
            is_bytes ? DType::kUint8 : converter_.dtype());
  }

  [[nodiscard]] Channels channels() const override {
    Channels found{.model = expands_ ? ColourModel::kRgb : colours_.model,
                   .has_alpha = colours_.alpha_at == colours_.kept - 1 || clear_index_,
                   .stored_kind = colours_.type.kind,
                   .stored_bits = colours_.type.bits};
    if (shape().dtype == DType::kUint16) found.white = white_;
    found.no_data = no_data();
    found.counts_down = colours_.photometric == PHOTOMETRIC_MINISWHITE;
    return found;
  }
  /// ImageJ stores its lookup tables as palettes. They change smoothly, as indexed colours do not.
  [[nodiscard]] bool has_display_palette() const override {
    constexpr int64_t kMostMeanStep = int64_t{16} * 257;
    if (colours_.model != ColourModel::kIndices || colours_.type.bits != 8 ||
        colours_.samples != 1) {
      return false;
    }
    const TiffDirectory first = TiffDirectory::first_of(page_.tags.source()).value_or(page_.tags);
    if (!is_imagej(first.text(TIFFTAG_IMAGEDESCRIPTION, 16))) return false;
    const auto entries = tiff_palette(file_);
    int64_t steps = 0;
    int64_t changes = 0;
    for (size_t i = 1; i < entries.size(); ++i) {
      for (size_t c = 0; c < 3; ++c) steps += std::abs(entries[i][c] - entries[i - 1][c]);
      changes += entries[i] != entries[i - 1] ? 1 : 0;
    }
    return steps <= kMostMeanStep * changes;
  }
  void keep_premultiplied() override { is_verbatim_ = true; }
  void clamp_floats() override { colours_.used = 0; }

  [[nodiscard]] Metadata metadata() const override {
    Metadata found = read_tiff_metadata(page_);
    if (colours_.model == ColourModel::kIndices) found.palette = tiff_palette(file_);
    return found;
  }

  [[nodiscard]] Holding holding(const Rect& needed) override {
    Rect delivered = needed;
    lay_out(needed, delivered);
    Holding held = blocks_->holding();
    held.pixels = blocks_->height() * width_;
    held.bytes += band_bytes() + converted_bytes() + 2 * width_;
    // libtiff's conversion has blocks of its own, for up to four planes.
    if (colours_.by_libtiff) held.bytes += 5 * blocks_->bytes();
    return held;
  }

  void finish() override {
    if (!options_.partial) blocks_->finish();
  }

  std::string examine_rest() override {
    const std::string oddity = examine_other_directories(page_.pixels, options_.max_pixels);
    return oddity.empty() ? file_.oddity() : oddity;
  }

 private:
  /// What the file's mark for missing data becomes. No colour can stand for a palette's index.
  [[nodiscard]] std::optional<double> no_data() const {
    const std::optional<double> stored = read_no_data(page_.tags);
    if (!stored || expands_) return std::nullopt;
    if (shape().dtype == DType::kFloat32) return static_cast<float>(*stored);
    const SampleType& type = colours_.type;
    if (type.kind != NumberKind::kUnsigned || type.bits > 16) return std::nullopt;
    const int64_t greatest = (1 << type.bits) - 1;
    const bool is_sample =
        *stored >= 0 && *stored <= static_cast<double>(greatest) && *stored == std::floor(*stored);
    // Where depth is lost, other values would become the same one.
    if (!is_sample || greatest > white_) return std::nullopt;
    const double value = std::round(*stored * white_ / static_cast<double>(greatest));
    return inverts() ? white_ - value : value;
  }

  [[nodiscard]] bool inverts() const {
    return colours_.photometric == PHOTOMETRIC_MINISWHITE && !keeps_indices_;
  }

  /// The refusal of wide integers points to mode native, so it must first be sure that it works.
  void check_samples() const {
    const SampleType& type = colours_.type;
    if (!options_.native && type.kind != NumberKind::kFloat && type.bits >= 32) {
      DecoderOptions exact = options_;
      exact.native = true;
      TiffDecoder decoder(page_, exact);
      const Shape all = decoder.shape();
      decoder.start(Rect::of(all));
      const Buffer row(all.row_bytes());
      for (int64_t y = 0; y < all.height; ++y) decoder.read_row(y, row.data());
    }
    converter_.check();
  }

  void check_channels() const {
    if (colours_.kept > kMaxChannels) {
      fail<Unsupported>(
          "the TIFF has {} channels, but an image has at most {}; mode rgb reads its colours",
          colours_.samples, kMaxChannels);
    }
    if (!is_verbatim_ && colours_.alpha_at >= 0 && colours_.alpha_at < colours_.kept - 1) {
      fail<Unsupported>(
          "the TIFF's alpha is channel {} of {}, but only an image's last channel can be alpha; "
          "modes rgb and rgba leave out the further channels",
          colours_.alpha_at + 1, colours_.samples);
    }
  }

  void read_palette() {
    const auto entries = tiff_palette(file_);
    palette_ = Palette(entries.size());
    for (size_t i = 0; i < entries.size(); ++i) {
      for (size_t c = 0; c < 3; ++c) palette_[i][c] = static_cast<uint8_t>(entries[i][c] >> 8);
    }
    if (clear_index_) palette_[*clear_index_][3] = 0;
  }

  /// All of `prepare` that takes no memory for pixels.
  void lay_out(const Rect& needed, Rect& delivered) {
    check_channels();
    if (!colours_.by_libtiff) check_samples();
    if (expands_) read_palette();
    blocks_ = std::make_unique<TiffBlocks>(file_, options_.max_pixels, options_.partial);
    if (!options_.partial) blocks_->check_present();
    width_ = shape().width;
    if (colours_.by_libtiff) return;
    if (options_.frugal) blocks_->split_long_strips();
    if (blocks_->bytes() != blocks_->height() * blocks_->row_bytes()) {
      fail<DecodeError>("the TIFF is damaged: its strips or tiles do not suit its samples");
    }
    // Only the tiles that the region touches are decoded.
    first_column_ = needed.left / blocks_->width();
    columns_ = divide_up(needed.right(), blocks_->width()) - first_column_;
    delivered.left = first_column_ * blocks_->width();
    delivered.width = width_ =
        std::min(columns_ * blocks_->width(), shape().width - delivered.left);
    rows_present_.resize(static_cast<size_t>(columns_ * (planar_ ? colours_.kept : 1)));
  }

  void prepare(const Rect& needed, Rect& delivered) override {
    lay_out(needed, delivered);
    band_ = Buffer(band_bytes());
    converted_ = Buffer(converted_bytes());
    indices_ = Buffer(expands_ ? 2 * width_ : 0);
  }

  [[nodiscard]] int64_t slot_bytes() const { return round_up<int64_t>(blocks_->bytes(), 8); }
  [[nodiscard]] int64_t band_bytes() const {
    return colours_.by_libtiff ? 4 * width_ * std::min(blocks_->height(), shape().height)
                               : std::ssize(rows_present_) * slot_bytes();
  }
  [[nodiscard]] int64_t converted_bytes() const {
    return std::min(width_, blocks_->width()) * (planar_ ? 1 : colours_.samples) *
           size_of(converter_.dtype());
  }

  void decode_band(int64_t band) {
    for (int64_t slot = 0; slot < std::ssize(rows_present_); ++slot) {
      const int64_t index = blocks_->index(slot / columns_, band, first_column_ + slot % columns_);
      std::byte* to = band_.data() + slot * slot_bytes();
      if (!options_.partial) blocks_->decode(index, to);
      rows_present_[slot] = options_.partial ? blocks_->salvage(index, to) : blocks_->height();
    }
  }

  /// libtiff converts the YCbCr that libjpeg does not, to RGBA.
  void convert_band(int64_t band) {
    const int64_t top = band * blocks_->height();
    const int64_t rows = std::min(blocks_->height(), shape().height - top);
    if (!options_.partial) blocks_->verify_band(band);
    std::array<char, 1024> message{};
    TIFFRGBAImage image{};
    if (file_.call(
            [&](TIFF* tiff) { return TIFFRGBAImageBegin(&image, tiff, 1, message.data()); }) == 0) {
      if (TiffFile::is_shortage(message.data())) throw std::bad_alloc();
      fail<Unsupported>("this {} TIFF is not supported: {}", info().colour, message.data());
    }
    image.req_orientation = image.orientation;  // So that it turns nothing.
    image.row_offset = static_cast<int>(top);
    std::fill_n(band_.data(), 4 * width_ * rows, std::byte{0});
    const int done = file_.call([&](TIFF* /*tiff*/) {
      const int status =
          TIFFRGBAImageGet(&image, reinterpret_cast<uint32_t*>(band_.data()),
                           static_cast<uint32_t>(width_), static_cast<uint32_t>(rows));
      TIFFRGBAImageEnd(&image);
      return status;
    });
    if ((done == 0 || !file_.fault().empty()) && !options_.partial) file_.fail_damaged();
  }

  /// Joins one row of the band's planes and tiles into pixels of `colours_.kept` samples.
  void gather(int64_t row, std::byte* to) const {
    const int64_t size = size_of(converter_.dtype());
    const int64_t stored = planar_ ? 1 : colours_.samples;
    for (int64_t slot = 0; slot < std::ssize(rows_present_); ++slot) {
      const int64_t left = slot % columns_ * blocks_->width();
      const int64_t count = std::min(blocks_->width(), width_ - left);
      std::byte* place = to + (left * colours_.kept + slot / columns_) * size;
      std::byte* values = stored == colours_.kept ? place : converted_.data();
      if (row < rows_present_[slot]) {
        converter_.convert(band_.data() + slot * slot_bytes() + row * blocks_->row_bytes(),
                           count * stored, values, {colours_.used - slot / columns_, stored});
      } else {
        std::fill_n(values, count * stored * size, std::byte{0});
      }
      if (values != place) {
        copy_strided(values, stored * size, (planar_ ? 1 : colours_.kept) * size, count, place,
                     colours_.kept * size);
      }
    }
  }

  void look_up(int64_t row, std::byte* to) const {
    gather(row, indices_.data());
    const auto* indices = reinterpret_cast<const uint8_t*>(indices_.data());
    if (colours_.type.bits > 8) {
      palette_.expand(reinterpret_cast<const uint16_t*>(indices), width_, shape().channels, to);
    } else if (colours_.kept == 1) {
      palette_.expand(indices, width_, shape().channels, to);
    } else {
      for (int64_t x = 0; x < width_; ++x) {
        palette_.expand(indices + 2 * x, 1, 3, to + 4 * x);
        to[4 * x + 3] = std::byte{indices[2 * x + 1]};
      }
    }
  }

  bool read_row(int64_t y, std::byte* to) override {
    const int64_t band = y / blocks_->height();
    const int64_t row = y % blocks_->height();
    if (band != band_index_) colours_.by_libtiff ? convert_band(band) : decode_band(band);
    band_index_ = band;
    if (colours_.by_libtiff) {
      copy_strided(band_.data() + 4 * row * width_, 4, 3, width_, to, 3);
      return true;
    }
    if (options_.partial && row >= std::ranges::max(rows_present_)) return false;
    if (expands_) {
      look_up(row, to);
      return true;
    }
    gather(row, to);
    with_type(converter_.dtype(), [&]<class T>(T) { correct<T>(to); });
    return true;
  }

  /// Gives a row's values the meaning that `Channels` says they have.
  template <class T>
  void correct(std::byte* row) const {
    // Integers that are kept as floats have no white.
    if (!std::is_integral_v<T> && colours_.type.kind != SampleType::Kind::kFloat) return;
    const auto white = static_cast<T>(std::is_integral_v<T> ? white_ : 1);
    // Floats may be measurements of any size, which 1 - v would spoil.
    if (std::is_integral_v<T> && inverts()) {
      invert(row, width_, colours_.kept, white);
    }
    if (colours_.model == ColourModel::kLab) {
      if constexpr (std::is_integral_v<T> && sizeof(T) <= 2) {
        lab_from_tiff(reinterpret_cast<T*>(row), width_, colours_.kept,
                      colours_.photometric == PHOTOMETRIC_CIELAB);
      }
    } else if (colours_.premultiplied && !is_verbatim_) {
      unpremultiply(row, width_, colours_.kept, channels_of(colours_.model), white);
    }
  }

  TiffPage page_;
  TiffFile file_;
  DecoderOptions options_;
  TiffColours colours_;
  bool planar_;
  bool keeps_indices_;
  bool expands_;     // Whether a palette's indices become its colours.
  int white_ = 255;  // Of delivered integers.
  bool is_verbatim_ = false;
  SampleConverter converter_;
  Palette palette_;
  std::optional<size_t> clear_index_;  // A palette's mark for missing data, which becomes alpha.

  std::unique_ptr<TiffBlocks> blocks_;
  int64_t width_ = 0;
  int64_t first_column_ = 0;
  int64_t columns_ = 0;
  int64_t band_index_ = -1;
  Buffer band_;                        // A slot for each plane and column of one row of blocks.
  std::vector<int64_t> rows_present_;  // For each slot.
  Buffer converted_;
  Buffer indices_;
};

}  // namespace

std::unique_ptr<Decoder> open_tiff_page(TiffPage page, const DecoderOptions& options) {
  return std::make_unique<TiffDecoder>(std::move(page), options);
}

}  // namespace pixlane::detail
