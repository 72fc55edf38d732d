#include "codecs/npy.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "codecs/row_decoder.h"
#include "codecs/samples.h"
#include "core/fail.h"
#include "core/text.h"

namespace pixlane::detail {
namespace {

constexpr std::string_view kSignature = "\x93NUMPY";
/// In the order of `DType`.
constexpr auto kTypes = std::to_array<std::string_view>(
    {"|u1", "<u2", "<f4", "<f2", "<u2", "<i4", "<u4", "<i8", "<f8"});

[[noreturn]] void fail_truncated() { fail<DecodeError>("the .npy file is truncated"); }
[[noreturn]] void fail_header(std::string_view key) {
  fail<DecodeError>("the .npy file is damaged: its header has no valid {}", key);
}

/// The header is a Python dictionary of three keys, in any order.
struct Header {
  explicit Header(const ByteSource& source) : file(source) {
    constexpr int64_t kLengthAt = 8;
    constexpr int64_t kMostTextBytes = int64_t{1} << 20;  // NumPy itself stops at 10,000.
    const ByteSpan start = file.view(0, kLengthAt + 4);
    if (start.size() < kLengthAt + 4) fail_truncated();
    const int version = std::to_integer<int>(start[6]);
    if (version < 1 || version > 3) {
      fail<Unsupported>("version {} of .npy is not supported", version);
    }
    const int length_bytes = version == 1 ? 2 : 4;
    int64_t length = 0;
    std::memcpy(&length, &start[kLengthAt], length_bytes);
    values_at = kLengthAt + length_bytes + length;
    if (values_at > file.size()) fail_truncated();
    text = as_text(file.view(kLengthAt + length_bytes, std::min(length, kMostTextBytes)));
  }

  /// The text from the key's value on.
  [[nodiscard]] std::string_view after(std::string_view key) const {
    size_t at = text.rfind(fmt::format("'{}'", key));
    if (at == std::string_view::npos) at = text.rfind(fmt::format("\"{}\"", key));
    const std::string_view rest =
        at == std::string_view::npos ? "" : trim(text.substr(at + key.size() + 2));
    if (!rest.starts_with(':')) fail_header(key);
    return trim(rest.substr(1));
  }

  [[nodiscard]] std::vector<int64_t> axes() const {
    constexpr size_t kMostAxes = 64;  // NumPy's own limit.
    std::string_view rest = after("shape");
    if (!rest.starts_with('(')) fail_header("shape");
    std::vector<int64_t> lengths;
    for (rest = trim(rest.substr(1)); !rest.starts_with(')'); rest = trim(rest)) {
      int64_t length = -1;
      const char* end = std::from_chars(rest.data(), rest.data() + rest.size(), length).ptr;
      if (length < 0 || lengths.size() == kMostAxes) fail_header("shape");
      lengths.push_back(length);
      rest = trim(rest.substr(end - rest.data()));
      if (rest.starts_with('L')) rest.remove_prefix(1);  // Python 2 wrote that.
      if (rest.starts_with(',')) rest.remove_prefix(1);
    }
    return lengths;
  }

  /// A bool is a byte whose white is 1.
  [[nodiscard]] SampleType sample_type() const {
    const std::string_view rest = after("descr");
    if (rest.starts_with('[')) fail<Unsupported>("a .npy file of records is not supported");
    if (!rest.starts_with('\'') && !rest.starts_with('"')) fail_header("descr");
    const std::string_view code = rest.substr(1, rest.find(rest.front(), 1) - 1);
    const size_t kind = code.size() == 3 ? std::string_view("uifb").find(code[1]) : 4;
    if (kind > 3 || code.find_first_of("<>|=") != 0 || code.find_first_of("1248") != 2) {
      fail<Unsupported>("a .npy file of the type {} is not supported", quote(code));
    }
    return {static_cast<SampleType::Kind>(kind % 3), 8 * (code[2] - '0'), code[0] == '>',
            kind == 3 ? 1U : 0U};
  }

  [[nodiscard]] bool by_columns() const {
    const std::string_view rest = after("fortran_order");
    if (!rest.starts_with("True") && !rest.starts_with("False")) fail_header("fortran_order");
    return rest.starts_with("True");
  }

  ByteReader file;
  std::string_view text;
  int64_t values_at = 0;
};

/// Whether an array of three axes is more likely a tensor, such as (3, 224, 224), than many bands.
bool has_channels_first(std::span<const int64_t> axes) {
  return axes[2] > 4 && axes[0] < axes[2] && (axes[0] <= 4 || axes[1] == axes[2]);
}

bool is_image(std::span<const int64_t> axes) {
  return (axes.size() == 2 ||
          (axes.size() == 3 && axes[2] <= kMaxChannels && !has_channels_first(axes))) &&
         std::ranges::count(axes, 0) == 0;
}

class NpyDecoder final : public RowDecoder {
 public:
  NpyDecoder(const ByteSource& source, const DecoderOptions& options)
      : file_(source), partial_(options.partial) {
    const Header header(source);
    const std::vector<int64_t> axes = header.axes();
    if (!is_image(axes)) {
      fail<Unsupported>(
          "the array is ({}); an image is (height, width) or (height, width, channels) with 1 to "
          "{} channels, which come last",
          fmt::join(axes, ", "), kMaxChannels);
    }
    const SampleType type = header.sample_type();
    start_ = header.values_at;
    size_ = type.bits / 8;
    by_columns_ = header.by_columns();
    converter_ = SampleConverter(type, options.native);
    const int channels = axes.size() == 3 ? static_cast<int>(axes[2]) : 1;
    // As for any bare array, only four channels of uint8 have alpha.
    channels_ = {.model = channels == 3 || channels == 4 ? ColourModel::kRgb : ColourModel::kGray,
                 .has_alpha = channels == 4 && type.kind == NumberKind::kUnsigned && type.bits == 8,
                 .stored_kind = type.kind,
                 .stored_bits = type.white == 1 ? 1 : type.bits};
    const int colours = channels_of(channels_.model);
    use_ = {options.alpha || channels > 4 ? channels : colours, channels};
    declare({"npy", axes[0], axes[1], channels, channels_.stored_bits,
             colour_of(channels_.has_alpha ? 4 : colours), 1, channels_.has_alpha},
            channels, converter_.dtype());
  }

  [[nodiscard]] Channels channels() const override { return channels_; }
  void clamp_floats() override { use_.used = 0; }
  [[nodiscard]] Holding holding(const Rect& needed) override {
    if (!by_columns_) return holding_one_row(shape().width * pixel_bytes());
    const int64_t pixels = needed.height * needed.width;
    return {holding_one_row(needed.height * size_).bytes + pixels * pixel_bytes(), pixels};
  }

 private:
  [[nodiscard]] int64_t pixel_bytes() const { return shape().channels * size_; }

  void prepare(const Rect& needed, Rect& delivered) override {
    converter_.check();
    const int64_t rows = (file_.size() - start_) / pixel_bytes() / shape().width;
    if (rows < shape().height && !partial_) fail_truncated();
    if (by_columns_) gather(delivered = needed);
    region_ = delivered;
  }

  /// Copies a region of an array in Fortran's order into rows. What a partial file lacks is zero.
  void gather(const Rect& region) {
    const Shape image = shape();
    const int64_t pitch = region.width * pixel_bytes();
    gathered_ = Buffer(region.height * pitch);
    if (partial_) std::fill_n(gathered_.data(), region.height * pitch, std::byte{0});
    for (int64_t c = 0; c < image.channels; ++c) {
      for (int64_t x = 0; x < region.width; ++x) {
        InterruptScope::poll();
        const int64_t first = (c * image.width + region.left + x) * image.height + region.top;
        const ByteSpan column = file_.view(start_ + first * size_, region.height * size_);
        std::byte* const to = gathered_.data() + x * pixel_bytes() + c * size_;
        for (int64_t y = 0; y < std::ssize(column) / size_; ++y) {
          std::copy_n(&column[y * size_], size_, to + y * pitch);
        }
      }
    }
  }

  bool read_row(int64_t y, std::byte* to) override {
    const int64_t pitch = region_.width * pixel_bytes();
    const ByteSpan row = by_columns_ ? ByteSpan(gathered_.data() + (y - region_.top) * pitch, pitch)
                                     : file_.view(start_ + y * pitch, pitch);
    if (std::ssize(row) < pitch) return false;
    converter_.convert(row.data(), pitch / size_, to, use_);
    return true;
  }

  ByteReader file_;
  bool partial_;
  int64_t start_ = 0;  // Where the values start in the file.
  int64_t size_ = 0;   // The bytes of one value.
  Channels channels_;
  bool by_columns_ = false;
  SampleConverter converter_;
  UsedSamples use_;
  Rect region_;
  Buffer gathered_;
};

std::vector<std::byte> encode(const ImageView& image, const Metadata& /*metadata*/,
                              const WriteOptions& /*options*/) {
  std::vector<std::byte> bytes(static_cast<size_t>(kNpyHeaderBytes + image.shape.bytes()));
  const std::string header =
      npy_header(image.shape.layout == Layout::kHw ? image.shape : interleaved(image.shape));
  auto to = std::ranges::copy(as_bytes(header), bytes.begin()).out;
  for (int64_t y = 0; y < image.shape.height; ++y) {
    to = std::ranges::copy(packed_row(image, y), to).out;
  }
  return bytes;
}

constexpr std::array kSignatures{kSignature};
constexpr auto kExtensions = std::to_array<std::string_view>({".npy"});

struct StoredVector {
  std::shared_ptr<std::byte> values;
  SampleType type;
  int64_t length;

  /// As NumPy spells it, without the byte order.
  [[nodiscard]] std::string code() const {
    return fmt::format("{}{}", "uif"[static_cast<int>(type.kind)], type.bits / 8);
  }
  [[nodiscard]] std::span<std::byte> bytes_of(int64_t i) const {
    return {values.get() + i * (type.bits / 8), static_cast<size_t>(type.bits / 8)};
  }
};

/// `convert` may change the values in place.
Image with_vector(const std::filesystem::path& path, Image (*convert)(const StoredVector&)) {
  const auto file = std::make_shared<InputFile>(path);
  const ByteSpan bytes = file->all();
  try {
    if (!as_text(bytes).starts_with(kSignature)) fail<DecodeError>("it is not a .npy file");
    const Header header(*file);
    const ByteSpan values = bytes.subspan(header.values_at);
    const std::vector<int64_t> axes = header.axes();
    if (axes.size() != 1) fail("the array is ({}); it must have one axis", fmt::join(axes, ", "));
    const SampleType type = header.sample_type();
    if (std::ssize(values) / (type.bits / 8) < axes[0]) fail_truncated();
    return convert({{file, const_cast<std::byte*>(values.data())}, type, axes[0]});
  } catch (...) {
    rethrow_from(path.native());
  }
}

}  // namespace

std::string npy_header(const Shape& shape, std::optional<int64_t> count) {
  std::string header("\x93NUMPY\x01\x00\x76\x00", 10);  // 0x76 bytes follow.
  header += fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': {}, }}",
                        kTypes[static_cast<size_t>(shape.dtype)], axes_tuple(shape, count));
  header.resize(kNpyHeaderBytes - 1, ' ');
  return header + '\n';
}

Image read_vector(const std::filesystem::path& path) {
  return with_vector(path, [](const StoredVector& stored) -> Image {
    const auto* const found = std::ranges::find(
        kTypes, stored.code(), [](std::string_view each) { return each.substr(1); });
    if (found == kTypes.end()) {
      fail<Unsupported>("a vector of the type {} is not supported", quote(stored.code()));
    }
    for (int64_t i = 0; stored.type.big_endian && i < stored.length; ++i) {
      std::ranges::reverse(stored.bytes_of(i));
    }
    return {stored.values,
            {1, stored.length, 1, static_cast<DType>(found - kTypes.begin()), Layout::kVector}};
  });
}

Image read_flags(const std::filesystem::path& path) {
  return with_vector(path, [](const StoredVector& stored) -> Image {
    if (stored.code().starts_with('f')) fail("it holds floats; it must hold bools or integers");
    for (int64_t i = 0; stored.type.bits > 8 && i < stored.length; ++i) {
      stored.values.get()[i] = std::ranges::max(stored.bytes_of(i));
    }
    return {stored.values, {1, stored.length, 1, DType::kUint8, Layout::kVector}};
  });
}

bool is_array_of_numbers(ByteSpan head) try {
  if (!as_text(head).starts_with(kSignature)) return false;
  const MemorySource source(head);
  const Header header(source);
  const SampleType type = header.sample_type();
  return header.axes().size() == 2 && (type.kind != SampleType::Kind::kUnsigned || type.bits > 16);
} catch (const Error&) {
  return false;
}

bool is_other_array(ByteSpan head) {
  try {
    return as_text(head).starts_with(kSignature) && !is_image(Header(MemorySource(head)).axes());
  } catch (const DecodeError&) {
    return false;
  }
}

constinit const Codec kNpy{".npy file", kSignatures, kExtensions, open_as<NpyDecoder>, encode};

}  // namespace pixlane::detail
