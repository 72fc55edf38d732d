// zlib streams that are whole and in memory, through libdeflate.
#pragma once

#include <optional>
#include <span>

#include "core/bytes.h"

struct libdeflate_decompressor;

namespace pixlane::detail {

class Inflater {
 public:
  Inflater();
  ~Inflater();
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;

  /// Returns the number of bytes made, or nothing if the stream is cut short, fails its checksum or
  /// does not fit. Bytes after its end are ignored.
  std::optional<int64_t> inflate(ByteSpan stream, std::span<std::byte> to);

 private:
  libdeflate_decompressor* state_;
};

/// `before` is the checksum of the bytes that come before these.
uint32_t crc32_of(ByteSpan bytes, uint32_t before);

}  // namespace pixlane::detail
