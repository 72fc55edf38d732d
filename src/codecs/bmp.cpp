// BMP: the Windows and OS/2 headers, palettes, bit fields and run lengths.
#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <limits>

#include "codecs/colour_spaces.h"
#include "codecs/encoding.h"
#include "codecs/exif.h"
#include "codecs/packing.h"
#include "codecs/row_decoder.h"
#include "codecs/samples.h"
#include "core/fail.h"
#include "core/numbers.h"

namespace pixlane::detail {
namespace {

constexpr int64_t kFileHeaderBytes = 14;
constexpr int64_t kCoreHeaderBytes = 12;
constexpr int64_t kInfoHeaderBytes = 40;
constexpr int64_t kV4HeaderBytes = 108;
constexpr int64_t kV5HeaderBytes = 124;
/// Where the later headers name their colour space, and give a profile's offset and size.
constexpr int64_t kColourSpaceAt = 70;
constexpr int64_t kProfileAt = 126;
constexpr int64_t kSrgb = 0x73524742;
constexpr int64_t kEmbeddedProfile = 0x4D424544;
constexpr auto kHeaderSizes = std::to_array<int64_t>({12, 16, 40, 52, 56, 64, 108, 124});

constexpr uint32_t kPlain = 0;
constexpr uint32_t kRuns8 = 1;
constexpr uint32_t kRuns4 = 2;
constexpr uint32_t kFields = 3;
constexpr uint32_t kAlphaFields = 6;

[[noreturn]] void fail_truncated() { fail<DecodeError>("the BMP is truncated"); }

uint32_t number_at(ByteReader& file, int64_t offset, int64_t size) {
  const ByteSpan bytes = file.view(offset, size);
  if (std::ssize(bytes) < size) fail_truncated();
  uint32_t value = 0;
  std::memcpy(&value, bytes.data(), static_cast<size_t>(size));
  return value;
}

int64_t pitch_of(int64_t width, int bits) { return divide_up<int64_t>(width * bits, 32) * 4; }

/// Converts five pixels at a time, taking each byte from its own place or from two places away.
/// Most files store their rows bottom first. The hardware does not foresee that order, so the next
/// row, `soon`, is prefetched.
void swap_red_and_blue(const std::byte* from, int64_t width, const std::byte* soon, std::byte* to) {
  using Bytes = uint8_t __attribute__((vector_size(16)));
  constexpr Bytes kRed{255, 0, 0, 255, 0, 0, 255, 0, 0, 255, 0, 0, 255, 0, 0, 255};
  constexpr Bytes kBlue{0, 0, 255, 0, 0, 255, 0, 0, 255, 0, 0, 255, 0, 0, 255, 0};
  const auto load = [&](int64_t at) {
    Bytes bytes;
    std::memcpy(&bytes, from + at, sizeof(bytes));
    return bytes;
  };
  std::reverse_copy(from, from + 3, to);
  int64_t i = 3;
  for (; i + 18 <= 3 * width; i += 15) {
    __builtin_prefetch(soon + i);
    const Bytes swapped =
        (load(i + 2) & kRed) | (load(i - 2) & kBlue) | (load(i) & ~(kRed | kBlue));
    std::memcpy(to + i, &swapped, sizeof(swapped));
  }
  for (; i < 3 * width; i += 3) std::reverse_copy(from + i, from + i + 3, to + i);
}

/// One channel's place in a pixel of 16 or 32 bits.
class BitField {
 public:
  BitField() = default;
  explicit BitField(uint32_t mask) : shift_(std::countr_zero(mask) % 32), white_(mask >> shift_) {
    if ((white_ & (white_ + 1)) != 0) {
      fail<DecodeError>("the BMP is damaged: the mask {:#x} has a gap", mask);
    }
  }

  [[nodiscard]] int bits() const { return std::popcount(white_); }
  [[nodiscard]] bool is_byte() const { return white_ == 255 && shift_ % 8 == 0; }
  [[nodiscard]] int offset() const { return shift_ / 8; }
  [[nodiscard]] std::byte of(uint32_t pixel) const {
    const uint64_t value = pixel >> shift_ & white_;
    if (white_ == 0) return std::byte{0};
    if (white_ == 65535) return static_cast<std::byte>(value >> 8);
    return static_cast<std::byte>((510 * value + white_) / (uint64_t{2} * white_));
  }

 private:
  int shift_ = 0;
  uint32_t white_ = 0;
};

class BmpDecoder final : public RowDecoder {
 public:
  BmpDecoder(const ByteSource& source, const DecoderOptions& options)
      : file_(source), partial_(options.partial), header_bytes_(number_at(file_, 14, 4)) {
    const bool core = header_bytes_ == kCoreHeaderBytes;
    const auto side = [&](int64_t index) -> int64_t {
      if (core) return number_at(file_, 18 + 2 * index, 2);
      return static_cast<int32_t>(number_at(file_, 18 + 4 * index, 4));
    };
    FileInfo stored{"bmp", std::abs(side(1)), side(0), 1, 0, "palette"};
    if (stored.height < 1 || stored.width < 1) {
      fail<DecodeError>("the BMP is damaged: its size is {}x{}", stored.height, stored.width);
    }
    top_down_ = side(1) < 0;
    bits_ = static_cast<int>(number_at(file_, core ? 24 : 28, 2));
    if (header_bytes_ >= kInfoHeaderBytes) compression_ = number_at(file_, 30, 4);
    check_encoding();
    int channels = 0;
    if (bits_ <= 8) {
      read_palette();
      stored.depth = bits_;
      keeps_indices_ = options.native && options.indices;
      channels = keeps_indices_ || palette_.is_gray() ? 1 : 3;
    } else {
      read_fields();
      stored.channels = channels = fields_[3].bits() > 0 ? 4 : 3;
      stored.depth = std::max({fields_[0].bits(), fields_[1].bits(), fields_[2].bits()});
      stored.colour = colour_of(channels);
      stored.alpha = channels == 4;
    }
    declare(stored, channels);
  }

  [[nodiscard]] Channels channels() const override {
    Channels found = Decoder::channels();
    if (keeps_indices_) found.model = ColourModel::kIndices;
    return found;
  }

  [[nodiscard]] Metadata metadata() const override {
    Metadata found;
    if (keeps_indices_) {
      Palette palette = palette_;
      for (int64_t i = 0; i < colours_; ++i) found.palette.push_back(widened(palette[i]));
    }
    ByteReader file(file_.source());
    if (header_bytes_ < kInfoHeaderBytes || file.size() < kFileHeaderBytes + header_bytes_) {
      return found;
    }
    set_pixels_per_metre(static_cast<int32_t>(number_at(file, 38, 4)),
                         static_cast<int32_t>(number_at(file, 42, 4)), found);
    if (header_bytes_ == kV5HeaderBytes && number_at(file, kColourSpaceAt, 4) == kEmbeddedProfile) {
      const int64_t offset = kFileHeaderBytes + number_at(file, kProfileAt, 4);
      const int64_t bytes = number_at(file, kProfileAt + 4, 4);
      if (bytes <= kMostMetadataBytes && offset + bytes <= file.size()) {
        found.profile = profile_for(ColourModel::kRgb, file.view(offset, bytes));
      }
    }
    return found;
  }

  [[nodiscard]] Holding holding(const Rect& needed) override {
    return has_runs() ? Decoder::holding(needed) : holding_one_row(pitch_of(shape().width, bits_));
  }

 private:
  [[nodiscard]] bool has_runs() const { return compression_ == kRuns8 || compression_ == kRuns4; }

  void check_encoding() const {
    const bool os2 = header_bytes_ == 64;
    if (os2 && compression_ > kRuns4) {
      fail<Unsupported>("an OS/2 BMP with Huffman or 24-bit run compression is not supported");
    }
    if (compression_ == 4 || compression_ == 5) {
      fail<Unsupported>("a BMP that wraps a {} is not supported",
                        compression_ == 4 ? "JPEG" : "PNG");
    }
    if (bits_ == 64) fail<Unsupported>("a 64-bit BMP is not supported");
    bool valid = false;
    switch (compression_) {
      case kPlain:
        valid = bits_ == 24 || (bits_ <= 32 && std::has_single_bit<unsigned>(bits_));
        break;
      case kRuns8: valid = bits_ == 8; break;
      case kRuns4: valid = bits_ == 4; break;
      case kFields:
      case kAlphaFields: valid = bits_ == 16 || bits_ == 24 || bits_ == 32; break;
      default: break;
    }
    if (!valid) {
      fail<DecodeError>("the BMP is damaged: it has {} bits for each pixel, and compression {}",
                        bits_, compression_);
    }
  }

  /// Some writers leave the pixels' offset at zero, or do not count the palette in it.
  void find_pixels(int64_t tables_start, int64_t tables_end) {
    start_ = number_at(file_, 10, 4);
    if (start_ <= tables_start) start_ = tables_end;
  }

  void read_palette() {
    const int64_t first = kFileHeaderBytes + header_bytes_;
    const int64_t entry_bytes = header_bytes_ == kCoreHeaderBytes ? 3 : 4;
    int64_t count = header_bytes_ >= kInfoHeaderBytes ? number_at(file_, 46, 4) : 0;
    if (count == 0) count = int64_t{1} << bits_;
    find_pixels(first, first + count * entry_bytes);
    colours_ = std::min({count, int64_t{1} << bits_, (start_ - first) / entry_bytes});
    for (int64_t i = 0; i < colours_; ++i) {
      const uint32_t colour = number_at(file_, first + i * entry_bytes, 3);
      for (int c = 0; c < 3; ++c) palette_[i][c] = static_cast<uint8_t>(colour >> (16 - 8 * c));
    }
  }

  /// Without masks, the fourth byte of a 32-bit pixel is padding, and not alpha.
  void read_fields() {
    std::array<uint32_t, 4> masks{0xFF0000, 0xFF00, 0xFF, 0};
    if (bits_ == 16) masks = {0x7C00, 0x3E0, 0x1F, 0};
    int64_t count = 0;
    if (compression_ != kPlain) count = compression_ == kAlphaFields || header_bytes_ >= 56 ? 4 : 3;
    constexpr int64_t kFirst = kFileHeaderBytes + kInfoHeaderBytes;
    for (int64_t c = 0; c < count; ++c) masks[c] = number_at(file_, kFirst + 4 * c, 4);
    if (bits_ < 32) masks[3] &= (1U << bits_) - 1;
    if ((masks[0] | masks[1] | masks[2]) == 0) {
      fail<DecodeError>("the BMP is damaged: its colour masks are empty");
    }
    for (size_t c = 0; c < masks.size(); ++c) fields_[c] = BitField(masks[c]);
    const int64_t end =
        std::max(kFileHeaderBytes + header_bytes_, count > 0 ? kFirst + 4 * count : 0);
    find_pixels(end, end);
  }

  void prepare(const Rect& /*needed*/, Rect& /*delivered*/) override {
    const Shape size = shape();
    if (has_runs()) {
      indices_ = Buffer(size.height * size.width);
      try {
        read_runs();
        rows_ = size.height;
      } catch (const DecodeError&) {
        if (!partial_) throw;
      }
      return;
    }
    indices_ = Buffer(bits_ <= 8 ? size.width : 0);
    // The last row may lack its padding.
    const int64_t spare = file_.size() - start_ - divide_up<int64_t>(size.width * bits_, 8);
    rows_ = spare < 0 ? 0 : spare / pitch_of(size.width, bits_) + 1;
    if (rows_ < size.height && !partial_) fail_truncated();
  }

  /// Sets pixel `x` of the current row to the `i`th of a run, whose byte that is. A run may go on
  /// into the row's padding.
  void put(int64_t x, uint32_t byte, int64_t i) const {
    const int64_t width = shape().width;
    if (x >= pitch_of(width, bits_) * 8 / bits_) {
      fail<DecodeError>("the BMP is damaged: a run passes the end of its row");
    }
    const uint32_t index = bits_ == 8 ? byte : byte >> (4 - 4 * (i % 2)) & 15;
    if (x < width) indices_.data()[rows_ * width + x] = static_cast<std::byte>(index);
  }

  /// Pixels that the runs pass over have index 0. `rows_` counts those that are complete.
  void read_runs() {
    const Shape size = shape();
    auto* const indices = reinterpret_cast<uint8_t*>(indices_.data());
    int64_t at = start_;
    int64_t x = 0;
    int64_t cleared = 0;
    const auto clear_to = [&](int64_t rows) {
      for (; cleared < std::min(rows, size.height); ++cleared) {
        if (cleared % 16 == 0) InterruptScope::poll();
        std::fill_n(indices + cleared * size.width, size.width, 0);
      }
    };
    const auto next = [&] { return number_at(file_, at++, 1); };
    while (rows_ < size.height - 1 || (rows_ == size.height - 1 && x < size.width)) {
      clear_to(rows_ + 1);
      const int64_t count = next();
      const uint32_t code = next();
      if (count > 0) {
        for (int64_t i = 0; i < count; ++i) put(x++, code, i);
      } else if (code == 0) {  // The end of a row.
        x = 0;
        ++rows_;
      } else if (code == 1) {  // The end of the picture.
        break;
      } else if (code == 2) {  // A jump.
        x += next();
        rows_ += next();
      } else {  // That many pixels as they are, padded to an even number of bytes.
        const int64_t length = code;
        for (int64_t i = 0; i < length; ++i) put(x++, number_at(file_, at + i * bits_ / 8, 1), i);
        at += divide_up<int64_t>(length * bits_, 16) * 2;
      }
    }
    clear_to(size.height);
  }

  void deliver(const uint8_t* indices, std::byte* to) const {
    if (keeps_indices_) {
      std::memcpy(to, indices, static_cast<size_t>(shape().width));
    } else {
      palette_.expand(indices, shape().width, shape().channels, to);
    }
  }

  bool read_row(int64_t y, std::byte* to) override {
    const Shape size = shape();
    const int64_t row = top_down_ ? y : size.height - 1 - y;
    if (row >= rows_) return false;
    auto* const indices = reinterpret_cast<uint8_t*>(indices_.data());
    if (has_runs()) {
      deliver(indices + row * size.width, to);
      return true;
    }
    const int64_t pitch = pitch_of(size.width, bits_);
    const std::byte* from = file_.view(start_ + row * pitch, pitch).data();
    if (bits_ <= 8) {
      unpack_indices(from, bits_, size.width, indices);
      deliver(indices, to);
    } else if (bits_ == 24 && compression_ == kPlain) {
      const int64_t back = top_down_ || row == 0 || file_.source().in_memory().empty() ? 0 : pitch;
      swap_red_and_blue(from, size.width, from - back, to);
    } else if (bits_ == 32 &&
               std::ranges::all_of(std::span(fields_).first(size.channels), &BitField::is_byte)) {
      for (int c = 0; c < size.channels; ++c) {
        const std::byte* values = from + fields_[c].offset();
        for (int64_t x = 0; x < size.width; ++x) to[x * size.channels + c] = values[4 * x];
      }
    } else {
      const std::array fields = fields_;
      const int step = bits_ / 8;
      for (int64_t x = 0; x < size.width; ++x) {
        uint32_t pixel = 0;
        for (int i = 0; i < step; ++i) pixel |= std::to_integer<uint32_t>(*from++) << 8 * i;
        for (int c = 0; c < size.channels; ++c) *to++ = fields[c].of(pixel);
      }
    }
    return true;
  }

  ByteReader file_;
  bool partial_;
  int64_t header_bytes_;
  int bits_ = 0;
  uint32_t compression_ = kPlain;
  bool top_down_ = false;
  int64_t start_ = 0;
  int64_t rows_ = 0;  // How many the file has, in its own order.
  Palette palette_;
  int64_t colours_ = 0;  // How many entries the file gives it.
  bool keeps_indices_ = false;
  std::array<BitField, 4> fields_;
  Buffer indices_;
};

/// Gray has a palette, and alpha has the header with masks, without which readers ignore it. A
/// profile needs the longest header, and follows the pixels.
std::vector<std::byte> encode_rows(const ImageView& image, std::vector<Palette::Colour> palette,
                                   const Metadata& metadata, const WriteOptions& options) {
  const Shape& shape = image.shape;
  const std::vector<std::byte>& profile = metadata.profile;
  int64_t header_bytes = shape.channels == 4 ? kV4HeaderBytes : kInfoHeaderBytes;
  if (!profile.empty()) header_bytes = kV5HeaderBytes;
  std::optional<Packer> packer;
  if (is_bilevel(options)) packer.emplace(shape, Inks(2, {}));
  const int bits = packer ? 1 : 8 * shape.channels;
  if (bits <= 8 && palette.empty()) {
    for (int level = 0; level < 256; level += packer ? 255 : 1) {
      palette.emplace_back().fill(static_cast<uint8_t>(level));
    }
  }
  const int64_t colours = std::ssize(palette);
  const int64_t start = kFileHeaderBytes + header_bytes + 4 * colours;
  const int64_t pitch = pitch_of(shape.width, bits);
  const int64_t end = start + pitch * shape.height;
  const int64_t total = end + std::ssize(profile);
  if (std::cmp_greater(total, std::numeric_limits<uint32_t>::max())) {
    fail<LimitError>("the image is {}, but a BMP holds at most 4 GiB", describe(shape));
  }
  std::vector<std::byte> bytes(static_cast<size_t>(total));
  const auto put = [&](int64_t offset, std::initializer_list<int64_t> words) {
    for (const int64_t word : words) {
      std::memcpy(&bytes[std::exchange(offset, offset + 4)], &word, 4);
    }
  };
  const auto [across, down] = pixels_per_metre(metadata);
  std::ranges::copy(as_bytes("BM"), bytes.begin());
  put(2, {total, 0, start, header_bytes, shape.width, shape.height, 1 | bits << 16,
          shape.channels == 4 ? kFields : kPlain, end - start, across, down, colours});
  constexpr int64_t kTables = kFileHeaderBytes + kInfoHeaderBytes;
  if (shape.channels == 4) put(kTables, {0xFF0000, 0xFF00, 0xFF, 0xFF000000, kSrgb});
  if (!profile.empty()) {
    constexpr int64_t kPerceptual = 4;
    put(kColourSpaceAt, {kEmbeddedProfile});
    put(kProfileAt - 4, {kPerceptual, end - kFileHeaderBytes, std::ssize(profile)});
    std::ranges::copy(profile, &bytes[end]);
  }
  for (int64_t i = 0; i < colours; ++i) {
    put(kFileHeaderBytes + header_bytes + 4 * i,
        {palette[i][0] << 16 | palette[i][1] << 8 | palette[i][2]});
  }
  for (int64_t y = 0; y < shape.height; ++y) {
    InterruptScope::poll();
    std::byte* to = &bytes[start + (shape.height - 1 - y) * pitch];
    if (packer) {
      packer->pack(image.at(y), to);
      continue;
    }
    std::ranges::copy(packed_row(image, y), to);
    if (shape.channels == 1) continue;
    for (int64_t i = 0; i < shape.row_bytes(); i += shape.channels) std::swap(to[i], to[i + 2]);
  }
  return bytes;
}

std::vector<std::byte> encode(const ImageView& image, const Metadata& given,
                              const WriteOptions& options) {
  const Shape& shape = image.shape;
  if (shape.dtype != DType::kUint8 || shape.channels == 2) {
    fail("the image is {}, but BMP holds uint8 with 1, 3 or 4 channels; TIFF holds any image",
         describe(shape));
  }
  check_meaning("BMP", shape, given, options, {.palette = true});
  const Metadata metadata = metadata_to_write(given, ColourModel::kRgb, options);
  if (!is_indexed(given, options)) return encode_rows(image, {}, metadata, options);
  const std::vector<Palette::Colour> colours = palette_to_write(image, given);
  if (std::ranges::all_of(colours, [](const auto& colour) { return colour[3] == 255; })) {
    return encode_rows(image, colours, metadata, options);
  }
  // A BMP's palette has no alpha, so the colours are written instead.
  Palette palette;
  std::ranges::copy(colours, &palette[0]);
  Image rgba({shape.height, shape.width, 4});
  for (int64_t y = 0; y < shape.height; ++y) {
    palette.expand(reinterpret_cast<const uint8_t*>(image.at(y)), shape.width, 4,
                   rgba.mutable_view().at(y));
  }
  return encode_rows(rgba.view(), {}, metadata, options);
}

bool confirms(std::string_view head) {
  const MemorySource source(as_bytes(head));
  ByteReader file(source);
  return head.size() >= 18 && std::ranges::count(kHeaderSizes, number_at(file, 14, 4)) > 0;
}

constexpr auto kSignatures = std::to_array<std::string_view>({"BM"});
constexpr auto kExtensions = std::to_array<std::string_view>({".bmp", ".dib"});

}  // namespace

constinit const Codec kBmp{"BMP", kSignatures, kExtensions, open_as<BmpDecoder>, encode, confirms};

}  // namespace pixlane::detail
