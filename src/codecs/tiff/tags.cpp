#include "codecs/tiff/tags.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "codecs/exif.h"
#include "codecs/tiff/geo.h"
#include "codecs/tiff/stack.h"
#include "core/text.h"

namespace pixlane::detail {
namespace {

/// What EXIF keeps in a first directory, besides the tags that say how pixels are stored. The last
/// seven are Windows's.
constexpr auto kDescriptiveTags = std::to_array<uint16_t>({TIFFTAG_DOCUMENTNAME,
                                                           TIFFTAG_IMAGEDESCRIPTION,
                                                           TIFFTAG_MAKE,
                                                           TIFFTAG_MODEL,
                                                           TIFFTAG_ORIENTATION,
                                                           TIFFTAG_PAGENAME,
                                                           TIFFTAG_SOFTWARE,
                                                           TIFFTAG_DATETIME,
                                                           TIFFTAG_ARTIST,
                                                           TIFFTAG_HOSTCOMPUTER,
                                                           TIFFTAG_COPYRIGHT,
                                                           TIFFTAG_EXIFIFD,
                                                           TIFFTAG_GPSIFD,
                                                           18246,
                                                           18249,
                                                           40091,
                                                           40092,
                                                           40093,
                                                           40094,
                                                           40095});
constexpr uint16_t kInteroperabilityTag = 40965;

/// Copies tags, and the directories that they point to. Tags may share their values in a file, so
/// the copies take from a budget of `room` bytes.
std::vector<Tag> copy_exif_tags(const TiffDirectory& from, std::span<const uint16_t> numbers,
                                int depth, int64_t& room) {
  std::vector<Tag> tags;
  for (const uint16_t number : numbers) {
    if (from.count(number) > room) continue;
    std::optional<Tag> tag = from.tag(number);
    if (!tag) continue;
    room -= std::ssize(tag->bytes);
    if (number == TIFFTAG_EXIFIFD || number == TIFFTAG_GPSIFD || number == kInteroperabilityTag) {
      const std::vector<uint64_t> offset = from.integers(number, 1);
      const auto inner = offset.empty() || depth == 2 ? std::nullopt : from.other_at(offset[0]);
      if (!inner) continue;
      tag =
          Tag{number, TIFF_LONG, {}, copy_exif_tags(*inner, inner->tag_numbers(), depth + 1, room)};
      if (tag->children.empty()) continue;
    }
    // The later types are offsets, or BigTIFF's alone.
    if (tag->type <= TIFF_DOUBLE) tags.push_back(*std::move(tag));
  }
  return tags;
}

std::vector<Tag> exif_tags_of(const TiffDirectory& first) {
  int64_t room = kMostMetadataBytes;
  return copy_exif_tags(first, kDescriptiveTags, 0, room);
}

std::vector<std::byte> little_tiff(std::span<const Tag> tags) {
  constexpr int64_t kHeaderBytes = 8;
  const StoredDirectory directory = lay_out_directory(tags, kHeaderBytes, false);
  std::vector<std::byte> file = tiff_header(directory.entries_offset, false);
  file.insert(file.end(), directory.bytes.begin(), directory.bytes.end());
  return file;
}

std::string xmp_of(const TiffDirectory& tags) {
  return tags.count(TIFFTAG_XMLPACKET) > kMostMetadataBytes ? "" : tags.text(TIFFTAG_XMLPACKET);
}

/// Other programs' tags describe the page's pixels, or its place in the file, in their own words.
bool describes_layout(const TiffDirectory& tags) {
  const std::string start = tags.text(TIFFTAG_IMAGEDESCRIPTION, 8);
  return start.starts_with("Aperio") || start.starts_with('<') || start.starts_with('{');
}

/// The side of a pixel that Aperio's description states, or 0.
double slide_microns(const TiffDirectory& tags) {
  constexpr std::string_view kKey = "|MPP = ";
  if (tags.text(TIFFTAG_IMAGEDESCRIPTION, 6) != "Aperio") return 0;
  const std::string text = tags.text(TIFFTAG_IMAGEDESCRIPTION);
  const size_t at = text.find(kKey);
  if (at == std::string::npos) return 0;
  const std::string_view rest = std::string_view(text).substr(at + kKey.size());
  const double microns = parse_whole_text<double>(trim(rest.substr(0, rest.find('|')))).value_or(0);
  return std::isnormal(microns) ? microns : 0;
}

/// The first convergent that is as near as a double's rounding leaves it; so a file's 11811/100 is
/// written so again.
std::array<uint64_t, 2> fraction_of(double value) {
  std::array<double, 2> before{0, 1};
  std::array<double, 2> best{1, 0};
  for (double rest = std::min<double>(value, UINT32_MAX);;) {
    const double whole = std::floor(rest);
    const std::array next{whole * best[0] + before[0], whole * best[1] + before[1]};
    if (std::max(next[0], next[1]) > UINT32_MAX) break;
    before = std::exchange(best, next);
    if (rest == whole || std::abs(best[0] / best[1] - value) <= 1e-13 * value) break;
    rest = 1 / (rest - whole);
  }
  return {static_cast<uint64_t>(best[0]), static_cast<uint64_t>(std::max(best[1], 1.0))};
}

}  // namespace

int tiff_orientation(const TiffDirectory& tags) {
  if (!tags.has(TIFFTAG_ORIENTATION)) return xmp_orientation(xmp_of(tags));
  const int64_t code = tags.integer(TIFFTAG_ORIENTATION, 1);
  return code >= 1 && code <= 8 ? static_cast<int>(code) : 1;
}

Metadata read_tiff_metadata(const TiffPage& page) {
  const TiffDirectory& tags = page.tags;
  Metadata found;
  found.geo = read_geo_reference(tags);
  found.stack = read_stack(page);
  const auto resolution = [&](uint16_t number) {
    const std::vector<double> values = tags.reals(number);
    return !values.empty() && std::isnormal(values[0]) ? std::max(values[0], 0.0) : 0;
  };
  if (const double across = resolution(TIFFTAG_XRESOLUTION); across > 0) {
    const double down = resolution(TIFFTAG_YRESOLUTION);
    const int64_t unit = tags.integer(TIFFTAG_RESOLUTIONUNIT, RESUNIT_INCH);
    found.resolution = {across, down > 0 ? down : across};
    if (unit == RESUNIT_NONE || unit == RESUNIT_CENTIMETER) found.unit = static_cast<int>(unit);
  } else if (const double microns = slide_microns(tags); microns > 0) {
    constexpr double kMicronsPerCentimetre = 10'000;
    found.resolution.fill(kMicronsPerCentimetre / microns);
    found.unit = RESUNIT_CENTIMETER;
  } else if (found.stack && found.stack->kind == TiffStack::Kind::kImageJ) {
    // Its pixels are then one of its units wide.
    found.resolution = {1, 1};
    found.unit = RESUNIT_NONE;
  }
  if (tags.count(TIFFTAG_ICCPROFILE) <= kMostMetadataBytes) {
    found.profile = tags.tag(TIFFTAG_ICCPROFILE).value_or(Tag{}).bytes;
  }
  found.xmp = xmp_of(tags);
  std::vector<Tag> exif = exif_tags_of(tags);
  if (found.stack || describes_layout(tags)) {
    std::erase_if(exif, [](const Tag& tag) { return tag.number == TIFFTAG_IMAGEDESCRIPTION; });
  }
  if (!exif.empty()) found.exif = little_tiff(exif);

  if (page.pixels.offset() != tags.offset()) {
    const auto ratio = [&](uint16_t side) {
      return static_cast<double>(page.pixels.integer(side, 1)) /
             static_cast<double>(tags.integer(side, 1));
    };
    found.follow({ratio(TIFFTAG_IMAGEWIDTH), 0, 0, 0, ratio(TIFFTAG_IMAGELENGTH), 0, 0, 0, 1});
  }
  return found;
}

void add_metadata_tags(const Metadata& metadata, const PageForm& form, std::vector<Tag>& tags) {
  if (const auto [across, down] = metadata.resolution; across > 0 && down > 0) {
    tags.push_back(Tag::of_integers(TIFFTAG_XRESOLUTION, TIFF_RATIONAL, fraction_of(across)));
    tags.push_back(Tag::of_integers(TIFFTAG_YRESOLUTION, TIFF_RATIONAL, fraction_of(down)));
    tags.push_back(Tag::of_integer(TIFFTAG_RESOLUTIONUNIT, TIFF_SHORT, metadata.unit));
  }
  if (!metadata.profile.empty()) {
    tags.push_back(Tag::of_bytes(TIFFTAG_ICCPROFILE, TIFF_UNDEFINED, metadata.profile));
  }
  if (!metadata.xmp.empty()) {
    tags.push_back(Tag::of_bytes(TIFFTAG_XMLPACKET, TIFF_BYTE, as_bytes(metadata.xmp)));
  }
  if (const std::optional<double> mark = metadata.channels.no_data) {
    // Levels of fewer than 8 bits were spread to 255 when they were read.
    const int step = form.bits < 8 ? UINT8_MAX / ((1 << form.bits) - 1) : 1;
    tags.push_back(no_data_tag(*mark / step));
  }
  if (metadata.geo) {
    add_geo_tags(*metadata.geo, PageChange::of(metadata.geo->stored, form, metadata), tags);
  }
  const MemorySource exif(metadata.exif);
  const std::optional<TiffDirectory> first = TiffDirectory::first_of(exif);
  if (!first) return;
  for (Tag& tag : exif_tags_of(*first)) {
    if (std::ranges::count(tags, tag.number, &Tag::number) == 0) tags.push_back(std::move(tag));
  }
}

}  // namespace pixlane::detail
