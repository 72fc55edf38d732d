#include "codecs/gif/blocks.h"

#include <algorithm>
#include <array>

#include "codecs/exif.h"
#include "codecs/lzw.h"
#include "core/fail.h"
#include "core/interrupt.h"

namespace pixlane::detail {
namespace {

constexpr int64_t kScreenBytes = 13;
constexpr int64_t kDescriptorBytes = 9;
constexpr int kControlExtension = 0xF9;
constexpr int kApplicationExtension = 0xFF;
/// Codes start one bit wider than this, and have at most 12.
constexpr int kMostRootBits = 11;

int gif_byte(ByteSpan bytes, size_t at) { return std::to_integer<int>(bytes[at]); }
int gif_word(ByteSpan bytes, size_t at) {
  return gif_byte(bytes, at) | gif_byte(bytes, at + 1) << 8;
}

/// The screen and a frame both have a byte that says whether a palette follows, and its size.
int64_t palette_bytes(int flags) { return (flags & 0x80) != 0 ? 6 << (flags & 7) : 0; }

}  // namespace

void fail_truncated_gif() { fail<DecodeError>("the GIF is truncated"); }

GifFile::GifFile(const ByteSource& source) : file_(source) {
  const ByteSpan header = file_.view(0, kScreenBytes);
  if (std::ssize(header) < kScreenBytes) fail_truncated_gif();
  screen_ = {0, 0, gif_word(header, 8), gif_word(header, 6)};
  palette_ = {kScreenBytes, palette_bytes(gif_byte(header, 10))};
  if (palette_.bytes > 0) background_ = static_cast<uint8_t>(header[11]);
  aspect_ = gif_byte(header, 12);
  position_ = kScreenBytes + palette_.bytes;
}

int64_t GifFile::after_blocks(int64_t offset) {
  while (offset < file_.size()) {
    const int length = gif_byte(file_.view(offset, 1), 0);
    offset += 1 + length;
    if (length == 0) break;
  }
  // The last block's terminator may be missing.
  if (offset > file_.size()) is_cut_short_ = true;
  return offset;
}

void GifFile::read_extension(GifFrame& frame, bool& has_control) {
  const ByteSpan start = file_.view(position_, 13);
  const int label = start.empty() ? 0 : gif_byte(start, 0);
  if (label == kControlExtension) {
    has_control = true;
    if (start.size() >= 6 && gif_byte(start, 1) >= 4) {
      frame.disposal = gif_byte(start, 2) >> 2 & 7;
      if ((gif_byte(start, 2) & 1) != 0) frame.transparent = static_cast<uint8_t>(start[5]);
    }
  } else if (label == kApplicationExtension) {
    if (as_text(start).substr(1) == "\vICCRGBG1012") profile_at_ = position_ + 13;
    if (as_text(start).substr(1) == "\vXMP DataXMP") xmp_at_ = position_ + 13;
  }
  position_ = after_blocks(position_ + 1);
  if (position_ >= file_.size() && has_control) is_cut_short_ = true;
}

void GifFile::read_descriptor(GifFrame& frame) {
  const ByteSpan bytes = file_.view(position_, kDescriptorBytes);
  position_ += kDescriptorBytes;
  if (std::ssize(bytes) < kDescriptorBytes) return;
  frame.place = {gif_word(bytes, 2), gif_word(bytes, 0), gif_word(bytes, 6), gif_word(bytes, 4)};
  frame.is_interlaced = (gif_byte(bytes, 8) & 0x40) != 0;
  const Extent own{position_, palette_bytes(gif_byte(bytes, 8))};
  frame.palette = own.bytes > 0 ? own : palette_;
  position_ += own.bytes;
}

std::optional<GifFrame> GifFile::next_frame() {
  if (std::exchange(is_at_codes_, false)) position_ = after_blocks(position_ + 1);
  GifFrame frame;
  bool has_control = false;
  while (position_ < file_.size() && !has_end_marker_) {
    if (position_ % 4096 == 0) InterruptScope::poll();
    const char kind = as_text(file_.view(position_++, 1)).front();
    if (kind == ';') {
      has_end_marker_ = true;
    } else if (kind == '!') {
      read_extension(frame, has_control);
    } else if (kind == ',') {
      read_descriptor(frame);
      frame.codes_at = position_ = std::min(position_, file_.size());
      is_at_codes_ = true;
      return frame;
    } else if (kind != '\0') {  // Some writers leave zeros between blocks.
      has_stray_bytes_ = true;
    }
  }
  if (has_end_marker_ || !has_control) return std::nullopt;
  // A frame has been announced, so it counts, and reading it finds the file truncated.
  return GifFrame{.place = {}, .palette = {}, .transparent = {}, .codes_at = file_.size()};
}

std::vector<std::byte> GifFile::joined_blocks(int64_t offset, int64_t most_bytes) {
  std::vector<std::byte> joined;
  while (offset < file_.size() && std::ssize(joined) < most_bytes) {
    const int length = gif_byte(file_.view(offset, 1), 0);
    if (length == 0) break;
    const ByteSpan block = file_.view(offset + 1, length);
    joined.insert(joined.end(), block.begin(), block.end());
    offset += 1 + length;
  }
  return joined;
}

std::string GifFile::xmp() {
  if (xmp_at_ == 0) return {};
  const int64_t bytes = std::min(after_blocks(xmp_at_) - xmp_at_, kMostMetadataBytes);
  const std::string_view text = as_text(file_.view(xmp_at_, bytes));
  // A ramp of bytes follows the packet, and leads any reader of blocks to the terminator.
  const size_t end = text.find("\x01\xFF\xFE");
  return std::string(end == std::string_view::npos ? "" : text.substr(0, end));
}

Palette GifFile::palette_of(const GifFrame& frame) {
  Palette palette;
  const ByteSpan stored = file_.view(frame.palette.offset, frame.palette.bytes);
  for (size_t i = 0; i < (stored.empty() ? 256 : stored.size() / 3); ++i) {
    for (size_t c = 0; c < 3; ++c) {
      palette[i][c] = static_cast<uint8_t>(stored.empty() ? i : gif_byte(stored, 3 * i + c));
    }
  }
  if (frame.transparent) palette[*frame.transparent][3] = 0;
  return palette;
}

GifIndices GifFile::indices_of(const GifFrame& frame, bool partial) {
  struct Pass {
    int64_t first;
    int64_t step;
  };
  static constexpr auto kPasses = std::to_array<Pass>({{0, 1}, {0, 8}, {4, 8}, {2, 4}, {1, 2}});

  const Rect& place = frame.place;
  GifIndices found;
  found.rows_.resize(static_cast<size_t>(place.height));
  const int64_t end = after_blocks(frame.codes_at + 1);
  if (end > file_.size() && !partial) fail_truncated_gif();
  const int64_t count = place.height * place.width;
  if (count == 0 || frame.codes_at == file_.size()) return found;
  const int root_bits = gif_byte(file_.view(frame.codes_at, 1), 0);
  if (root_bits > kMostRootBits) {
    fail<DecodeError>("the GIF is damaged: its code size is {}", root_bits);
  }
  found.indices_ = Buffer(count);
  const int64_t made = expand_gif_codes(joined_blocks(frame.codes_at + 1, INT64_MAX), root_bits,
                                        {found.indices_.data(), static_cast<size_t>(count)});
  if (made < count && !partial) {
    if (end == file_.size() && file_.view(end - 1, 1)[0] != std::byte{0}) fail_truncated_gif();
    fail<DecodeError>("the GIF is damaged: its pixels cannot be decoded");
  }
  const auto* const indices = reinterpret_cast<const uint8_t*>(found.indices_.data());
  const std::span<const Pass> passes = kPasses;
  int64_t stored = 0;
  for (const Pass& pass : frame.is_interlaced ? passes.subspan(1) : passes.first(1)) {
    for (int64_t y = pass.first; y < place.height && stored < made / place.width; y += pass.step) {
      found.rows_[y] = indices + stored++ * place.width;
    }
  }
  return found;
}

}  // namespace pixlane::detail
