#include "codecs/tiff/deflate.h"

#include <libdeflate.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <new>
#include <utility>

#include "codecs/deflate_blocks.h"
#include "core/bytes.h"
#include "core/interrupt.h"

namespace pixlane::detail {
namespace deflating {
namespace {

constexpr int kShortestMatch = 4;
constexpr int kHashBits = 15;

// These were chosen on 12 million pixels from a camera, and as many of ImageNet's. They make both
// files 1% smaller than zlib-ng's at level 6. Half the depths lose most of that.
constexpr int kBlockBytes = 1 << 14;  // Each block has its own codes.
// Two chains are searched: of places whose next 6 bytes are alike, and of those whose next 12 are.
constexpr int kShortBytes = 6;
constexpr int kShortDepth = 8;
constexpr int kLongBytes = 12;
constexpr int kLongDepth = 16;
/// No match starts or ends this near the end, so that loads stay within the bytes.
constexpr int kMarginBytes = 16;

/// Leads from each place to the earlier ones whose next `kBytes` bytes have the same hash.
template <int kBytes>
struct Chains {
  void link(const uint8_t* bytes, int begin, int end) {
    for (int at = begin; at < end; ++at) {
      constexpr uint64_t kMixer = 0x9E3779B97F4A7C15U;
      const uint64_t start = word_at<uint64_t>(bytes + at) << 8 * std::max(8 - kBytes, 0);
      const uint64_t rest = kBytes > 8 ? word_at<uint64_t>(bytes + at + kBytes - 8) : 0;
      const uint64_t hash = (kBytes > 8 ? start * kMixer ^ rest : start) * kMixer;
      int& head = heads[hash >> (64 - kHashBits)];
      steps[static_cast<uint16_t>(at)] = static_cast<uint16_t>(std::min(at - head, kWindow + 1));
      head = at;
    }
  }

  std::array<int, 1 << kHashBits> heads{};
  /// How far back the chain goes from each place in the window and the block.
  std::array<uint16_t, 1 << 16> steps{};
};

struct BlockCoder : Block {
  /// Prices come from the codes of the block before, or in the first block from its own bytes.
  void set_prices(int begin, int end) {
    for (int length = kShortestMatch; length <= kLongestMatch; ++length) {
      const Split parts = split_length(length);
      const int known = literals.lengths[parts.symbol];
      // A rare length is priced low, or it would stay rare.
      length_prices[length] = (known > 0 ? std::min(known, 9) : 9) + parts.bits - 1;
    }
    for (int symbol = 0; symbol < kDistanceSymbols; ++symbol) {
      const int known = distances.lengths[symbol];
      distance_prices[symbol] = (known > 0 ? known : 6) + std::max(symbol / 2 - 1, 0);
    }
    if (begin == 0) {
      literals.counts.fill(0);
      for (int at = begin; at < end; ++at) ++literals.counts[bytes[at]];
      literals.build();
    }
    int sum = 0;
    for (int at = begin; at < end; ++at) {
      const int known = literals.lengths[bytes[at]];
      prices_before[at - begin + 1] = sum += known > 0 ? known : 12;
    }
  }

  /// The match at `at` that saves most, if any saves more than `best`. It ends within the block.
  [[nodiscard]] Match search(int at, int begin, int end, Match best, int depth) const {
    const int most = std::min({end - at, kLongestMatch, size - kMarginBytes - at});
    if (most < kShortestMatch) return best;
    const uint8_t* const here = bytes + at;
    const int* const prices = &prices_before[at - begin];
    int longest = std::max(kShortestMatch - 1, std::min(best.length - 1, most - 1));
    const auto follow = [&](const auto& steps, int left) {
      for (int distance = steps[static_cast<uint16_t>(at)]; distance <= kWindow && left-- > 0;
           distance += steps[static_cast<uint16_t>(at - distance)]) {
        const uint8_t* const there = here - distance;
        if (word_at<uint32_t>(there + longest - 3) != word_at<uint32_t>(here + longest - 3)) {
          continue;
        }
        int length = 0;
        uint64_t difference = 0;
        for (; difference == 0 && length < most; length += std::countr_zero(difference) / 8) {
          difference = word_at<uint64_t>(here + length) ^ word_at<uint64_t>(there + length);
        }
        length = std::min(length, most);
        if (length <= longest) continue;
        longest = length;
        const int saving = prices[length] - prices[0] - length_prices[length] -
                           distance_prices[split_distance(distance).symbol];
        if (saving > best.saving) best = {at, length, distance, saving};
        if (length == most) return;
      }
    };
    if (longest < kLongBytes) follow(short_chains.steps, kShortDepth);
    if (longest >= kShortBytes && longest < most) follow(long_chains.steps, depth);
    return best;
  }

  /// Finds the block's matches, and counts its symbols.
  void parse(int begin, int end) {
    match_count = 0;
    clear();
    for (int at = begin; at < end;) {
      Match match = search(at, begin, end, {}, kLongDepth);
      if (match.length == 0) {
        ++literals.counts[bytes[at++]];
        continue;
      }
      // A match gives way to a better one at the next byte.
      while (match.length < kLongestMatch) {
        match = search(at + 1, begin, end, match, kLongDepth / 2);
        if (match.at == at) break;
        ++literals.counts[bytes[at++]];
      }
      count(match);
      matches[match_count++] = match;
      at += match.length;
    }
  }

  const uint8_t* bytes = nullptr;
  int size = 0;
  Chains<kShortBytes> short_chains;
  Chains<kLongBytes> long_chains;
  /// What the block's bytes before each place would take as literals.
  std::array<int, kBlockBytes + 1> prices_before{};
  std::array<int, kLongestMatch + 1> length_prices{};
  std::array<int, kDistanceSymbols> distance_prices{};
  std::array<Match, kBlockBytes / kShortestMatch> matches{};
  size_t match_count = 0;
};
static_assert(sizeof(BlockCoder) <= kDeflaterBytes);

}  // namespace
}  // namespace deflating

size_t deflate_differences(ByteSpan bytes, std::byte* to) {
  using namespace deflating;
  const Buffer room(sizeof(BlockCoder));
  BlockCoder& state = *new (room.data()) BlockCoder;
  state.bytes = reinterpret_cast<const uint8_t*>(bytes.data());
  state.size = static_cast<int>(bytes.size());
  state.short_chains.heads.fill(-kWindow - 1);
  state.long_chains.heads.fill(-kWindow - 1);
  BitWriter out(to);
  out.put(0x9C78, 16);  // Deflate, with a window of 32 KiB.
  for (int begin = 0; begin < state.size; begin += kBlockBytes) {
    InterruptScope::poll();
    const int end = std::min(begin + kBlockBytes, state.size);
    state.short_chains.link(state.bytes, begin, std::min(end, state.size - kMarginBytes));
    state.long_chains.link(state.bytes, begin, std::min(end, state.size - kMarginBytes));
    state.set_prices(begin, end);
    state.parse(begin, end);
    state.put(state.bytes, begin, end, std::span(state.matches).first(state.match_count),
              end == state.size, out);
  }
  out.align();
  out.put(__builtin_bswap32(libdeflate_adler32(1, bytes.data(), bytes.size())), 32);
  return static_cast<size_t>(out.end() - to);
}

}  // namespace pixlane::detail
