#include "io/jpeg_lossless.h"

#include <algorithm>
#include <array>
#include <optional>

#include "core/fail.h"
#include "io/exif.h"
#include "io/row_decoder.h"
#include "io/samples.h"

namespace pixlane::detail {
namespace {

using namespace std::string_view_literals;

constexpr int kFirstFrame = 0xC0;
constexpr int kLosslessFrame = 0xC3;
constexpr int kHuffmanTables = 0xC4;
constexpr int kFirstRestart = 0xD0;
constexpr int kEnd = 0xD9;
constexpr int kScan = 0xDA;
constexpr int kRestartInterval = 0xDD;
constexpr int kJfif = 0xE0;
constexpr int kExif = 0xE1;
constexpr int kAdobe = 0xEE;

[[noreturn]] void fail_truncated() { fail<DecodeError>("the JPEG is truncated"); }
[[noreturn]] void fail_damaged(std::string_view why) {
  fail<DecodeError>("the JPEG is damaged: {}", why);
}

int byte_at(ByteSpan segment, size_t at) {
  if (at >= segment.size()) fail_damaged("a segment is too short");
  return std::to_integer<int>(segment[at]);
}

int word_at(ByteSpan segment, size_t at) {
  return byte_at(segment, at) << 8 | byte_at(segment, at + 1);
}

struct Segment {
  int marker;
  ByteSpan data;
};

/// Takes the segment that `unread` starts with, if a whole one is there.
std::optional<Segment> take_segment(ByteSpan& unread) {
  const size_t at = as_text(unread).find_first_not_of('\xFF');
  if (at == 0 || at == std::string_view::npos) return std::nullopt;
  const int marker = byte_at(unread, at);
  if (marker >= kFirstRestart && marker <= kEnd) {
    unread = unread.subspan(at + 1);
    return Segment{marker, {}};
  }
  const size_t length = unread.size() < at + 3 ? 0 : word_at(unread, at + 1);
  if (length < 2 || length > unread.size() - at - 1) return std::nullopt;
  const Segment segment{marker, unread.subspan(at + 3, length - 2)};
  unread = unread.subspan(at + 1 + length);
  return segment;
}

/// A scan's bits. It takes a byte only when it needs one, so it stops just before a marker.
class Bits {
 public:
  explicit Bits(ByteSpan& unread) : unread_(unread) {}

  int next() {
    if (left_ == 0) {
      if (unread_.empty()) fail_truncated();
      byte_ = std::to_integer<int>(unread_[0]);
      if (byte_ == 0xFF && unread_.size() == 1) fail_truncated();
      if (byte_ == 0xFF && unread_[1] != std::byte{0}) fail_damaged("a scan ends early");
      unread_ = unread_.subspan(byte_ == 0xFF ? 2 : 1);
      left_ = 8;
    }
    return byte_ >> --left_ & 1;
  }

  void align() { left_ = 0; }

 private:
  ByteSpan& unread_;
  int byte_ = 0;
  int left_ = 0;
};

struct HuffmanTable {
  std::array<int, 16> counts{};  ///< Of the codes of each length.
  ByteSpan symbols;

  /// A code gives the number of bits that follow it.
  [[nodiscard]] int read_difference(Bits& bits) const {
    const int size = read_symbol(bits);
    if (size > 16) fail_damaged("a difference is too long");
    if (size == 0 || size == 16) return size == 0 ? 0 : 32768;
    int value = 0;
    for (int i = 0; i < size; ++i) value = value << 1 | bits.next();
    return value >> (size - 1) != 0 ? value : value - (1 << size) + 1;
  }

  /// The codes of one length are consecutive, and follow those that are shorter.
  [[nodiscard]] int read_symbol(Bits& bits) const {
    int past_shorter = 0;
    int first = 0;
    for (const int count : counts) {
      past_shorter = past_shorter << 1 | bits.next();
      if (past_shorter < count) return byte_at(symbols, first + past_shorter);
      past_shorter -= count;
      first += count;
    }
    fail_damaged("bad Huffman code");
  }
};

int predict(int predictor, int left, int up, int corner) {
  switch (predictor) {
    case 1: return left;
    case 2: return up;
    case 3: return corner;
    case 4: return left + up - corner;
    case 5: return left + ((up - corner) >> 1);
    case 6: return up + ((left - corner) >> 1);
    default: return (left + up) >> 1;
  }
}

class LosslessDecoder final : public RowDecoder {
 public:
  LosslessDecoder(ByteSpan bytes, const DecoderOptions& options)
      : unread_(bytes), partial_(options.partial) {
    find_scan();
    depth_ = byte_at(frame_, 0);
    const int channels = byte_at(frame_, 5);
    if (depth_ < 2 || depth_ > 16 || word_at(frame_, 3) == 0) {
      fail_damaged("its frame is not valid");
    }
    bool plain = (channels == 1 || (channels == 3 && !is_ycbcr_)) && word_at(frame_, 1) > 0;
    for (int c = 0; c < channels && plain; ++c) {
      components_.push_back({byte_at(frame_, 6 + 3 * c)});
      plain = channels == 1 || byte_at(frame_, 7 + 3 * c) == 0x11;
    }
    if (!plain) {
      fail<Unsupported>("lossless JPEG is supported only as gray or RGB, of a stated height");
    }
    converter_ =
        SampleConverter({.bits = 16, .white = (1U << depth_) - 1}, options.native && depth_ > 8);
    declare({"jpeg", word_at(frame_, 1), word_at(frame_, 3), channels, depth_, colour_of(channels),
             orientation_},
            channels, converter_.dtype());
  }

  std::string examine_rest() override {
    if (unread_.size() < 2) return "it has no end marker";
    while (const auto segment = take_segment(unread_)) {
      if (segment->marker == kEnd) return "";
    }
    fail_damaged("bytes are left over after its last scan");
  }

 private:
  struct Component {
    int id = 0;
    int64_t rows = 0;  ///< How many are decoded.
    int shift = 0;     ///< The low bits that the encoder dropped.
    const HuffmanTable* table = nullptr;
  };

  /// Reads segments up to the next scan's header.
  void find_scan() {
    for (;;) {
      const auto segment = take_segment(unread_);
      if (!segment && (unread_.empty() || unread_[0] == std::byte{0xFF})) fail_truncated();
      if (!segment || segment->marker == kEnd) fail_damaged("a scan is missing");
      const ByteSpan data = segment->data;
      const std::string_view text = as_text(data);
      switch (segment->marker) {
        case kScan: scan_ = data; return;
        case kLosslessFrame: frame_ = data; break;
        case kHuffmanTables: read_tables(data); break;
        case kRestartInterval: interval_ = word_at(data, 0); break;
        case kJfif: is_ycbcr_ |= text.starts_with("JFIF"); break;
        case kAdobe: is_ycbcr_ |= text.starts_with("Adobe") && !text.ends_with('\0'); break;
        case kExif:
          orientation_ = text.starts_with("Exif\0"sv) ? exif_orientation(data) : orientation_;
          break;
        default: break;
      }
    }
  }

  void read_tables(ByteSpan data) {
    while (!data.empty()) {
      HuffmanTable table;
      size_t total = 0;
      for (size_t i = 0; i < table.counts.size(); ++i) {
        total += table.counts[i] = byte_at(data, 1 + i);
      }
      if (total > data.size() - 17) fail_damaged("a segment is too short");
      table.symbols = data.subspan(17, total);
      if (const size_t slot = byte_at(data, 0); slot < tables_.size()) tables_[slot] = table;
      data = data.subspan(17 + total);
    }
  }

  /// The channels that the current scan holds. No channel may be in two.
  std::vector<int64_t> scanned_channels() {
    const int count = byte_at(scan_, 0);
    std::vector<int64_t> channels;
    for (int i = 0; i < count; ++i) {
      const auto found = std::ranges::find(components_, byte_at(scan_, 1 + 2 * i), &Component::id);
      if (found == components_.end() || found->table != nullptr) {
        fail_damaged("a scan is not valid");
      }
      found->table = &tables_[byte_at(scan_, 2 + 2 * i) >> 4 & 3];
      found->shift = byte_at(scan_, 3 + 2 * count) & 15;
      if (found->shift >= depth_) fail_damaged("a scan is not valid");
      channels.push_back(found - components_.begin());
    }
    return channels;
  }

  [[nodiscard]] uint16_t* row(int64_t y) const {
    return reinterpret_cast<uint16_t*>(samples_.data()) + y * shape().width * shape().channels;
  }

  /// The first row, and the first after a restart, have nothing above to predict from.
  void read_scan_row(Bits& bits, std::span<const int64_t> channels, int predictor, int64_t y,
                     bool first) {
    const int64_t step = shape().channels;
    uint16_t* const here = row(y);
    const uint16_t* const above = first ? here : row(y - 1);
    for (int64_t x = 0; x < shape().width; ++x) {
      for (const int64_t c : channels) {
        const Component& component = components_[c];
        const int shift = component.shift;
        const int64_t i = x * step + c;
        int guess = 0;
        if (x == 0) {
          guess = (first ? 1 << (depth_ - 1) : above[i]) >> shift;
        } else if (first) {
          guess = here[i - step] >> shift;
        } else {
          guess = predict(predictor, here[i - step] >> shift, above[i] >> shift,
                          above[i - step] >> shift);
        }
        const int value = (guess + component.table->read_difference(bits)) & 0xFFFF;
        if (value >> (depth_ - shift) != 0) fail_damaged("a sample is out of range");
        here[i] = static_cast<uint16_t>(value << shift);
      }
    }
    for (const int64_t c : channels) ++components_[c].rows;
  }

  void read_scan() {
    const std::vector<int64_t> channels = scanned_channels();
    const int predictor = byte_at(scan_, 1 + 2 * channels.size());
    if (channels.empty() || predictor < 1 || predictor > 7 || interval_ % shape().width != 0) {
      fail_damaged("a scan is not valid");
    }
    const int64_t run = interval_ > 0 ? interval_ / shape().width : shape().height;
    Bits bits(unread_);
    for (int64_t y = 0; y < shape().height; ++y) {
      InterruptScope::poll();
      if (y > 0 && y % run == 0) {
        bits.align();
        if (unread_.size() < 2) fail_truncated();
        const auto restart = take_segment(unread_);
        if (!restart || restart->marker != kFirstRestart + (y / run - 1) % 8) {
          fail_damaged("a restart marker is missing");
        }
      }
      read_scan_row(bits, channels, predictor, y, y % run == 0);
    }
  }

  void prepare(const Rect& /*needed*/, Rect& /*delivered*/) override {
    const int64_t count = shape().height * shape().width * shape().channels;
    // Each sample takes at least one bit.
    if (count > 8 * std::ssize(unread_) && !partial_) fail_truncated();
    samples_ = Buffer(2 * count);
    std::fill_n(row(0), partial_ ? count : 0, 0);
    try {
      for (read_scan(); std::ranges::count(components_, 0, &Component::rows) > 0; read_scan()) {
        find_scan();
      }
    } catch (const DecodeError&) {
      if (!partial_) throw;
    }
  }

  bool read_row(int64_t y, std::byte* to) override {
    converter_.convert(reinterpret_cast<const std::byte*>(row(y)), shape().width * shape().channels,
                       to);
    return true;
  }

  ByteSpan unread_;
  bool partial_;
  ByteSpan frame_;
  ByteSpan scan_;
  int depth_ = 0;
  int orientation_ = 1;
  bool is_ycbcr_ = false;
  int64_t interval_ = 0;
  std::array<HuffmanTable, 4> tables_;
  std::vector<Component> components_;
  SampleConverter converter_;
  Buffer samples_;
};

}  // namespace

bool is_lossless_jpeg(ByteSpan bytes) {
  while (const auto segment = take_segment(bytes)) {
    if (segment->marker >= kFirstFrame && segment->marker < kLosslessFrame) return false;
    if (segment->marker == kLosslessFrame) return true;
  }
  return as_text(bytes).starts_with("\xFF\xC3");  // The file may end within the frame.
}

std::unique_ptr<Decoder> open_lossless_jpeg(ByteSpan bytes, const DecoderOptions& options) {
  return open_as<LosslessDecoder>(bytes, options);
}

}  // namespace pixlane::detail
