#include "codecs/tiff/blocks.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>

#include "codecs/jpeg/lossless.h"
#include "codecs/lzw.h"
#include "codecs/samples.h"
#include "core/buffer.h"
#include "core/fail.h"
#include "core/interrupt.h"
#include "core/numbers.h"
#include "core/views.h"

namespace pixlane::detail {
namespace {

/// Writers use one size of tile for every image, so tiles up to this are always allowed.
constexpr double kUsualTilePixels = 4096.0 * 4096;

/// A lone strip may be padded to this, or to four times its size if that is more.
constexpr int64_t kMostPaddedBytes = int64_t{64} << 20;

/// A longer strip is worth decoding more slowly, by rows.
constexpr int64_t kMostHeldStripBytes = int64_t{4} << 20;

/// A Group 3 fax may have this many bad lines, or a twentieth of its lines if that is more.
constexpr int64_t kUsualBadLines = 4;

struct Scheme {
  uint16_t code;
  /// No stored byte decodes to more bytes than this. 0 where there is no such bound.
  int64_t expansion;
};

/// Zstandard's: four bytes stand for a run of 128 KiB.
constexpr int64_t kGreatestExpansion = 32768;

/// Whatever else libtiff has is refused. JBIG's library, for one, aborts or hangs on a bad file.
constexpr auto kSchemes = std::to_array<Scheme>({
    {COMPRESSION_NONE, 0},  // Its length is known exactly.
    {COMPRESSION_PACKBITS, 64},
    {COMPRESSION_LZW, 4096},
    {COMPRESSION_ADOBE_DEFLATE, 1032},
    {COMPRESSION_DEFLATE, 1032},
    {COMPRESSION_LZMA, kGreatestExpansion},
    {COMPRESSION_ZSTD, kGreatestExpansion},
    {COMPRESSION_CCITTRLE, 0},
    {COMPRESSION_CCITTRLEW, 0},
    {COMPRESSION_CCITTFAX3, 0},
    {COMPRESSION_CCITTFAX4, 0},
    {COMPRESSION_OJPEG, 0},
    {COMPRESSION_JPEG, 0},
    {COMPRESSION_WEBP, 0},
    {COMPRESSION_LERC, 0},
});

const Scheme& supported_scheme(uint16_t code) {
  if (is_supported_compression(code)) return *std::ranges::find(kSchemes, code, &Scheme::code);
  const TIFFCodec* known = TIFFFindCODEC(code);
  std::string_view name = known != nullptr ? known->name : "";
  if (code == COMPRESSION_JP2000) name = "JPEG 2000";
  if (code == COMPRESSION_JXL) name = "JPEG XL";
  fail<Unsupported>("a TIFF with compression {}{} is not supported", code,
                    name.empty() ? "" : fmt::format(" ({})", name));
}

bool is_subsampled(const TiffFile& file) {
  if (file.tag<uint16_t>(TIFFTAG_PHOTOMETRIC, 0) != PHOTOMETRIC_YCBCR) return false;
  uint16_t across = 1;
  uint16_t down = 1;
  TIFFGetFieldDefaulted(file.get(), TIFFTAG_YCBCRSUBSAMPLING, &across, &down);
  return across != 1 || down != 1;
}

/// Adds to each value the one a pixel before it.
template <class T>
void accumulate(std::byte* row, int64_t bytes, int samples) {
  auto* values = reinterpret_cast<T*>(row);
  const int64_t count = bytes / static_cast<int64_t>(sizeof(T));
  if (samples > 4) {
    for (int64_t i = samples; i < count; ++i) values[i] += values[i - samples];
    return;
  }
  with_channels(samples, [&](auto step) {
    std::array<T, step()> sums{};
    for (int64_t i = 0; i < count; i += step()) {
      for (int c = 0; c < step(); ++c) values[i + c] = sums[c] += values[i + c];
    }
  });
}

}  // namespace

bool is_supported_compression(uint16_t code) {
  return std::ranges::count(kSchemes, code, &Scheme::code) > 0 && TIFFIsCODECConfigured(code) != 0;
}

TiffBlocks::TiffBlocks(TiffFile& file, int64_t max_pixels, bool partial)
    : file_(file),
      tiled_(TIFFIsTiled(file.get()) != 0),
      image_height_(file.tag<uint32_t>(TIFFTAG_IMAGELENGTH, 0)),
      samples_(file.tag<uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1)),
      bits_(file.tag<uint16_t>(TIFFTAG_BITSPERSAMPLE, 1)),
      compression_(file.tag<uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE)) {
  expansion_ = supported_scheme(compression_).expansion;
  if (const auto depth = file.tag<uint32_t>(TIFFTAG_IMAGEDEPTH, 1); depth > 1) {
    fail<Unsupported>("a TIFF volume, with an ImageDepth of {}, is not supported", depth);
  }
  const int64_t strip_rows = file.tag<uint32_t>(TIFFTAG_ROWSPERSTRIP, ~0U);
  const int64_t image_width = file.tag<uint32_t>(TIFFTAG_IMAGEWIDTH, 0);
  height_ =
      tiled_ ? file.tag<uint32_t>(TIFFTAG_TILELENGTH, 0) : std::min(strip_rows, image_height_);
  width_ = tiled_ ? file.tag<uint32_t>(TIFFTAG_TILEWIDTH, 0) : image_width;
  if (height_ < 1 || width_ < 1 || image_height_ < 1 || image_width < 1 || samples_ < 1 ||
      bits_ < 1) {
    fail<DecodeError>("the TIFF is damaged: its strips or tiles are empty");
  }
  down_ = divide_up(image_height_, height_);
  across_ = divide_up(image_width, width_);
  const auto area = [](int64_t a, int64_t b) {
    return static_cast<double>(a) * static_cast<double>(b);
  };
  if (area(height_, width_) > std::max(kUsualTilePixels, 4 * area(image_height_, image_width))) {
    fail<LimitError>(
        "the TIFF declares tiles of {}x{} pixels for an image of {}x{}; the limit is {} pixels, or "
        "four times the image",
        height_, width_, image_height_, image_width, kUsualTilePixels);
  }
  // Four samples of 64 bits for each pixel allowed, padding included.
  if (area(down_ * height_, across_ * width_) * area(samples_, std::max(bits_, 8)) >
      256 * std::max(static_cast<double>(max_pixels), kUsualTilePixels)) {
    fail<LimitError>(
        "the TIFF declares {} samples of {} bits for each of {}x{} pixels, which is too much for "
        "max_pixels, {}",
        samples_, bits_, down_ * height_, across_ * width_, max_pixels);
  }
  if (file.tag<uint16_t>(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) == PLANARCONFIG_SEPARATE) {
    planes_ = std::exchange(samples_, 1);
  }
  if (planes_ > 1 && is_subsampled(file)) {
    fail<Unsupported>("a TIFF of subsampled YCbCr in separate planes is not supported");
  }
  if (compression_ == COMPRESSION_CCITTFAX3) {
    file.allow_bad_lines(partial ? INT64_MAX : std::max(kUsualBadLines, image_height_ / 20));
  }
  row_bytes_ = divide_up<int64_t>(width_ * samples_ * bits_, 8);
  bytes_ = bytes_of(height_);
  if (bytes_ < 1 || std::cmp_not_equal(count(), tiled_ ? TIFFNumberOfTiles(file.get())
                                                       : TIFFNumberOfStrips(file.get()))) {
    fail<DecodeError>("the TIFF is damaged: its strips or tiles do not suit its size");
  }
  // A block of ordinary pixels is bounded by `max_pixels`. A huge one of deeper pixels must have
  // the data to show for it, whatever its compression.
  if (expansion_ == 0 && bytes_ > kMostPaddedBytes && row_bytes_ > 32 * width_) {
    expansion_ = kGreatestExpansion;
  }

  // libtiff takes a deflate stream that runs too long for a good one, unchecked, and damage does
  // just that about half of the time. So those are inflated here.
  if (compression_ != COMPRESSION_ADOBE_DEFLATE && compression_ != COMPRESSION_DEFLATE) return;
  inflater_.emplace();
  if (!tiled_ && strip_rows > height_) {
    padded_bytes_ =
        bytes_of(std::min(strip_rows, std::max(4 * height_, kMostPaddedBytes / row_bytes_)));
  }
  needs_libtiff_ = !read_predictor() || bytes_ != height_ * row_bytes_;
}

bool TiffBlocks::read_predictor() {
  if (inflater_ || compression_ == COMPRESSION_LZW) {
    predictor_ = file_.tag<uint16_t>(TIFFTAG_PREDICTOR, PREDICTOR_NONE);
  }
  const bool in_words = bits_ >= 8 && bits_ <= 64 && std::has_single_bit<unsigned>(bits_);
  return predictor_ == PREDICTOR_NONE || (in_words && (predictor_ == PREDICTOR_HORIZONTAL ||
                                                       predictor_ == PREDICTOR_FLOATINGPOINT));
}

void TiffBlocks::split_long_strips() {
  if (tiled_ || bytes_ <= kMostHeldStripBytes || bytes_ != height_ * row_bytes_) return;
  if (can_read_stored(file_) && read_predictor()) {
    needs_libtiff_ = false;
  } else if (planes_ > 1 || inflater_ || compression_ == COMPRESSION_OJPEG ||
             compression_ == COMPRESSION_WEBP || compression_ == COMPRESSION_LERC ||
             is_lossless()) {
    return;
  }
  cursors_.resize(planes_);
}

Holding TiffBlocks::holding() {
  // libtiff has two numbers of 8 bytes for each block, and may read them in a narrower form first.
  const int64_t tags =
      2 * file_.tag_bytes() + 16 * count() + 3 * row_bytes_ + TiffFile::kWindowBytes;
  if (is_split() && !needs_libtiff_) {
    return {tags + planes_ * StripReader::kHeldBytes, 0,
            compression_ == COMPRESSION_NONE || down_ > 1, tags};
  }
  int64_t longest = 0;
  for (int64_t i = 0; i < count(); ++i) longest = std::max(longest, stored_size(i));
  int64_t codec = int64_t{1} << 20;
  if (compression_ == COMPRESSION_ZSTD || compression_ == COMPRESSION_LZMA) {
    codec = int64_t{10} << 20;  // The window of their usual levels.
  } else if (compression_ == COMPRESSION_WEBP || compression_ == COMPRESSION_LERC) {
    codec += 4 * bytes_;
  } else if (is_lossless()) {
    codec += 2 * (height_ + 2) * width_ * samples_;
  } else if (compression_ == COMPRESSION_JPEG || compression_ == COMPRESSION_OJPEG) {
    codec += 64 * row_bytes_;
  }
  if (is_split()) return {tags + codec + longest, 0, down_ > 1, tags};
  // The stored bytes may be held twice: while their room grows, or reversed, or to be salvaged.
  return {tags + codec + 2 * longest + padded_bytes_, 0, true, tags};
}

int64_t TiffBlocks::rows_in(int64_t index) const {
  return tiled_ ? height_ : std::min(height_, image_height_ - index % down_ * height_);
}

/// Subsampled chroma takes less than whole rows.
int64_t TiffBlocks::bytes_of(int64_t rows) const {
  const auto count = static_cast<uint32_t>(rows);
  return tiled_ ? TIFFVTileSize(file_.get(), count) : TIFFVStripSize(file_.get(), count);
}

int64_t TiffBlocks::stored_size(int64_t index) const {
  return file_.extent_of(static_cast<uint32_t>(index)).bytes;
}

ByteSpan TiffBlocks::stored(int64_t index) {
  return file_.bytes_of(file_.extent_of(static_cast<uint32_t>(index)), stored_);
}

int64_t TiffBlocks::most_bytes(int64_t index) const {
  return expansion_ == 0 ? std::numeric_limits<int64_t>::max() : stored_size(index) * expansion_;
}

void TiffBlocks::check_length(int64_t index) const {
  const int64_t size = bytes_of(rows_in(index));
  if (size <= most_bytes(index)) return;
  fail<DecodeError>("the TIFF is damaged: {} {} has {} bytes, too few to hold {}",
                    tiled_ ? "tile" : "strip", index, stored_size(index), size);
}

void TiffBlocks::check_present() const {
  if (compression_ == COMPRESSION_OJPEG) return;  // Its writers' byte counts cannot be trusted.
  const uint64_t size = file_.size();
  for (uint32_t block = 0; std::cmp_less(block, count()); ++block) {
    const uint64_t offset = TIFFGetStrileOffset(file_.get(), block);
    const uint64_t needed = compression_ == COMPRESSION_NONE
                                ? bytes_of(rows_in(block))
                                : TIFFGetStrileByteCount(file_.get(), block);
    if (offset > size || needed > size - offset) fail<DecodeError>("the TIFF is truncated");
    if (offset == 0 || needed == 0) {
      fail<DecodeError>("the TIFF is damaged or sparse: {} {} is missing",
                        tiled_ ? "tile" : "strip", block);
    }
  }
}

bool TiffBlocks::decode_row(int64_t index, std::byte* to, bool checks) {
  const int64_t plane = index / image_height_;
  const int64_t y = index % image_height_;
  Cursor& cursor = cursors_[plane];
  if (const int64_t strip = plane * down_ + y / height_; strip != cursor.strip) {
    if (checks) verify(cursor);
    const int64_t first = y / height_ * height_;
    cursor.reader.reset();
    cursor = {needs_libtiff_ ? read_by_libtiff(file_, static_cast<uint32_t>(first))
                             : read_stored(file_, static_cast<uint32_t>(strip)),
              strip, first};
  }
  const std::span row(to, static_cast<size_t>(row_bytes_));
  for (; cursor.reader && cursor.row <= y; ++cursor.row) {
    InterruptScope::poll();
    if (!(cursor.row < y ? cursor.reader->skip(row) : cursor.reader->read(row))) {
      cursor.reader.reset();
    }
  }
  if (cursor.reader && !needs_libtiff_) undo_prediction(to);
  return cursor.reader != nullptr;
}

void TiffBlocks::fail_strip(int64_t strip) const {
  if (needs_libtiff_) file_.fail_damaged();
  fail<DecodeError>("the TIFF is damaged: strip {} cannot be decoded", strip);
}

void TiffBlocks::verify(Cursor& cursor) const {
  if (cursor.reader && !cursor.reader->verify()) fail_strip(cursor.strip);
}

void TiffBlocks::finish() {
  for (Cursor& cursor : cursors_) verify(cursor);
}

void TiffBlocks::decode(int64_t index, std::byte* to) {
  if (is_split()) {
    if (!decode_row(index, to, true)) fail_strip(cursors_[index / image_height_].strip);
    return;
  }
  InterruptScope::poll();
  check_length(index);
  if (is_lossless()) {
    decode_lossless(index, to);
    return;
  }
  if (inflater_) inflate(index, to);
  if (!needs_libtiff_ || expand_lzw(index, to)) {
    for (int64_t y = 0, rows = rows_in(index); y < rows; ++y) undo_prediction(to + y * row_bytes_);
    return;
  }
  const int64_t size = bytes_of(rows_in(index));
  // Some codecs report success without writing every byte.
  if (compression_ != COMPRESSION_NONE && compression_ != COMPRESSION_LZW) {
    std::fill_n(to, size, std::byte{0});
  }
  const auto read = tiled_ ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
  const bool is_whole =
      file_.call(read, static_cast<uint32_t>(index), to, size) == size && file_.fault().empty();
  if (!is_whole && !file_.has_joined_lines(rows_in(index))) file_.fail_damaged();
}

bool TiffBlocks::is_lossless() {
  if (compression_ != COMPRESSION_JPEG) return false;
  if (!is_lossless_) {
    std::array<std::byte, 2048> head{};  // The frame's header follows a few tables at most.
    const Extent first = file_.extent_of(0);
    const std::span room = std::span(head).first(std::min<size_t>(head.size(), first.bytes));
    is_lossless_ = is_lossless_jpeg(room.first(file_.read_at(first.offset, room)));
  }
  return *is_lossless_;
}

void TiffBlocks::decode_lossless(int64_t index, std::byte* to) {
  if (file_.converts_jpeg()) fail<Unsupported>("a TIFF of lossless JPEG in YCbCr is not supported");
  ByteSpan stream = stored(index);
  if (!as_text(stream).starts_with("\xFF\xD8")) fail_strip(index);
  // Shared tables are a JPEG of their own. They go in after the block's start marker.
  uint32_t size = 0;
  const std::byte* tables = nullptr;
  if (TIFFGetField(file_.get(), TIFFTAG_JPEGTABLES, &size, &tables) == 1 && size > 4 &&
      tables[0] == std::byte{0xFF}) {
    spare_.assign(tables, tables + size - 2);
    spare_.insert(spare_.end(), stream.begin() + 2, stream.end());
    stream = spare_;
  }
  const std::unique_ptr<Decoder> jpeg = open_lossless_jpeg(stream, {.native = true});
  Shape shape = jpeg->shape();
  const int depth = jpeg->info().depth;
  const int64_t count = width_ * samples_;
  const int64_t rows = rows_in(index);
  if (shape.width * shape.channels != count || shape.height < rows ||
      (tiled_ && shape.height > rows) || depth > bits_ || (depth > 8) != (bits_ > 8) ||
      bits_ > 16) {
    fail<DecodeError>("the TIFF is damaged: {} {} does not suit its tags",
                      tiled_ ? "tile" : "strip", index);
  }
  if (depth < 8) fail<Unsupported>("a TIFF of {}-bit lossless JPEG is not supported", depth);
  jpeg->start(Rect::of(shape));
  shape.height = 1;
  const Buffer values(shape.row_bytes());
  for (int64_t y = 0; y < rows; ++y) {
    std::byte* const row = to + y * row_bytes_;
    jpeg->read(y, {bits_ % 8 == 0 ? row : values.data(), shape});
    if (bits_ % 8 != 0) pack_samples(reinterpret_cast<uint16_t*>(values.data()), bits_, count, row);
  }
}

void TiffBlocks::verify_band(int64_t band) {
  const Buffer block(inflater_ ? bytes_ : 0);
  for (int64_t i = 0; i < planes_ * across_; ++i) {
    InterruptScope::poll();
    const int64_t at = index(i / across_, band, i % across_);
    check_length(at);
    // libtiff's faster inflater leaves the last rows unwritten if padding follows them.
    if (inflater_ && inflate(at, block.data())) {
      TIFFSetField(file_.get(), TIFFTAG_DEFLATE_SUBCODEC, DEFLATE_SUBCODEC_ZLIB);
    }
  }
}

bool TiffBlocks::inflate(int64_t index, std::byte* to) {
  ByteSpan stream = stored(index);
  if (file_.tag<uint16_t>(TIFFTAG_FILLORDER, FILLORDER_MSB2LSB) == FILLORDER_LSB2MSB) {
    spare_.assign(stream.begin(), stream.end());
    TIFFReverseBits(reinterpret_cast<uint8_t*>(spare_.data()), std::ssize(spare_));
    stream = spare_;
  }
  const auto inflate_into = [&](std::byte* room, int64_t size) {
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the callers check.
    return inflater_->inflate(stream, {room, static_cast<size_t>(size)}).value_or(0);
  };
  int64_t made = inflate_into(to, bytes_);
  if (made == 0 && padded_bytes_ > bytes_) {
    const int64_t size = std::min(padded_bytes_, most_bytes(index));
    const Buffer padded(size);
    made = inflate_into(padded.data(), size);
    std::copy_n(padded.data(), std::min(made, bytes_), to);
  }
  const int64_t needed = bytes_of(rows_in(index));
  if (made < needed) {
    fail<DecodeError>("the TIFF is damaged: {} {} cannot be inflated", tiled_ ? "tile" : "strip",
                      index);
  }
  return made > needed;
}

bool TiffBlocks::expand_lzw(int64_t index, std::byte* to) {
  if (compression_ != COMPRESSION_LZW || bytes_ != height_ * row_bytes_ || !read_predictor() ||
      file_.tag<uint16_t>(TIFFTAG_FILLORDER, FILLORDER_MSB2LSB) != FILLORDER_MSB2LSB) {
    return false;
  }
  // The standard's streams start with a code of 256. Those of TIFF 5 have their bits the other way.
  const ByteSpan codes = stored(index);
  const int64_t size = rows_in(index) * row_bytes_;
  return !codes.empty() && codes[0] == std::byte{0x80} &&
         expand_tiff_codes(codes, {to, static_cast<size_t>(size)}) == size;
}

void TiffBlocks::undo_prediction(std::byte* row) {
  const int64_t size = bits_ / 8;
  if (predictor_ == PREDICTOR_FLOATINGPOINT) {
    // The row holds differences of every value's highest byte, then of the next, and so on.
    accumulate<uint8_t>(row, row_bytes_, samples_);
    spare_.assign(row, row + row_bytes_);
    const int64_t count = row_bytes_ / size;
    for (int64_t byte = 0; byte < size; ++byte) {
      const std::byte* from = &spare_[(size - 1 - byte) * count];
      for (int64_t i = 0; i < count; ++i) row[i * size + byte] = from[i];
    }
    return;
  }
  if ((bits_ % 16 == 0 || bits_ == 24) && TIFFIsByteSwapped(file_.get()) != 0) {
    for (int64_t i = 0; i < row_bytes_; i += size) std::reverse(row + i, row + i + size);
  }
  if (predictor_ != PREDICTOR_HORIZONTAL) return;
  constexpr std::array kBySize{accumulate<uint8_t>, accumulate<uint16_t>, accumulate<uint32_t>,
                               accumulate<uint64_t>};
  kBySize[std::countr_zero<uint64_t>(size)](row, row_bytes_, samples_);
}

int64_t TiffBlocks::salvage(int64_t index, std::byte* to) {
  if (is_split()) return decode_row(index, to, false) ? 1 : 0;
  try {
    decode(index, to);
    return height_;
  } catch (const DecodeError&) {
    if (stored_size(index) == 0 || is_lossless()) return 0;
  }
  // libtiff does not say how far it got, and leaves even good rows unfinished. So search for the
  // most rows that decode.
  const ByteSpan data = stored(index);
  const auto decodes = [&](int64_t rows) {
    InterruptScope::poll();
    spare_.assign(data.begin(), data.end());  // It may reverse the bits in place.
    std::fill_n(to, rows * row_bytes_, std::byte{0});
    return file_.call(TIFFReadFromUserBuffer, static_cast<uint32_t>(index), spare_.data(),
                      std::ssize(spare_), to, rows * row_bytes_) == 1 &&
           file_.fault().empty();
  };
  int64_t good = 0;
  int64_t bad = std::min(rows_in(index) - 1, most_bytes(index) / row_bytes_) + 1;
  while (bad - good > 1) {
    const int64_t middle = (good + bad) / 2;
    (decodes(middle) ? good : bad) = middle;
  }
  return good > 0 && decodes(good) ? good : 0;
}

}  // namespace pixlane::detail
