#include "codecs/exif.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

namespace pixlane::detail {
namespace {

using namespace std::string_view_literals;

constexpr size_t kAbsent = std::string_view::npos;

constexpr uint64_t kWidthTag = 0x0100;
constexpr uint64_t kHeightTag = 0x0101;
constexpr uint64_t kStripOffsetsTag = 0x0111;
constexpr uint64_t kOrientationTag = 0x0112;
constexpr uint64_t kStripBytesTag = 0x0117;
constexpr std::array<uint64_t, 2> kResolutionTags{0x011A, 0x011B};
constexpr uint64_t kUnitTag = 0x0128;
constexpr uint64_t kThumbnailOffsetTag = 0x0201;
constexpr uint64_t kThumbnailBytesTag = 0x0202;
constexpr uint64_t kExifDirectoryTag = 0x8769;
constexpr uint64_t kMakerNoteTag = 0x927C;
constexpr uint64_t kPixelWidthTag = 0xA002;
constexpr uint64_t kPixelHeightTag = 0xA003;

constexpr uint64_t kShortType = 3;
constexpr uint64_t kLongType = 4;
constexpr uint64_t kRationalType = 5;
constexpr uint64_t kDirectoryType = 13;
constexpr uint64_t kHeaderBytes = 8;
constexpr uint64_t kEntryBytes = 12;

/// Finds tags in a block without its prefix. A directory or an entry is known by its offset.
class ExifReader {
 public:
  explicit ExifReader(ByteSpan block)
      : block_(block), big_endian_(as_text(block).starts_with("MM")) {}

  /// Anything past the end reads as 0, which is no tag and no directory.
  [[nodiscard]] uint64_t number(uint64_t offset, uint64_t bytes) const {
    uint64_t value = 0;
    for (uint64_t i = 0; i < bytes && offset + bytes <= block_.size(); ++i) {
      value |= std::to_integer<uint64_t>(block_[offset + i]) << shift_of(i, bytes);
    }
    return value;
  }

  [[nodiscard]] uint64_t first_directory() const { return number(4, 4); }
  /// Where the entries end, and the offset of the next directory is.
  [[nodiscard]] uint64_t end_of(uint64_t directory) const {
    return directory + 2 + number(directory, 2) * kEntryBytes;
  }

  [[nodiscard]] std::optional<uint64_t> find(uint64_t directory, uint64_t tag) const {
    const uint64_t end = directory == 0 ? 0 : std::min<uint64_t>(end_of(directory), block_.size());
    for (uint64_t entry = directory + 2; entry < end; entry += kEntryBytes) {
      if (number(entry, 2) == tag) return entry;
    }
    return std::nullopt;
  }

  [[nodiscard]] uint64_t type_of(uint64_t entry) const { return number(entry + 2, 2); }
  [[nodiscard]] uint64_t count_of(uint64_t entry) const { return number(entry + 4, 4); }
  [[nodiscard]] uint64_t integer_bytes(uint64_t entry) const {
    return type_of(entry) == kLongType || type_of(entry) == kDirectoryType ? 4 : 2;
  }
  /// Returns the value of a tag that has one integer, or 0 if the tag is absent.
  [[nodiscard]] uint64_t integer(uint64_t directory, uint64_t tag) const {
    const auto entry = find(directory, tag);
    return entry ? number(*entry + 8, integer_bytes(*entry)) : 0;
  }
  /// Returns where a tag of the first directory has its numerator and denominator, or 0.
  [[nodiscard]] uint64_t rational_at(uint64_t tag) const {
    const auto entry = find(first_directory(), tag);
    return entry && type_of(*entry) == kRationalType ? number(*entry + 8, 4) : 0;
  }

 protected:
  [[nodiscard]] uint64_t shift_of(uint64_t i, uint64_t bytes) const {
    return 8 * (big_endian_ ? bytes - 1 - i : i);
  }

 private:
  ByteSpan block_;
  bool big_endian_;
};

/// Changes a block in place. Nothing moves, because makers' notes hold offsets of their own.
class ExifEditor : public ExifReader {
 public:
  explicit ExifEditor(std::span<std::byte> block) : ExifReader(block), bytes_(block) {}

  void put(uint64_t offset, uint64_t bytes, uint64_t value) const {
    for (uint64_t i = 0; i < bytes && offset + bytes <= bytes_.size(); ++i) {
      bytes_[offset + i] = static_cast<std::byte>(value >> shift_of(i, bytes));
    }
  }

  /// Does nothing if the first directory lacks the tag.
  void set_short(uint64_t tag, uint64_t value) const {
    const auto entry = find(first_directory(), tag);
    if (!entry) return;
    put(*entry + 2, 2, kShortType);
    put(*entry + 4, 4, 1);
    put(*entry + 8, 4, 0);
    put(*entry + 8, 2, value);
  }

  void remove(uint64_t directory, uint64_t tag) const {
    const auto entry = find(directory, tag);
    if (!entry) return;
    const std::span rest = part(*entry, end_of(directory) + 4 - *entry);
    const size_t removed = std::min<size_t>(kEntryBytes, rest.size());
    std::ranges::fill(std::ranges::copy(rest.subspan(removed), rest.begin()).out, rest.end(),
                      std::byte{0});
    put(directory, 2, number(directory, 2) - 1);
  }

  /// The second directory is the thumbnail's. Returns how much of the block is still in use.
  [[nodiscard]] size_t erase_thumbnail() const {
    const uint64_t link = end_of(first_directory());
    const uint64_t directory = number(link, 4);
    put(link, 4, 0);
    if (directory == 0 || directory == first_directory()) return bytes_.size();
    std::span pixels =
        part(integer(directory, kThumbnailOffsetTag), integer(directory, kThumbnailBytesTag));
    if (const auto strips = find(directory, kStripOffsetsTag)) {
      const uint64_t first = integer(directory, kStripOffsetsTag);
      // Several strips are taken to run from the first to the end of the block.
      pixels = count_of(*strips) == 1
                   ? part(first, integer(directory, kStripBytesTag))
                   : part(number(number(*strips + 8, 4), integer_bytes(*strips)), bytes_.size());
    }
    std::ranges::fill(pixels, std::byte{0});
    const bool is_last = pixels.data() + pixels.size() == bytes_.data() + bytes_.size();
    return bytes_.size() - (is_last ? pixels.size() : 0);
  }

  /// Some cameras keep a second preview in their maker's note.
  void erase_note_with_preview(uint64_t directory) const {
    const auto entry = find(directory, kMakerNoteTag);
    if (!entry) return;
    const std::span note = part(number(*entry + 8, 4), count_of(*entry));
    if (as_text(note).find("\xFF\xD8\xFF") == kAbsent) return;
    std::ranges::fill(note, std::byte{0});
    remove(directory, kMakerNoteTag);
  }

 private:
  /// Returns as much as lies in the block, after its header.
  [[nodiscard]] std::span<std::byte> part(uint64_t offset, uint64_t bytes) const {
    if (offset < kHeaderBytes || offset >= bytes_.size()) return {};
    return bytes_.subspan(offset, std::min<uint64_t>(bytes, bytes_.size() - offset));
  }

  std::span<std::byte> bytes_;
};

int valid_orientation(uint64_t code) { return code >= 1 && code <= 8 ? static_cast<int>(code) : 1; }

/// Returns where the next digit is that gives the orientation, as an attribute or an element.
size_t find_xmp_orientation(std::string_view xmp, size_t from) {
  // A search is quicker from a rare letter.
  constexpr std::string_view kName = "Orientation";
  for (size_t at = xmp.find(kName, from); at != kAbsent; at = xmp.find(kName, at + 1)) {
    if (!xmp.substr(0, at).ends_with("tiff:")) continue;
    const std::string_view rest = xmp.substr(at + kName.size());
    for (const std::string_view link : {"=\""sv, "='"sv, ">"sv}) {
      if (rest.starts_with(link) && rest.substr(link.size(), 1).find_first_of("0123456789") == 0) {
        return at + kName.size() + link.size();
      }
    }
  }
  return kAbsent;
}

/// Copies `xmp` without the parts that run from `start` to `end`.
std::string without_parts(std::string_view xmp, std::string_view start, std::string_view end) {
  std::string kept;
  for (;;) {
    const size_t first = xmp.find(start);
    const size_t last = first == kAbsent ? kAbsent : xmp.find(end, first + start.size());
    if (last == kAbsent) return kept.append(xmp);
    kept += xmp.substr(0, first);
    xmp.remove_prefix(last + end.size());
  }
}

void reset_xmp(std::string& xmp) {
  for (size_t at = 0; (at = find_xmp_orientation(xmp, at)) != kAbsent;) xmp[at] = '1';
  for (const char* name :
       {"tiff:ImageWidth", "tiff:ImageLength", "exif:PixelXDimension", "exif:PixelYDimension",
        "xmp:Thumbnails", "xap:Thumbnails", "GImage:Data", "GDepth:Data"}) {
    xmp = without_parts(xmp, fmt::format("<{}>", name), fmt::format("</{}>", name));
    for (const char* mark : {"\"", "'"}) {
      xmp = without_parts(xmp, fmt::format("{}={}", name, mark), mark);
    }
  }
}

}  // namespace

ByteSpan without_exif_prefix(ByteSpan exif) {
  constexpr size_t kPrefixBytes = 6;
  while (as_text(exif).starts_with("Exif") && exif.size() >= kPrefixBytes) {
    exif = exif.subspan(kPrefixBytes);
  }
  return as_text(exif).starts_with("II") || as_text(exif).starts_with("MM") ? exif : ByteSpan();
}

int exif_orientation(ByteSpan exif, std::string_view xmp) {
  const ExifReader reader(without_exif_prefix(exif));
  const uint64_t directory = reader.first_directory();
  return reader.find(directory, kOrientationTag)
             ? valid_orientation(reader.integer(directory, kOrientationTag))
             : xmp_orientation(xmp);
}

int xmp_orientation(std::string_view xmp) {
  const size_t at = find_xmp_orientation(xmp, 0);
  return at == kAbsent ? 1 : valid_orientation(xmp[at] - '0');
}

void take_exif(ByteSpan exif, Metadata& metadata) {
  exif = without_exif_prefix(exif);
  metadata.exif.assign(exif.begin(), exif.end());
  if (metadata.resolution[0] != 0) return;
  const ExifReader reader(exif);
  std::array<double, 2> found{};
  for (size_t axis = 0; axis < found.size(); ++axis) {
    const uint64_t at = reader.rational_at(kResolutionTags[axis]);
    const auto below = static_cast<double>(at == 0 ? 0 : reader.number(at + 4, 4));
    // A resolution that is stated only across holds down too.
    found[axis] = below == 0 ? found[0] : static_cast<double>(reader.number(at, 4)) / below;
  }
  const uint64_t unit = reader.integer(reader.first_directory(), kUnitTag);
  if (found[0] == 0 || found[1] == 0 || unit > 3) return;
  metadata.resolution = found;
  metadata.unit = unit == 0 ? 2 : static_cast<int>(unit);
}

void update_exif_resolution(Metadata& metadata) {
  const ExifEditor editor(metadata.exif);
  if (metadata.resolution[0] == 0) {
    for (const uint64_t tag : kResolutionTags) editor.remove(editor.first_directory(), tag);
    return;
  }
  // Without its tag, the unit is the inch.
  const bool has_unit = editor.find(editor.first_directory(), kUnitTag) || metadata.unit == 1;
  const std::array resolution = has_unit ? metadata.resolution : metadata.dpi();
  editor.set_short(kUnitTag, metadata.unit);
  for (size_t axis = 0; axis < resolution.size(); ++axis) {
    const uint64_t at = editor.rational_at(kResolutionTags[axis]);
    if (at < kHeaderBytes) continue;
    const double value = std::min<double>(resolution[axis], UINT32_MAX);
    const uint32_t below = value == std::floor(value) || value > 1e5 ? 1 : 10'000;
    editor.put(at, 4, std::llround(value * below));
    editor.put(at + 4, 4, below);
  }
}

void reset_orientation(Metadata& metadata) {
  reset_xmp(metadata.xmp);
  const ExifEditor editor(metadata.exif);
  const uint64_t directory = editor.first_directory();
  if (directory < kHeaderBytes) return;
  const size_t used = editor.erase_thumbnail();
  editor.set_short(kOrientationTag, 1);
  editor.remove(directory, kWidthTag);
  editor.remove(directory, kHeightTag);
  const uint64_t details = editor.integer(directory, kExifDirectoryTag);
  editor.remove(details, kPixelWidthTag);
  editor.remove(details, kPixelHeightTag);
  editor.erase_note_with_preview(details);
  metadata.exif.resize(used);
}

}  // namespace pixlane::detail
