#include "codecs/webp/chunks.h"

#include <webp/decode.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "codecs/guard.h"
#include "core/fail.h"
#include "core/numbers.h"

namespace pixlane::detail {
namespace {

/// A chunk starts with its type and its length. The file is one chunk, which holds the others.
constexpr int64_t kChunkHeaderBytes = 8;
constexpr int64_t kFirstChunkAt = 12;

}  // namespace

WebpChunks::WebpChunks(const ByteSource& source)
    : file_(source),
      offset_(kFirstChunkAt),
      end_(kChunkHeaderBytes + length_at(0)),
      is_truncated_(end_ > file_.size()) {
  end_ = std::min(end_, file_.size());
}

int64_t WebpChunks::length_at(int64_t chunk) {
  uint32_t length = 0;
  std::memcpy(&length, file_.view(chunk + 4, sizeof(length)).data(), sizeof(length));
  return length;
}

std::optional<WebpChunk> WebpChunks::next() {
  if (offset_ + kChunkHeaderBytes >= end_) return std::nullopt;
  WebpChunk chunk{std::string(as_text(file_.view(offset_, 4))),
                  {offset_ + kChunkHeaderBytes, length_at(offset_)}};
  offset_ = chunk.data.offset + round_up<int64_t>(chunk.data.bytes, 2);
  return chunk;
}

ByteSpan WebpChunks::data_of(const WebpChunk& chunk, int64_t most_bytes) {
  return file_.view(chunk.data.offset,
                    std::min({chunk.data.bytes, most_bytes, end_ - chunk.data.offset}));
}

int WebpChunks::flags_of(const WebpChunk& chunk) {
  return std::to_integer<int>(file_.view(chunk.data.offset, 1)[0]);
}

void fail_truncated_webp() { fail<DecodeError>("the WebP is truncated"); }

void check_for_shortage(int64_t bytes) {
  if (errno == ENOMEM) require_free_memory(static_cast<size_t>(bytes) + (1 << 20));
}

void decode_webp_frame(ByteSpan frame, const MutableImageView& out, bool partial) {
  WebPDecoderConfig config{};
  if (WebPInitDecoderConfig(&config) == 0) fail<Error>("libwebp is not the version built against");
  config.output.colorspace = out.shape.channels == 4 ? MODE_RGBA : MODE_RGB;
  config.output.is_external_memory = 1;
  config.output.u.RGBA = {
      reinterpret_cast<uint8_t*>(out.data), static_cast<int>(out.strides.row_bytes),
      static_cast<size_t>(out.at(out.shape.height - 1, out.shape.width) - out.data)};
  const auto* const bytes = reinterpret_cast<const uint8_t*>(frame.data());
  errno = 0;
  VP8StatusCode status = VP8_STATUS_OK;
  if (partial) {
    // The incremental decoder delivers each row that it gets to.
    WebPIDecoder* decoder = WebPIDecode(nullptr, 0, &config);
    status =
        decoder != nullptr ? WebPIUpdate(decoder, bytes, frame.size()) : VP8_STATUS_OUT_OF_MEMORY;
    WebPIDelete(decoder);
  } else {
    status = WebPDecode(bytes, frame.size(), &config);
  }
  if (status == VP8_STATUS_OUT_OF_MEMORY) throw std::bad_alloc();
  if (status == VP8_STATUS_OK) return;
  check_for_shortage(8 * out.shape.height * out.shape.width);
  if (partial) return;
  fail<DecodeError>("the WebP is damaged: its pixels {}",
                    status == VP8_STATUS_NOT_ENOUGH_DATA ? "end early" : "cannot be decoded");
}

}  // namespace pixlane::detail
