#include "codecs/png/quick_deflate.h"

#include <libdeflate.h>

namespace pixlane::detail {
namespace {

constexpr int kQuickBlockBytes = 1 << 15;
constexpr int kPlaceBits = 14;
constexpr int kHashedBytes = 5;
/// The stride grows by one for every so many probes that fail.
constexpr int kMissesPerStride = 16;

size_t hash_at(const uint8_t* bytes) {
  return (word_at<uint64_t>(bytes) << 8 * (8 - kHashedBytes)) * 0x9E3779B97F4A7C15U >>
         (64 - kPlaceBits);
}

int common_length(const uint8_t* a, const uint8_t* b, int most) {
  int length = 0;
  for (; length + 8 <= most; length += 8) {
    const uint64_t difference = word_at<uint64_t>(a + length) ^ word_at<uint64_t>(b + length);
    if (difference != 0) return length + std::countr_zero(difference) / 8;
  }
  while (length < most && a[length] == b[length]) ++length;
  return length;
}

}  // namespace

using namespace deflating;

QuickDeflater::QuickDeflater(int64_t most_bytes)
    : room_(most_bytes + most_bytes / 1024 + 64), out_(room_.data()), places_(1 << kPlaceBits) {
  out_.put(0x0178, 16);  // Deflate at its quickest, with a window of 32 KiB.
  block_.literals.lengths.fill(6);
}

/// The literals are priced by the block before.
bool QuickDeflater::saves_bits(const uint8_t* bytes, const Match& match) const {
  int left = 13 + split_distance(match.distance).bits;
  for (int i = 0; i < match.length && left >= 0; ++i) {
    const int known = block_.literals.lengths[bytes[match.at + i]];
    left -= known > 0 ? known : 12;
  }
  return left < 0;
}

void QuickDeflater::parse(const uint8_t* bytes, int begin, int end) {
  matches_.clear();
  block_.clear();
  // Neighbours are often equal, and one count would wait for its own last store.
  std::array<std::array<uint16_t, 256>, 4> counts{};
  int done = begin;
  const auto count_to = [&](int stop) {
    for (; done + 4 <= stop; done += 4) {
      for (int i = 0; i < 4; ++i) ++counts[i][bytes[done + i]];
    }
    for (; done < stop; ++done) ++counts[0][bytes[done]];
  };
  for (int at = begin, misses = 0; at + 8 <= end;) {
    const auto low_bits = static_cast<uint16_t>(at);
    Match match{
        at, 0,
        static_cast<uint16_t>(low_bits - std::exchange(places_[hash_at(bytes + at)], low_bits))};
    if (match.distance > 0 && match.distance <= std::min(at, kWindow)) {
      match.length =
          common_length(bytes + at, bytes + at - match.distance, std::min(end - at, kLongestMatch));
    }
    while (match.length >= kHashedBytes && match.length < kLongestMatch &&
           match.at > std::max(done, match.distance) &&
           bytes[match.at - 1] == bytes[match.at - 1 - match.distance]) {
      --match.at;
      ++match.length;
    }
    if (match.length < kHashedBytes || !saves_bits(bytes, match)) {
      at += 1 + misses++ / kMissesPerStride;
      continue;
    }
    count_to(match.at);
    block_.count(matches_.emplace_back(match));
    at = done = match.at + match.length;
    // A run that goes on is then found at the least distance.
    if (at + 8 <= end) places_[hash_at(bytes + at - 1)] = static_cast<uint16_t>(at - 1);
    misses = 0;
  }
  count_to(end);
  for (const auto& part : counts) {
    for (size_t value = 0; value < part.size(); ++value) {
      block_.literals.counts[value] += part[value];
    }
  }
}

ByteSpan QuickDeflater::add(ByteSpan piece, bool is_last) {
  const auto* const bytes = reinterpret_cast<const uint8_t*>(piece.data());
  const auto size = static_cast<int>(piece.size());
  for (int begin = 0, end = 0; begin < size; begin = end) {
    end = begin + std::min(kQuickBlockBytes, size - begin);
    parse(bytes, begin, end);
    block_.put(bytes, begin, end, matches_, is_last && end == size, out_);
  }
  checksum_ = libdeflate_adler32(checksum_, piece.data(), piece.size());
  if (is_last) {
    out_.align();
    out_.put(__builtin_bswap32(checksum_), 32);
  }
  const ByteSpan made(room_.data(), out_.end());
  out_.move_to(room_.data());
  return made;
}

}  // namespace pixlane::detail
