// Image files. Where a library decodes, our own code reads its rows, strips or frames.
#include "codecs/codec.h"
#include "codecs/exif.h"
#include "codecs/lzw.h"
#include "codecs/npy.h"
#include "codecs/tiff/strip.h"
#include "pipeline/prepare.h"
#include "pixlane/pixlane.h"
#include "targets.h"

namespace pixlane::test {
namespace {

using namespace std::string_literals;

/// Decodes every row, and then the rest of the file, as `pixlane check` does.
void examine(detail::ByteSpan bytes, const Decode& options) {
  const Step step = options;
  const detail::ImageFile file(bytes, detail::Reading({&step, 1}).decoder_options());
  detail::check_declared_size(file.decoder().shape(), options.max_pixels);
  detail::Decoder& decoder = file.decoder();
  decoder.start(detail::Rect::of(decoder.shape()));
  decoder.read(0, Image(decoder.shape()).mutable_view());
  decoder.finish();
  if (!options.partial) decoder.examine_rest();
}

/// Only files that start as `codec`'s do, so that each target stays with its format.
FuzzTarget file_target(const std::string& name, const detail::Codec& codec,
                       std::vector<std::string> seeds) {
  const auto parse = [&codec](std::string_view input) {
    const detail::ByteSpan bytes = detail::as_bytes(input);
    detail::has_image_signature(bytes);
    detail::is_other_array(bytes);
    const Decode decode{static_cast<Mode>(input.size() % 5), true, input.size() % 3 == 0, 1 << 16};
    return succeeds([&] {
      if (detail::codec_for_content(bytes).name != codec.name) throw DecodeError("another format");
      require(!Pipeline({decode, CenterCrop{9}})(bytes).empty());
      examine(bytes, decode);
    });
  };
  return {name, std::move(seeds), parse};
}

bool parse_exif(std::string_view input) {
  const int orientation = detail::exif_orientation(detail::as_bytes(input));
  require(orientation >= 1 && orientation <= 8);
  return orientation != 1;
}

/// A gray TIFF of `kStripSide` squared pixels, whose one strip is `stored`.
constexpr uint32_t kStripSide = 96;
std::string tiff_around(std::string_view stored, uint32_t compression) {
  std::string file("II*\0\x08\0\0\0\x07\0", 10);
  const auto add = [&](uint32_t word) { file.append(reinterpret_cast<const char*>(&word), 4); };
  using Tag = std::pair<uint32_t, uint32_t>;
  for (const auto& [tag, value] :
       {Tag{TIFFTAG_IMAGEWIDTH, kStripSide}, Tag{TIFFTAG_IMAGELENGTH, kStripSide},
        Tag{TIFFTAG_BITSPERSAMPLE, 8}, Tag{TIFFTAG_COMPRESSION, compression},
        Tag{TIFFTAG_PHOTOMETRIC, 1}, Tag{TIFFTAG_STRIPOFFSETS, 10 + 7 * 12 + 4},
        Tag{TIFFTAG_STRIPBYTECOUNTS, stored.size()}}) {
    for (const uint32_t word : {tag | TIFF_LONG << 16, 1U, value}) add(word);
  }
  add(0);
  return file.append(stored);
}

/// Takes the input for a long strip, in LZW and in PackBits, and returns how many rows it gave. As
/// far as libtiff reads LZW too, both of our decoders must agree with it.
int parse_as_strip(std::string_view input) {
  int rows = 0;
  for (const uint32_t compression : {COMPRESSION_LZW, COMPRESSION_PACKBITS}) {
    if (input.empty()) break;
    const std::string bytes = tiff_around(input, compression);
    const detail::MemorySource source(detail::as_bytes(bytes));
    detail::TiffFile file(source);
    if (!detail::can_read_stored(file)) continue;
    const auto ours = detail::read_stored(file, 0);
    const auto theirs = detail::read_by_libtiff(file, 0);
    std::vector<std::byte> row(kStripSide);
    std::vector<std::byte> expected(kStripSide);
    bool compares = compression == COMPRESSION_LZW;
    std::vector<std::byte> whole(size_t{kStripSide} * kStripSide);
    const int64_t made = detail::expand_tiff_codes(detail::as_bytes(input), whole);
    for (uint32_t y = 0; y < kStripSide && ours->read(row); ++y, ++rows) {
      compares = compares && theirs->read(expected);
      require(!compares || row == expected);
      const int64_t at = int64_t{y} * kStripSide;
      require(!compares || at + kStripSide > made ||
              std::equal(row.begin(), row.end(), &whole[at]));
    }
  }
  return rows;
}

/// LZW whose strings grow, so that they pass the ends of rows, and PackBits.
std::vector<std::string> strip_seeds() {
  std::string lzw;
  uint32_t bits = 0;
  for (int i = 0, count = 0; i < 200; ++i) {
    bits = bits << 9 | (i % 50 == 1 ? i : 256 + i);
    for (count += 9; count >= 8; count -= 8) lzw += static_cast<char>(bits >> (count - 8));
  }
  return {lzw, from_hex("8107 02010203 80 a009 0005 8106")};
}

std::string encoded(const detail::Codec& codec, const Shape& shape = {20, 24, 3},
                    const WriteOptions& options = {}) {
  std::vector<uint8_t> bytes(shape.bytes());
  for (size_t i = 0; i < bytes.size(); ++i) {
    bytes[i] = static_cast<uint8_t>(i * i / 64 & (options.levels ? 0 : 255));
  }
  return std::string(detail::as_text(
      codec.encode({bytes.data(), shape}, {detail::Channels::usual(shape.channels)}, options)));
}

}  // namespace

std::vector<FuzzTarget> image_targets() {
  using namespace detail;
  const std::string exif = "MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0"s;
  const Shape deep{3, 5, 2, DType::kUint16};
  const std::string bmp_of_runs = from_hex(
      "424d 00000000 00000000 3e000000 28000000 05000000 03000000 0100 0400 02000000"
      "00000000 00000000 00000000 02000000 00000000 01020300 04050600"
      "0201 00031010 0000 00020301 0110 0001");
  const std::string gif = from_hex(
      "474946383961 0200 0200 80 00 00 010203 040506 21f9040100000100"
      "2c 0000 0000 0200 0200 40 02 03 440205 00 3b");
  const std::string lossless_jpeg_with_restart = from_hex(
      "ffd8 ffc3 000b 08 0002 0002 01 011100 ffc4 0016 00 00030000000000000000000000000000"
      "000102 ffdd 0004 0002 ffda 0008 01 0100 040000 77 ffd0 17 ffd9");
  return {
      file_target("bmp", kBmp,
                  {encoded(kBmp), encoded(kBmp, {3, 5, 4}), encoded(kBmp, {3, 5}), bmp_of_runs}),
      file_target("pnm", kPnm,
                  {encoded(kPnm), "P1\n# a\n3 2\n010 110", "P3 2 1 1000 1 20 300 400 50 6",
                   "P4 9 1\n\xA0\x80"}),
      file_target(
          "npy", kNpy,
          {encoded(kNpy),
           "\x93NUMPY\1\0\x38\0{'descr':'>f2','fortran_order':True,'shape':(2,1,3),}  \n0123456789ab"s}),
      file_target("jpeg", kJpeg,
                  {encoded(kJpeg).insert(2, "\xFF\xE1\0\x1E"s + "Exif\0\0"s + exif),
                   lossless_jpeg_with_restart}),
      file_target("png", kPng,
                  {encoded(kPng), encoded(kPng, deep), encoded(kPng, {9, 9}, {.levels = 2}),
                   encoded(kPng).insert(33, "\0\0\0\x16"s + "eXIf" + exif + from_hex("392fa352"))}),
      file_target("tiff", kTiff,
                  {encoded(kTiff), encoded(kTiff, deep), encoded(kTiff, {9, 9}, {.levels = 2})}),
      file_target("webp", kWebp, {encoded(kWebp), encoded(kWebp, {9, 9, 4}, {.quality = 50})}),
      file_target("gif", kGif, {gif}),
      {"exif", {exif, "II*\0\x08\0\0\0\x01\0\x12\x01\x04\0\x01\0\0\0\x08\0\0\0"s}, parse_exif},
      {"tiff_strip", strip_seeds(),
       [](std::string_view input) { return parse_as_strip(input) >= 3; }},
  };
}

}  // namespace pixlane::test
