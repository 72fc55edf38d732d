// The quick way through a sound PNG: libdeflate, then our own filters. libpng reads the header of
// every file, and the pixels of those that this declines.
#pragma once

#include <optional>
#include <string_view>

#include "core/os/file.h"

namespace pixlane::detail {

inline constexpr std::string_view kPngSignature = "\x89PNG\r\n\x1A\n";

struct PngChunk {
  std::string_view type;
  ByteSpan data;

  [[nodiscard]] bool has_valid_checksum() const;
};

/// Walks a file's chunks.
class PngChunks {
 public:
  explicit PngChunks(ByteSpan file) : unread_(file.subspan(kPngSignature.size())) {}

  /// Nothing after the end marker, or where no whole chunk is left.
  std::optional<PngChunk> next();
  [[nodiscard]] bool has_ended() const { return has_ended_; }
  [[nodiscard]] ByteSpan unread() const { return unread_; }

 private:
  ByteSpan unread_;
  bool has_ended_ = false;
};

/// The rows of a PNG that is not interlaced, as they are stored.
class PngRows {
 public:
  /// Nothing if the file is too large to inflate at once, or anything about its pixels is amiss.
  static std::optional<PngRows> inflate(ByteSpan file, int64_t height, int64_t width,
                                        int pixel_bits);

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
