// A halftone's pixels as the numbers of its inks, in as few bits as hold them.
#pragma once

#include <array>

#include "core/inks.h"
#include "core/metadata.h"
#include "core/views.h"
#include "pixlane/files.h"

namespace pixlane::detail {

inline bool is_halftone(const WriteOptions& options) {
  return options.levels || !options.palette.entries.empty();
}

/// Two levels, unless the options say otherwise.
inline Inks inks_of(const WriteOptions& options) {
  return {options.levels.value_or(2), options.palette};
}

/// Whether the options are for a halftone in black and white.
bool is_bilevel(const WriteOptions& options);

/// 1, 2, 4 or 8.
int bits_for(const Inks& inks);

class Packer {
 public:
  /// Throws unless an image of `shape` can be made of the inks. `objection` is to a pixel that is
  /// none of them, and must outlive this.
  Packer(const Shape& shape, const Inks& inks, BitOrder order = BitOrder::kMsbFirst,
         std::string_view objection = "that is not among the levels or in the palette");

  [[nodiscard]] int64_t row_bytes() const;
  /// Packs one row of a packed image, and fills its last byte with zeros. Throws if a pixel is not
  /// an ink.
  void pack(const std::byte* row, std::byte* to) const;

 private:
  static constexpr size_t kSlots = 1024;

  [[nodiscard]] size_t slot_of(int32_t word) const;
  template <int kBits, class NumberAt>
  void pack_numbers(const NumberAt& number_at, std::byte* to) const;

  Shape shape_;
  int bits_;
  BitOrder order_;
  std::string_view objection_;
  /// A hash table, where a gray has its own slot. An empty slot has -1 in both.
  std::array<int32_t, kSlots> words_;
  std::array<int32_t, kSlots> numbers_;
};

/// Whether `path` is named for raw bits.
bool is_raw(const std::filesystem::path& path);
/// Packed rows, with nothing before or after them.
std::vector<std::byte> encode_raw(const ImageView& image, const Metadata& metadata,
                                  const WriteOptions& options);

}  // namespace pixlane::detail
