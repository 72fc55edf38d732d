// Netpbm's PBM, PGM and PPM, as text (P1 to P3) and as bytes (P4 to P6).
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "codecs/encoding.h"
#include "codecs/packing.h"
#include "codecs/row_decoder.h"
#include "codecs/samples.h"
#include "core/fail.h"
#include "core/numbers.h"
#include "core/text.h"

namespace pixlane::detail {
namespace {

constexpr std::string_view kSpaces = " \t\r\n\v\f";

/// The format has no field for the resolution, so a PBM that we write has this on its second line.
constexpr std::string_view kDpiComment = "\n# dpi ";

constexpr auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
constexpr auto is_space = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };

[[noreturn]] void fail_truncated() { fail<DecodeError>("the PNM is truncated"); }

/// Reads decimal numbers that lie between spaces and comments.
class Numbers {
 public:
  Numbers(const ByteSource& source, int64_t offset) : file_(source), end_(offset) {}

  [[nodiscard]] int64_t offset() const { return end_ - std::ssize(text_); }
  bool has_more() {
    if (text_.empty()) [[unlikely]] {
      text_ = as_text(file_.view(end_, kPieceBytes));
      end_ += std::ssize(text_);
    }
    return !text_.empty();
  }

  /// Returns whether the next character is of a kind.
  bool is_next(const auto& is_of_kind) { return has_more() && is_of_kind(text_.front()); }
  void skip_while(const auto& is_of_kind) {
    while (is_next(is_of_kind)) text_.remove_prefix(1);
  }

  void skip_comment() {
    if (!is_next([](char c) { return c == '#'; })) return;
    skip_while([](char c) { return c != '\r' && c != '\n'; });
  }

  void skip_gap() {
    for (skip_comment(); is_next(is_space); skip_comment()) text_.remove_prefix(1);
  }

  /// A bitmap's digits need no spaces between them.
  int64_t next(bool one_digit = false) {
    constexpr int64_t kGreatest = int64_t{1} << 31;
    skip_gap();
    if (!has_more()) fail_truncated();
    if (!is_next(is_digit)) {
      const std::string_view word = as_text(file_.view(offset(), 12));
      fail<DecodeError>("the PNM is damaged: {} is not a number",
                        quote(word.substr(0, word.find_first_of(kSpaces))));
    }
    int64_t value = 0;
    do {
      value = 10 * value + (text_.front() - '0');
      if (value > kGreatest) fail<DecodeError>("the PNM is damaged: a number is too long");
      text_.remove_prefix(1);
    } while (!one_digit && is_next(is_digit));
    return value;
  }

 private:
  static constexpr int64_t kPieceBytes = 4096;

  ByteReader file_;
  std::string_view text_;  // What is left of the last piece of the file.
  int64_t end_;            // Where that piece ends.
};

class PnmDecoder final : public RowDecoder {
 public:
  PnmDecoder(const ByteSource& source, const DecoderOptions& options)
      : file_(source), partial_(options.partial) {
    const int kind = as_text(file_.view(1, 1)).front() - '1';
    is_text_ = kind < 3;
    is_bitmap_ = kind % 3 == 0;
    const int channels = kind % 3 == 2 ? 3 : 1;
    Numbers header(source, 2);
    const int64_t width = header.next();
    const int64_t height = header.next();
    const int64_t white = is_bitmap_ ? 1 : header.next();
    header.skip_comment();
    if (!header.has_more()) fail_truncated();
    if (height < 1 || width < 1 || white < 1 || white > 65535 || !header.is_next(is_space)) {
      fail<DecodeError>("the PNM is damaged: its header says {}x{}, with values up to {}", height,
                        width, white);
    }
    white_ = static_cast<uint32_t>(white);
    bits_ = white > 255 ? 16 : 8;
    if (is_bitmap_ && !is_text_) bits_ = 1;
    pitch_ = divide_up<int64_t>(width * channels * bits_, 8);
    // One space ends the header. If a text editor has made it CRLF, there is one byte too many.
    start_ = header.offset() + 1;
    const int64_t after_line = file_.size() - start_ - 1;
    if (as_text(file_.view(start_ - 1, 2)) == "\r\n" && after_line % pitch_ == 0 &&
        after_line / pitch_ == height) {
      ++start_;
    }
    keeps_values_ = options.native && options.indices && white_ < UINT8_MAX;
    // A byte whose white is not stated is copied. A bitmap's values are scaled, and then masked.
    const uint32_t scaled_white = keeps_values_ && !is_bitmap_ ? 0 : white_;
    converter_ =
        SampleConverter({.bits = bits_, .big_endian = true, .white = scaled_white}, options.native);
    declare({"pnm", height, width, channels, static_cast<int>(std::bit_width(white_)),
             channels == 3 ? "rgb" : "gray"},
            channels, converter_.dtype());
  }

  [[nodiscard]] Channels channels() const override {
    Channels found = Decoder::channels();
    if (shape().dtype == DType::kUint16) found.white = white_;
    return found;
  }
  [[nodiscard]] Metadata metadata() const override {
    ByteReader file(file_.source());
    std::string_view line = as_text(file.view(2, 64));
    if (!line.starts_with(kDpiComment)) return {};
    line.remove_prefix(kDpiComment.size());
    line = line.substr(0, line.find('\n'));
    const double across = parse_whole_text<double>(line.substr(0, line.find(' '))).value_or(0);
    const double down = parse_whole_text<double>(line.substr(line.find(' ') + 1)).value_or(0);
    if (!std::isnormal(across) || !std::isnormal(down) || across < 0 || down < 0) return {};
    return {.resolution = {across, down}};
  }
  [[nodiscard]] Holding holding(const Rect& /*needed*/) override {
    if (!is_text_) return holding_one_row(pitch_);
    // The vector of parsed values takes three times their size as it grows.
    const int64_t height = shape().height;
    return {holding_one_row(0).bytes + 3 * pitch_ * height, height * shape().width};
  }

  std::string examine_rest() override {
    return ends_in_number_ ? "no whitespace follows its last number, which may be cut short" : "";
  }

 private:
  void prepare(const Rect& /*needed*/, Rect& /*delivered*/) override {
    if (is_text_) parse_text();
    rows_ = (is_text_ ? std::ssize(parsed_) : file_.size() - start_) / pitch_;
    if (rows_ < shape().height && !partial_) fail_truncated();
  }

  void check_row(const std::byte* row) const {
    const auto byte = [&](int64_t i) { return std::to_integer<int64_t>(row[i]); };
    for (int64_t i = 0; i < pitch_; i += bits_ / 8) {
      check_value(bits_ == 8 ? byte(i) : byte(i) << 8 | byte(i + 1));
    }
  }

  void check_value(int64_t value) const {
    if (std::cmp_less_equal(value, white_)) return;
    fail<DecodeError>("the PNM is damaged: it has the value {}, but its greatest is {}", value,
                      white_);
  }

  /// Turns the text into the bytes that the other forms store.
  void parse_text() {
    Numbers numbers(file_.source(), start_);
    const int64_t count = shape().height * shape().width * shape().channels;
    try {
      for (int64_t i = 0; i < count; ++i) {
        if (i % 65536 == 0) InterruptScope::poll();
        const int64_t value = numbers.next(is_bitmap_);
        check_value(value);
        if (bits_ == 16) parsed_.push_back(static_cast<std::byte>(value >> 8));
        parsed_.push_back(static_cast<std::byte>(value));
      }
    } catch (const DecodeError&) {
      if (!partial_) throw;
    }
    ends_in_number_ = !is_bitmap_ && numbers.offset() == file_.size();
  }

  bool read_row(int64_t y, std::byte* to) override {
    if (y >= rows_) return false;
    const int64_t count = shape().width * shape().channels;
    const std::byte* row =
        is_text_ ? &parsed_[y * pitch_] : file_.view(start_ + y * pitch_, pitch_).data();
    if (!is_text_ && !partial_ && white_ != (1U << bits_) - 1) check_row(row);
    converter_.convert(row, count, to);
    // In a bitmap, 1 is black.
    const std::byte white{keeps_values_ ? uint8_t{1} : uint8_t{255}};
    if (is_bitmap_) std::transform(to, to + count, to, [&](std::byte v) { return ~v & white; });
    return true;
  }

  ByteReader file_;
  bool partial_;
  bool is_text_ = false;
  bool is_bitmap_ = false;
  bool keeps_values_ = false;  // Values of fewer than 8 bits are not scaled up.
  bool ends_in_number_ = false;
  uint32_t white_ = 0;
  int bits_ = 0;
  int64_t pitch_ = 0;
  int64_t rows_ = 0;
  int64_t start_ = 0;  // Where the pixels start in the file.
  std::vector<std::byte> parsed_;
  SampleConverter converter_;
};

std::vector<std::byte> header_and_room(std::string_view header, int64_t raster_bytes) {
  std::vector<std::byte> bytes(header.size() + static_cast<size_t>(raster_bytes));
  std::ranges::copy(as_bytes(header), bytes.begin());
  return bytes;
}

/// `channels` is the file's. Gray is repeated to fill three.
std::vector<std::byte> encode_levels(const ImageView& image, uint32_t white, int channels) {
  const Shape& shape = image.shape;
  if (shape.dtype == DType::kFloat32 || shape.channels % 2 == 0) {
    fail("the image is {}, but PNM holds uint8 or uint16 without alpha; TIFF holds any image",
         describe(shape));
  }
  if (shape.channels > channels) {
    fail("the image is {}, but PGM holds gray; PPM holds colour", describe(shape));
  }
  const int64_t size = size_of(shape.dtype);
  const int64_t copies = channels / shape.channels;
  // An image of fewer than 16 bits keeps its own white.
  if (size == 1) white = UINT8_MAX;
  if (size == 2 && (white <= UINT8_MAX || greatest_value(image) > white)) white = UINT16_MAX;
  const std::string header =
      fmt::format("P{}\n{} {}\n{}\n", channels == 1 ? 5 : 6, shape.width, shape.height, white);
  std::vector<std::byte> bytes = header_and_room(header, shape.bytes() * copies);
  std::byte* to = &bytes[header.size()];
  for (int64_t y = 0; y < shape.height; ++y) {
    InterruptScope::poll();
    const ByteSpan row = packed_row(image, y);
    if (size == 1 && copies == 1) {
      to = std::ranges::copy(row, to).out;
      continue;
    }
    for (int64_t i = 0; i < std::ssize(row); i += size) {
      for (int64_t copy = 0; copy < copies; ++copy) {
        to = std::ranges::reverse_copy(row.subspan(i, size), to).out;
      }
    }
  }
  return bytes;
}

std::vector<std::byte> encode_bitmap(const ImageView& image, const Metadata& metadata,
                                     const WriteOptions& options) {
  const Shape& shape = image.shape;
  if (shape.dtype != DType::kUint8 || (shape.channels != 1 && !is_bilevel(options))) {
    fail("the image is {}, but PBM holds one channel of uint8, all 0 or 255", describe(shape));
  }
  check_meaning("PBM", shape, metadata, options);
  const auto [across, down] = metadata_to_write(metadata, ColourModel::kGray, options).dpi();
  std::string header = "P4";
  if (across > 0) header += fmt::format("{}{}", kDpiComment, across);
  if (down != across) header += fmt::format(" {}", down);
  header += fmt::format("\n{} {}\n", shape.width, shape.height);
  const Packer packer(shape, Inks(2, {255, 0}), BitOrder::kMsbFirst,
                      "PBM holds only 0 and 255; PGM holds gray");
  std::vector<std::byte> bytes = header_and_room(header, packer.row_bytes() * shape.height);
  for (int64_t y = 0; y < shape.height; ++y) {
    packer.pack(image.at(y), &bytes[header.size() + y * packer.row_bytes()]);
  }
  return bytes;
}

/// 0 stands for the image's own channels.
template <int kChannels>
std::vector<std::byte> encode(const ImageView& image, const Metadata& metadata,
                              const WriteOptions& options) {
  check_meaning("PNM", image.shape, metadata, options);
  return encode_levels(image, metadata.channels.white,
                       kChannels == 0 ? image.shape.channels : kChannels);
}

/// Text may begin with "P1" too, but seldom goes on with two numbers.
bool confirms(std::string_view head) {
  if (head.size() < 3 || (!is_space(head[2]) && head[2] != '#')) return false;
  const MemorySource source(as_bytes(head));
  Numbers numbers(source, 2);
  for (int i = 0; i < 2; ++i) {
    numbers.skip_gap();
    if (!numbers.has_more()) return std::ssize(head) >= kSignatureBytes;
    if (!numbers.is_next(is_digit)) return false;
    numbers.skip_while(is_digit);
  }
  return true;
}

constexpr auto kSignatures = std::to_array<std::string_view>({"P1", "P2", "P3", "P4", "P5", "P6"});
constexpr auto kExtensions = std::to_array<std::string_view>({".pnm", ".pbm", ".pgm", ".ppm"});

constexpr Codec named(size_t extension, decltype(Codec::encode) writer) noexcept {
  return {"PNM",  kSignatures, std::span(kExtensions).subspan(extension, 1), open_as<PnmDecoder>,
          writer, confirms};
}

}  // namespace

constinit const Codec kPnm = named(0, encode<0>);
constinit const Codec kPbm = named(1, encode_bitmap);
constinit const Codec kPgm = named(2, encode<1>);
constinit const Codec kPpm = named(3, encode<3>);

}  // namespace pixlane::detail
