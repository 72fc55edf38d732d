#include "codecs/jpeg/markers.h"

#include <algorithm>

#include "codecs/exif.h"
#include "codecs/jpeg/unstuff.h"
#include "core/fail.h"

namespace pixlane::detail::jpeg {
namespace {

using namespace std::string_view_literals;

constexpr int kHuffmanTables = 0xC4;
constexpr int kStartOfImage = 0xD8;
constexpr int kStartOfScan = 0xDA;
constexpr int kQuantisationTables = 0xDB;
constexpr int kRestartInterval = 0xDD;
constexpr int kJfif = 0xE0;
constexpr int kExif = 0xE1;
constexpr int kProfile = 0xE2;
constexpr int kAdobe = 0xEE;
constexpr int kLastApplication = 0xEF;
constexpr int kComment = 0xFE;

int byte_at(ByteSpan segment, size_t at) {
  if (at >= segment.size()) fail_damaged("a segment is too short");
  return std::to_integer<int>(segment[at]);
}

int word_at(ByteSpan segment, size_t at) {
  return byte_at(segment, at) << 8 | byte_at(segment, at + 1);
}

// Each of these returns whether its segment is regular.

bool read_frame(const Segment& segment, Frame& frame) {
  const ByteSpan data = segment.data;
  if (frame.marker != 0) fail_damaged("it has two frames");
  frame = {segment.marker, byte_at(data, 0), word_at(data, 1), word_at(data, 3), {}};
  const size_t end = 6 + 3 * byte_at(data, 5);
  for (size_t at = 6; at < end; at += 3) {
    const int factors = byte_at(data, at + 1);
    frame.components.push_back(
        {byte_at(data, at), factors >> 4, factors & 15, byte_at(data, at + 2)});
  }
  return end == data.size();
}

bool read_scan_header(ByteSpan data, ScanHeader& scan) {
  scan = {};
  const size_t end = data.empty() ? 0 : 1 + 2 * byte_at(data, 0);
  if (end + 3 > data.size()) return false;
  const int bits = byte_at(data, end + 2);
  scan = {{}, byte_at(data, end), byte_at(data, end + 1), bits >> 4, bits & 15};
  for (size_t at = 1; at < end; at += 2) {
    const int slots = byte_at(data, at + 1);
    scan.components.push_back({byte_at(data, at), slots >> 4, slots & 15});
  }
  return end + 3 == data.size();
}

bool read_huffman_tables(ByteSpan data, Definitions& defined) {
  bool is_regular = true;
  while (!data.empty()) {
    HuffmanTable table;
    size_t total = 0;
    for (size_t i = 0; i < table.counts.size(); ++i) {
      total += table.counts[i] = byte_at(data, 1 + i);
    }
    const int kind = byte_at(data, 0) >> 4;
    const int slot = byte_at(data, 0) & 15;
    data = data.subspan(1 + kLongestCode);
    if (total > data.size()) fail_damaged("a segment is too short");
    table.symbols = data.first(total);
    data = data.subspan(total);
    const bool has_slot = kind < 2 && slot < 4;
    if (has_slot) (kind == 0 ? defined.dc_tables : defined.ac_tables)[slot] = table;
    is_regular = is_regular && has_slot && total <= 256;
  }
  return is_regular;
}

bool read_quantisation_tables(ByteSpan data, Definitions& defined) {
  while (!data.empty()) {
    const size_t value_bytes = 1 + (byte_at(data, 0) >> 4);
    const int slot = byte_at(data, 0) & 15;
    if (value_bytes > 2 || slot > 3 || data.size() <= kBlockValues * value_bytes) return false;
    QuantisationTable& table = defined.quantisation[slot].emplace();
    for (size_t i = 0; i < table.size(); ++i) {
      table[i] = value_bytes == 1 ? byte_at(data, 1 + i) : word_at(data, 1 + 2 * i);
    }
    data = data.subspan(1 + kBlockValues * value_bytes);
  }
  return true;
}

bool read_application(const Segment& segment, Description& description) {
  const ByteSpan data = segment.data;
  const auto is = [&](int marker, std::string_view name, size_t least_bytes) {
    return segment.marker == marker && data.size() >= least_bytes &&
           as_text(data).starts_with(name);
  };
  if (is(kJfif, "JFIF\0"sv, 14)) {
    description.is_jfif = true;
    description.density_unit = byte_at(data, 7);
    description.density = {word_at(data, 8), word_at(data, 10)};
    const int major_version = byte_at(data, 5);
    return major_version == 1;
  }
  if (is(kAdobe, "Adobe", 12)) description.adobe_transform = byte_at(data, 11);
  if (is(kExif, "Exif\0"sv, 0) && description.exif.empty()) description.exif = data;
  if (is(kExif, kXmpName, 0)) description.xmp = as_text(data).substr(kXmpName.size());
  return true;
}

bool read_segment(const Segment& segment, Definitions& defined) {
  switch (segment.marker) {
    case kBaselineFrame:
    case kExtendedFrame:
    case kProgressiveFrame:
    case kLosslessFrame: return read_frame(segment, defined.frame);
    case kHuffmanTables: return read_huffman_tables(segment.data, defined);
    case kQuantisationTables: return read_quantisation_tables(segment.data, defined);
    case kStartOfScan: return read_scan_header(segment.data, defined.scan);
    case kRestartInterval:
      defined.restart_interval = word_at(segment.data, 0);
      return segment.data.size() == 2;
    case kComment: return true;
    default:
      return segment.marker >= kJfif && segment.marker <= kLastApplication &&
             read_application(segment, defined.description);
  }
}

std::vector<Segment> header_segments(ByteSpan file) {
  std::vector<Segment> segments;
  while (file.size() >= 2) {
    // Fill bytes, stuffed zeros and the marker TEM have no length.
    const bool is_marker =
        byte_at(file, 0) == 0xFF && byte_at(file, 1) > 1 && byte_at(file, 1) < 0xFF;
    const auto segment = is_marker ? take_segment(file) : std::nullopt;
    if (!segment) {
      file = file.subspan(1);
    } else if (segment->marker == kStartOfScan) {
      break;
    } else if (!segment->data.empty()) {
      segments.push_back(*segment);
    }
  }
  return segments;
}

/// The profile is cut into segments. Each has its number and their count after the name.
std::vector<std::byte> profile_in(std::span<const Segment> segments) {
  constexpr std::string_view kName = "ICC_PROFILE\0"sv;
  std::vector<ByteSpan> pieces;
  for (const auto& [marker, data] : segments) {
    if (marker != kProfile || data.size() <= kName.size() + 2 ||
        !as_text(data).starts_with(kName)) {
      continue;
    }
    if (pieces.empty()) pieces.resize(byte_at(data, kName.size() + 1));
    const size_t place = byte_at(data, kName.size()) - 1;
    if (place < pieces.size() && pieces[place].empty()) {
      pieces[place] = data.subspan(kName.size() + 2);
    }
  }
  std::vector<std::byte> profile;
  for (const ByteSpan piece : pieces) {
    if (piece.empty()) return {};
    profile.insert(profile.end(), piece.begin(), piece.end());
  }
  return profile;
}

}  // namespace

int Description::orientation() const { return exif_orientation(exif, xmp); }

void fail_truncated() { fail<DecodeError>("the JPEG is truncated"); }

void fail_damaged(std::string_view why) { fail<DecodeError>("the JPEG is damaged: {}", why); }

std::optional<Segment> take_segment(ByteSpan& unread) {
  const size_t at = as_text(unread).find_first_not_of('\xFF');
  if (at == 0 || at == std::string_view::npos) return std::nullopt;
  const int marker = byte_at(unread, at);
  if (marker >= kFirstRestart && marker <= kEndOfImage) {
    unread = unread.subspan(at + 1);
    return Segment{marker, {}};
  }
  const size_t length = unread.size() < at + 3 ? 0 : word_at(unread, at + 1);
  if (length < 2 || length > unread.size() - at - 1) return std::nullopt;
  const Segment segment{marker, unread.subspan(at + 3, length - 2)};
  unread = unread.subspan(at + 1 + length);
  return segment;
}

bool Definitions::read_to_scan(ByteSpan& unread) {
  for (;;) {
    const auto segment = take_segment(unread);
    if (!segment && (unread.empty() || unread[0] == std::byte{0xFF})) fail_truncated();
    if (!segment) fail_damaged("a scan is missing");
    if (segment->marker == kEndOfImage) return false;
    if (!read_segment(*segment, *this)) is_regular = false;
    if (segment->marker == kStartOfScan) return true;
  }
}

bool has_end_marker(ByteSpan scans) {
  const std::string_view text = as_text(scans);
  return text.ends_with(kEndMarker) || text.find(kEndMarker) != std::string_view::npos;
}

bool leads_to_end(ByteSpan scan) {
  ByteSpan unread = after_scan(scan);
  while (const auto segment = take_segment(unread)) {
    if (segment->marker == kEndOfImage) return true;
    if (segment->marker == kStartOfImage) return false;
    if (segment->marker == kStartOfScan) unread = after_scan(unread);
  }
  return false;
}

Description description_of(ByteSpan file) {
  Description description;
  for (const Segment& segment : header_segments(file)) read_application(segment, description);
  return description;
}

Metadata metadata_of(ByteSpan file) {
  const Description description = description_of(file);
  const auto [across, down] = description.density;
  const bool has_unit = description.density_unit == 1 || description.density_unit == 2;
  Metadata found;
  take_exif(description.exif, found);
  // Without a unit, JFIF gives only the shape of the pixels.
  if (across > 0 && down > 0 && (has_unit || (across != down && found.resolution[0] == 0))) {
    found.resolution = {static_cast<double>(across), static_cast<double>(down)};
    found.unit = has_unit ? description.density_unit + 1 : 1;
  }
  found.xmp = description.xmp;
  found.profile = profile_in(header_segments(file));
  return found;
}

}  // namespace pixlane::detail::jpeg
