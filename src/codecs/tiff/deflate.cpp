// RFC 1950 and RFC 1951.
#include "codecs/tiff/deflate.h"

#include <libdeflate.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <new>
#include <utility>

#include "core/bytes.h"
#include "core/interrupt.h"

namespace pixlane::detail {
namespace {
namespace deflating {

constexpr int kEndOfBlock = 256;
constexpr int kLiteralSymbols = 286;  // With the end of a block, and the lengths.
constexpr int kDistanceSymbols = 30;
constexpr int kShortestMatch = 4;
constexpr int kLongestMatch = 258;
constexpr int kWindow = 1 << 15;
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

/// A length less 3 or a distance less 1, as a symbol and the bits that follow it.
struct Split {
  int symbol;
  int bits;
};

constexpr Split split(unsigned value, int kept_bits) {
  const int bits = std::max(static_cast<int>(std::bit_width(value)) - kept_bits - 1, 0);
  return {static_cast<int>((bits << kept_bits) + (value >> bits)), bits};
}
constexpr Split split_length(int length) {
  const Split parts = length == kLongestMatch ? Split{28, 0} : split(length - 3, 2);
  return {kEndOfBlock + 1 + parts.symbol, parts.bits};
}
constexpr Split split_distance(int distance) { return split(distance - 1, 1); }

/// Packs bits from the lowest up. It may write eight bytes past the last.
class BitWriter {
 public:
  explicit BitWriter(std::byte* to) : to_(to) {}

  /// Up to 56 bits.
  void put(uint64_t value, unsigned bits) {
    held_ |= value << count_;
    count_ += bits;
    std::memcpy(to_, &held_, sizeof(held_));
    to_ += count_ / 8;
    held_ >>= count_ & ~7U;
    count_ %= 8;
  }
  void align() { put(0, -count_ % 8); }
  /// After `align`.
  void put(ByteSpan bytes) { to_ = std::ranges::copy(bytes, to_).out; }
  [[nodiscard]] std::byte* end() const { return to_; }

 private:
  std::byte* to_;
  uint64_t held_ = 0;
  unsigned count_ = 0;
};

/// A Huffman code of at most `kLongest` bits.
template <int kSymbols, int kLongest>
struct Code {
  std::array<uint32_t, kSymbols> counts{};
  std::array<uint8_t, kSymbols> lengths{};
  std::array<uint16_t, kSymbols> words{};

  /// Returns the bits that the counted symbols then take.
  int64_t build() {
    // Each has a count above its symbol. Some readers need two symbols at least.
    std::array<uint32_t, kSymbols> leaves{};
    int used = 0;
    const auto present = kSymbols - std::ranges::count(counts, 0U);
    for (int symbol = 0; symbol < kSymbols; ++symbol) {
      if (counts[symbol] > 0 || (present < 2 && symbol < 2)) {
        leaves[used++] = counts[symbol] << 9 | symbol;
      }
    }
    std::sort(leaves.begin(), leaves.begin() + used);
    // Raising the rarest symbols' counts makes the tree shallower.
    for (uint32_t least = 1; !set_lengths(std::span(leaves).first(used), least);) least *= 2;
    std::array<uint32_t, kLongest + 2> next{};
    for (const int length : lengths) next[length + 1] += length > 0 ? 2 : 0;
    for (int length = 1; length <= kLongest; ++length) next[length + 1] += 2 * next[length];
    int64_t bits = 0;
    for (int symbol = 0; symbol < kSymbols; ++symbol) {
      const int length = lengths[symbol];
      uint32_t reversed = 0;
      for (uint32_t word = next[length]++, i = 0; std::cmp_less(i, length); ++i, word >>= 1) {
        reversed = reversed << 1 | (word & 1);
      }
      words[symbol] = static_cast<uint16_t>(reversed);
      bits += int64_t{counts[symbol]} * length;
    }
    return bits;
  }

  /// Returns false if a length is too great. Leaves and joined nodes are two sorted queues.
  bool set_lengths(std::span<const uint32_t> leaves, uint32_t least) {
    const auto count = static_cast<int>(leaves.size());
    std::array<uint32_t, size_t{2} * kSymbols> weights{};
    std::array<int, size_t{2} * kSymbols> above{};  // A node's parent, and then its depth.
    for (int i = 0; i < count; ++i) weights[i] = std::max(leaves[i] >> 9, least);
    for (int leaf = 0, node = count, made = count; made < 2 * count - 1; ++made) {
      for (int child = 0; child < 2; ++child) {
        const bool is_leaf = leaf < count && (node == made || weights[leaf] <= weights[node]);
        const int taken = is_leaf ? leaf++ : node++;
        weights[made] += weights[taken];
        above[taken] = made;
      }
    }
    for (int i = 2 * count - 3; i >= 0; --i) above[i] = above[above[i]] + 1;
    lengths.fill(0);
    for (int i = 0; i < count; ++i) {
      if (above[i] > kLongest) return false;
      lengths[leaves[i] % 512] = static_cast<uint8_t>(above[i]);
    }
    return true;
  }

  void put(int symbol, BitWriter& out) const { out.put(words[symbol], lengths[symbol]); }
  /// With the low `parts.bits` of `value` after it.
  void put(const Split& parts, unsigned value, BitWriter& out) const {
    const int length = lengths[parts.symbol];
    out.put(words[parts.symbol] | uint64_t{value & ((1U << parts.bits) - 1)} << length,
            length + parts.bits);
  }
};

/// A block's header, which has the lengths of its two codes in a third code, with runs shortened.
class BlockHeader {
 public:
  BlockHeader(std::span<const uint8_t> literals, std::span<const uint8_t> distances) {
    while (literals.back() == 0) literals = literals.first(literals.size() - 1);
    while (distances.back() == 0) distances = distances.first(distances.size() - 1);
    sizes_ = (literals.size() - kEndOfBlock - 1) | (distances.size() - 1) << 5 |
             (kOrder.size() - 4) << 10;
    add(literals);
    add(distances);
    bits_ += code_.build();
  }

  [[nodiscard]] int64_t bits() const { return bits_; }

  void put(BitWriter& out) const {
    out.put(sizes_, 14);
    for (const int symbol : kOrder) out.put(code_.lengths[symbol], 3);
    for (const auto& [parts, value] : std::span(items_).first(count_)) code_.put(parts, value, out);
  }

 private:
  static constexpr std::array kOrder{16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                     11, 4,  12, 3, 13, 2, 14, 1, 15};

  void add(Split parts, unsigned value) {
    items_[count_++] = {parts, value};
    ++code_.counts[parts.symbol];
    bits_ += parts.bits;
  }

  void add(std::span<const uint8_t> lengths) {
    for (size_t at = 0; at < lengths.size();) {
      const uint8_t length = lengths[at];
      const unsigned longest = length == 0 ? 138 : 6;
      unsigned run = 1;
      while (run < longest && at + run < lengths.size() && lengths[at + run] == length) ++run;
      if (run < 3 || (length != 0 && (at == 0 || lengths[at - 1] != length))) {
        run = 1;
        add({length, 0}, 0);
      } else if (length != 0) {
        add({16, 2}, run - 3);
      } else {
        add(run < 11 ? Split{17, 3} : Split{18, 7}, run < 11 ? run - 3 : run - 11);
      }
      at += run;
    }
  }

  Code<19, 7> code_;
  std::array<std::pair<Split, unsigned>, kLiteralSymbols + kDistanceSymbols> items_{};
  size_t count_ = 0;
  uint64_t sizes_ = 0;
  int64_t bits_ = 14 + 3 * std::ssize(kOrder);
};

struct Match {
  int at = 0;
  int length = 0;
  int distance = 0;
  int saving = 0;  ///< In bits.
};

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

struct BlockCoder {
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
    extra_bits = 0;
    literals.counts.fill(0);
    distances.counts.fill(0);
    literals.counts[kEndOfBlock] = 1;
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
      const Split length = split_length(match.length);
      const Split distance = split_distance(match.distance);
      ++literals.counts[length.symbol];
      ++distances.counts[distance.symbol];
      extra_bits += length.bits + distance.bits;
      matches[match_count++] = match;
      at += match.length;
    }
  }

  void put_block(int begin, int end, BitWriter& writer) {
    const int64_t bits = literals.build() + distances.build() + extra_bits;
    const BlockHeader header(literals.lengths, distances.lengths);
    const auto count = static_cast<uint32_t>(end - begin);
    const bool is_stored = bits + header.bits() >= 8 * int64_t{count};
    BitWriter out = writer;  // A copy can stay in registers.
    out.put((end == size ? 1 : 0) | (is_stored ? 0 : 4), 3);
    if (is_stored) {
      out.align();
      out.put(count | ~count << 16, 32);
      out.put(std::as_bytes(std::span(bytes + begin, count)));
    } else {
      header.put(out);
      int at = begin;
      for (const Match& match : std::span(matches).first(match_count)) {
        for (; at < match.at; ++at) literals.put(bytes[at], out);
        literals.put(split_length(match.length), match.length - 3, out);
        distances.put(split_distance(match.distance), match.distance - 1, out);
        at += match.length;
      }
      for (; at < end; ++at) literals.put(bytes[at], out);
      literals.put(kEndOfBlock, out);
    }
    writer = out;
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
  int64_t extra_bits = 0;
  Code<kLiteralSymbols, 15> literals;
  Code<kDistanceSymbols, 15> distances;
};
static_assert(sizeof(BlockCoder) <= kDeflaterBytes);

}  // namespace deflating
}  // namespace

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
    state.put_block(begin, end, out);
  }
  out.align();
  out.put(__builtin_bswap32(libdeflate_adler32(1, bytes.data(), bytes.size())), 32);
  return static_cast<size_t>(out.end() - to);
}

}  // namespace pixlane::detail
