// Huffman codes, and what their symbols mean in a scan of DCT coefficients.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "codecs/jpeg/markers.h"
#include "codecs/jpeg/rules.h"

namespace pixlane::detail::jpeg {

/// What to add to the `size` bits that follow a code to get their value. They are positive if they
/// start with 1.
constexpr int value_bias(int size, bool starts_with_one) {
  return size == 0 || starts_with_one ? 0 : 1 - (1 << size);
}

struct Codeword {
  int symbol = 0;
  int length = 0;  ///< 0 if there is no such code.
};

/// A table's codes. Those of one length are consecutive numbers, and follow the shorter ones.
class HuffmanCode {
 public:
  HuffmanCode() = default;
  explicit HuffmanCode(const HuffmanTable& table) : symbols_(table.symbols) {
    int code = 0;
    int index = 0;
    for (int i = 0; i < kLongestCode; ++i, code *= 2) {
      first_symbol_[i] = index - code;
      code += table.counts[i];
      index += table.counts[i];
      limits_[i] = code << (kLongestCode - 1 - i);
    }
  }

  /// Whether every code fits its length, and none is all ones, as the standard requires.
  [[nodiscard]] bool is_valid() const { return limits_.back() < 1 << kLongestCode; }

  /// The code that these 16 bits start with. It is quickest for the long ones, which no table
  /// holds.
  [[nodiscard]] Codeword find(int bits) const {
    if (bits >= limits_.back()) return {};
    int length = kLongestCode;
    while (length > 1 && bits < limits_[length - 2]) --length;
    return {symbol_of(bits >> (kLongestCode - length), length), length};
  }

  /// A symbol's first code and its length, which is 0 if it has none.
  [[nodiscard]] std::pair<int, int> code_of(int symbol) const {
    const auto index =
        std::ranges::find(symbols_, static_cast<std::byte>(symbol)) - symbols_.begin();
    for (int length = 1; length <= kLongestCode; ++length) {
      const int code = static_cast<int>(index) - first_symbol_[length - 1];
      if (code < limits_[length - 1] >> (kLongestCode - length)) return {code, length};
    }
    return {};
  }

  /// Calls `visit(code, codeword)` for each code of up to `longest` bits, in rising order. The
  /// table must be valid.
  template <class Visit>
  void for_each(int longest, const Visit& visit) const {
    for (int length = 1, code = 0; length <= longest; ++length, code *= 2) {
      for (; code < limits_[length - 1] >> (kLongestCode - length); ++code) {
        visit(code, Codeword{symbol_of(code, length), length});
      }
    }
  }

  /// These three are what a device searches.
  [[nodiscard]] const std::array<int, kLongestCode>& limits() const { return limits_; }
  [[nodiscard]] const std::array<int, kLongestCode>& first_symbols() const { return first_symbol_; }
  [[nodiscard]] ByteSpan symbols() const { return symbols_; }

 private:
  [[nodiscard]] int symbol_of(int code, int length) const {
    return std::to_integer<int>(symbols_[first_symbol_[length - 1] + code]);
  }

  /// For each length, the least 16 bits that start with no code so short.
  std::array<int, kLongestCode> limits_{};
  /// For each length, what to add to a code to get its symbol's index.
  std::array<int, kLongestCode> first_symbol_{};
  ByteSpan symbols_;
};

}  // namespace pixlane::detail::jpeg
