// The 64-bit FNV-1a hash. Saved states hold such hashes, so the results must never change.
#pragma once

#include <cstdint>
#include <string_view>

namespace pixlane::detail {

class Hash {
 public:
  /// Takes a whole word in one round, as if it were a byte.
  Hash& add(uint64_t word) {
    value_ = (value_ ^ word) * 0x100000001B3;
    return *this;
  }
  Hash& add(std::string_view bytes) {
    for (const char byte : bytes) add(static_cast<uint8_t>(byte));
    return *this;
  }
  [[nodiscard]] uint64_t value() const { return value_; }

 private:
  uint64_t value_ = 0xCBF29CE484222325;
};

inline uint64_t hash_of(std::string_view bytes) { return Hash().add(bytes).value(); }

}  // namespace pixlane::detail
