#include "codecs/tiff/writer.h"

#include <libdeflate.h>
#include <tiffio.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "codecs/tiff/group4.h"
#include "core/interrupt.h"
#include "core/numbers.h"
#include "core/threads.h"

namespace pixlane::detail {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr int64_t kStripBytes = int64_t{256} << 10;
constexpr int kCompressionLevel = 3;
/// What libdeflate allocates at that level, rounded up.
constexpr int64_t kCompressorBytes = int64_t{1} << 20;
/// What libtiff allocates for each pixel of a row that it codes as Group 4, rounded up.
constexpr int64_t kRunBytes = 20;
/// Noise grows a little when it is deflated, so this is short of 4 GiB.
constexpr int64_t kMostClassicBytes = 4'000'000'000;
/// BigTIFF's. The other kind leaves half of it unused.
constexpr int64_t kHeaderBytes = 16;

int64_t most_deflated(int64_t bytes) {
  return static_cast<int64_t>(libdeflate_zlib_compress_bound(nullptr, bytes));
}

/// Takes from each integer the one a pixel before it.
void predict(const ImageView& image, int64_t y, std::byte* to) {
  const Shape& shape = image.shape;
  with_type(shape.dtype, [&]<class T>(T) {
    const auto* in = reinterpret_cast<const T*>(image.at(y));
    auto* out = reinterpret_cast<T*>(to);
    const int64_t count = shape.width * shape.channels;
    const int64_t kept = std::is_integral_v<T> ? shape.channels : count;
    std::copy_n(in, kept, out);
    for (int64_t i = kept; i < count; ++i) out[i] = static_cast<T>(in[i] - in[i - kept]);
  });
}

/// The first convergent that is the same float32, which is how libtiff read it; so a file's
/// 11811/100 is written so again.
std::array<uint64_t, 2> fraction_of(double value) {
  std::array<double, 2> before{0, 1};
  std::array<double, 2> best{1, 0};
  for (double rest = value;;) {
    const double whole = std::floor(rest);
    const std::array next{whole * best[0] + before[0], whole * best[1] + before[1]};
    if (std::max(next[0], next[1]) > UINT32_MAX) break;
    before = std::exchange(best, next);
    if (rest == whole || static_cast<float>(best[0] / best[1]) == static_cast<float>(value)) break;
    rest = 1 / (rest - whole);
  }
  return {static_cast<uint64_t>(best[0]), static_cast<uint64_t>(std::max(best[1], 1.0))};
}

void append(std::vector<std::byte>& to, uint64_t value, size_t bytes) {
  for (size_t i = 0; i < bytes; ++i) to.push_back(static_cast<std::byte>(value >> (8 * i)));
}

/// A page's tags: first the values that their entries cannot hold, then the entries.
class Directory {
 public:
  Directory(bool big, int64_t offset) : word_(big ? 8 : 4), offset_(offset) {}

  /// Tags come in the order of their numbers. A rational is two values.
  template <class Values>
  void add(uint16_t tag, TIFFDataType type, const Values& values) {
    const size_t size = type == TIFF_RATIONAL ? 4 : TIFFDataWidth(type);
    append(entries_, tag, 2);
    append(entries_, type, 2);
    append(entries_, std::size(values) / (type == TIFF_RATIONAL ? 2 : 1), word_);
    const bool fits = std::size(values) * size <= word_;
    if (!fits) append(entries_, entries_offset(), word_);
    std::vector<std::byte>& to = fits ? entries_ : values_;
    for (const auto value : values) append(to, static_cast<uint64_t>(value), size);
    to.resize(round_up(to.size(), fits ? entry_bytes() : 2));
  }

  [[nodiscard]] uint64_t entries_offset() const { return offset_ + values_.size(); }

  std::vector<std::byte> take() && {
    append(values_, entries_.size() / entry_bytes(), word_ == 8 ? 8 : 2);
    values_.insert(values_.end(), entries_.begin(), entries_.end());
    append(values_, 0, word_);  // There is no next page.
    return std::move(values_);
  }

 private:
  [[nodiscard]] size_t entry_bytes() const { return 4 + 2 * word_; }

  size_t word_;
  uint64_t offset_;
  std::vector<std::byte> values_;
  std::vector<std::byte> entries_;
};

}  // namespace

TiffWriter::TiffWriter(WriteOptions options, Put put, int64_t /*pages*/)
    : options_(std::move(options)),
      put_(std::move(put)),
      is_black_one_(options_.polarity != Polarity::kWhiteIsOne),
      is_lsb_first_(options_.bit_order == BitOrder::kLsbFirst),
      end_(kHeaderBytes) {}

void TiffWriter::start_page(const Shape& shape, Metadata metadata) {
  const WriteOptions& options = options_;
  shape_ = shape;
  metadata_ = std::move(metadata);
  strip_rows_ = std::clamp<int64_t>(kStripBytes / shape.row_bytes(), 1, shape.height);
  big_ = shape.bytes() + std::ssize(metadata_.profile) > kMostClassicBytes;
  if (is_bilevel(options)) {
    packer_.emplace(shape, Inks(2, is_black_one_ ? Colours{255, 0} : Colours{0, 255}));
    metadata_.profile = {};
    big_ = shape.height * most_group4_bytes(shape.width) > kMostClassicBytes;
  }
  if (!options.dpi) return;
  metadata_.resolution = {*options.dpi, *options.dpi};
  metadata_.unit = RESUNIT_INCH;
}

int64_t TiffWriter::strip_room() const {
  return packer_ ? strip_rows_ * most_group4_bytes(shape_.width)
                 : most_deflated(strip_rows_ * shape_.row_bytes());
}

int64_t TiffWriter::working_bytes(int64_t rows) const {
  const int64_t runs = packer_ ? kRunBytes * shape_.width : 0;
  return kCompressorBytes + runs + strip_rows_ * shape_.row_bytes() +
         divide_up(rows, strip_rows_) * strip_room();
}

/// A vector may take three times its size as it grows.
int64_t TiffWriter::held_bytes() const {
  return 72 * divide_up(shape_.height, strip_rows_) + 4 * std::ssize(metadata_.profile);
}

std::vector<uint64_t> TiffWriter::deflate(const ImageView& band, std::byte* to) const {
  const std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor(
      libdeflate_alloc_compressor(kCompressionLevel), libdeflate_free_compressor);
  if (compressor == nullptr) throw std::bad_alloc();
  const int64_t pitch = shape_.row_bytes();
  const Buffer strip(strip_rows_ * pitch);
  std::vector<uint64_t> sizes;
  for (int64_t first = 0; first < band.shape.height; first += strip_rows_) {
    InterruptScope::poll();
    const int64_t rows = std::min(strip_rows_, band.shape.height - first);
    for (int64_t y = 0; y < rows; ++y) predict(band, first + y, strip.data() + y * pitch);
    to += sizes.emplace_back(
        libdeflate_zlib_compress(compressor.get(), strip.data(), rows * pitch, to, strip_room()));
  }
  return sizes;
}

std::vector<uint64_t> TiffWriter::code_bits(const ImageView& band, const Packer& packer,
                                            std::byte* to) const {
  const int64_t pitch = packer.row_bytes();
  const Buffer strip(strip_rows_ * pitch);
  std::vector<uint64_t> sizes;
  for (int64_t first = 0; first < band.shape.height; first += strip_rows_) {
    const int64_t rows = std::min(strip_rows_, band.shape.height - first);
    for (int64_t y = 0; y < rows; ++y) packer.pack(band.at(first + y), strip.data() + y * pitch);
    const size_t size = encode_group4({strip.data(), static_cast<size_t>(rows * pitch)},
                                      shape_.width, {to, static_cast<size_t>(strip_room())});
    if (is_lsb_first_) TIFFReverseBits(reinterpret_cast<uint8_t*>(to), static_cast<tmsize_t>(size));
    to += sizes.emplace_back(size);
  }
  return sizes;
}

void TiffWriter::write(int64_t top, const ImageView& band) {
  const Buffer coded(divide_up(band.shape.height, strip_rows_) * strip_room());
  const std::vector<uint64_t> sizes =
      packer_ ? code_bits(band, *packer_, coded.data()) : deflate(band, coded.data());
  const size_t total = std::reduce(sizes.begin(), sizes.end());

  rows_stored_.wait_for(top);
  put_(end_, {coded.data(), total});
  end_ += static_cast<int64_t>(total);
  sizes_.insert(sizes_.end(), sizes.begin(), sizes.end());
  rows_stored_.pass(band.shape.height);
}

void TiffWriter::write(const ImageView& image, int threads) {
  const int64_t rows = 4 * strip_rows_;
  parallel_for(divide_up(shape_.height, rows), threads, [&](int64_t band) {
    write(band * rows, rows_of(image, band * rows, std::min(rows, shape_.height - band * rows)));
  });
}

void TiffWriter::finish() {
  const auto one = [](int64_t value) { return std::array{value}; };
  const int channels = packer_ ? 1 : shape_.channels;
  const auto each = [&](int64_t value) { return std::vector<int64_t>(channels, value); };
  const int gray = packer_ && is_black_one_ ? PHOTOMETRIC_MINISWHITE : PHOTOMETRIC_MINISBLACK;
  const bool is_float = shape_.dtype == DType::kFloat32;
  const bool has_resolution = std::ranges::min(metadata_.resolution) > 0;
  const TIFFDataType wide = big_ ? TIFF_LONG8 : TIFF_LONG;
  std::vector<uint64_t> offsets(sizes_.size());
  std::exclusive_scan(sizes_.begin(), sizes_.end(), offsets.begin(), uint64_t{kHeaderBytes});

  const auto start = round_up<int64_t>(end_, 2);
  Directory tags(big_, start);
  tags.add(TIFFTAG_IMAGEWIDTH, TIFF_LONG, one(shape_.width));
  tags.add(TIFFTAG_IMAGELENGTH, TIFF_LONG, one(shape_.height));
  tags.add(TIFFTAG_BITSPERSAMPLE, TIFF_SHORT, each(packer_ ? 1 : 8 * size_of(shape_.dtype)));
  tags.add(TIFFTAG_COMPRESSION, TIFF_SHORT,
           one(packer_ ? COMPRESSION_CCITTFAX4 : COMPRESSION_ADOBE_DEFLATE));
  tags.add(TIFFTAG_PHOTOMETRIC, TIFF_SHORT, one(channels < 3 ? gray : PHOTOMETRIC_RGB));
  if (packer_) {
    tags.add(TIFFTAG_FILLORDER, TIFF_SHORT,
             one(is_lsb_first_ ? FILLORDER_LSB2MSB : FILLORDER_MSB2LSB));
  }
  tags.add(TIFFTAG_STRIPOFFSETS, wide, offsets);
  tags.add(TIFFTAG_SAMPLESPERPIXEL, TIFF_SHORT, one(channels));
  tags.add(TIFFTAG_ROWSPERSTRIP, TIFF_LONG, one(strip_rows_));
  tags.add(TIFFTAG_STRIPBYTECOUNTS, wide, sizes_);
  if (has_resolution) {
    tags.add(TIFFTAG_XRESOLUTION, TIFF_RATIONAL, fraction_of(metadata_.resolution[0]));
    tags.add(TIFFTAG_YRESOLUTION, TIFF_RATIONAL, fraction_of(metadata_.resolution[1]));
  }
  tags.add(TIFFTAG_PLANARCONFIG, TIFF_SHORT, one(PLANARCONFIG_CONTIG));
  if (has_resolution) tags.add(TIFFTAG_RESOLUTIONUNIT, TIFF_SHORT, one(metadata_.unit));
  if (!is_float && !packer_) tags.add(TIFFTAG_PREDICTOR, TIFF_SHORT, one(PREDICTOR_HORIZONTAL));
  if (shape_.channels % 2 == 0) {
    tags.add(TIFFTAG_EXTRASAMPLES, TIFF_SHORT, one(EXTRASAMPLE_UNASSALPHA));
  }
  tags.add(TIFFTAG_SAMPLEFORMAT, TIFF_SHORT,
           each(is_float ? SAMPLEFORMAT_IEEEFP : SAMPLEFORMAT_UINT));
  if (!metadata_.profile.empty()) tags.add(TIFFTAG_ICCPROFILE, TIFF_UNDEFINED, metadata_.profile);

  std::vector<std::byte> header;
  append(header, TIFF_LITTLEENDIAN, 2);
  append(header, big_ ? TIFF_VERSION_BIG : TIFF_VERSION_CLASSIC, 2);
  if (big_) append(header, 8, 4);  // The size of an offset.
  append(header, tags.entries_offset(), big_ ? 8 : 4);
  put_(start, std::move(tags).take());
  put_(0, header);
}

}  // namespace pixlane::detail
