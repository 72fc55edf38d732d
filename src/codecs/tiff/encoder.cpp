#include "codecs/tiff/encoder.h"

#include <libdeflate.h>
#include <tiffio.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "codecs/lzw.h"
#include "codecs/samples.h"
#include "codecs/tiff/deflate.h"
#include "codecs/tiff/group4.h"
#include "codecs/tiff/lab.h"
#include "core/fail.h"
#include "core/interrupt.h"
#include "core/numbers.h"

namespace pixlane::detail {
namespace {

constexpr int64_t kStripBytes = int64_t{256} << 10;
/// LZW starts each strip with an empty table, which costs about 50 bytes.
constexpr int64_t kLzwStripBytes = int64_t{2} << 20;
/// Uncompressed strips follow one another, so that this many can be declared as one.
constexpr int64_t kJoinedStrips = 8;
/// For what is not stored as differences.
constexpr int kUsualLevel = 3;
/// What libdeflate allocates at levels up to 9, rounded up. It is more than LZW's table too.
constexpr int64_t kCompressorBytes = int64_t{1} << 20;
static_assert(kDeflaterBytes <= kCompressorBytes);
/// What libtiff allocates for each pixel of a row that it codes as Group 4, rounded up.
constexpr int64_t kRunBytes = 20;

PageForm form_of(const Shape& shape, const Channels& channels) {
  PageForm form{shape.height, shape.width, shape.channels, NumberKind::kUnsigned,
                8 * size_of(shape.dtype)};
  const int bits = channels.stored_bits;
  if (shape.dtype == DType::kUint16 && bits > 8 && bits < 16) form.bits = bits;
  if (shape.dtype == DType::kUint8 && (bits == 2 || bits == 4) && shape.channels == 1 &&
      channels.model == ColourModel::kGray) {
    form.bits = bits;
  }
  if (shape.dtype != DType::kFloat32) return form;
  form.counts_down = channels.counts_down && channels.model == ColourModel::kGray;
  const bool was_integer = channels.stored_kind != NumberKind::kFloat &&
                           (bits == 8 || bits == 16 || bits == 32 || bits == 64);
  form.kind = was_integer ? channels.stored_kind : NumberKind::kFloat;
  if (was_integer) form.bits = bits;
  return form;
}

/// A file in black and white stays so, as a halftone is.
bool takes_one_bit(const Shape& shape, const Channels& channels, const WriteOptions& options) {
  if (is_halftone(options)) return is_bilevel(options);
  return channels.stored_bits == 1 && channels.model == ColourModel::kGray && !channels.no_data &&
         shape.channels == 1 && shape.dtype == DType::kUint8;
}

/// Ties go to even, NaN becomes 0, and what does not fit becomes the nearest that does.
template <class T>
void round_values(const float* from, int64_t count, std::byte* to) {
  constexpr T kLeast = std::numeric_limits<T>::min();
  constexpr T kGreatest = std::numeric_limits<T>::max();
  auto* values = reinterpret_cast<T*>(to);
  for (int64_t i = 0; i < count; ++i) {
    const float value = std::isnan(from[i]) ? 0 : std::nearbyint(from[i]);
    values[i] = value >= static_cast<float>(kGreatest)
                    ? kGreatest
                    : static_cast<T>(std::max(value, static_cast<float>(kLeast)));
  }
}

/// Calls `body` with the unsigned integer of so many bits.
void with_word(int64_t bits, const auto& body) {
  if (bits == 8) body(uint8_t{});
  if (bits == 16) body(uint16_t{});
  if (bits == 32) body(uint32_t{});
  if (bits == 64) body(uint64_t{});
}

/// Takes from each integer the one a pixel before it.
template <class T>
void subtract_neighbours(const std::byte* from, int64_t count, int64_t samples, std::byte* to) {
  const auto* in = reinterpret_cast<const T*>(from);
  auto* out = reinterpret_cast<T*>(to);
  std::copy_n(in, samples, out);
  for (int64_t i = samples; i < count; ++i) out[i] = static_cast<T>(in[i] - in[i - samples]);
}

uint16_t code_of(Compression compression) {
  switch (compression) {
    case Compression::kNone: return COMPRESSION_NONE;
    case Compression::kLzw: return COMPRESSION_LZW;
    case Compression::kGroup4: return COMPRESSION_CCITTFAX4;
    default: return COMPRESSION_ADOBE_DEFLATE;
  }
}

}  // namespace

struct PageEncoder::Scratch {
  Buffer block;
  Buffer values;    // One row of a block, in the image's type.
  Buffer integers;  // The same in the file's type.
  std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> deflater{
      nullptr, libdeflate_free_compressor};
};

PageEncoder::PageEncoder(const Shape& shape, const Channels& channels, const WriteOptions& options,
                         bool in_planes)
    : shape_(shape),
      channels_(channels),
      form_(form_of(shape, channels)),
      compression_(options.compression.value_or(
          takes_one_bit(shape, channels, options) ? Compression::kGroup4 : Compression::kDeflate)),
      level_(options.level.value_or(kUsualLevel)),
      is_tiled_(options.tile.has_value()),
      is_black_one_(options.polarity ? options.polarity == Polarity::kBlackIsOne
                                     : is_halftone(options) || channels.counts_down),
      is_lsb_first_(options.bit_order == BitOrder::kLsbFirst) {
  if (channels_of(channels_.model) + (channels_.has_alpha ? 1 : 0) > shape.channels) {
    channels_ = Channels::usual(shape.channels);
  }
  if (shape.dtype == DType::kFloat32 &&
      (channels_.model == ColourModel::kLab || channels_.model == ColourModel::kCmyk)) {
    fail("the image is {}, but a TIFF in CMYK or Lab is uint8 or uint16", describe(shape));
  }
  block_width_ = options.tile.value_or(shape.width);
  if (takes_one_bit(shape, channels, options) || compression_ == Compression::kGroup4) {
    choose_packers(options);
  }
  form_.is_planar = in_planes && form_.samples > 1;
  if (form_.is_planar) planes_ = form_.samples;
  predicts_ = is_compressed() && form_.bits % 8 == 0 && form_.kind != NumberKind::kFloat &&
              form_.bits <= 32 && channels_.model != ColourModel::kIndices &&
              (compression_ != Compression::kDeflate || level_ > 0);
  const int64_t strip_bytes = compression_ == Compression::kLzw ? kLzwStripBytes : kStripBytes;
  block_rows_ =
      options.tile.value_or(std::clamp<int64_t>(strip_bytes / shape.row_bytes(), 1, shape.height));
  row_bytes_ = divide_up<int64_t>(block_width_ * form_.samples / planes_ * form_.bits, 8);
  uses_own_deflater_ =
      predicts_ && !options.level && block_rows_ * row_bytes_ <= kMostDifferenceBytes;
  down_ = divide_up(shape.height, block_rows_);
  across_ = divide_up(shape.width, block_width_);
}

void PageEncoder::choose_packers(const WriteOptions& options) {
  const ColourModel model = channels_.model;
  const bool is_light = model == ColourModel::kGray || model == ColourModel::kRgb;
  if (shape_.dtype != DType::kUint8 || !is_light || shape_.channels != channels_of(model)) {
    fail("the image is {}{}, but {} is uint8, gray or RGB", describe(shape_),
         is_light ? "" : ", of inks, Lab or a palette's indices",
         is_halftone(options) ? "a halftone" : "what compression group4 holds");
  }
  const auto make = [&](int64_t width) {
    const Inks inks(2, is_black_one_ ? Colours{255, 0} : Colours{0, 255});
    const Shape part{1, width, shape_.channels};
    if (is_halftone(options)) return Packer(part, inks);
    return Packer(part, inks, BitOrder::kMsbFirst, "compression group4 holds only 0 and 255");
  };
  packer_ = make(block_width_);
  if (const int64_t rest = shape_.width % block_width_; rest > 0) last_packer_ = make(rest);
  form_ = {shape_.height, shape_.width, 1, NumberKind::kUnsigned, 1};
}

int64_t PageEncoder::plain_bytes() const {
  return planes_ * across_ * (is_tiled_ ? down_ * block_rows_ : shape_.height) * row_bytes_;
}

int64_t PageEncoder::most_bytes() const {
  return is_compressed() ? block_count() * block_room() : plain_bytes();
}

int64_t PageEncoder::block_room() const {
  const int64_t bytes = block_rows_ * row_bytes_;
  switch (compression_) {
    case Compression::kNone: return bytes;
    case Compression::kLzw: return most_tiff_code_bytes(bytes);
    case Compression::kGroup4: return block_rows_ * most_group4_bytes(block_width_);
    default:
      if (uses_own_deflater_) return most_deflated_differences(bytes);
      return static_cast<int64_t>(libdeflate_zlib_compress_bound(nullptr, bytes));
  }
}

int64_t PageEncoder::working_bytes(int64_t rows) const {
  const int64_t runs = packer_ ? kRunBytes * block_width_ : 0;
  const int64_t blocks = divide_up(rows, block_rows_) * planes_ * across_;
  return kCompressorBytes + runs + (block_rows_ + 1) * row_bytes_ +
         block_width_ * shape_.pixel_bytes() + blocks * (block_room() + int64_t{sizeof(Block)});
}

bool PageEncoder::stores_as_is() const {
  const bool is_same_type = form_.bits == 8 * size_of(shape_.dtype) &&
                            (form_.kind == NumberKind::kFloat) == (shape_.dtype == DType::kFloat32);
  return !is_compressed() && !is_tiled_ && planes_ == 1 && is_same_type &&
         channels_.model != ColourModel::kLab;
}

void PageEncoder::store_row(const std::byte* from, int64_t count, int64_t plane, std::byte* to,
                            Scratch& scratch) const {
  const int64_t samples = form_.samples / planes_;
  const int64_t values = count * samples;
  std::byte* const own = scratch.values.data();
  with_type(shape_.dtype, [&]<class T>(T) {
    auto* const out = reinterpret_cast<T*>(own);
    if constexpr (std::is_integral_v<T>) {
      if (channels_.model == ColourModel::kLab) {
        std::copy_n(from, count * shape_.pixel_bytes(), own);
        lab_to_tiff(out, count, shape_.channels);
        from = own;
      }
    }
    if (planes_ == 1) return;
    const auto* const in = reinterpret_cast<const T*>(from) + plane;
    for (int64_t x = 0; x < count; ++x) out[x] = in[x * planes_];
    from = own;
  });
  if (form_.bits < 8) {
    const int step = UINT8_MAX / ((1 << form_.bits) - 1);
    auto* const levels = reinterpret_cast<uint16_t*>(own);
    for (int64_t i = 0; i < values; ++i) {
      levels[i] = static_cast<uint16_t>(std::to_integer<int>(from[i]) / step);
    }
    from = own;
  }
  if (form_.bits % 8 != 0) {
    pack_samples(reinterpret_cast<const uint16_t*>(from), static_cast<int>(form_.bits), values, to);
    return;
  }
  with_word(form_.bits, [&]<class T>(T) {
    if (shape_.dtype == DType::kFloat32 && form_.kind != NumberKind::kFloat) {
      const auto round =
          form_.kind == NumberKind::kSigned ? round_values<std::make_signed_t<T>> : round_values<T>;
      round(reinterpret_cast<const float*>(from), values, scratch.integers.data());
      from = scratch.integers.data();
    }
    if (predicts_) {
      subtract_neighbours<T>(from, values, samples, to);
    } else {
      std::copy_n(from, values * sizeof(T), to);
    }
  });
}

size_t PageEncoder::compress(ByteSpan plain, std::byte* to, Scratch& scratch) const {
  const auto room = static_cast<size_t>(block_room());
  switch (compression_) {
    case Compression::kNone: std::ranges::copy(plain, to); return plain.size();
    case Compression::kLzw: return make_tiff_codes(plain, to);
    case Compression::kGroup4:
      return encode_group4({scratch.block.data(), plain.size()}, block_width_, {to, room});
    default:
      if (uses_own_deflater_) return deflate_differences(plain, to);
      if (!scratch.deflater) scratch.deflater.reset(libdeflate_alloc_compressor(level_));
      if (!scratch.deflater) throw std::bad_alloc();
      return libdeflate_zlib_compress(scratch.deflater.get(), plain.data(), plain.size(), to, room);
  }
}

PageEncoder::Blocks PageEncoder::encode(int64_t top, const ImageView& band) const {
  const int64_t count = divide_up(band.shape.height, block_rows_) * planes_ * across_;
  const int64_t plane_bytes = plain_bytes() / planes_;
  const bool is_as_is = stores_as_is() && band.strides.row_bytes == row_bytes_;
  Blocks blocks;
  blocks.list.reserve(count);
  Scratch scratch;
  if (!is_as_is) {
    blocks.room = Buffer(count * block_room());
    scratch.block = Buffer(block_rows_ * row_bytes_);
    scratch.values = Buffer(block_width_ * std::max<int64_t>(shape_.pixel_bytes(), 2));
    scratch.integers = Buffer(row_bytes_);
  }
  std::byte* to = blocks.room.data();
  for (int64_t i = 0; i < count; ++i) {
    InterruptScope::poll();
    const int64_t first = i / (planes_ * across_) * block_rows_;
    const int64_t plane = i / across_ % planes_;
    const int64_t left = i % across_ * block_width_;
    const int64_t rows = std::min(block_rows_, band.shape.height - first);
    const int64_t columns = std::min(block_width_, shape_.width - left);
    const int64_t place = (top + first) / block_rows_ * across_ + i % across_;
    Block& block =
        blocks.list.emplace_back(Block{plane * down_ * across_ + place,
                                       plane * plane_bytes + place * block_rows_ * row_bytes_,
                                       {}});
    const auto size = static_cast<size_t>((is_tiled_ ? block_rows_ : rows) * row_bytes_);
    if (is_as_is) {
      block.bytes = {band.at(first), size};
      continue;
    }
    std::byte* const plain = scratch.block.data();
    if (is_tiled_ && (rows < block_rows_ || columns < block_width_)) std::memset(plain, 0, size);
    const std::optional<Packer>& packer = columns < block_width_ ? last_packer_ : packer_;
    for (int64_t y = 0; y < rows; ++y) {
      if (packer) {
        packer->pack(band.at(first + y, left), plain + y * row_bytes_);
      } else {
        store_row(band.at(first + y, left), columns, plane, plain + y * row_bytes_, scratch);
      }
    }
    const size_t stored = compress({plain, size}, to, scratch);
    if (packer_ && is_lsb_first_) {
      TIFFReverseBits(reinterpret_cast<uint8_t*>(to), static_cast<tmsize_t>(stored));
    }
    block.bytes = {std::exchange(to, to + stored), stored};
  }
  return blocks;
}

void PageEncoder::add_colour_tags(std::span<const std::array<uint16_t, 4>> palette,
                                  std::vector<Tag>& tags) const {
  const auto add = [&](uint16_t number, int value) {
    tags.push_back(Tag::of_integer(number, TIFF_SHORT, value));
  };
  if (packer_) {
    add(TIFFTAG_PHOTOMETRIC, is_black_one_ ? PHOTOMETRIC_MINISWHITE : PHOTOMETRIC_MINISBLACK);
    add(TIFFTAG_FILLORDER, is_lsb_first_ ? FILLORDER_LSB2MSB : FILLORDER_MSB2LSB);
    return;
  }
  const bool is_float = shape_.dtype == DType::kFloat32;
  ColourModel model = channels_.model;
  if (channels_.has_display_palette && form_.samples == 1 && form_.bits == 8) {
    model = ColourModel::kIndices;
  }
  if (model == ColourModel::kIndices && (palette.empty() || is_float)) model = ColourModel::kGray;
  constexpr std::array kByModel{PHOTOMETRIC_MINISBLACK, PHOTOMETRIC_RGB, PHOTOMETRIC_SEPARATED,
                                PHOTOMETRIC_CIELAB, PHOTOMETRIC_PALETTE};
  add(TIFFTAG_PHOTOMETRIC,
      form_.counts_down ? PHOTOMETRIC_MINISWHITE : kByModel[static_cast<size_t>(model)]);
  std::vector<uint64_t> extras(form_.samples - channels_of(model), EXTRASAMPLE_UNSPECIFIED);
  if (!extras.empty()) {
    if (channels_.has_alpha) extras.back() = EXTRASAMPLE_UNASSALPHA;
    tags.push_back(Tag::of_integers(TIFFTAG_EXTRASAMPLES, TIFF_SHORT, extras));
  }
  if (model != ColourModel::kIndices) return;
  const size_t count = size_t{1} << form_.bits;
  std::vector<uint64_t> map(3 * count);
  for (size_t i = 0; i < std::min(count, palette.size()); ++i) {
    for (size_t c = 0; c < 3; ++c) map[c * count + i] = palette[i][c];
  }
  tags.push_back(Tag::of_integers(TIFFTAG_COLORMAP, TIFF_SHORT, map));
}

void PageEncoder::add_tags(std::vector<uint64_t> offsets, std::vector<uint64_t> sizes,
                           std::span<const std::array<uint16_t, 4>> palette,
                           std::vector<Tag>& tags) const {
  const auto add = [&](uint16_t number, TIFFDataType type, int64_t value, int64_t repeats = 1) {
    tags.push_back(Tag::of_integer(number, type, value, repeats));
  };
  add(TIFFTAG_IMAGEWIDTH, TIFF_LONG, form_.width);
  add(TIFFTAG_IMAGELENGTH, TIFF_LONG, form_.height);
  add(TIFFTAG_BITSPERSAMPLE, TIFF_SHORT, form_.bits, form_.samples);
  add(TIFFTAG_COMPRESSION, TIFF_SHORT, code_of(compression_));
  add(TIFFTAG_SAMPLESPERPIXEL, TIFF_SHORT, form_.samples);
  add(TIFFTAG_PLANARCONFIG, TIFF_SHORT, planes_ > 1 ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG);
  if (predicts_) add(TIFFTAG_PREDICTOR, TIFF_SHORT, PREDICTOR_HORIZONTAL);
  constexpr std::array kByKind{SAMPLEFORMAT_UINT, SAMPLEFORMAT_INT, SAMPLEFORMAT_IEEEFP};
  add(TIFFTAG_SAMPLEFORMAT, TIFF_SHORT, kByKind[static_cast<size_t>(form_.kind)], form_.samples);
  add_colour_tags(palette, tags);

  int64_t strip_rows = block_rows_;
  if (!is_compressed() && !is_tiled_ && block_rows_ * row_bytes_ <= kStripBytes) {
    strip_rows = std::min(kJoinedStrips * block_rows_, form_.height);
    size_t kept = 0;
    for (int64_t i = 0; i < block_count(); ++i) {
      if (i % down_ % kJoinedStrips != 0) {
        sizes[kept - 1] += sizes[i];
        continue;
      }
      offsets[kept] = offsets[i];
      sizes[kept++] = sizes[i];
    }
    offsets.resize(kept);
    sizes.resize(kept);
  }
  if (is_tiled_) add(TIFFTAG_TILEWIDTH, TIFF_LONG, block_width_);
  add(is_tiled_ ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, TIFF_LONG, strip_rows);
  tags.push_back(Tag::of_integers(is_tiled_ ? TIFFTAG_TILEOFFSETS : TIFFTAG_STRIPOFFSETS,
                                  TIFF_LONG8, offsets));
  tags.push_back(Tag::of_integers(is_tiled_ ? TIFFTAG_TILEBYTECOUNTS : TIFFTAG_STRIPBYTECOUNTS,
                                  TIFF_LONG8, sizes));
}

}  // namespace pixlane::detail
