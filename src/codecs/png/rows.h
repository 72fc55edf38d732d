// The quick way through a sound PNG that is not interlaced. libdeflate inflates all of it at once,
// up to 128 MiB, and our own code undoes the filters row by row. libpng reads the header of every
// file. It also streams the pixels of the files that are declined here, and so words every error.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/bytes.h"

namespace pixlane::detail {

inline constexpr std::string_view kPngSignature = "\x89PNG\r\n\x1A\n";

/// Reads four bytes, the highest first.
uint32_t png_number(const std::byte* from);

struct PngChunk {
  std::string type;
  Extent data;
};

/// Walks a file's chunks. It reads their data only when asked.
class PngChunks {
 public:
  /// The bytes of a chunk besides its data: a length and a type before, and a checksum after.
  static constexpr int64_t kFramingBytes = 12;

  explicit PngChunks(const ByteSource& source, int64_t offset = kPngSignature.size())
      : file_(source), offset_(offset) {}

  /// Returns nothing after the end marker, or where no whole chunk is left.
  std::optional<PngChunk> next();
  /// Where the next chunk starts.
  [[nodiscard]] int64_t offset() const { return offset_; }
  [[nodiscard]] bool has_ended() const { return has_ended_; }

  /// Returns up to `most_bytes` of a chunk's data. They are valid until the next call.
  ByteSpan data_of(const PngChunk& chunk, int64_t most_bytes) {
    return file_.view(chunk.data.offset, std::min(chunk.data.bytes, most_bytes));
  }
  bool has_valid_checksum(const PngChunk& chunk);

 private:
  ByteReader file_;
  int64_t offset_;
  bool has_ended_ = false;
};

/// The rows of a PNG that is not interlaced, as they are stored.
class PngRows {
 public:
  /// `chunks` are the file's first run of IDAT chunks. Returns nothing if they are too large to
  /// inflate at once, or if anything about the pixels is amiss.
  static std::optional<PngRows> inflate(const ByteSource& file, Extent chunks, int64_t height,
                                        int64_t width, int pixel_bits);

  /// No call may ask for an earlier row. The result is valid until the next call.
  const std::byte* row(int64_t y);

 private:
  PngRows(int64_t height, int64_t row_bytes, int pixel_bytes);
  [[nodiscard]] std::byte* filtered(int64_t y) const {
    return filtered_.data() + y * (row_bytes_ + 1);
  }
  [[nodiscard]] std::byte* plain(int64_t y) const;

  int64_t height_;
  int64_t row_bytes_;
  int pixel_bytes_;
  Buffer filtered_;
  Buffer plain_;  // Three rows, in turns.
  int64_t next_ = 0;
};

}  // namespace pixlane::detail
