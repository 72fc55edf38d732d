#include "codecs/jpeg/unstuff.h"

#include <algorithm>

namespace pixlane::detail::jpeg {

void Window::fill(ByteSpan scan, const Cursor& from, bool has_restarts, int64_t wanted,
                  uint8_t* memory) {
  scan_ = scan;
  data_ = memory;
  earlier_restarts_ = from.restarts;
  gaps_.clear();
  const auto* const begin = reinterpret_cast<const uint8_t*>(scan.data());
  const uint8_t* const end = begin + scan.size();
  const uint8_t* stored = begin + from.byte;
  uint8_t* to = memory;
  for (;;) {
    unstuff(stored, end, to, memory + wanted);
    const auto restart =
        static_cast<uint8_t>(kFirstRestart + (from.restarts + std::ssize(gaps_)) % 8);
    gaps_.push_back({8 * (to - memory), stored - begin});
    is_last_ = to < memory + wanted;
    if (!is_last_ || !has_restarts) break;
    // Any number of 0xFF may come before a marker.
    stored = std::find_if(stored, end, [](uint8_t byte) { return byte != 0xFF; });
    if (stored == end || *stored != restart) break;
    ++stored;
    to = std::fill_n(to, kGapBytes, 0xFF);
  }
  std::fill_n(to, 64, 0xFF);
}

const Window::Gap& Window::gap_from(int64_t bit) const {
  return *std::ranges::upper_bound(gaps_, bit - 8 * kGapBytes, {}, &Gap::bit);
}

Cursor Window::cursor_at(int64_t bit) const {
  const Gap& gap = gap_from(bit);
  const std::span between(data_ + bit / 8, data_ + gap.bit / 8);
  // A narrower sum than `std::count` has makes this several times as fast.
  uint32_t stuffed = 0;
  for (const uint8_t byte : between) stuffed += byte == 0xFF ? 1 : 0;
  return {gap.stored_byte - std::ssize(between) - stuffed, static_cast<int>(bit % 8),
          earlier_restarts_ + (&gap - gaps_.data())};
}

int Window::closing_marker() const {
  ByteSpan rest = scan_.subspan(gaps_.back().stored_byte);
  const std::optional<Segment> next = is_last_ ? take_segment(rest) : std::nullopt;
  return next ? next->marker : 0;
}

ByteSpan after_scan(ByteSpan scan) {
  const std::string_view text = as_text(scan);
  for (size_t at = text.find('\xFF'); at < text.size() - 1; at = text.find('\xFF', at + 1)) {
    const auto next = static_cast<uint8_t>(text[at + 1]);
    if (next != 0 && next != 0xFF && !is_restart(next)) return scan.subspan(at);
  }
  return {};
}

}  // namespace pixlane::detail::jpeg
