// From the numbers that files store to the three types that images have.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "core/metadata.h"
#include "pixlane/image.h"

namespace pixlane::detail {

struct SampleType {
  using Kind = NumberKind;

  Kind kind = Kind::kUnsigned;
  /// Samples that are not whole bytes are packed, from the top bit down.
  int bits = 8;
  bool big_endian = false;
  /// The unsigned value that means white, or 0 for the greatest that fits.
  uint32_t white = 0;

  /// Such as "16-bit signed".
  [[nodiscard]] std::string name() const;
};

/// Of every `stored` samples, the first `used` go on into the image. The others, such as an alpha
/// channel that the mode drops, may have any value.
struct UsedSamples {
  int64_t used = 1;
  int64_t stored = 1;
};

/// Scales samples to uint8, or if `native` keeps the values of those deeper than 8 bits: in uint16
/// if they are unsigned and fit, and otherwise in float32.
class SampleConverter {
 public:
  SampleConverter() = default;
  SampleConverter(const SampleType& type, bool native);

  [[nodiscard]] DType dtype() const { return dtype_; }
  /// Throws if such samples cannot be converted.
  void check() const;
  /// Neither pointer need be aligned. Throws on an integer that float32 would change. Throws
  /// `OutOfRange` if a float that is used is to become uint8, and is far outside 0 to 1.
  void convert(const std::byte* from, int64_t count, std::byte* to, UsedSamples use = {}) const;

 private:
  [[nodiscard]] bool is_level() const;
  void convert_levels(const std::byte* from, int64_t count, std::byte* to) const;
  template <class Stored>
  void convert_numbers(const std::byte* from, int64_t count, std::byte* to, UsedSamples use) const;

  SampleType type_;
  DType dtype_ = DType::kUint8;
  std::vector<uint8_t> scaled_;  // By stored value. Empty where none is needed.
};

/// Indices of 1 to 8 bits, a byte for each.
void unpack_indices(const std::byte* from, int bits, int64_t count, uint8_t* to);

/// Packs values into up to 15 bits each, from the top bit down, and fills the last byte with zeros.
/// A value that does not fit becomes the greatest that does.
void pack_samples(const uint16_t* values, int bits, int64_t count, std::byte* to);

/// Entries that are never set are opaque black.
class Palette {
 public:
  using Colour = std::array<uint8_t, 4>;  ///< RGBA.

  explicit Palette(size_t size = 256) : colours_(size, {0, 0, 0, 255}) {}

  Colour& operator[](size_t index) { return colours_[index]; }
  [[nodiscard]] bool is_gray() const;
  /// Writes the first 1, 3 or 4 channels of each colour. `Index` is uint8_t or uint16_t, and no
  /// index may be past the size.
  template <class Index>
  void expand(const Index* indices, int64_t count, int channels, std::byte* to) const;

 private:
  std::vector<Colour> colours_;
};

}  // namespace pixlane::detail
