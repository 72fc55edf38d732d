#include "codecs/png/rows.h"

#include <algorithm>

#include "codecs/inflate.h"
#include "codecs/png/unfilter.h"
#include "core/numbers.h"

namespace pixlane::detail {
namespace {

constexpr size_t kFraming = 12;  // A chunk's length, type and checksum.
/// libdeflate can neither stream nor be interrupted, so larger images are left to libpng.
constexpr int64_t kMostInflatedBytes = int64_t{128} << 20;

uint32_t number_at(const std::byte* from) {
  uint32_t value = 0;
  for (int i = 0; i < 4; ++i) value = value << 8 | std::to_integer<uint32_t>(from[i]);
  return value;
}

/// The data of the first run of IDAT chunks, in `joined` if there are several. Empty if one is bad.
ByteSpan pixel_stream(ByteSpan file, Buffer& joined) {
  PngChunks chunks(file);
  std::optional<PngChunk> chunk = chunks.next();
  while (chunk && chunk->type != "IDAT") chunk = chunks.next();
  ByteSpan stream;
  for (; chunk && chunk->type == "IDAT"; chunk = chunks.next()) {
    if (!chunk->has_valid_checksum()) return {};
    if (stream.empty()) {
      stream = chunk->data;
      continue;
    }
    if (joined.capacity() == 0) {
      joined = Buffer(std::ssize(file));
      std::ranges::copy(stream, joined.data());
    }
    std::ranges::copy(chunk->data, joined.data() + stream.size());
    stream = {joined.data(), stream.size() + chunk->data.size()};
  }
  return stream;
}

}  // namespace

bool PngChunk::has_valid_checksum() const {
  return crc32_of({data.data() - type.size(), type.size() + data.size()}) ==
         number_at(data.data() + data.size());
}

std::optional<PngChunk> PngChunks::next() {
  if (has_ended_ || unread_.size() < kFraming) return std::nullopt;
  const size_t length = number_at(unread_.data());
  if (length > unread_.size() - kFraming) return std::nullopt;
  const PngChunk chunk{as_text(unread_.subspan(4, 4)), unread_.subspan(8, length)};
  unread_ = unread_.subspan(length + kFraming);
  has_ended_ = chunk.type == "IEND";
  return chunk;
}

PngRows::PngRows(int64_t height, int64_t row_bytes, int pixel_bytes)
    : height_(height),
      row_bytes_(row_bytes),
      pixel_bytes_(pixel_bytes),
      filtered_(height * (row_bytes + 1) + kUnfilterSlack),
      plain_(3 * (row_bytes + kUnfilterSlack)) {
  std::fill_n(filtered(height), kUnfilterSlack, std::byte{0});
  std::fill_n(plain_.data(), 3 * (row_bytes + kUnfilterSlack), std::byte{0});
}

std::optional<PngRows> PngRows::inflate(ByteSpan file, int64_t height, int64_t width,
                                        int pixel_bits) {
  const auto row_bytes = divide_up<int64_t>(width * pixel_bits, 8);
  if (row_bytes + 1 > kMostInflatedBytes / height) return std::nullopt;
  Buffer joined;
  const ByteSpan stream = pixel_stream(file, joined);
  if (stream.empty()) return std::nullopt;
  PngRows rows(height, row_bytes, divide_up(pixel_bits, 8));
  const std::span<std::byte> all(rows.filtered(0), rows.filtered(height));
  if (Inflater().inflate(stream, all) != std::ssize(all)) return std::nullopt;
  for (int64_t y = 0; y < height; ++y) {
    if (*rows.filtered(y) > static_cast<std::byte>(RowFilter::kPaeth)) return std::nullopt;
  }
  return rows;
}

std::byte* PngRows::plain(int64_t y) const {
  return plain_.data() + y % 3 * (row_bytes_ + kUnfilterSlack);
}

const std::byte* PngRows::row(int64_t y) {
  const auto filter_of = [&](int64_t row) { return static_cast<RowFilter>(*filtered(row)); };
  for (; next_ <= y; ++next_) {
    const std::byte* const from = filtered(next_) + 1;
    if (pixel_bytes_ <= 4 && next_ + 1 < height_ && filter_of(next_) == RowFilter::kPaeth &&
        filter_of(next_ + 1) == RowFilter::kPaeth) {
      unfilter_two(pixel_bytes_, {from, filtered(next_ + 1) + 1}, plain(next_ + 2), row_bytes_,
                   {plain(next_), plain(next_ + 1)});
      ++next_;
    } else {
      unfilter(filter_of(next_), pixel_bytes_, from, plain(next_ + 2), row_bytes_, plain(next_));
    }
  }
  return plain(y);
}

}  // namespace pixlane::detail
