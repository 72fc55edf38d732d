// Feeds one input to every parser that we wrote. Shared by the fuzzer and the seeded tests.
#pragma once

#include <charconv>
#include <cstdlib>
#include <string>
#include <vector>

#include "io/codec.h"
#include "io/exif.h"
#include "io/listing.h"
#include "io/npy.h"
#include "io/shard.h"
#include "io/table.h"
#include "io/tiff_strip.h"
#include "pipeline/decode.h"
#include "pipeline/loader_state.h"
#include "pipeline/run_state.h"
#include "pixlane/pixlane.h"

namespace pixlane::test {

inline std::string from_hex(std::string digits) {
  std::erase(digits, ' ');
  std::string bytes;
  for (size_t i = 0; i < digits.size(); i += 2) {
    bytes += static_cast<char>(std::stoi(digits.substr(i, 2), nullptr, 16));
  }
  return bytes;
}

/// Sets the checksum of each block that looks like a tar header, so that mutations get past it.
inline std::string with_tar_checksums(std::string bytes) {
  for (size_t at = 0; at + 512 <= bytes.size(); at += 512) {
    if (bytes.compare(at + 257, 5, "ustar") != 0) continue;
    bytes.replace(at + 148, 8, 8, ' ');
    unsigned sum = 0;
    for (const char byte : std::string_view(bytes).substr(at, 512)) {
      sum += static_cast<uint8_t>(byte);
    }
    std::to_chars(&bytes[at + 148], &bytes[at + 156], sum, 8);
  }
  return bytes;
}

inline std::string tar_entry(const std::string& name, char type, const std::string& contents,
                             const std::string& link = "") {
  std::string entry(contents.empty() ? 512 : 1024, '\0');
  name.copy(entry.data(), name.size());
  std::to_chars(&entry[124], &entry[136], contents.size(), 8);
  entry[156] = type;
  link.copy(&entry[157], link.size());
  entry.replace(257, 5, "ustar");
  contents.copy(entry.data() + 512, contents.size());
  return entry;
}

/// What a loader parses: a shard, a table and a state. The table's files are this folder's.
/// Returns whether the input was any of them.
inline bool parse_for_loader(std::string_view input) {
  bool accepted = false;
  const auto quietly = [&](const auto& parse) {
    try {
      parse();
      accepted = true;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer.
    }
  };
  const std::string shard = with_tar_checksums(std::string(input));
  const auto read = [&](const detail::Extent& extent) {
    if (extent.offset < 0 || extent.bytes < 0 || extent.offset + extent.bytes > std::ssize(shard)) {
      std::abort();
    }
    return detail::as_bytes(shard).subspan(extent.offset, extent.bytes);
  };
  const auto visit = [&](std::string_view name, const detail::Label&,
                         const detail::Extent& extent) {
    read(extent);
    const std::string place = (std::filesystem::path("out") / detail::confined(name)).c_str();
    if (!std::filesystem::path(place).lexically_normal().native().starts_with("out/")) std::abort();
  };
  for (const auto labels : {detail::Labels::kRead, detail::Labels::kIgnore}) {
    quietly([&] { detail::read_shard(std::ssize(shard), read, labels, visit); });
  }
  quietly([&] {
    detail::read_table(input, PIXLANE_SOURCE_DIR "/tests/fuzz",
                       [](std::string_view path, const detail::Label&) {
                         if (path.empty()) std::abort();
                       });
  });
  quietly([&] { detail::parse_state(input, {}); });
  return accepted || !detail::expand_range(input.substr(0, 8)).empty();
}

/// Returns whether the input was a run's state. One that is must survive being saved again.
inline bool parse_as_run_state(std::string_view input) try {
  const auto state = detail::parse_run_state(input);
  if (!state) return false;
  if (detail::parse_run_state(detail::format_run_state(*state)) != state) std::abort();
  if (!detail::difference(state->job, state->job).empty()) std::abort();
  return !detail::difference(state->job, {Pipeline({Flip{}}).to_json(), {}}).empty();
} catch (const Error&) {
  return false;
}

/// A usual state, and one whose head is as long as can be.
inline std::vector<std::string> run_state_fuzz_seeds() {
  constexpr int64_t kMost = 999'999'999'999'999;
  const detail::RunJob job{Pipeline({Decode{}, Resize{8}}).to_json(), {{"--seed", "3"}}, 9, 7};
  const detail::RunMark most{kMost, kMost, kMost, kMost, UINT64_MAX, UINT64_MAX};
  return {detail::format_run_state({"0a-1b", {4, 1, 256, 99, 5, 6}, {}, {}, {}, false, job}),
          detail::format_run_state(
              {std::string(36, 'f'), most, most,
               Shape{INT32_MAX, kMost, INT32_MAX, DType::kBfloat16, Layout::kScalar}, UINT64_MAX,
               true, job})};
}

/// Valid inputs of our own making, for mutations to start from.
inline std::vector<std::string> fuzz_seeds() {
  using namespace std::string_literals;
  std::vector<uint8_t> pixels(size_t{20} * 24 * 3);
  for (size_t i = 0; i < pixels.size(); ++i) pixels[i] = static_cast<uint8_t>(i * i / 64);
  const auto encoded = [&](const detail::Codec& codec) {
    return std::string(detail::as_text(codec.encode({pixels.data(), {20, 24, 3}}, {})));
  };
  const std::string exif = "MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0"s;
  const Pipeline every_step({Decode{}, Pad{1, 2, 3, 4}, Crop{1, 1, 9, 9}, Flip{}, Resize{{12, 14}},
                             RandomResizedCrop{8}, RandomVerticalFlip{}, CenterCrop{6}, Grayscale{},
                             Affine{{1, 0, 0, 0, 1, 0}}, ColorJitter{0.1, {1, 2}},
                             RandomErasing{.value = {}}, Filter2D{{{1, 2}, {3, 4}}}, LocalEnhance{},
                             ToTensor{}});
  return {
      encoded(detail::kJpeg).insert(2, "\xFF\xE1\0\x1E"s + "Exif\0\0"s + exif),
      encoded(detail::kPng).insert(33, "\0\0\0\x16"s + "eXIf" + exif + "\0\0\0\0"s),
      every_step.to_json(), encoded(detail::kPng), encoded(detail::kWebp), encoded(detail::kTiff),
      encoded(detail::kBmp), encoded(detail::kPnm), encoded(detail::kNpy),
      std::string(detail::as_text(detail::kBmp.encode({pixels.data(), {3, 5, 4}}, {}))),
      std::string(
          detail::as_text(detail::kTiff.encode({pixels.data(), {3, 5, 2, DType::kUint16}}, {}))),
      "P1\n# a\n3 2\n010 110", "P3 2 1 1000 1 20 300 400 50 6", "P4 9 1\n\xA0\x80",
      "\x93NUMPY\1\0\x38\0{'descr':'>f2','fortran_order':True,'shape':(2,1,3),}  \n0123456789ab"s,
      // A BMP of runs, a GIF, and a lossless JPEG with a restart.
      from_hex("424d 00000000 00000000 3e000000 28000000 05000000 03000000 0100 0400 02000000"
               "00000000 00000000 00000000 02000000 00000000 01020300 04050600"
               "0201 00031010 0000 00020301 0110 0001"),
      from_hex("474946383961 0200 0200 80 00 00 010203 040506 21f9040100000100"
               "2c 0000 0000 0200 0200 40 02 03 440205 00 3b"),
      from_hex("ffd8 ffc3 000b 08 0002 0002 01 011100 ffc4 0016 00 00030000000000000000000000000000"
               "000102 ffdd 0004 0002 ffda 0008 01 0100 040000 77 ffd0 17 ffd9")};
}

/// The same for the loader's parsers.
inline std::vector<std::string> loader_fuzz_seeds() {
  return {tar_entry("x", 'x', "19 path=long/a.jpg\n9 size=3\n") + tar_entry("a", '0', "abc") +
              tar_entry("L", 'L', "long/a.cls") + tar_entry("b", '0', "7\n") +
              tar_entry("c.png", '1', "", "long/a.jpg") + std::string(512, '\0'),
          "Title\r\nid;file;label\r\n1;\"parsers.h\";3,0\r\n;;\r\n2; a\\b.jpg ;\"4\"\r\n",
          "fuzz.cpp cat\nb c.png dog\n", detail::format_state({}), "{01..12}"};
}

/// A gray TIFF of `kStripSide` squared pixels, whose one strip is `stored`.
inline constexpr uint32_t kStripSide = 96;
inline std::string tiff_around(std::string_view stored, uint32_t compression) {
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
/// far as libtiff reads LZW too, the two must agree.
inline int parse_as_strip(std::string_view input) {
  int rows = 0;
  for (const uint32_t compression : {COMPRESSION_LZW, COMPRESSION_PACKBITS}) {
    if (input.empty()) break;
    const std::string bytes = tiff_around(input, compression);
    detail::TiffFile file(detail::as_bytes(bytes));
    if (!detail::can_read_stored(file)) continue;
    const auto ours = detail::read_stored(file, 0);
    const auto theirs = detail::read_by_libtiff(file, 0);
    std::vector<std::byte> row(kStripSide);
    std::vector<std::byte> expected(kStripSide);
    bool compares = compression == COMPRESSION_LZW;
    for (uint32_t y = 0; y < kStripSide && ours->read(row); ++y, ++rows) {
      compares = compares && theirs->read(expected);
      if (compares && row != expected) std::abort();
    }
  }
  return rows;
}

/// LZW whose strings grow, so that they pass the ends of rows, and PackBits.
inline std::vector<std::string> strip_fuzz_seeds() {
  std::string lzw;
  uint32_t bits = 0;
  for (int i = 0, count = 0; i < 200; ++i) {
    bits = bits << 9 | (i % 50 == 1 ? i : 256 + i);
    for (count += 9; count >= 8; count -= 8) lzw += static_cast<char>(bits >> (count - 8));
  }
  return {lzw, from_hex("8107 02010203 80 a009 0005 8106")};
}

/// Decodes every row, and then the rest of the file, as `pixlane check` does.
inline void examine(detail::ByteSpan bytes, const Decode& options) {
  const detail::OpenImage file(bytes, options);
  file.check_size();
  detail::Decoder& decoder = file.decoder();
  decoder.start(detail::Rect::of(decoder.shape()));
  decoder.read(0, Image(decoder.shape()).mutable_view());
  decoder.finish();
  if (!options.partial) decoder.examine_rest();
}

/// Returns whether the input was a good image or recipe. Only a `pixlane::Error` is caught.
inline bool parse_anything(std::string_view input) {
  const detail::ByteSpan bytes = detail::as_bytes(input);
  const int orientation = detail::exif_orientation(bytes);
  if (orientation < 1 || orientation > 8) std::abort();
  for (const std::string_view line : detail::list_lines(input)) {
    if (line.empty() || line.find('\n') != std::string_view::npos) std::abort();
  }
  detail::has_image_signature(bytes);
  detail::is_other_array(bytes);
  try {
    if (!input.starts_with('{')) {
      const Decode decode{static_cast<Mode>(input.size() % 4), true, input.size() % 3 == 0,
                          1 << 16};
      const Image middle = Pipeline({decode, CenterCrop{9}})(bytes);
      examine(bytes, decode);
      return !middle.empty();
    }
    const Pipeline pipeline = Pipeline::from_json(input);
    if (Pipeline::from_json(pipeline.to_json()).steps() != pipeline.steps()) std::abort();
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace pixlane::test
