// The segments of a JPEG file (ITU-T T.81, annex B), and the tables that they define.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/bytes.h"
#include "core/metadata.h"

namespace pixlane::detail::jpeg {

// The byte that follows a marker's 0xFF.
inline constexpr int kBaselineFrame = 0xC0;
inline constexpr int kExtendedFrame = 0xC1;
inline constexpr int kProgressiveFrame = 0xC2;
inline constexpr int kLosslessFrame = 0xC3;
inline constexpr int kFirstRestart = 0xD0;
inline constexpr int kEndOfImage = 0xD9;

inline constexpr std::string_view kEndMarker = "\xFF\xD9";
/// What a file starts with, before the segments that `Definitions` reads.
inline constexpr size_t kStartMarkerBytes = 2;

/// What the APP1 segments of EXIF and XMP start with.
inline constexpr std::string_view kExifName{"Exif\0\0", 6};
inline constexpr std::string_view kXmpName{"http://ns.adobe.com/xap/1.0/\0", 29};

inline constexpr int kBlockSide = 8;
inline constexpr int kBlockValues = 64;
inline constexpr int kLongestCode = 16;

constexpr bool is_restart(int marker) { return (marker & ~7) == kFirstRestart; }

[[noreturn]] void fail_truncated();
[[noreturn]] void fail_damaged(std::string_view why);

struct Segment {
  int marker;
  ByteSpan data;
};

/// Takes the segment that `unread` starts with, if a whole one is there.
std::optional<Segment> take_segment(ByteSpan& unread);

/// A table as the file states it. One that the file has not defined has no codes.
struct HuffmanTable {
  std::array<uint8_t, kLongestCode> counts{};  ///< Of the codes of each length, from 1 up.
  ByteSpan symbols;                            ///< In the order of their codes.
};

/// In zigzag order.
using QuantisationTable = std::array<uint16_t, kBlockValues>;

struct Frame {
  struct Component {
    int id;
    int across;  ///< The sampling factors.
    int down;
    int quantisation_slot;
  };

  int marker = 0;  ///< It tells the coding process. 0 means that there has been no frame.
  int precision = 0;
  int64_t height = 0;
  int64_t width = 0;
  std::vector<Component> components;
};

struct ScanHeader {
  struct Component {
    int id;
    int dc_slot;
    int ac_slot;
  };

  std::vector<Component> components;  ///< None, if the header is too short.
  int first = 0;     ///< The band's first coefficient, or in a lossless file the predictor.
  int last = 0;      ///< The band's last coefficient.
  int high_bit = 0;  ///< The `low_bit` of the band's previous scan, or 0 in its first.
  int low_bit = 0;   ///< How many low bits of each value the scan leaves out.
};

/// What the application segments say about the picture.
struct Description {
  bool is_jfif = false;
  int density_unit = 0;  ///< 0 for none, 1 for the inch and 2 for the centimetre.
  std::array<int, 2> density{};
  std::optional<int> adobe_transform;  ///< 0 means that the colours are stored as they are.
  ByteSpan exif;
  std::string_view xmp;

  [[nodiscard]] int orientation() const;
};

/// All that the segments up to a scan have defined.
struct Definitions {
  Frame frame;
  Description description;
  std::array<std::optional<QuantisationTable>, 4> quantisation;
  std::array<HuffmanTable, 4> dc_tables;
  std::array<HuffmanTable, 4> ac_tables;
  int64_t restart_interval = 0;  ///< In MCUs, or 0 for none.
  ScanHeader scan;
  /// False once a segment has been unknown, out of place or of the wrong length. Decoders disagree
  /// about such files.
  bool is_regular = true;

  /// Takes segments from `unread` up to a scan's data, or returns false at the end of the image.
  /// Throws `DecodeError` if neither comes.
  bool read_to_scan(ByteSpan& unread);
};

/// Whether the end marker comes anywhere in `scans`, the file from its first scan's data on.
bool has_end_marker(ByteSpan scans);

/// Whether whole segments and scans lead from within a scan's data to the end marker.
bool leads_to_end(ByteSpan scan);

/// These read the segments before a file's first scan, and pass over stray bytes between them, as
/// libjpeg-turbo does.
Description description_of(ByteSpan file);
Metadata metadata_of(ByteSpan file);

}  // namespace pixlane::detail::jpeg
