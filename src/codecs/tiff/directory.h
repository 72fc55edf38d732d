// A TIFF's directories of tags, read and written without libtiff. It cannot copy a tag that it does
// not know, and version 4.5 takes time in proportion to the square of their number to list them.
#pragma once

#include <tiff.h>

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "core/bytes.h"

namespace pixlane::detail {

/// A tag with its values, which are little-endian.
struct Tag {
  uint16_t number = 0;
  TIFFDataType type = TIFF_UNDEFINED;
  std::vector<std::byte> bytes{};
  /// The tags of the directory that this one points to, as the Exif tag does. It has no `bytes`.
  std::vector<Tag> children{};

  /// A rational is two integers.
  static Tag of_integers(uint16_t number, TIFFDataType type, std::span<const uint64_t> values);
  static Tag of_integer(uint16_t number, TIFFDataType type, int64_t value, int64_t repeats = 1);
  static Tag of_reals(uint16_t number, std::span<const double> values);
  static Tag of_bytes(uint16_t number, TIFFDataType type, ByteSpan bytes);
  static Tag of_text(uint16_t number, std::string_view text);
};

/// The memory that some tags take, which is more than they take in a file.
int64_t weight_of(std::span<const Tag> tags);

/// One directory's entries. Values are read as they are asked for, so the source must outlive it.
/// A tag whose values lie past the end of the file counts as absent. Threads may share one.
class TiffDirectory {
 public:
  /// These two return nothing if the directory is not whole, or cannot be one.
  static std::optional<TiffDirectory> first_of(const ByteSource& source);
  [[nodiscard]] std::optional<TiffDirectory> other_at(uint64_t offset) const;

  [[nodiscard]] const ByteSource& source() const { return *source_; }
  [[nodiscard]] bool is_big_endian() const { return big_endian_; }
  [[nodiscard]] uint64_t offset() const { return offset_; }
  /// Where the next directory is, or 0.
  [[nodiscard]] uint64_t next() const { return next_; }
  /// What the entries take in the file.
  [[nodiscard]] int64_t bytes() const { return std::ssize(entries_) * (4 + 2 * word_); }

  [[nodiscard]] std::vector<uint16_t> tag_numbers() const;
  [[nodiscard]] bool has(uint16_t number) const { return find(number) != nullptr; }
  [[nodiscard]] int64_t count(uint16_t number) const;
  [[nodiscard]] std::optional<Tag> tag(uint16_t number, int64_t most_values = INT64_MAX) const;
  /// The values of a tag of unsigned integers, or none.
  [[nodiscard]] std::vector<uint64_t> integers(uint16_t number,
                                               int64_t most_values = INT64_MAX) const;
  /// The first of them, held to 32 bits.
  [[nodiscard]] int64_t integer(uint16_t number, int64_t absent) const;
  /// The values of a tag of rationals, floats or unsigned integers, or none.
  [[nodiscard]] std::vector<double> reals(uint16_t number) const;
  /// Up to the first null.
  [[nodiscard]] std::string text(uint16_t number, int64_t most_bytes = INT64_MAX) const;
  /// The bytes that stand for `value` in a tag's first place, or in the header's link, and where.
  struct Patch {
    uint64_t at = 0;
    std::vector<std::byte> bytes{};
  };
  [[nodiscard]] Patch patch_of_tag(uint16_t number, uint64_t value) const;
  [[nodiscard]] Patch patch_to_come_first() const;

 private:
  struct Entry {
    uint16_t number;
    TIFFDataType type;
    int64_t count;
    uint64_t at;  // Where its values are.
    std::array<std::byte, 8> field;
  };

  TiffDirectory(const ByteSource& source, bool big_endian, int64_t word)
      : source_(&source), big_endian_(big_endian), word_(word) {}
  [[nodiscard]] const Entry* find(uint16_t number) const;
  [[nodiscard]] Patch patch(uint64_t at, uint64_t value, int64_t size) const;

  const ByteSource* source_;
  bool big_endian_;
  int64_t word_;  // The size of an offset.
  uint64_t offset_ = 0;
  uint64_t next_ = 0;
  std::vector<Entry> entries_;
};

/// A little-endian directory, ready to be stored.
struct StoredDirectory {
  std::vector<std::byte> bytes;  ///< Long values, then the entries, then a link of 0.
  int64_t entries_offset = 0;
};

/// For an even `offset` in the file. A classic file gets 32-bit values in place of 64-bit ones.
StoredDirectory lay_out_directory(std::span<const Tag> tags, int64_t offset, bool is_big);
/// An offset as a directory or the header has it.
std::vector<std::byte> link_to(int64_t offset, bool is_big);
std::vector<std::byte> tiff_header(int64_t first_directory, bool is_big);

}  // namespace pixlane::detail
