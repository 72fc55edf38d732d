#include "core/bytes.h"

#include "core/fail.h"
#include "core/interrupt.h"

namespace pixlane::detail {
namespace {

/// A read of this size costs little more than the system call itself.
constexpr int64_t kLeastReadBytes = 512;

}  // namespace

int64_t MemorySource::read_at(int64_t offset, std::span<std::byte> to) const {
  const ByteSpan rest = bytes_.subspan(std::min(offset, size()));
  return std::copy_n(rest.data(), std::min(rest.size(), to.size()), to.data()) - to.data();
}

bool ByteReader::is_near(int64_t offset, int64_t count) const {
  return offset <= end() + kLeastReadBytes && offset + count + kLeastReadBytes >= start_;
}

void ByteReader::move_window(int64_t offset, int64_t count) {
  InterruptScope::poll();
  const bool is_in_sequence = is_near(offset, count);
  const int64_t ahead =
      std::clamp(is_in_sequence ? 4 * std::ssize(window_) : 0, kLeastReadBytes, kMostAheadBytes);
  // The window holds a whole number of such requests, so that no row is read twice.
  int64_t length = std::max(ahead - ahead % count, count);
  if (is_in_sequence && offset < start_) {
    length = std::min(length, offset + count);
    offset += count - length;
  }
  length = std::min(length, size_ - offset);

  window_ = {};
  if (length > room_.capacity()) {
    room_ = Buffer();  // The old room is freed first, so that the two are never held together.
    room_ = Buffer(length);
  }
  const std::span room(room_.data(), static_cast<size_t>(length));
  if (source_->read_at(offset, room) < length) fail<DecodeError>("the file is truncated");
  start_ = offset;
  window_ = room;
}

}  // namespace pixlane::detail
