#include "io/codec.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/fail.h"
#include "core/text.h"

namespace pixlane::detail {
namespace {

using namespace std::string_view_literals;

constexpr std::array kCodecs{&kJpeg, &kPng};

struct Foreign {
  std::string_view what;
  bool is_image;
  size_t offset;
  std::string_view signature;
};

constexpr auto kForeign = std::to_array<Foreign>({
    {"an AVIF image", true, 4, "ftypavi"},
    {"a HEIC image", true, 4, "ftyphe"},
    {"a HEIC image", true, 4, "ftypmif1"},
    {"a HEIC image", true, 4, "ftypmsf1"},
    {"a WebP image", true, 8, "WEBP"},
    {"a GIF image", true, 0, "GIF8"},
    {"a TIFF image", true, 0, "II*\0"sv},
    {"a TIFF image", true, 0, "MM\0*"sv},
    {"a BigTIFF image", true, 0, "II+\0"sv},
    {"a BigTIFF image", true, 0, "MM\0+"sv},
    {"a JPEG XL image", true, 0, "\xFF\x0A"},
    {"a JPEG XL image", true, 4, "JXL "},
    {"a JPEG 2000 image", true, 4, "jP  "},
    {"a JPEG 2000 image", true, 0, "\xFF\x4F\xFF\x51"},
    {"a video", false, 4, "ftyp"},
    {"a PDF document", false, 0, "%PDF"},
    {"a ZIP archive", false, 0, "PK\x03\x04"},
    {"a gzip archive", false, 0, "\x1F\x8B"},
    {"a tar archive", false, 257, "ustar"},
    {"a NumPy array", false, 0, "\x93NUMPY"},
    {"a Git LFS pointer", false, 0, "version https://git-lfs"},
    {"a macOS resource fork", false, 0, "\0\x05\x16\x07"sv},
});

constexpr auto kForeignExtensions =
    std::to_array<std::string_view>({".avif", ".bmp", ".gif", ".heic", ".heif", ".jp2", ".jxl",
                                     ".pbm", ".pgm", ".pnm", ".ppm", ".tif", ".tiff", ".webp"});

const Codec* find_by_content(std::string_view head) {
  const auto* const found = std::ranges::find_if(
      kCodecs, [&](const Codec* codec) { return head.starts_with(codec->signature); });
  return found == kCodecs.end() ? nullptr : *found;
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
    if (head.size() < known.offset || !head.substr(known.offset).starts_with(known.signature)) {
      continue;
    }
    // AVIF may name only the container that it shares with HEIC first.
    return known.offset == 4 && head.substr(0, 48).find("avif") != std::string_view::npos
               ? kForeign[0]
               : known;
  }
  const auto named = [](std::string_view what, bool is_image) {
    return Foreign{what, is_image, 0, {}};
  };
  if (head.size() > 14 && head.starts_with("BM") && head.substr(6, 4) == "\0\0\0\0"sv) {
    return named("a BMP image", true);
  }
  // Text may begin this way too, so the name must make it an image.
  if (head.size() > 2 && head[0] == 'P' && head[1] >= '1' && head[1] <= '7' && head[2] <= ' ') {
    return named("a PNM image", false);
  }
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

void check_write_options(const WriteOptions& options) {
  if (options.quality && (*options.quality < 1 || *options.quality > 100)) {
    fail("quality is {}; it must be from 1 to 100", *options.quality);
  }
  if (options.dpi && (std::isnan(*options.dpi) || *options.dpi < 1 || *options.dpi > 65535)) {
    fail("dpi is {}; it must be from 1 to 65535", *options.dpi);
  }
}

const Codec& codec_for_content(ByteSpan head) {
  const std::string_view start = as_text(head).substr(0, kSignatureBytes);
  if (const Codec* codec = find_by_content(start)) return *codec;
  if (start.empty()) fail<DecodeError>("the file is empty");
  for (const Codec* codec : kCodecs) {
    if (codec->signature.starts_with(start)) fail<DecodeError>("the {} is truncated", codec->name);
  }
  const std::string_view what = identify(start).what;
  if (what.empty()) fail<DecodeError>("it is not a JPEG or PNG image");
  fail<DecodeError>("it is {}, not a JPEG or PNG image", what);
}

const Codec& codec_for_name(const std::filesystem::path& path) {
  if (const Codec* codec = find_by_name(path)) return *codec;
  fail("the extension is {}; it must be .jpg, .jpeg or .png", quote(path.extension().native()));
}

bool has_writable_extension(const std::filesystem::path& path) {
  return find_by_name(path) != nullptr;
}

bool has_image_extension(const std::filesystem::path& path) {
  return find_by_name(path) != nullptr ||
         std::ranges::count(kForeignExtensions, lower_case(path.extension().native())) > 0;
}

bool has_image_signature(ByteSpan head) {
  return find_by_content(as_text(head)) != nullptr || identify(as_text(head)).is_image;
}

}  // namespace pixlane::detail
