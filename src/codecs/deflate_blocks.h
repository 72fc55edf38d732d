// Writing deflate's blocks, as in RFC 1951, once an encoder has chosen its matches.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "core/bytes.h"

namespace pixlane::detail::deflating {

inline constexpr int kEndOfBlock = 256;
inline constexpr int kLiteralSymbols = 286;  // With the end of a block, and the lengths.
inline constexpr int kDistanceSymbols = 30;
inline constexpr int kLongestMatch = 258;
inline constexpr int kWindow = 1 << 15;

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
  /// The bits of an unfinished byte go on there.
  void move_to(std::byte* to) { to_ = to; }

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

/// The symbols of one block. Its codes stay known while the next block is counted.
struct Block {
  void clear() {
    extra_bits = 0;
    literals.counts.fill(0);
    distances.counts.fill(0);
    literals.counts[kEndOfBlock] = 1;
  }

  void count(const Match& match) {
    const Split length = split_length(match.length);
    const Split distance = split_distance(match.distance);
    ++literals.counts[length.symbol];
    ++distances.counts[distance.symbol];
    extra_bits += length.bits + distance.bits;
  }

  /// Writes the bytes from `begin` to `end`, which are fewer than 2^16 and have all been counted.
  void put(const uint8_t* bytes, int begin, int end, std::span<const Match> matches, bool is_last,
           BitWriter& writer) {
    const int64_t bits = literals.build() + distances.build() + extra_bits;
    const BlockHeader header(literals.lengths, distances.lengths);
    const auto size = static_cast<uint32_t>(end - begin);
    const bool is_stored = bits + header.bits() >= 8 * int64_t{size};
    BitWriter out = writer;  // A copy can stay in registers.
    out.put((is_last ? 1 : 0) | (is_stored ? 0 : 4), 3);
    if (is_stored) {
      out.align();
      out.put(size | ~size << 16, 32);
      out.put(std::as_bytes(std::span(bytes + begin, size)));
      writer = out;
      return;
    }
    header.put(out);
    int at = begin;
    const auto put_literals_to = [&](int stop) {
      for (; at + 3 <= stop; at += 3) {
        uint64_t words = 0;
        unsigned length = 0;
        for (int i = 0; i < 3; ++i) {
          words |= uint64_t{literals.words[bytes[at + i]]} << length;
          length += literals.lengths[bytes[at + i]];
        }
        out.put(words, length);
      }
      for (; at < stop; ++at) literals.put(bytes[at], out);
    };
    for (const Match& match : matches) {
      put_literals_to(match.at);
      literals.put(split_length(match.length), match.length - 3, out);
      distances.put(split_distance(match.distance), match.distance - 1, out);
      at += match.length;
    }
    put_literals_to(end);
    literals.put(kEndOfBlock, out);
    writer = out;
  }

  Code<kLiteralSymbols, 15> literals;
  Code<kDistanceSymbols, 15> distances;
  int64_t extra_bits = 0;
};

}  // namespace pixlane::detail::deflating
