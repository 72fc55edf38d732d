#include "codecs/inflate.h"

#include <libdeflate.h>

#include <new>

namespace pixlane::detail {

Inflater::Inflater() : state_(libdeflate_alloc_decompressor()) {
  if (state_ == nullptr) throw std::bad_alloc();
}

Inflater::~Inflater() { libdeflate_free_decompressor(state_); }

std::optional<int64_t> Inflater::inflate(ByteSpan stream, std::span<std::byte> to) {
  size_t made = 0;
  const libdeflate_result result =
      libdeflate_zlib_decompress(state_, stream.data(), stream.size(), to.data(), to.size(), &made);
  return result == LIBDEFLATE_SUCCESS ? std::optional(static_cast<int64_t>(made)) : std::nullopt;
}

uint32_t crc32_of(ByteSpan bytes, uint32_t before) {
  return libdeflate_crc32(before, bytes.data(), bytes.size());
}

}  // namespace pixlane::detail
