// What the decoder of a WebP's first frame shares with its animation.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "codecs/codec.h"

namespace pixlane::detail {

struct WebpChunk {
  std::string type;
  Extent data;  ///< As stated, so it may pass the end of a truncated file.
};

/// Walks the chunks that the file's one RIFF chunk holds, and reads only their headers.
class WebpChunks {
 public:
  explicit WebpChunks(const ByteSource& source);

  std::optional<WebpChunk> next();
  /// Returns up to `most_bytes` of a chunk's data. They are valid until the next call.
  ByteSpan data_of(const WebpChunk& chunk, int64_t most_bytes);
  /// Returns the flags of a VP8X chunk.
  int flags_of(const WebpChunk& chunk);

  /// Where the next chunk starts.
  [[nodiscard]] int64_t offset() const { return offset_; }
  /// Any bytes after this are not part of the WebP.
  [[nodiscard]] int64_t end() const { return end_; }
  [[nodiscard]] bool is_truncated() const { return is_truncated_; }

 private:
  int64_t length_at(int64_t chunk);

  ByteReader file_;
  int64_t offset_;
  int64_t end_;
  bool is_truncated_;
};

[[noreturn]] void fail_truncated_webp();

/// libwebp reports some failed allocations as damage. So when a call has failed and has set
/// `errno`, this throws `std::bad_alloc` unless the call's `bytes` can be had. `errno` alone is no
/// proof, because malloc may set it and then find the memory elsewhere.
void check_for_shortage(int64_t bytes);

/// Decodes one frame's chunks into RGB or RGBA. With `partial`, rows that it cannot reach are left
/// as they are.
void decode_webp_frame(ByteSpan frame, const MutableImageView& out, bool partial);

/// As `Codec::pages`.
std::unique_ptr<Pages> webp_pages(const ByteSource& file, const DecoderOptions& options);

}  // namespace pixlane::detail
