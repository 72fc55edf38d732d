// TIFF's first page, and what its samples mean. The decoder holds one row of strips or tiles at a
// time, and decodes only those that the needed region touches.
#include <algorithm>
#include <array>
#include <cmath>
#include <memory>

#include "codecs/row_decoder.h"
#include "codecs/samples.h"
#include "codecs/tiff/blocks.h"
#include "codecs/tiff/writer.h"
#include "core/fail.h"
#include "core/numbers.h"

namespace pixlane::detail {
namespace {

using namespace std::string_view_literals;

/// Gray that counts down from white.
template <class T>
void invert(std::byte* row, int64_t width, int channels, T white) {
  auto* values = reinterpret_cast<T*>(row);
  for (int64_t i = 0; i < width * channels; i += channels) {
    values[i] = static_cast<T>(white - values[i]);
  }
}

/// Integers are truncated, as in Pillow.
template <class T>
void unpremultiply(std::byte* row, int64_t width, int channels, T white) {
  auto* pixel = reinterpret_cast<T*>(row);
  for (int64_t x = 0; x < width; ++x, pixel += channels) {
    const T alpha = pixel[channels - 1];
    for (int c = 0; c + 1 < channels && alpha != white; ++c) {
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
  for (int64_t byte = 0; byte < bytes; ++byte) {
    for (int64_t x = 0; x < count; ++x) to[x * to_step + byte] = from[x * from_step + byte];
  }
}

class TiffDecoder final : public RowDecoder {
 public:
  TiffDecoder(const ByteSource& source, const DecoderOptions& options)
      : file_(source),
        options_(options),
        samples_(file_.tag<uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1)),
        photometric_(file_.tag<uint16_t>(TIFFTAG_PHOTOMETRIC, usual_photometric())),
        planar_(file_.tag<uint16_t>(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) ==
                PLANARCONFIG_SEPARATE),
        type_(sample_type()) {
    if (is_camera_raw()) fail<Unsupported>("it is a camera's raw file, which is not supported");
    const int orientation = file_.tag<uint16_t>(TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT);
    FileInfo stored{"tiff",
                    file_.tag<uint32_t>(TIFFTAG_IMAGELENGTH, 0),
                    file_.tag<uint32_t>(TIFFTAG_IMAGEWIDTH, 0),
                    samples_,
                    type_.bits,
                    "",
                    orientation >= 1 && orientation <= 8 ? orientation : 1};
    if (stored.height < 1 || stored.width < 1) {
      fail<DecodeError>("the TIFF is damaged: its size is {}x{}", stored.height, stored.width);
    }
    stored.colour = choose_channels();
    if (photometric_ == PHOTOMETRIC_PALETTE) {
      // Indices keep their values.
      converter_ = SampleConverter({.bits = type_.bits, .white = 255}, true);
      declare(stored, kept_ + 2);
    } else {
      converter_ = SampleConverter(type_, options.native);
      declare(stored, kept_, by_libtiff_ ? DType::kUint8 : converter_.dtype());
    }
  }

  [[nodiscard]] bool is_ink() const { return photometric_ == PHOTOMETRIC_SEPARATED; }
  [[nodiscard]] Channels channels() const override {
    Channels found = Decoder::channels();
    if (is_ink()) found = {.model = ColourModel::kCmyk, .stored_bits = found.stored_bits};
    found.stored_kind = type_.kind;
    return found;
  }
  void keep_premultiplied() override { premultiplied_ = false; }
  void clamp_floats() override { used_ = 0; }

  [[nodiscard]] Metadata metadata() const override {
    Metadata found;
    const auto across = file_.tag<float>(TIFFTAG_XRESOLUTION, 0);
    const auto down = file_.tag<float>(TIFFTAG_YRESOLUTION, 0);
    if (std::isnormal(across) && across > 0) {
      found.resolution = {across, std::isnormal(down) && down > 0 ? down : across};
      found.unit = file_.tag<uint16_t>(TIFFTAG_RESOLUTIONUNIT, RESUNIT_INCH);
    }
    uint32_t size = 0;
    const std::byte* profile = nullptr;
    if (TIFFGetField(file_.get(), TIFFTAG_ICCPROFILE, &size, &profile) == 1) {
      found.profile.assign(profile, profile + size);
    }
    return found;
  }

  [[nodiscard]] Holding holding(const Rect& needed) override {
    Rect delivered = needed;
    lay_out(needed, delivered);
    Holding held = blocks_->holding();
    held.pixels = blocks_->height() * width_;
    held.bytes += band_bytes() + converted_bytes() + 2 * width_;
    // libtiff's conversion has blocks of its own, for up to four planes.
    if (by_libtiff_) held.bytes += 5 * blocks_->bytes();
    return held;
  }

  void finish() override {
    if (!options_.partial) blocks_->finish();
  }

  std::string examine_rest() override {
    std::string oddity;
    for (int64_t page = 2; TIFFLastDirectory(file_.get()) == 0; ++page) {
      // Only the first page is ever read, so the file is still of use.
      const auto pass_over = [&](std::string_view reason) {
        if (oddity.empty()) oddity = fmt::format("page {} was not examined: {}", page, reason);
      };
      if (file_.call(TIFFReadDirectory) == 0) {
        if (file_.fault().empty()) return "its list of pages goes round in a loop";
        if (!file_.lacks_chroma()) file_.fail_damaged();
        pass_over("it is YCbCr without three samples, and hides any later pages");
        break;
      }
      try {
        examine_page();
      } catch (const Unsupported& error) {
        pass_over(error.what());
      } catch (const LimitError& error) {
        pass_over(error.what());
      }
    }
    return oddity.empty() && file_.lacks_a_tag() ? "a tag lies past the end of the file" : oddity;
  }

 private:
  void examine_page() {
    ask_jpeg_for_rgb();
    TiffBlocks page(file_, options_.max_pixels);
    page.check_present();
    const Buffer block(page.bytes());
    for (int64_t i = 0; i < page.count(); ++i) page.decode(i, block.data());
  }

  /// For a file that does not say what its samples mean.
  [[nodiscard]] uint16_t usual_photometric() const {
    switch (file_.tag<uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE)) {
      case COMPRESSION_CCITTRLE:
      case COMPRESSION_CCITTRLEW:
      case COMPRESSION_CCITTFAX3:
      case COMPRESSION_CCITTFAX4: return PHOTOMETRIC_MINISWHITE;
      default: return samples_ >= 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK;
    }
  }

  [[nodiscard]] SampleType sample_type() const {
    const int format = file_.tag<uint16_t>(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
    if (format > SAMPLEFORMAT_VOID) fail<Unsupported>("a TIFF of complex numbers is not supported");
    SampleType type{.bits = file_.tag<uint16_t>(TIFFTAG_BITSPERSAMPLE, 1)};
    if (format == SAMPLEFORMAT_INT) type.kind = SampleType::Kind::kSigned;
    if (format == SAMPLEFORMAT_IEEEFP) type.kind = SampleType::Kind::kFloat;
    return type;
  }

  /// Their first page is a preview, which must not pass for the photograph.
  [[nodiscard]] bool is_camera_raw() const {
    uint16_t count = 0;
    const void* values = nullptr;
    const bool is_preview =
        (file_.tag<uint32_t>(TIFFTAG_SUBFILETYPE, 0) & FILETYPE_REDUCEDIMAGE) != 0 &&
        TIFFGetField(file_.get(), TIFFTAG_SUBIFD, &count, &values) == 1;
    // Canon's mark lies where other files may have their first pixels.
    std::array<std::byte, 4> mark{};
    const bool is_canon = file_.read_at(8, mark) == 4 && as_text(mark) == "CR\x02\0"sv &&
                          TIFFCurrentDirOffset(file_.get()) == 16;
    return is_preview || is_canon || photometric_ == PHOTOMETRIC_CFA;
  }

  /// Whether the page is a JPEG in YCbCr, which libjpeg can convert.
  [[nodiscard]] bool converts_jpeg() const {
    return file_.tag<uint16_t>(TIFFTAG_COMPRESSION, 0) == COMPRESSION_JPEG &&
           file_.tag<uint16_t>(TIFFTAG_PHOTOMETRIC, 0) == PHOTOMETRIC_YCBCR &&
           file_.tag<uint16_t>(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) == PLANARCONFIG_CONTIG;
  }

  void ask_jpeg_for_rgb() const {
    if (converts_jpeg()) TIFFSetField(file_.get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
  }

  /// Sets how many of each pixel's samples are kept, and returns the name of their colours.
  std::string choose_channels() {
    int colours = 3;
    std::string name;
    switch (photometric_) {
      case PHOTOMETRIC_MINISWHITE:
      case PHOTOMETRIC_MINISBLACK: colours = 1; break;
      case PHOTOMETRIC_RGB: break;
      case PHOTOMETRIC_PALETTE:
        colours = 1;
        name = "palette";
        break;
      case PHOTOMETRIC_SEPARATED:
        colours = 4;
        name = "cmyk";
        break;
      case PHOTOMETRIC_YCBCR:
        colours = samples_ == 1 ? 1 : 3;
        name = samples_ == 1 ? "gray" : "ycbcr";
        by_libtiff_ = samples_ > 1 && !converts_jpeg();
        break;
      case PHOTOMETRIC_CIELAB:
      case PHOTOMETRIC_ICCLAB:
      case PHOTOMETRIC_ITULAB: fail<Unsupported>("a TIFF in Lab colour is not supported");
      default:
        fail<Unsupported>("a TIFF with photometric interpretation {} is not supported",
                          photometric_);
    }
    if (is_ink() &&
        (samples_ < colours || file_.tag<uint16_t>(TIFFTAG_INKSET, INKSET_CMYK) != INKSET_CMYK ||
         type_.kind != SampleType::Kind::kUnsigned || (type_.bits != 8 && type_.bits != 16))) {
      fail<Unsupported>("a TIFF whose inks are not CMYK of 8 or 16 bits is not supported");
    }
    if (samples_ < colours) {
      fail<DecodeError>("the TIFF is damaged: its colours need {} samples, and it has {}", colours,
                        samples_);
    }
    uint16_t extras = 0;
    const uint16_t* kinds = nullptr;
    TIFFGetField(file_.get(), TIFFTAG_EXTRASAMPLES, &extras, &kinds);
    const int extra = extras > 0 ? kinds[0] : EXTRASAMPLE_UNSPECIFIED;
    // One further sample is alpha, as many writers do not say so. Of several, the first must be
    // marked.
    const bool has_alpha = !is_ink() && !by_libtiff_ && samples_ > colours &&
                           (samples_ == colours + 1 || extra != EXTRASAMPLE_UNSPECIFIED);
    kept_ = colours + (has_alpha ? 1 : 0);
    if (name.empty()) name = colour_of(kept_);
    if (photometric_ == PHOTOMETRIC_PALETTE) {
      if (type_.bits != 8) kept_ = 1;
    } else if (options_.native && options_.alpha && !by_libtiff_) {
      kept_ = std::min(samples_, kMaxChannels);
    }
    premultiplied_ = has_alpha && extra == EXTRASAMPLE_ASSOCALPHA && kept_ == colours + 1 &&
                     photometric_ != PHOTOMETRIC_PALETTE;
    used_ = options_.alpha ? kept_ : colours;
    return name;
  }

  void read_palette() {
    const uint16_t* red = nullptr;
    const uint16_t* green = nullptr;
    const uint16_t* blue = nullptr;
    if (type_.bits > 16 || TIFFGetField(file_.get(), TIFFTAG_COLORMAP, &red, &green, &blue) != 1) {
      fail<DecodeError>("the TIFF is damaged: it has no palette");
    }
    const size_t count = size_t{1} << type_.bits;
    const std::array tables{std::span(red, count), std::span(green, count), std::span(blue, count)};
    // Entries have 16 bits, but some writers fill only 8.
    const bool deep =
        std::ranges::any_of(tables, [](auto table) { return std::ranges::max(table) > 255; });
    palette_ = Palette(count);
    for (size_t i = 0; i < count; ++i) {
      for (size_t c = 0; c < 3; ++c) {
        palette_[i][c] = static_cast<uint8_t>(tables[c][i] >> (deep ? 8 : 0));
      }
    }
  }

  /// All of `prepare` that takes no memory for pixels.
  void lay_out(const Rect& needed, Rect& delivered) {
    if (options_.native && options_.alpha && samples_ > kMaxChannels) {
      fail<Unsupported>(
          "the TIFF has {} channels, but an image has at most {}; mode rgb reads its colours",
          samples_, kMaxChannels);
    }
    if (!by_libtiff_) converter_.check();
    if (photometric_ == PHOTOMETRIC_PALETTE) read_palette();
    ask_jpeg_for_rgb();
    blocks_ = std::make_unique<TiffBlocks>(file_, options_.max_pixels);
    if (!options_.partial) blocks_->check_present();
    width_ = shape().width;
    if (by_libtiff_) return;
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
    rows_present_.resize(static_cast<size_t>(columns_ * (planar_ ? kept_ : 1)));
  }

  void prepare(const Rect& needed, Rect& delivered) override {
    lay_out(needed, delivered);
    band_ = Buffer(band_bytes());
    converted_ = Buffer(converted_bytes());
    indices_ = Buffer(photometric_ == PHOTOMETRIC_PALETTE ? 2 * width_ : 0);
  }

  [[nodiscard]] int64_t slot_bytes() const { return round_up<int64_t>(blocks_->bytes(), 8); }
  [[nodiscard]] int64_t band_bytes() const {
    return by_libtiff_ ? 4 * width_ * std::min(blocks_->height(), shape().height)
                       : std::ssize(rows_present_) * slot_bytes();
  }
  [[nodiscard]] int64_t converted_bytes() const {
    return std::min(width_, blocks_->width()) * (planar_ ? 1 : samples_) *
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

  /// Joins one row of the band's planes and tiles into pixels of `kept_` samples.
  void gather(int64_t row, std::byte* to) const {
    const int64_t size = size_of(converter_.dtype());
    const int64_t stored = planar_ ? 1 : samples_;
    for (int64_t slot = 0; slot < std::ssize(rows_present_); ++slot) {
      const int64_t left = slot % columns_ * blocks_->width();
      const int64_t count = std::min(blocks_->width(), width_ - left);
      std::byte* place = to + (left * kept_ + slot / columns_) * size;
      std::byte* values = stored == kept_ ? place : converted_.data();
      if (row < rows_present_[slot]) {
        converter_.convert(band_.data() + slot * slot_bytes() + row * blocks_->row_bytes(),
                           count * stored, values, {used_ - slot / columns_, stored});
      } else {
        std::fill_n(values, count * stored * size, std::byte{0});
      }
      if (values != place) {
        copy_strided(values, stored * size, (planar_ ? 1 : kept_) * size, count, place,
                     kept_ * size);
      }
    }
  }

  void look_up(int64_t row, std::byte* to) const {
    gather(row, indices_.data());
    const auto* indices = reinterpret_cast<const uint8_t*>(indices_.data());
    if (type_.bits > 8) {
      palette_.expand(reinterpret_cast<const uint16_t*>(indices), width_, 3, to);
    } else if (kept_ == 1) {
      palette_.expand(indices, width_, 3, to);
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
    if (band != band_index_) by_libtiff_ ? convert_band(band) : decode_band(band);
    band_index_ = band;
    if (by_libtiff_) {
      copy_strided(band_.data() + 4 * row * width_, 4, 3, width_, to, 3);
      return true;
    }
    if (options_.partial && row >= std::ranges::max(rows_present_)) return false;
    if (photometric_ == PHOTOMETRIC_PALETTE) {
      look_up(row, to);
      return true;
    }
    gather(row, to);
    with_type(converter_.dtype(), [&]<class T>(T) {
      T white = 1;
      if constexpr (std::is_integral_v<T>) {
        white = static_cast<T>(sizeof(T) == 1 ? 255 : (1 << type_.bits) - 1);
      }
      // Integers that are kept as floats have no white.
      if (!std::is_integral_v<T> && type_.kind != SampleType::Kind::kFloat) return;
      // Floats may be measurements of any size, which 1 - v would spoil.
      if (std::is_integral_v<T> && photometric_ == PHOTOMETRIC_MINISWHITE) {
        invert(to, width_, kept_, white);
      }
      if (premultiplied_) unpremultiply(to, width_, kept_, white);
    });
    return true;
  }

  TiffFile file_;
  DecoderOptions options_;
  int samples_;
  int photometric_;
  bool planar_;
  SampleType type_;
  int kept_ = 0;
  int used_ = 0;  // How many of the kept samples the mode goes on to use.
  bool premultiplied_ = false;
  bool by_libtiff_ = false;
  SampleConverter converter_;
  Palette palette_;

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

std::vector<std::byte> encode(const ImageView& image, const Metadata& metadata,
                              const WriteOptions& options) {
  std::vector<std::byte> file;
  TiffWriter writer(options, [&](int64_t offset, ByteSpan bytes) {
    file.resize(std::max(file.size(), offset + bytes.size()));
    std::ranges::copy(bytes, file.begin() + offset);
  });
  writer.start_page(image.shape, metadata);
  writer.write(image, 0);
  writer.finish_page();
  writer.finish();
  return file;
}

constexpr auto kSignatures =
    std::to_array<std::string_view>({"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv});
constexpr auto kExtensions = std::to_array<std::string_view>({".tif", ".tiff", ".btf"});

}  // namespace

constinit const Codec kTiff{"TIFF", kSignatures, kExtensions, open_as<TiffDecoder>, encode};

}  // namespace pixlane::detail
