#include "codecs/png/ancillary.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "codecs/colour_spaces.h"
#include "codecs/encoding.h"
#include "codecs/exif.h"
#include "codecs/inflate.h"

namespace pixlane::detail {
namespace {

/// ImageMagick wrote EXIF as text before PNG had a chunk for it.
constexpr std::string_view kRawExifKeyword = "Raw profile type exif";
constexpr auto kKeywords = std::to_array({kPngXmpKeyword, kRawExifKeyword});
constexpr auto kTextChunks = std::to_array<std::string_view>({"tEXt", "zTXt", "iTXt"});
constexpr auto kOtherChunks =
    std::to_array<std::string_view>({"eXIf", "pHYs", "cICP", "iCCP", "sRGB", "gAMA", "cHRM"});

/// Returns what follows the first `separator`, or nothing.
std::string_view after(std::string_view text, char separator) {
  const size_t at = text.find(separator);
  return at == std::string_view::npos ? "" : text.substr(at + 1);
}

/// Returns nothing for a stream that is damaged or too large.
std::string inflated(std::string_view stream) {
  for (int64_t bytes = kMostMetadataBytes / 256; bytes <= kMostMetadataBytes; bytes *= 4) {
    const Buffer room(bytes);
    const std::span to(room.data(), static_cast<size_t>(bytes));
    if (const auto made = Inflater().inflate(as_bytes(stream), to)) {
      return std::string(as_text(to.first(*made)));
    }
  }
  return {};
}

/// A blank line, a name and a length come first, and then lines of hexadecimal digits.
std::string from_raw_profile(std::string_view text) {
  std::string digits(after(after(after(text, '\n'), '\n'), '\n'));
  std::erase_if(digits, [](char c) { return c <= ' '; });
  std::string bytes;
  for (size_t i = 0; i + 2 <= digits.size(); i += 2) {
    uint8_t byte = 0;
    std::from_chars(&digits[i], &digits[i + 2], byte, 16);
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

}  // namespace

void PngAncillaries::note(const PngChunk& chunk, PngChunks& chunks) {
  if (chunk.data.bytes > kMostMetadataBytes) return;
  if (std::ranges::count(kOtherChunks, chunk.type) > 0) chunks_.try_emplace(chunk.type, chunk);
  if (std::ranges::count(kTextChunks, chunk.type) == 0) return;
  const std::string_view start = as_text(chunks.data_of(chunk, kRawExifKeyword.size() + 1));
  const std::string_view keyword = start.substr(0, start.find('\0'));
  if (std::ranges::count(kKeywords, keyword) > 0) chunks_.try_emplace(std::string(keyword), chunk);
}

std::string PngAncillaries::data_of(std::string_view kind) const {
  const auto found = chunks_.find(kind);
  if (found == chunks_.end()) return {};
  return std::string(as_text(PngChunks(source_).data_of(found->second, kMostMetadataBytes)));
}

std::string PngAncillaries::text_of(std::string_view keyword) const {
  const std::string data = data_of(keyword);
  const std::string_view rest = after(data, '\0');
  if (rest.size() < 2) return {};
  const std::string& type = chunks_.find(keyword)->second.type;
  if (type == "tEXt") return std::string(rest);
  if (type == "zTXt") return inflated(rest.substr(1));
  // A flag and a method come first, and then a language and a translated keyword.
  const std::string_view text = after(after(rest.substr(2), '\0'), '\0');
  return rest[0] != 0 ? inflated(text) : std::string(text);
}

std::string PngAncillaries::exif() const {
  return chunks_.contains("eXIf") ? data_of("eXIf") : from_raw_profile(text_of(kRawExifKeyword));
}

int PngAncillaries::orientation() const {
  return exif_orientation(as_bytes(exif()), text_of(kPngXmpKeyword));
}

/// The chunks take precedence in this order.
std::vector<std::byte> PngAncillaries::profile(ColourModel model) const {
  if (const std::string codes = data_of("cICP"); codes.size() == 4 && !chunks_.contains("iCCP")) {
    return profile_from_code_points(model, static_cast<uint8_t>(codes[0]),
                                    static_cast<uint8_t>(codes[1]));
  }
  // A name, its zero, and a byte for the method come first.
  if (const std::string data = data_of("iCCP"); !after(data, '\0').empty()) {
    const std::string bytes = inflated(after(data, '\0').substr(1));
    if (!bytes.empty()) return {as_bytes(bytes).begin(), as_bytes(bytes).end()};
  }
  if (chunks_.contains("sRGB")) return {};
  const auto fraction = [](const std::string& data, size_t i) {
    return png_number(&as_bytes(data)[4 * i]) / 100'000.0;
  };
  std::optional<double> gamma;
  if (const std::string data = data_of("gAMA"); data.size() == 4 && fraction(data, 0) > 0) {
    gamma = 1 / fraction(data, 0);
  }
  std::optional<Chromaticities> colours;
  if (const std::string data = data_of("cHRM"); data.size() == 32) {
    Chromaticities& all = colours.emplace();
    for (size_t i = 0; i < all.size(); ++i) all[i] = fraction(data, i);
  }
  return profile_from_gamma(model, gamma, colours);
}

Metadata PngAncillaries::metadata(ColourModel model) const {
  Metadata found;
  if (const std::string data = data_of("pHYs"); data.size() == 9) {
    const uint32_t across = png_number(as_bytes(data).data());
    const uint32_t down = png_number(&as_bytes(data)[4]);
    if (data[8] == 1) {
      set_pixels_per_metre(across, down, found);
    } else if (across != down && across > 0 && down > 0) {
      found.resolution = {static_cast<double>(across), static_cast<double>(down)};
      found.unit = 1;
    }
  }
  found.profile = profile(model);
  take_exif(as_bytes(exif()), found);
  found.xmp = text_of(kPngXmpKeyword);
  return found;
}

}  // namespace pixlane::detail
