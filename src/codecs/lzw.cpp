// GIF89a, appendix F; and TIFF 6.0, section 13.
#include "codecs/lzw.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include "core/interrupt.h"

namespace pixlane::detail {
namespace {

constexpr int kWidestCode = 12;
constexpr int kCodes = 1 << kWidestCode;
constexpr int64_t kCopyBytes = 16;

constexpr auto kRoots = [] {
  std::array<std::byte, 256 + kCopyBytes> roots{};
  for (size_t i = 0; i < 256; ++i) roots[i] = static_cast<std::byte>(i);
  return roots;
}();

struct String {
  const std::byte* first;
  int64_t length;
};

/// GIF packs its codes from the lowest bit up, and TIFF from the highest down.
template <bool kIsTiff>
class Bits {
 public:
  explicit Bits(std::span<const std::byte> bytes) : bytes_(bytes) {}

  /// The next code, or `kCodes` if there is none.
  int take(int width) {
    const size_t at = position_ / 8;
    const size_t used = position_ % 8;
    position_ += static_cast<size_t>(width);
    uint32_t word = 0;
    if (at + sizeof(word) <= bytes_.size()) [[likely]] {
      std::memcpy(&word, &bytes_[at], sizeof(word));
    } else if (position_ <= 8 * bytes_.size()) {
      for (size_t i = bytes_.size(); i-- > at;) word = word << 8 | static_cast<uint8_t>(bytes_[i]);
    } else {
      return kCodes;
    }
    return static_cast<int>(kIsTiff ? __builtin_bswap32(word) << used >> (32 - width)
                                    : word >> used & ((1U << width) - 1));
  }

 private:
  std::span<const std::byte> bytes_;
  size_t position_ = 0;
};

/// The newest string ends with the first byte of its own copy.
void append(const String& string, std::byte* to, int64_t room) {
  if (string.length + kCopyBytes > room) [[unlikely]] {
    for (int64_t i = 0; i < std::min(string.length, room); ++i) to[i] = string.first[i];
    return;
  }
  int64_t done = 0;
  do {
    std::memmove(to + done, string.first + done, kCopyBytes);
    done += kCopyBytes;
  } while (done < string.length);
  to[string.length - 1] = string.first[string.length - 1];
}

template <bool kIsTiff>
int64_t expand(std::span<const std::byte> codes, int root_bits, std::span<std::byte> out) {
  const auto room = std::make_unique_for_overwrite<std::array<String, kCodes>>();
  std::array<String, kCodes>& table = *room;
  const int clear = 1 << root_bits;
  for (int code = 0; code < clear; ++code) table[code] = {&kRoots[code & 255], 1};

  Bits<kIsTiff> bits(codes);
  const int64_t count = std::ssize(out);
  int width = root_bits + 1;
  int known = clear + 2;
  int64_t made = 0;
  while (made < count) {
    const int code = bits.take(width);
    if (code == clear) {
      InterruptScope::poll();
      width = root_bits + 1;
      known = clear + 2;
      continue;
    }
    if (code == clear + 1 || code >= known) break;
    const String string = table[code];
    append(string, &out[made], count - made);
    // The next entry is this string and the byte that will follow it. TIFF widens one entry early.
    if (known < kCodes) {
      table[known++] = {&out[made], string.length + 1};
      if (known + int{kIsTiff} > 1 << width && width < kWidestCode) ++width;
    }
    made += string.length;
  }
  return std::min(made, count);
}

/// Packs codes from the highest bit down. It may write eight bytes past the last.
class CodeWriter {
 public:
  explicit CodeWriter(std::byte* to) : to_(to) {}

  void put(uint32_t code, int width) {
    held_ = held_ << width | code;
    count_ += width;
    const uint64_t word = __builtin_bswap64(held_ << (64 - count_));
    std::memcpy(to_, &word, sizeof(word));
    to_ += count_ / 8;
    count_ %= 8;
  }
  [[nodiscard]] std::byte* end() const { return to_ + (count_ > 0 ? 1 : 0); }

 private:
  std::byte* to_;
  uint64_t held_ = 0;
  unsigned count_ = 0;
};

}  // namespace

size_t make_tiff_codes(std::span<const std::byte> bytes, std::byte* to) {
  constexpr uint32_t kClear = 256;
  constexpr uint32_t kEnd = 257;
  // The standard has the table cleared once entry 4094 is used.
  constexpr uint32_t kFull = kCodes - 1;
  // A slot holds a string's prefix, its last byte and its code, in 12, 8 and 12 bits. The slot is
  // chosen by a hash of the string's bytes, so that finding it need not wait for the prefix's code.
  constexpr int kSlotBits = 15;
  constexpr uint32_t kSlots = 1U << kSlotBits;
  const auto mix = [](uint32_t hash, uint32_t byte) { return (hash + byte + 1) * 0x9E3779B1U; };
  const auto room = std::make_unique<std::array<uint32_t, kSlots>>();
  std::array<uint32_t, kSlots>& slots = *room;

  CodeWriter out(to);
  int width = 9;
  uint32_t known = kEnd + 1;
  const auto put = [&](uint32_t code) {
    out.put(code, width);
    if (++known == kFull) [[unlikely]] {
      InterruptScope::poll();
      out.put(kClear, width);
      slots.fill(0);
      width = 9;
      known = kEnd + 1;
    } else if (known == 1U << width) [[unlikely]] {
      ++width;
    }
  };
  out.put(kClear, width);
  auto code = std::to_integer<uint32_t>(bytes[0]);
  uint32_t hash = mix(0, code);
  for (const std::byte next : bytes.subspan(1)) {
    const auto byte = std::to_integer<uint32_t>(next);
    const uint32_t key = code << 8 | byte;
    hash = mix(hash, byte);
    uint32_t slot = hash >> (32 - kSlotBits);
    while (slots[slot] != 0 && slots[slot] >> kWidestCode != key) slot = (slot + 1) % kSlots;
    if (slots[slot] != 0) {
      code = slots[slot] % kCodes;
      continue;
    }
    slots[slot] = key << kWidestCode | known;
    put(code);
    code = byte;
    hash = mix(0, byte);
  }
  put(code);
  out.put(kEnd, width);
  return static_cast<size_t>(out.end() - to);
}

int64_t expand_gif_codes(std::span<const std::byte> codes, int root_bits,
                         std::span<std::byte> out) {
  return expand<false>(codes, root_bits, out);
}

int64_t expand_tiff_codes(std::span<const std::byte> codes, std::span<std::byte> out) {
  return expand<true>(codes, 8, out);
}

}  // namespace pixlane::detail
