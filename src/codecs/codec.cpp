#include "codecs/codec.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "codecs/packing.h"
#include "core/fail.h"
#include "core/text.h"

namespace pixlane::detail {
namespace {

using namespace std::string_view_literals;

constexpr std::array kCodecs{&kJpeg, &kPng, &kWebp, &kTiff, &kBmp,  &kPnm, &kPbm,
                             &kPgm,  &kPpm, &kGif,  &kNpy,  &kAvif, &kHeic};
constexpr std::string_view kReadable = "JPEG, PNG, WebP, TIFF, AVIF, HEIC, BMP, PNM, GIF or .npy";

struct Foreign {
  std::string_view what;
  bool is_image;
  size_t offset;
  std::string_view signature;
};

constexpr auto kForeign = std::to_array<Foreign>({
    {"a JPEG XL image", true, 0, "\xFF\x0A"},
    {"a JPEG XL image", true, 4, "JXL "},
    {"a JPEG 2000 image", true, 4, "jP  "},
    {"a JPEG 2000 image", true, 0, "\xFF\x4F\xFF\x51"},
    {"a Photoshop image", true, 0, "8BPS"},
    {"an OpenEXR image", true, 0, "v/1\x01"},
    {"a PAM image", true, 0, "P7\nWIDTH"},
    {"a PFM image", false, 0, "PF\n"},
    {"a PFM image", false, 0, "Pf\n"},
    {"a video", false, 4, "ftyp"},
    {"a video", false, 8, "AVI "},
    {"a sound", false, 8, "WAVE"},
    {"a PDF document", false, 0, "%PDF"},
    {"a ZIP archive", false, 0, "PK\x03\x04"},
    {"a gzip archive", false, 0, "\x1F\x8B"},
    {"a tar archive", false, 257, "ustar"},
    {"a Git LFS pointer", false, 0, "version https://git-lfs"},
    {"a macOS resource fork", false, 0, "\0\x05\x16\x07"sv},
});

constexpr auto kForeignExtensions =
    std::to_array<std::string_view>({".exr", ".jp2", ".jxl", ".pam", ".pfm", ".psd"});

const Codec* find_by_content(std::string_view head) {
  const auto* const found = std::ranges::find_if(kCodecs, [&](const Codec* codec) {
    return (codec->signatures.empty() ||
            std::ranges::any_of(codec->signatures,
                                [&](auto start) { return head.starts_with(start); })) &&
           (codec->confirms == nullptr || codec->confirms(head));
  });
  return found == kCodecs.end() ? nullptr : *found;
}

/// Whether the file ends within a signature, or within the few bytes that would confirm one.
bool ends_too_soon(std::string_view file, const Codec& codec) {
  constexpr size_t kConfirmingBytes = 18;
  return file.size() < kConfirmingBytes &&
         std::ranges::any_of(
             codec.signatures,
             [&](auto start) { return start.starts_with(file) || file.starts_with(start); });
}

const Codec* find_by_name(const std::filesystem::path& path) {
  const std::string extension = lower_case(path.extension().native());
  const auto* const found = std::ranges::find_if(kCodecs, [&](const Codec* codec) {
    return std::ranges::count(codec->extensions, extension) > 0;
  });
  return found == kCodecs.end() ? nullptr : *found;
}

/// What a file that no codec reads seems to be; `what` is empty if nothing is recognised.
Foreign identify(std::string_view head) {
  for (const Foreign& known : kForeign) {
    if (head.size() >= known.offset && head.substr(known.offset).starts_with(known.signature)) {
      return known;
    }
  }
  const auto named = [](std::string_view what, bool is_image) {
    return Foreign{what, is_image, 0, {}};
  };
  const std::string text = lower_case(head);
  const auto has = [&](std::string_view part) { return text.find(part) != std::string::npos; };
  if (has("<html") || has("<!doctype html") || has("<head") || has("<body")) {
    return named("an HTML page", false);
  }
  if (has("<svg")) return named("an SVG drawing", false);
  if (has("<?xml")) return named("an XML document", false);
  if (std::ranges::count(head, '\0') == std::ssize(head)) return named("a run of zeros", false);
  const auto is_control = [](unsigned char c) { return c < '\t' || (c > '\r' && c < ' '); };
  return named(std::ranges::none_of(head, is_control) ? "text" : "", false);
}

}  // namespace

Channels Decoder::channels() const {
  Channels found = Channels::usual(shape().channels);
  found.stored_bits = info().depth;
  if (shape().dtype == DType::kUint16) found.white = (1U << std::min(found.stored_bits, 16)) - 1;
  return found;
}

/// The hungriest is WebP, with its canvas and libwebp's own.
Holding Decoder::holding(const Rect& /*needed*/) {
  const Shape all = shape();
  const int64_t pixels = all.height * all.width;
  return {all.bytes() + 8 * pixels + (int64_t{1} << 20), pixels};
}

std::string colour_of(int channels) {
  constexpr auto kColours = std::to_array<const char*>({"gray", "gray+alpha", "rgb", "rgba"});
  return kColours[channels - 1];
}

void check_write_options(const WriteOptions& options) {
  if (options.quality && (*options.quality < 1 || *options.quality > 100)) {
    fail("quality is {}; it must be from 1 to 100", *options.quality);
  }
  if (options.dpi && (std::isnan(*options.dpi) || *options.dpi < 1 || *options.dpi > 65535)) {
    fail("dpi is {}; it must be from 1 to 65535", *options.dpi);
  }
  if (options.level && (*options.level < 0 || *options.level > 9)) {
    fail("level is {}; it must be from 0 to 9", *options.level);
  }
  constexpr int64_t kLargestTile = 16384;
  if (options.tile &&
      (*options.tile < 16 || *options.tile > kLargestTile || *options.tile % 16 != 0)) {
    fail("tile is {}; it must be a multiple of 16, from 16 to {}", *options.tile, kLargestTile);
  }
  if (options.compression > Compression::kGroup4) {
    fail("compression is not valid; it must be {}", list_of(kWords<Compression>));
  }
  if (options.subsampling > Subsampling::k420) {
    fail("subsampling is not valid; it must be {}", list_of(kWords<Subsampling>));
  }
  if (options.compression == Compression::kGroup4 && is_halftone(options) && !is_bilevel(options)) {
    fail("compression is group4, which holds only black and white");
  }
  if (is_halftone(options)) inks_of(options);
}

void check_halftone_options(const std::filesystem::path& path, const WriteOptions& options) {
  const bool is_lossy = is_named_for(path, kJpeg) || (is_named_for(path, kWebp) && options.quality);
  if (is_halftone(options) && is_lossy) {
    fail("a lossy format would change a halftone's dots; write PNG, TIFF, PBM or raw bits");
  }
  if (is_named_for(path, kTiff) && is_bilevel(options)) return;
  if (is_raw(path)) {
    if (!options.polarity || options.palette.entries.empty()) return;
    fail("polarity is for levels; a palette's raw numbers are the places of its entries");
  }
  const bool is_pbm = find_by_name(path) == &kPbm;
  if (is_pbm && is_halftone(options) && !is_bilevel(options)) {
    fail("PBM holds only 0 and 255; PNG and raw bits hold other levels and palettes");
  }
  if ((options.polarity && (!is_pbm || options.polarity != Polarity::kBlackIsOne)) ||
      options.bit_order == BitOrder::kLsbFirst) {
    fail("only raw bits and a TIFF of black and white have a choice of polarity and bit order");
  }
}

const Codec& codec_for_content(ByteSpan head) {
  const std::string_view start = as_text(head).substr(0, kSignatureBytes);
  if (const Codec* codec = find_by_content(start)) return *codec;
  if (start.empty()) fail<NotAnImage>("the file is empty");
  for (const Codec* codec : kCodecs) {
    if (ends_too_soon(start, *codec)) fail<NotAnImage>("the {} is truncated", codec->name);
  }
  const Foreign found = identify(start);
  if (found.what.empty()) fail<NotAnImage>("it is not a {} image", kReadable);
  if (found.is_image) fail<Unsupported>("it is {}, not {}", found.what, kReadable);
  fail<NotAnImage>("it is {}, not a {} image", found.what, kReadable);
}

const Codec& codec_for_name(const std::filesystem::path& path) {
  const Codec* codec = find_by_name(path);
  if (codec != nullptr && codec->encode != nullptr) return *codec;
  fail("the extension is {}{}; it must be {}", quote(path.extension().native()),
       codec != nullptr ? ", which is only read" : "", writable_extensions());
}

bool has_readable_extension(const std::filesystem::path& path) {
  return find_by_name(path) != nullptr;
}

bool has_writable_extension(const std::filesystem::path& path) {
  const Codec* codec = find_by_name(path);
  return codec != nullptr && codec->encode != nullptr;
}

std::string writable_extensions() {
  std::vector<std::string_view> extensions;
  for (const Codec* codec : kCodecs) {
    if (codec->encode != nullptr) extensions.push_back(codec->extensions.front());
  }
  return list_of(extensions);
}

bool is_named_for(const std::filesystem::path& path, const Codec& codec) {
  const Codec* named = find_by_name(path);
  return named != nullptr && named->name == codec.name;
}

bool has_image_extension(const std::filesystem::path& path) {
  return has_readable_extension(path) ||
         std::ranges::count(kForeignExtensions, lower_case(path.extension().native())) > 0;
}

bool has_image_signature(ByteSpan head) {
  const std::string_view start = as_text(head);
  const Codec* codec = find_by_content(start);
  // Notes may begin as the text forms of PNM do, so the name must make those images.
  if (codec == &kPnm && start[1] < '4') return false;
  return codec != nullptr || identify(start).is_image;
}

}  // namespace pixlane::detail
