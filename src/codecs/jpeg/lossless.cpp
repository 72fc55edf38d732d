#include "codecs/jpeg/lossless.h"

#include <algorithm>
#include <array>
#include <optional>

#include "codecs/jpeg/huffman.h"
#include "codecs/row_decoder.h"
#include "codecs/samples.h"
#include "core/fail.h"

namespace pixlane::detail {
namespace {

using namespace jpeg;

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

/// The codes of one length are consecutive, and follow those that are shorter.
int read_symbol(const HuffmanTable& table, Bits& bits) {
  int past_shorter = 0;
  int first = 0;
  for (const int count : table.counts) {
    past_shorter = past_shorter << 1 | bits.next();
    if (past_shorter < count) return std::to_integer<int>(table.symbols[first + past_shorter]);
    past_shorter -= count;
    first += count;
  }
  fail_damaged("bad Huffman code");
}

/// A code gives the number of bits that follow it.
int read_difference(const HuffmanTable& table, Bits& bits) {
  const int size = read_symbol(table, bits);
  if (size > 16) fail_damaged("a difference is too long");
  if (size == 0 || size == 16) return size == 0 ? 0 : 32768;
  int value = 0;
  for (int i = 0; i < size; ++i) value = value << 1 | bits.next();
  return value + value_bias(size, value >> (size - 1) != 0);
}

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
      : bytes_(bytes), unread_(bytes.subspan(kStartMarkerBytes)), partial_(options.partial) {
    find_scan();
    const Frame& frame = defined_.frame;
    const Description& description = defined_.description;
    depth_ = frame.precision;
    const auto channels = static_cast<int>(frame.components.size());
    if (depth_ < 2 || depth_ > 16 || frame.width == 0) fail_damaged("its frame is not valid");
    const bool is_ycbcr = description.is_jfif || description.adobe_transform.value_or(0) != 0;
    bool plain = (channels == 1 || (channels == 3 && !is_ycbcr)) && frame.height > 0;
    for (const Frame::Component& stated : frame.components) {
      components_.push_back({stated.id});
      plain = plain && (channels == 1 || (stated.across == 1 && stated.down == 1));
    }
    if (!plain) {
      fail<Unsupported>("lossless JPEG is supported only as gray or RGB, of a stated height");
    }
    converter_ =
        SampleConverter({.bits = 16, .white = (1U << depth_) - 1}, options.native && depth_ > 8);
    declare({"jpeg", frame.height, frame.width, channels, depth_, colour_of(channels),
             description.orientation()},
            channels, converter_.dtype());
  }

  [[nodiscard]] Metadata metadata() const override { return metadata_of(bytes_); }

  std::string examine_rest() override {
    if (!leads_to_end(unread_)) return "it has no end marker";
    if (const size_t zeros = as_text(unread_).find_first_not_of('\0');
        zeros > 0 && as_text(unread_).substr(zeros).starts_with(kEndMarker)) {
      return "it has zeros before its end marker";
    }
    while (const auto segment = take_segment(unread_)) {
      if (segment->marker == kEndOfImage) return "";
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

  void find_scan() {
    if (!defined_.read_to_scan(unread_)) fail_damaged("a scan is missing");
  }

  /// The channels that the current scan holds. No channel may be in two.
  std::vector<int64_t> scanned_channels() {
    std::vector<int64_t> channels;
    for (const ScanHeader::Component& stated : defined_.scan.components) {
      const auto found = std::ranges::find(components_, stated.id, &Component::id);
      if (found == components_.end() || found->table != nullptr) {
        fail_damaged("a scan is not valid");
      }
      found->table = &defined_.dc_tables[stated.dc_slot & 3];
      found->shift = defined_.scan.low_bit;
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
        const int value = (guess + read_difference(*component.table, bits)) & 0xFFFF;
        if (value >> (depth_ - shift) != 0) fail_damaged("a sample is out of range");
        here[i] = static_cast<uint16_t>(value << shift);
      }
    }
    for (const int64_t c : channels) ++components_[c].rows;
  }

  void read_scan() {
    const std::vector<int64_t> channels = scanned_channels();
    const int predictor = defined_.scan.first;
    const int64_t interval = defined_.restart_interval;
    if (channels.empty() || predictor < 1 || predictor > 7 || interval % shape().width != 0) {
      fail_damaged("a scan is not valid");
    }
    const int64_t run = interval > 0 ? interval / shape().width : shape().height;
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

  ByteSpan bytes_;
  ByteSpan unread_;
  bool partial_;
  Definitions defined_;
  int depth_ = 0;
  std::vector<Component> components_;
  SampleConverter converter_;
  Buffer samples_;
};

}  // namespace

bool is_lossless_jpeg(ByteSpan bytes) {
  while (const auto segment = take_segment(bytes)) {
    if (segment->marker >= kBaselineFrame && segment->marker < kLosslessFrame) return false;
    if (segment->marker == kLosslessFrame) return true;
  }
  return as_text(bytes).starts_with("\xFF\xC3");  // The file may end within the frame.
}

std::unique_ptr<Decoder> open_lossless_jpeg(ByteSpan bytes, const DecoderOptions& options) {
  return std::make_unique<LosslessDecoder>(bytes, options);
}

}  // namespace pixlane::detail
