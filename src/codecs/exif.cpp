#include "codecs/exif.h"

#include <cstdint>

namespace pixlane::detail {

int exif_orientation(ByteSpan exif) {
  constexpr uint64_t kOrientationTag = 0x0112;
  constexpr uint64_t kLongType = 4;
  constexpr uint64_t kEntryBytes = 12;

  if (as_text(exif).starts_with("Exif") && exif.size() >= 6) exif = exif.subspan(6);
  const bool big_endian = as_text(exif).starts_with("MM");
  if (!big_endian && !as_text(exif).starts_with("II")) return 1;
  // Anything past the end reads as 0, which is no tag and no orientation.
  const auto number = [&](uint64_t offset, uint64_t bytes) {
    uint64_t value = 0;
    for (uint64_t i = 0; i < bytes && offset + bytes <= exif.size(); ++i) {
      value =
          value << 8 | std::to_integer<uint64_t>(exif[offset + (big_endian ? i : bytes - 1 - i)]);
    }
    return value;
  };

  const uint64_t directory = number(4, 4);
  const uint64_t end = directory + 2 + number(directory, 2) * kEntryBytes;
  for (uint64_t entry = directory + 2; entry < end && entry < exif.size(); entry += kEntryBytes) {
    if (number(entry, 2) != kOrientationTag) continue;
    const uint64_t code = number(entry + 8, number(entry + 2, 2) == kLongType ? 4 : 2);
    return code >= 1 && code <= 8 ? static_cast<int>(code) : 1;
  }
  return 1;
}

}  // namespace pixlane::detail
