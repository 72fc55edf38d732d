// What a PNG's ancillary chunks say about its picture.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "codecs/png/rows.h"
#include "core/metadata.h"

namespace pixlane::detail {

inline constexpr std::string_view kPngXmpKeyword = "XML:com.adobe.xmp";

/// Remembers where the first chunk of each kind is, and reads one only when asked.
class PngAncillaries {
 public:
  explicit PngAncillaries(const ByteSource& source) : source_(source) {}

  /// Call this with every chunk, since EXIF and text may follow the pixels.
  void note(const PngChunk& chunk, PngChunks& chunks);

  [[nodiscard]] int orientation() const;
  /// `model` is gray or RGB.
  [[nodiscard]] Metadata metadata(ColourModel model) const;

 private:
  /// Each of these returns nothing if there is no such chunk. A text's kind is its keyword.
  [[nodiscard]] std::string data_of(std::string_view kind) const;
  [[nodiscard]] std::string text_of(std::string_view keyword) const;
  [[nodiscard]] std::string exif() const;
  [[nodiscard]] std::vector<std::byte> profile(ColourModel model) const;

  const ByteSource& source_;
  std::map<std::string, PngChunk, std::less<>> chunks_;
};

}  // namespace pixlane::detail
