// An ordinary JPEG, as its headers describe it: 8 bits, Huffman codes, gray or three components,
// and chroma of full or half size in each direction.
#pragma once

#include <array>
#include <exception>
#include <optional>
#include <vector>

#include "codecs/jpeg/huffman.h"
#include "core/numbers.h"

namespace pixlane::detail::jpeg {

inline constexpr int kMostComponents = 3;
inline constexpr int kMostMcuBlocks = 10;

/// Thrown on finding that a picture's data is damaged, or is not as encoders write it. That is no
/// error yet: libjpeg-turbo must decide what the file means.
struct Irregular : std::exception {};

enum class Colours : uint8_t { kGray, kYcbcr, kRgb };

struct Component {
  int across = 1;  ///< Its blocks in an MCU, in each direction.
  int down = 1;
  int first_block = 0;  ///< In an MCU.
  int64_t height = 0;   ///< In samples.
  int64_t width = 0;
  QuantisationTable quantisation{};  ///< No value is above 32767.

  [[nodiscard]] int mcu_blocks() const { return across * down; }
  /// Which MCU holds block `x` of a row of blocks, and which of that MCU's columns it is in. These
  /// divide by `across`, which is 1 or 2.
  [[nodiscard]] int64_t mcu_of(int64_t x) const { return x >> (across - 1); }
  [[nodiscard]] int64_t column_of(int64_t x) const { return x & (across - 1); }
};

struct Scan {
  struct Part {
    int component = 0;
    HuffmanCode dc;  ///< Each is valid, or empty if the scan does not use it.
    HuffmanCode ac;
    /// The first part whose tables are the same as this one's.
    int first_alike = 0;
  };

  std::vector<Part> parts;
  int first = 0;  ///< The band of coefficients, in zigzag order.
  int last = 0;
  int low_bit = 0;       ///< How many low bits of each value it leaves out.
  bool refines = false;  ///< It adds one bit to values that earlier scans began.
  int64_t restart_interval = 0;
  ByteSpan data;  ///< From its first coded byte to the end of the file.
};

struct Picture {
  int64_t height = 0;
  int64_t width = 0;
  Colours colours = Colours::kGray;
  Description description;
  /// The first has a sample for each pixel, and the other two are sampled alike.
  std::vector<Component> components;
  /// libjpeg-turbo decodes so many rows at once: an MCU's height, or for gray maybe more. A row is
  /// given only once as much has been decoded as it would have, so that both meet the same damage.
  int64_t row_group = 0;
  bool is_progressive = false;
  std::vector<Scan> scans;  ///< Together they give every bit of every coefficient, once.
  ByteSpan header{};        ///< The file up to its first scan's data.

  [[nodiscard]] int64_t mcu_height() const { return int64_t{kBlockSide} * components[0].down; }
  [[nodiscard]] int64_t mcu_width() const { return int64_t{kBlockSide} * components[0].across; }
  [[nodiscard]] int64_t mcus_across() const { return divide_up(width, mcu_width()); }
  [[nodiscard]] int64_t mcus_down() const { return divide_up(height, mcu_height()); }
  [[nodiscard]] int64_t mcu_blocks() const {
    return components.back().first_block + components.back().mcu_blocks();
  }
  [[nodiscard]] bool halves_rows() const { return components.back().down < components[0].down; }
  [[nodiscard]] bool halves_columns() const {
    return components.back().across < components[0].across;
  }
  /// How far below a row libjpeg-turbo has looked, since it blends halved rows in pairs.
  [[nodiscard]] int64_t rows_ahead() const { return halves_rows() ? 2 : 0; }
  /// The first row of MCUs that a row of pixels needs.
  [[nodiscard]] int64_t first_mcu_row_for(int64_t y) const {
    return (halves_rows() && y > 0 ? y - 1 : y) / mcu_height();
  }
  [[nodiscard]] bool has_one_scan() const { return scans.size() == 1; }
};

/// Describes the file if it is ordinary, its headers are regular and it has an end marker. Any
/// other file gives nothing, and is left to libjpeg-turbo.
std::optional<Picture> ordinary_picture(ByteSpan file);

}  // namespace pixlane::detail::jpeg
