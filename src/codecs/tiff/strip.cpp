#include "codecs/tiff/strip.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <new>

#include "core/interrupt.h"

namespace pixlane::detail {
namespace {

uint16_t compression_of(const TiffFile& file) {
  return file.tag<uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE);
}

/// A strip's bytes, from first to last.
class StoredBytes {
 public:
  StoredBytes(const TiffFile& file, uint32_t strip)
      : file_(file),
        reversed_(file.tag<uint16_t>(TIFFTAG_FILLORDER, FILLORDER_MSB2LSB) == FILLORDER_LSB2MSB),
        unread_(file.extent_of(strip)) {
    // As libtiff does, go by the rows of a plain strip and not by its declared length.
    if (compression_of(file) == COMPRESSION_NONE) unread_.bytes = file.size() - unread_.offset;
  }

  /// Returns the part of `room` that it filled.
  std::span<std::byte> read(std::span<std::byte> room) {
    room = room.first(std::min<size_t>(room.size(), unread_.bytes));
    room = room.first(file_.read_at(unread_.offset, room));
    skip(std::ssize(room));
    if (reversed_) TIFFReverseBits(reinterpret_cast<uint8_t*>(room.data()), std::ssize(room));
    return room;
  }

  bool skip(int64_t count) {
    if (count > unread_.bytes) return false;
    unread_ = {unread_.offset + count, unread_.bytes - count};
    return true;
  }

  std::span<std::byte> next_chunk() {
    InterruptScope::poll();
    return read(chunk_);
  }

  /// The next byte, or -1.
  int next() {
    if (next_ == end_) [[unlikely]] {
      next_ = 0;
      end_ = next_chunk().size();
      if (end_ == 0) return -1;
    }
    return std::to_integer<int>(chunk_[next_++]);
  }

 private:
  const TiffFile& file_;
  bool reversed_;
  Extent unread_;
  std::array<std::byte, 64 << 10> chunk_{};
  size_t next_ = 0;
  size_t end_ = 0;
};

class Plain final : public StripReader {
 public:
  Plain(const TiffFile& file, uint32_t strip) : stored_(file, strip) {}
  bool read(std::span<std::byte> row) override { return stored_.read(row).size() == row.size(); }
  bool skip(std::span<std::byte> row) override { return stored_.skip(std::ssize(row)); }

 private:
  StoredBytes stored_;
};

class PackBits final : public StripReader {
 public:
  PackBits(const TiffFile& file, uint32_t strip) : stored_(file, strip) {}

  bool read(std::span<std::byte> row) override {
    for (std::byte& value : row) {
      while (left_ == 0) {
        const int code = stored_.next();
        if (code < 0) return false;
        if (code == 128) continue;
        repeats_ = code > 128;
        left_ = repeats_ ? 257 - code : code + 1;
        if (repeats_) byte_ = stored_.next();
      }
      if (!repeats_) byte_ = stored_.next();
      if (byte_ < 0) return false;
      value = static_cast<std::byte>(byte_);
      --left_;
    }
    return true;
  }

 private:
  StoredBytes stored_;
  int left_ = 0;  // Of a run, which may go on into the next row.
  int byte_ = 0;
  bool repeats_ = false;
};

/// TIFF 6.0, section 13. Unlike lzw.h, it needs none of its earlier output.
class Lzw final : public StripReader {
 public:
  Lzw(const TiffFile& file, uint32_t strip) : stored_(file, strip) {
    for (int i = 0; i < kClear; ++i) {
      table_[i] = {0, 1, static_cast<std::byte>(i), static_cast<std::byte>(i)};
    }
  }

  bool read(std::span<std::byte> row) override {
    while (!row.empty()) {
      if (!pending_.empty()) {
        const size_t count = std::min(pending_.size(), row.size());
        std::ranges::copy(pending_.first(count), row.begin());
        pending_ = pending_.subspan(count);
        row = row.subspan(count);
        continue;
      }
      int code = next_string();
      if (code < 0) return false;
      const size_t length = table_[code].length;
      const bool fits = length <= row.size();
      std::byte* const to = fits ? row.data() : overflow_.data();
      for (size_t i = length; i-- > 0; code = table_[code].prefix) to[i] = table_[code].last;
      fits ? row = row.subspan(length) : pending_ = {to, length};
    }
    return true;
  }

 private:
  static constexpr int kClear = 256;
  static constexpr int kEnd = 257;
  static constexpr int kCodes = 4096;

  struct String {
    uint16_t prefix;
    uint16_t length;
    std::byte first;
    std::byte last;
  };

  /// Codes widen one entry before they must.
  int next_code() {
    const int width = std::min(32 - std::countl_zero(static_cast<uint32_t>(count_ + 1)), 12);
    for (; bit_count_ < width; bit_count_ += 8) {
      const int byte = stored_.next();
      if (byte < 0) return kEnd;
      bits_ = bits_ << 8 | static_cast<uint32_t>(byte);
    }
    bit_count_ -= width;
    return static_cast<int>(bits_ >> bit_count_) & ((1 << width) - 1);
  }

  /// The code of the next string, or -1.
  int next_string() {
    int code = next_code();
    for (; code == kClear; code = next_code()) {
      count_ = kEnd + 1;
      previous_ = -1;
    }
    if (code == kEnd || code > count_ || (code == count_ && previous_ < 0)) return -1;
    if (previous_ >= 0 && count_ < kCodes) {
      const String& before = table_[previous_];
      table_[count_] = {static_cast<uint16_t>(previous_), static_cast<uint16_t>(before.length + 1),
                        before.first, code == count_ ? before.first : table_[code].first};
      ++count_;
    }
    return previous_ = code;
  }

  StoredBytes stored_;
  std::array<String, kCodes> table_{};
  int count_ = kEnd + 1;
  int previous_ = -1;
  uint32_t bits_ = 0;
  int bit_count_ = 0;
  std::array<std::byte, kCodes> overflow_{};  // A string that passes the end of a row.
  std::span<std::byte> pending_;
};

/// Through zlib, since libdeflate takes only whole streams.
class Deflate final : public StripReader {
 public:
  Deflate(const TiffFile& file, uint32_t strip) : stored_(file, strip) {
    if (inflateInit(&zlib_) != Z_OK) throw std::bad_alloc();
  }
  ~Deflate() override { inflateEnd(&zlib_); }
  Deflate(const Deflate&) = delete;
  Deflate& operator=(const Deflate&) = delete;

  bool read(std::span<std::byte> row) override {
    while (!row.empty() && status_ == Z_OK) {
      if (zlib_.avail_in == 0) {
        const std::span chunk = stored_.next_chunk();
        zlib_.next_in = reinterpret_cast<Bytef*>(chunk.data());
        zlib_.avail_in = static_cast<uInt>(chunk.size());
      }
      const auto room = static_cast<uInt>(std::min<size_t>(row.size(), 1 << 30));
      zlib_.next_out = reinterpret_cast<Bytef*>(row.data());
      zlib_.avail_out = room;
      status_ = inflate(&zlib_, Z_NO_FLUSH);
      row = row.subspan(room - zlib_.avail_out);
    }
    if (status_ == Z_MEM_ERROR) throw std::bad_alloc();
    return row.empty();
  }

  bool verify() override {
    while (status_ == Z_OK) read(unwanted_);
    return status_ == Z_STREAM_END;
  }

 private:
  StoredBytes stored_;
  z_stream zlib_{};
  int status_ = Z_OK;
  std::array<std::byte, 64 << 10> unwanted_{};
};

class ByLibtiff final : public StripReader {
 public:
  ByLibtiff(TiffFile& file, uint32_t first_row) : file_(file), row_(first_row) {}

  bool read(std::span<std::byte> row) override {
    std::ranges::fill(row, std::byte{0});  // Some codecs succeed without writing every byte.
    return file_.call(TIFFReadScanline, row.data(), row_++, uint16_t{0}) == 1 &&
           file_.fault().empty();
  }

 private:
  TiffFile& file_;
  uint32_t row_;
};

}  // namespace

bool can_read_stored(const TiffFile& file) {
  switch (compression_of(file)) {
    case COMPRESSION_NONE:
    case COMPRESSION_PACKBITS:
    case COMPRESSION_ADOBE_DEFLATE:
    case COMPRESSION_DEFLATE: return true;
    // It starts by clearing its table. Before 1992 the bits were in the other order.
    case COMPRESSION_LZW: return std::make_unique<StoredBytes>(file, 0)->next() == 0x80;
    default: return false;
  }
}

std::unique_ptr<StripReader> read_stored(const TiffFile& file, uint32_t strip) {
  switch (compression_of(file)) {
    case COMPRESSION_NONE: return std::make_unique<Plain>(file, strip);
    case COMPRESSION_PACKBITS: return std::make_unique<PackBits>(file, strip);
    case COMPRESSION_LZW: return std::make_unique<Lzw>(file, strip);
    default: return std::make_unique<Deflate>(file, strip);
  }
}

std::unique_ptr<StripReader> read_by_libtiff(TiffFile& file, uint32_t first_row) {
  return std::make_unique<ByLibtiff>(file, first_row);
}

}  // namespace pixlane::detail
