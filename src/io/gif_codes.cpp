// GIF89a, appendix F.
#include "io/gif_codes.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <vector>

#include "core/interrupt.h"

namespace pixlane::detail {
namespace {

constexpr int kWidestCode = 12;
constexpr int kCodes = 1 << kWidestCode;
constexpr int64_t kCopyBytes = 16;

struct String {
  const uint8_t* first;
  int64_t length;
};

/// Codes are packed from the lowest bit up.
class Bits {
 public:
  explicit Bits(std::span<const uint8_t> bytes) : bytes_(bytes) {}

  /// The next code, or `kCodes` if there is none.
  int take(int width) {
    const size_t at = position_ / 8;
    const size_t shift = position_ % 8;
    position_ += static_cast<size_t>(width);
    uint32_t word = 0;
    if (at + sizeof(word) <= bytes_.size()) [[likely]] {
      std::memcpy(&word, &bytes_[at], sizeof(word));
    } else if (position_ <= 8 * bytes_.size()) {
      std::memcpy(&word, &bytes_[at], bytes_.size() - at);
    } else {
      return kCodes;
    }
    return static_cast<int>(word >> shift) & ((1 << width) - 1);
  }

 private:
  std::span<const uint8_t> bytes_;
  size_t position_ = 0;
};

/// The newest string ends with the first byte of its own copy, so the last byte is copied again.
void append(const String& string, uint8_t* to) {
  int64_t done = 0;
  do {
    std::memmove(to + done, string.first + done, kCopyBytes);
    done += kCopyBytes;
  } while (done < string.length);
  to[string.length - 1] = string.first[string.length - 1];
}

}  // namespace

int64_t expand_gif_codes(std::span<const uint8_t> codes, int root_bits, uint8_t* out,
                         int64_t count) {
  std::array<uint8_t, 256 + kCopyBytes> roots{};
  std::iota(roots.begin(), roots.end(), uint8_t{0});
  std::vector<String> table(kCodes);
  const int clear = 1 << root_bits;
  for (int code = 0; code < clear; ++code) table[code] = {&roots[code], 1};

  Bits bits(codes);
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
    append(string, out + made);
    // The next entry is this string and the byte that will follow it.
    if (known < kCodes) {
      table[known++] = {out + made, string.length + 1};
      if (known > 1 << width) ++width;
    }
    made += string.length;
  }
  return std::min(made, count);
}

}  // namespace pixlane::detail
