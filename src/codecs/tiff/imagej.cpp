#include "codecs/tiff/imagej.h"

#include <algorithm>
#include <cstring>
#include <initializer_list>

#include "core/fail.h"
#include "core/text.h"

namespace pixlane::detail {
namespace {

// Four letters each, as numbers in the file's byte order.
constexpr uint32_t kExtrasMark = 0x494A494A;    // "IJIJ"
constexpr uint32_t kInfoExtra = 0x696E666F;     // "info", in UTF-16.
constexpr uint32_t kLabelsExtra = 0x6C61626C;   // "labl", likewise, one for each image.
constexpr uint32_t kRangesExtra = 0x72616E67;   // "rang", the channels' display ranges, in doubles.
constexpr uint32_t kColoursExtra = 0x6C757473;  // "luts", one for each channel.

void swap_bytes(std::vector<std::byte>& block, ptrdiff_t size) {
  for (auto at = block.begin(); block.end() - at >= size; at += size) std::reverse(at, at + size);
}

class KeyLines {
 public:
  explicit KeyLines(std::string_view text) : text_(fmt::format("\n{}", text)) {
    if (!text_.ends_with('\n')) text_ += '\n';
  }

  [[nodiscard]] std::string get(std::string_view key) const {
    const auto [start, size] = find(key);
    if (size == 0) return "";
    return std::string(trim(std::string_view(text_).substr(start, size).substr(key.size() + 1)));
  }
  template <class T>
  [[nodiscard]] T number(std::string_view key, T absent) const {
    return parse_whole_text<T>(get(key)).value_or(absent);
  }
  /// An empty value removes the line.
  void set(std::string_view key, std::string_view value) {
    const auto [start, size] = find(key);
    text_.replace(start, size, value.empty() ? "" : fmt::format("{}={}\n", key, value));
  }
  void remove(std::initializer_list<std::string_view> keys) {
    for (const std::string_view key : keys) set(key, "");
  }
  [[nodiscard]] std::string text() const { return text_.substr(1); }

 private:
  /// The line with its end, or an empty one after the last.
  [[nodiscard]] std::pair<size_t, size_t> find(std::string_view key) const {
    const size_t at = text_.find(fmt::format("\n{}=", key));
    if (at == std::string::npos) return {text_.size(), 0};
    return {at + 1, text_.find('\n', at + 1) - at};
  }

  std::string text_;
};

/// The scale itself is in the resolution's tags.
void follow_geometry(KeyLines& lines, const PageChange& change, bool has_dpi) {
  if (change.swaps_axes() && !lines.get("yunit").empty()) {
    const std::string across = lines.get("unit");
    if (lines.get("zunit").empty()) lines.set("zunit", across);
    lines.set("unit", lines.get("yunit"));
    lines.set("yunit", across);
  }
  if (has_dpi && !lines.get("unit").empty()) {
    if (lines.get("zunit").empty()) lines.set("zunit", lines.get("unit"));
    lines.set("unit", "inch");
    lines.remove({"yunit"});
  }
  if (!change.is_affine()) {
    lines.remove({"unit", "yunit", "xorigin", "yorigin"});
  } else if (!lines.get("xorigin").empty() || !lines.get("yorigin").empty()) {
    const auto [x, y] = change.point(lines.number("xorigin", 0.0), lines.number("yorigin", 0.0));
    lines.set("xorigin", fmt::format("{:.12g}", x));
    lines.set("yorigin", fmt::format("{:.12g}", y));
  }
}

/// The first block lists each type with its count. Overlays and selections are in the old pixels,
/// and are never read.
void add_extras(const TiffStack& stack, const PageChange& change, bool is_whole,
                std::vector<Tag>& tags) {
  std::vector<uint32_t> header{kExtrasMark};
  std::vector<uint64_t> sizes{0};
  std::vector<std::byte> blocks;
  for (const auto& [type, bytes] : stack.extras) {
    if ((type != kInfoExtra && !is_whole) || (type == kRangesExtra && !change.values_hold) ||
        (type == kColoursExtra && change.before.samples != change.after.samples)) {
      continue;
    }
    if (header.size() == 1 || header[header.size() - 2] != type) {
      header.insert(header.end(), {type, 0});
    }
    ++header.back();
    sizes.push_back(bytes.size());
    blocks.insert(blocks.end(), bytes.begin(), bytes.end());
  }
  if (header.size() == 1) return;
  const ByteSpan start = std::as_bytes(std::span(header));
  sizes[0] = start.size();
  blocks.insert(blocks.begin(), start.begin(), start.end());
  tags.push_back(Tag::of_integers(kImageJSizesTag, TIFF_LONG, sizes));
  tags.push_back({kImageJExtrasTag, TIFF_BYTE, std::move(blocks)});
}

}  // namespace

bool is_imagej(std::string_view description) {
  return description.starts_with("ImageJ=") || description.starts_with("SCIFIO=");
}

int64_t imagej_images(std::string_view description) {
  return KeyLines(description).number<int64_t>("images", 1);
}

void read_imagej_extras(const TiffDirectory& first, TiffStack& stack) {
  const std::vector<uint64_t> sizes = first.integers(kImageJSizesTag);
  const std::optional<Tag> all = first.tag(kImageJExtrasTag);
  if (!all) return;
  ByteSpan unread = all->bytes;
  size_t taken = 0;
  // Returns the next block, little-endian if its values have `size` bytes.
  const auto take = [&](ptrdiff_t size) -> std::optional<std::vector<std::byte>> {
    if (taken == sizes.size() || sizes[taken] > unread.size()) return std::nullopt;
    const ByteSpan stored = unread.first(sizes[taken++]);
    unread = unread.subspan(stored.size());
    std::vector<std::byte> block(stored.begin(), stored.end());
    if (first.is_big_endian()) swap_bytes(block, size);
    return block;
  };
  const std::optional<std::vector<std::byte>> start = take(4);
  if (!start || start->size() < 4) return;
  std::vector<uint32_t> header(start->size() / 4);
  std::memcpy(header.data(), start->data(), 4 * header.size());
  for (size_t at = 1; header[0] == kExtrasMark && at + 1 < header.size(); at += 2) {
    const uint32_t type = header[at];
    const bool is_text = type == kInfoExtra || type == kLabelsExtra;
    const ptrdiff_t size = type == kRangesExtra ? 8 : 1;
    for (uint32_t i = 0; i < header[at + 1]; ++i) {
      std::optional<std::vector<std::byte>> block = take(is_text ? 2 : size);
      if (!block) return;
      if (is_text || type == kRangesExtra || type == kColoursExtra) {
        stack.extras.emplace_back(type, *std::move(block));
      }
    }
  }
}

void add_imagej_tags(const TiffStack& stack, const PageChange& change, int64_t pages, bool has_dpi,
                     std::vector<Tag>& tags) {
  KeyLines lines(*stack.description);
  const auto count = [&](std::string_view key) {
    return static_cast<double>(lines.number<int64_t>(key, 1));
  };
  const auto written = static_cast<double>(pages);
  const double planes = count("slices") * count("frames");
  // Bio-Formats may call each page's samples its channels.
  const bool counts_samples =
      planes == written && count("channels") == static_cast<double>(change.before.samples);
  const bool is_whole = counts_samples || planes * count("channels") == written ||
                        (planes * count("channels") == 1 && count("images") == written);
  if (!is_whole) {
    lines.remove({"channels", "slices", "frames", "hyperstack", "mode", "loop"});
  } else if (counts_samples && change.before.samples > 1) {
    lines.set("channels", std::to_string(change.after.samples));
  }
  if (!is_whole || !lines.get("images").empty()) lines.set("images", std::to_string(pages));
  follow_geometry(lines, change, has_dpi);
  // These are the display range, and the function from values to their unit.
  if (!change.values_hold) {
    lines.remove({"min", "max", "cf", "c0", "c1", "c2", "c3", "c4", "vunit", "zeroclip"});
  }
  tags.push_back(Tag::of_text(TIFFTAG_IMAGEDESCRIPTION, lines.text()));
  add_extras(stack, change, is_whole, tags);
}

}  // namespace pixlane::detail
