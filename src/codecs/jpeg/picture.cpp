#include "codecs/jpeg/picture.h"

#include <algorithm>

#include "codecs/jpeg/unstuff.h"
#include "pixlane/error.h"

namespace pixlane::detail::jpeg {
namespace {

/// As in libjpeg-turbo.
constexpr int64_t kLongestSide = 65500;
/// Encoders write about ten. Each takes tables and a window of its own.
constexpr size_t kMostScans = 64;
constexpr int kUnscanned = -1;

/// libjpeg-turbo's guess, since the standard has no way to say.
std::optional<Colours> colours_of(const Definitions& defined) {
  const auto& components = defined.frame.components;
  if (components.size() == 1) return Colours::kGray;
  if (components.size() != kMostComponents) return std::nullopt;
  if (defined.description.is_jfif) return Colours::kYcbcr;
  if (const std::optional<int> transform = defined.description.adobe_transform) {
    if (*transform > 1) return std::nullopt;
    return *transform == 0 ? Colours::kRgb : Colours::kYcbcr;
  }
  const bool spells_rgb =
      components[0].id == 'R' && components[1].id == 'G' && components[2].id == 'B';
  return spells_rgb ? Colours::kRgb : Colours::kYcbcr;
}

bool has_ordinary_sampling(const Frame& frame) {
  const auto& all = frame.components;
  const int most = all.size() == 1 ? 4 : 2;
  const bool in_range = std::ranges::all_of(all, [&](const Frame::Component& one) {
    return one.across >= 1 && one.across <= std::min(all[0].across, most) && one.down >= 1 &&
           one.down <= std::min(all[0].down, most);
  });
  return in_range &&
         (all.size() == 1 || (all[1].across == all[2].across && all[1].down == all[2].down));
}

/// Makes a picture from a frame, and then adds its scans. Each step says whether all is ordinary.
class Builder {
 public:
  explicit Builder(const Definitions& defined) : defined_(defined) {
    for (auto& bits : low_bits_) bits.fill(kUnscanned);
  }

  bool add_frame() {
    const Frame& frame = defined_.frame;
    const std::optional<Colours> colours = colours_of(defined_);
    if (!colours || frame.marker == kLosslessFrame || frame.precision != 8 ||
        std::min(frame.height, frame.width) < 1 ||
        std::max(frame.height, frame.width) > kLongestSide || !has_ordinary_sampling(frame)) {
      return false;
    }
    picture_ = {.height = frame.height,
                .width = frame.width,
                .colours = *colours,
                .description = defined_.description,
                .components = {},
                .row_group = int64_t{kBlockSide} * frame.components[0].down,
                .is_progressive = frame.marker == kProgressiveFrame,
                .scans = {}};
    // A lone component's MCU is one block, whatever its factors.
    const bool is_alone = *colours == Colours::kGray;
    const Frame::Component& full = frame.components[0];
    int blocks = 0;
    for (const Frame::Component& stated : frame.components) {
      picture_.components.push_back({is_alone ? 1 : stated.across, is_alone ? 1 : stated.down,
                                     blocks,
                                     divide_up<int64_t>(frame.height * stated.down, full.down),
                                     divide_up<int64_t>(frame.width * stated.across, full.across)});
      blocks += picture_.components.back().mcu_blocks();
    }
    return blocks <= kMostMcuBlocks;
  }

  bool add_scan(ByteSpan data) {
    const ScanHeader& header = defined_.scan;
    if (!defined_.is_regular || picture_.scans.size() == kMostScans || !has_valid_band(header)) {
      return false;
    }
    picture_.scans.push_back({{},
                              header.first,
                              header.last,
                              header.low_bit,
                              header.high_bit != 0,
                              defined_.restart_interval,
                              data});
    return !header.components.empty() &&
           std::ranges::all_of(header.components, [&](const auto& one) { return add_part(one); });
  }

  [[nodiscard]] bool is_complete() const {
    return std::all_of(
        low_bits_.begin(), low_bits_.begin() + std::ssize(picture_.components),
        [](const auto& bits) { return std::ranges::count(bits, 0) == kBlockValues; });
  }

  void set_header(ByteSpan header) { picture_.header = header; }
  Picture take() { return std::move(picture_); }

 private:
  [[nodiscard]] bool has_valid_band(const ScanHeader& scan) const {
    if (!picture_.is_progressive) {
      return scan.first == 0 && scan.last == kBlockValues - 1 && scan.high_bit == 0 &&
             scan.low_bit == 0;
    }
    const bool is_band = scan.first == 0 ? scan.last == 0
                                         : scan.first <= scan.last && scan.last < kBlockValues &&
                                               scan.components.size() == 1;
    return is_band && scan.low_bit < kLargestAcSize &&
           (scan.high_bit == 0 || scan.high_bit == scan.low_bit + 1);
  }

  bool add_part(const ScanHeader::Component& stated) {
    Scan& scan = picture_.scans.back();
    const auto& all = defined_.frame.components;
    const auto c =
        static_cast<int>(std::ranges::find(all, stated.id, &Frame::Component::id) - all.begin());
    const bool in_order = scan.parts.empty() || c > scan.parts.back().component;
    if (c == std::ssize(all) || !in_order || !follows_earlier_scans(c, scan)) return false;

    const auto& listed = defined_.scan.components;
    const auto alike = std::ranges::find_if(listed, [&](const ScanHeader::Component& other) {
      return other.dc_slot == stated.dc_slot && other.ac_slot == stated.ac_slot;
    });
    Scan::Part& part = scan.parts.emplace_back();
    part.component = c;
    part.first_alike = static_cast<int>(alike - listed.begin());
    const bool has_dc = scan.first == 0 && !scan.refines;
    return (!has_dc || (take_code(defined_.dc_tables, stated.dc_slot, 15, part.dc) &&
                        take_quantisation(all[c].quantisation_slot, picture_.components[c]))) &&
           (scan.last == 0 || take_code(defined_.ac_tables, stated.ac_slot, 255, part.ac));
  }

  /// Whether the scan gives component `c` the bits that come next. It notes that it has them.
  bool follows_earlier_scans(int c, const Scan& scan) {
    if (scan.first > 0 && low_bits_[c][0] == kUnscanned) return false;
    const int expected = scan.refines ? scan.low_bit + 1 : kUnscanned;
    for (int k = scan.first; k <= scan.last; ++k) {
      if (std::exchange(low_bits_[c][k], scan.low_bit) != expected) return false;
    }
    return true;
  }

  static bool take_code(const std::array<HuffmanTable, 4>& tables, int slot, int largest_symbol,
                        HuffmanCode& code) {
    if (slot >= std::ssize(tables)) return false;
    const ByteSpan symbols = tables[slot].symbols;
    code = HuffmanCode(tables[slot]);
    return code.is_valid() && !symbols.empty() &&
           std::to_integer<int>(std::ranges::max(symbols)) <= largest_symbol;
  }

  /// A component keeps the table that was in its slot at its first scan.
  bool take_quantisation(int slot, Component& component) const {
    if (slot >= std::ssize(defined_.quantisation)) return false;
    const std::optional<QuantisationTable>& table = defined_.quantisation[slot];
    if (table) component.quantisation = *table;
    return table && std::ranges::max(*table) <= INT16_MAX;
  }

  const Definitions& defined_;
  Picture picture_;
  /// For each component and coefficient, how many low bits are still to come.
  std::array<std::array<int, kBlockValues>, kMostComponents> low_bits_{};
};

}  // namespace

std::optional<Picture> ordinary_picture(ByteSpan file) try {
  ByteSpan unread = file.subspan(kStartMarkerBytes);
  Definitions defined;
  Builder builder(defined);
  if (!defined.read_to_scan(unread) || !builder.add_frame() || !builder.add_scan(unread)) {
    return std::nullopt;
  }
  builder.set_header(file.first(file.size() - unread.size()));
  // What follows a lone scan cannot change a pixel, so it is not looked for.
  if (builder.is_complete()) {
    return has_end_marker(unread) ? std::optional(builder.take()) : std::nullopt;
  }
  for (unread = after_scan(unread); defined.read_to_scan(unread); unread = after_scan(unread)) {
    if (!builder.add_scan(unread)) return std::nullopt;
  }
  return defined.is_regular && builder.is_complete() ? std::optional(builder.take()) : std::nullopt;
} catch (const DecodeError&) {
  return std::nullopt;
}

}  // namespace pixlane::detail::jpeg
