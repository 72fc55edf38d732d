#include "codecs/png/rows.h"

#include <algorithm>

#include "codecs/inflate.h"
#include "codecs/png/unfilter.h"
#include "core/numbers.h"

namespace pixlane::detail {
namespace {

/// libdeflate can neither stream nor be interrupted, so larger images are left to libpng.
constexpr int64_t kMostInflatedBytes = int64_t{128} << 20;

/// Returns the data of a run of chunks, in `joined` if there are several. Returns none if one of
/// them fails its checksum.
ByteSpan pixel_stream(ByteSpan run, Buffer& joined) {
  const MemorySource source(run);
  ByteSpan stream;
  for (PngChunks chunks(source, 0); const auto chunk = chunks.next();) {
    if (!chunks.has_valid_checksum(*chunk)) return {};
    const ByteSpan data = run.subspan(chunk->data.offset, chunk->data.bytes);
    if (stream.empty()) {
      stream = data;
      continue;
    }
    if (joined.capacity() == 0) {
      joined = Buffer(std::ssize(run));
      std::ranges::copy(stream, joined.data());
    }
    std::ranges::copy(data, joined.data() + stream.size());
    stream = {joined.data(), stream.size() + data.size()};
  }
  return stream;
}

}  // namespace

uint32_t png_number(const std::byte* from) {
  uint32_t value = 0;
  for (int i = 0; i < 4; ++i) value = value << 8 | std::to_integer<uint32_t>(from[i]);
  return value;
}

std::optional<PngChunk> PngChunks::next() {
  const int64_t room = file_.size() - offset_ - kFramingBytes;
  if (has_ended_ || room < 0) return std::nullopt;
  const ByteSpan start = file_.view(offset_, 8);
  PngChunk chunk{std::string(as_text(start.last(4))), {offset_ + 8, png_number(start.data())}};
  if (chunk.data.bytes > room) return std::nullopt;
  offset_ += chunk.data.bytes + kFramingBytes;
  has_ended_ = chunk.type == "IEND";
  return chunk;
}

bool PngChunks::has_valid_checksum(const PngChunk& chunk) {
  constexpr int64_t kPieceBytes = ByteReader::kMostAheadBytes;
  const int64_t end = chunk.data.offset + chunk.data.bytes;
  uint32_t sum = 0;
  for (int64_t at = chunk.data.offset - std::ssize(chunk.type); at < end; at += kPieceBytes) {
    sum = crc32_of(file_.view(at, std::min(kPieceBytes, end - at)), sum);
  }
  return sum == png_number(file_.view(end, 4).data());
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

std::optional<PngRows> PngRows::inflate(const ByteSource& file, Extent chunks, int64_t height,
                                        int64_t width, int pixel_bits) {
  const auto row_bytes = divide_up<int64_t>(width * pixel_bits, 8);
  if (row_bytes + 1 > kMostInflatedBytes / height) return std::nullopt;
  // No encoder makes pixels much larger than they were, and libpng need not hold such a file.
  if (chunks.bytes > 2 * height * (row_bytes + 1) + (int64_t{1} << 20)) return std::nullopt;
  ByteReader reader(file);
  Buffer joined;
  const ByteSpan stream = pixel_stream(reader.view(chunks.offset, chunks.bytes), joined);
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
