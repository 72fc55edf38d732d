// Image files. Where a library decodes, our own code reads its rows, strips or frames.
#include "codecs/codec.h"
#include "codecs/colour_spaces.h"
#include "codecs/exif.h"
#include "codecs/heif/boxes.h"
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

/// Reads the metadata too, and the indices of some files.
void read_last_page(const detail::Codec& codec, detail::ByteSpan bytes, const Decode& decode) {
  const detail::MemorySource source(bytes);
  const detail::DecoderOptions options{.partial = decode.partial,
                                       .native = true,
                                       .alpha = bytes.size() % 2 == 0,
                                       .indices = bytes.size() % 7 < 2,
                                       .max_pixels = decode.max_pixels};
  const auto pages = codec.pages != nullptr ? codec.pages(source, options) : nullptr;
  if (pages) pages->turn_to(pages->count() - 1);
  const auto decoder = pages ? pages->open() : codec.open(source, options);
  require(decoder->metadata().resolution[0] >= 0);
  detail::check_declared_size(decoder->shape(), decode.max_pixels);
  decoder->start(detail::Rect::of(decoder->shape()));
  decoder->read(0, Image(decoder->shape()).mutable_view());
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
      read_last_page(codec, bytes, decode);
      examine(bytes, decode);
    });
  };
  return {name, std::move(seeds), parse};
}

bool parse_exif(std::string_view input) {
  const int orientation = detail::exif_orientation(detail::as_bytes(input));
  require(orientation >= 1 && orientation <= 8);
  detail::Metadata metadata{.xmp = std::string(input)};
  detail::take_exif(detail::as_bytes(input), metadata);
  detail::update_exif_resolution(metadata);
  detail::reset_orientation(metadata);
  require(metadata.exif.size() <= input.size() && metadata.xmp.size() <= input.size());
  return orientation != 1 || detail::xmp_orientation(input) != 1;
}

/// The pixels of AVIF and HEIC are left out, because only their libraries touch those.
bool parse_heif_boxes(std::string_view input) {
  const detail::HeifBoxes boxes(detail::MemorySource(detail::as_bytes(input)));
  require(boxes.item(1).orientation >= 1 && boxes.item(1).orientation <= 8);
  require(boxes.references_without_tone_maps().bytes.size() <= input.size());
  return !boxes.is_truncated() && boxes.pictures() == 1;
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
  const std::string xmp = "<a exif:PixelXDimension='2'><tiff:Orientation>6</tiff:Orientation></a>";
  const Shape deep{3, 5, 2, DType::kUint16};
  const std::string bmp_of_runs = from_hex(
      "424d 00000000 00000000 3e000000 28000000 05000000 03000000 0100 0400 02000000"
      "00000000 00000000 00000000 02000000 00000000 01020300 04050600"
      "0201 00031010 0000 00020301 0110 0001");
  const std::string gif = from_hex(
      "474946383961 0200 0200 80 00 00 010203 040506 21f9040100000100"
      "2c 0000 0000 0200 0200 40 02 03 440205 00 3b");
  const std::string gif_of_frames = from_hex(
      "47494638396104000200820300f082f8149a60cc2cde8ae6796dc9fa5ef7ec2d9bb3f0a92221f90404050000"
      "002c03000100010001008282f224f14f6bd3688c07c08954c94d7322663342bf477bfa0804000304040021f9"
      "040d050003002c0300000001000100000804000d0404003b");
  const std::string apng = from_hex(
      "89504e470d0a1a0a0000000d49484452000000040000000208060000007fa87d63000000086163544c000000"
      "0200000000f38d93700000001a6663544c00000000000000040000000200000000000000000001000a020130"
      "b985070000000549444154789c63f83a22406ba50000002649444154f3cc7f55d3abff0fac6563b44f78c3c8"
      "50c612ce50e3aec5f056e0100357fa3906000beb0d4412ba213b0000001a6663544c00000001000000010000"
      "000200000002000000000001000a0000881d09bc000000096664415400000002789c63d8df4bef5559000000"
      "11666441540000000395ccc060e09272020010e2034d58c5e36b0000000049454e44ae426082");
  const std::string webp_of_frames = from_hex(
      "524946468c00000057454250565038580a00000012000000030000010000414e494d06000000102030ff0000"
      "414e4d462e000000010000000000010000000000320000015650384c150000002f010000100f7062ffa3307f"
      "076e02621819d1ff0000414e4d462a000000010000000000000000000000320000005650384c110000002f00"
      "0000100750db2e54a65a8188e87f0000");
  const std::string heif = from_hex(
      "00000010667479706865696300000000000000b96d657461000000000000003869696e660000000000020000"
      "0015696e66650200000000010000687663310000000015696e6665020000000002000068766331000000001a"
      "69726566000000000000000e74686d62000200010001000000246772706c0000001c616c7472000000000000"
      "000000000002000000010000000200000037697072700000001a6970636f0000000969726f74010000000969"
      "6d6972000000001569706d6100000000000000010001028182");
  const std::string exif_with_previews = from_hex(
      "45786966000049492a000800000004000001040001000000380000000f01020008000000f800000012010300"
      "0100000006000000698704000100000058000000a80000000000000000000000000000000000000000000000"
      "00000000000003002788030001000000c80000007c9207000c0000000001000002a004000100000038000000"
      "0000000000000000000000000000000000000000000000000000000000000000000000000000000000000200"
      "01020400010000000c01000002020400010000000c0000000000000000000000000000000000000000000000"
      "0000000000000000000000000000000000000000000000000000000000000000000041206d616b657200ffd8"
      "ffdb534543524554ffd9ffd8ffdb534543524554ffd9");
  const auto described = [&](const Codec& codec) {
    const std::array<uint8_t, 12> pixels{};
    Metadata metadata{Channels::usual(3)};
    metadata.resolution = {204, 98};
    metadata.profile = profile_from_code_points(ColourModel::kRgb, 12, 13);
    metadata.xmp = xmp;
    take_exif(as_bytes(exif_with_previews), metadata);
    return std::string(as_text(codec.encode({pixels.data(), {2, 2, 3}}, metadata, {})));
  };
  const std::string lossless_jpeg_with_restart = from_hex(
      "ffd8 ffc3 000b 08 0002 0002 01 011100 ffc4 0016 00 00030000000000000000000000000000"
      "000102 ffdd 0004 0002 ffda 0008 01 0100 040000 77 ffd0 17 ffd9");
  return {
      file_target("bmp", kBmp,
                  {encoded(kBmp), encoded(kBmp, {3, 5, 4}), encoded(kBmp, {3, 5}), bmp_of_runs,
                   described(kBmp)}),
      file_target("pnm", kPnm,
                  {encoded(kPnm), "P1\n# a\n3 2\n010 110", "P3 2 1 1000 1 20 300 400 50 6",
                   "P4 9 1\n\xA0\x80"}),
      file_target(
          "npy", kNpy,
          {encoded(kNpy),
           "\x93NUMPY\1\0\x38\0{'descr':'>f2','fortran_order':True,'shape':(2,1,3),}  \n0123456789ab"s}),
      file_target("jpeg", kJpeg,
                  {encoded(kJpeg).insert(2, "\xFF\xE1\0\x1E"s + "Exif\0\0"s + exif),
                   lossless_jpeg_with_restart, described(kJpeg)}),
      file_target("png", kPng,
                  {encoded(kPng), encoded(kPng, deep), encoded(kPng, {9, 9}, {.levels = 2}),
                   encoded(kPng).insert(33, "\0\0\0\x16"s + "eXIf" + exif + from_hex("392fa352")),
                   apng, described(kPng)}),
      file_target("tiff", kTiff,
                  {encoded(kTiff), encoded(kTiff, deep), encoded(kTiff, {9, 9}, {.levels = 2})}),
      file_target("webp", kWebp,
                  {encoded(kWebp), encoded(kWebp, {9, 9, 4}, {.quality = 50}), webp_of_frames,
                   described(kWebp)}),
      file_target("gif", kGif, {gif, gif_of_frames}),
      {"heif_boxes", {heif}, parse_heif_boxes},
      {"exif",
       {exif, exif_with_previews, xmp, "II*\0\x08\0\0\0\x01\0\x12\x01\x04\0\x01\0\0\0\x08\0\0\0"s},
       parse_exif},
      {"tiff_strip", strip_seeds(),
       [](std::string_view input) { return parse_as_strip(input) >= 3; }},
  };
}

}  // namespace pixlane::test
