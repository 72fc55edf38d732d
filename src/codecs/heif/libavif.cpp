// libavif 0.11 and 1.x, whose sonames are 15 and 16. The structs below have the first members of
// the library's own. Version 1 put a new member into each, and since then has added only at the
// end.
#include <algorithm>
#include <array>
#include <cmath>
#include <exception>
#include <type_traits>
#include <utility>

#include "codecs/animation.h"
#include "codecs/colour_spaces.h"
#include "codecs/exif.h"
#include "codecs/heif/source.h"
#include "core/fail.h"

namespace pixlane::detail {
namespace {
namespace avif {

struct Absent {};
template <int kSoname, class T>
using Since16 = std::conditional_t<kSoname >= 16, T, Absent>;

constexpr int kOk = 0;
constexpr int kNoCodec = 15;
constexpr int kTruncated = 20;
constexpr int kIoError = 22;
constexpr int kNotImplemented = 25;
constexpr int kOutOfMemory = 26;
constexpr int kGrayFormat = 4;
constexpr uint32_t kHasCrop = 2;
constexpr uint32_t kHasRotation = 4;
constexpr uint32_t kHasMirror = 8;
/// The library allows no more than this.
constexpr int64_t kMostPixels = int64_t{16384} * 16384;

struct Data {
  const std::byte* data;
  size_t size;

  [[nodiscard]] ByteSpan bytes() const { return {data, size}; }
};

struct Fraction {
  int32_t above;
  int32_t below;

  [[nodiscard]] double value() const { return static_cast<double>(above) / below; }
};

struct Io {
  void (*destroy)(Io*);
  int (*read)(Io*, uint32_t flags, uint64_t offset, size_t size, Data* out);
  void* write;
  uint64_t size;
  int is_persistent;
  void* data;
};

template <int kSoname>
struct Picture {
  uint32_t width, height, depth;
  int format, range, chroma_position;
  std::array<uint8_t*, 3> planes;
  std::array<uint32_t, 3> row_bytes;
  int owns_planes;
  uint8_t* alpha_plane;
  uint32_t alpha_row_bytes;
  int owns_alpha_plane, is_premultiplied;
  Data icc;
  uint16_t primaries, transfer, matrix;
  [[no_unique_address]] Since16<kSoname, std::array<uint16_t, 2>> light_levels;
  uint32_t transforms;
  std::array<uint32_t, 2> pixel_aspect;
  Fraction crop_width, crop_height, crop_across, crop_down;
  uint8_t quarter_turns, mirror_axis;
  Data exif, xmp;
};

template <int kSoname>
struct Rgb {
  uint32_t width, height, depth;
  int format, upsampling, downsampling, avoids_libyuv, ignores_alpha, is_premultiplied, is_float;
  [[no_unique_address]] Since16<kSoname, int> threads;
  std::byte* pixels;
  uint32_t row_bytes;
};

template <int kSoname>
struct State {
  int codec, threads, source, allows_progressive, allows_incremental, ignores_exif, ignores_xmp;
  uint32_t most_pixels, longest_side, most_frames, strict_flags;
  Picture<kSoname>* image;
  int frame, frames, progressive_state;
  std::array<uint64_t, 8> timing;
  [[no_unique_address]] Since16<kSoname, int> repetitions;
  int has_alpha;
  std::array<size_t, 2> bytes_read;
  std::array<char, 256> message;
};

struct Functions {
  Functions() {
    Library library("libavif.so.16");
    if (!library.loaded()) {
      library = Library("libavif.so.15");
      soname = 15;
    }
    Symbols find(library);
    find("avifDecoderCreate", create);
    find("avifDecoderDestroy", destroy);
    find("avifDecoderSetIO", set_io);
    find("avifDecoderParse", parse);
    find("avifDecoderNthImage", decode);
    find("avifRGBImageSetDefaults", set_defaults);
    find("avifImageYUVToRGB", to_rgb);
    find("avifResultToString", text_of);
    failure = find.failure();
  }

  int soname = 16;
  std::string failure;
  void* (*create)() = nullptr;
  void (*destroy)(void*) = nullptr;
  void (*set_io)(void*, Io*) = nullptr;
  int (*parse)(void*) = nullptr;
  int (*decode)(void*, uint32_t frame) = nullptr;
  void (*set_defaults)(void* rgb, const void* image) = nullptr;
  int (*to_rgb)(const void* image, void* rgb) = nullptr;
  const char* (*text_of)(int) = nullptr;
};

const Functions& functions() {
  static const Functions loaded;
  if (loaded.failure.empty()) return loaded;
  fail<Unsupported>(
      "reading AVIF needs libavif 0.11 or later: install libavif16, or on Debian 12 libavif15 ({})",
      loaded.failure);
}

}  // namespace avif

template <int kSoname>
class AvifSource final : public HeifSource {
 public:
  AvifSource(const ByteSource& file, int64_t max_pixels)
      : file_(file), state_(static_cast<State*>(api_.create()), api_.destroy) {
    if (state_ == nullptr) throw std::bad_alloc();
    // Many writers leave out what the strict checks ask for, so browsers and Pillow drop them too.
    state_->strict_flags = 0;
    state_->longest_side = 0;
    api_.set_io(state_.get(), &io_);
    check(api_.parse(state_.get()));
    check_frame_count("AVIF", state_->frames);
    // A stream may be larger than its header says. A tile may be larger than a small picture.
    state_->most_pixels = std::clamp(max_pixels, int64_t{1} << 24, avif::kMostPixels);
    const avif::Picture<kSoname>& image = *state_->image;
    crop_ = crop_of(image);
    const int channels = (image.format == avif::kGrayFormat ? 1 : 3) + (state_->has_alpha ? 1 : 0);
    picture_ = {{crop_.height, crop_.width, channels},
                int64_t{image.height} * image.width,
                static_cast<int>(image.depth)};
    int& orientation = picture_.orientation;
    if (image.transforms & avif::kHasRotation) orientation = after_rotation(1, image.quarter_turns);
    if (image.transforms & avif::kHasMirror) {
      orientation = after_mirror(orientation, image.mirror_axis);
    }
  }

  [[nodiscard]] int64_t count() const override { return state_->frames; }
  [[nodiscard]] HeifPicture picture(int64_t /*page*/) const override { return picture_; }

  [[nodiscard]] Metadata metadata(int64_t /*page*/) const override {
    const avif::Picture<kSoname>& image = *state_->image;
    const ColourModel model = Channels::usual(picture_.stored.channels).model;
    Metadata found;
    found.profile = image.icc.size > 0
                        ? profile_for(model, image.icc.bytes())
                        : profile_from_code_points(model, image.primaries, image.transfer);
    take_exif(image.exif.bytes(), found);
    found.xmp = as_text(image.xmp.bytes());
    return found;
  }

  HeifPixels decode(int64_t page, DType dtype, int threads) override {
    state_->threads = threads;
    check(api_.decode(state_.get(), static_cast<uint32_t>(page)));
    const avif::Picture<kSoname>& image = *state_->image;
    if (crop_.bottom() > image.height || crop_.right() > image.width ||
        std::cmp_not_equal(image.depth, picture_.depth)) {
      fail<DecodeError>("the AVIF is damaged: its pixels are not as its header says");
    }
    // Without room for alpha, the library would lay the colours on black.
    const bool has_alpha = picture_.stored.channels % 2 == 0;
    const auto pixels =
        std::make_shared<Image>(Shape{image.height, image.width, has_alpha ? 4 : 3, dtype});
    struct {
      avif::Rgb<kSoname> rgb;
      std::array<std::byte, 128> later_members;
    } room{};
    api_.set_defaults(&room, &image);
    room.rgb.depth = dtype == DType::kUint8 ? 8 : image.depth;
    room.rgb.format = has_alpha ? 1 : 0;
    room.rgb.pixels = pixels->data();
    room.rgb.row_bytes = static_cast<uint32_t>(pixels->shape().row_bytes());
    if (api_.to_rgb(&image, &room) != avif::kOk) {
      fail<Unsupported>("an AVIF with the matrix coefficients {} is not supported", image.matrix);
    }
    return {cut_view(pixels->view(), {crop_}), pixels};
  }

 private:
  using State = avif::State<kSoname>;

  /// The clean aperture has a size, and an offset from the centre. One that is not valid is
  /// ignored.
  static Rect crop_of(const avif::Picture<kSoname>& image) {
    const Rect whole{0, 0, image.height, image.width};
    if ((image.transforms & avif::kHasCrop) == 0) return whole;
    const double height = image.crop_height.value();
    const double width = image.crop_width.value();
    const double top = std::floor(image.crop_down.value() + (image.height - height) / 2);
    const double left = std::floor(image.crop_across.value() + (image.width - width) / 2);
    const bool is_valid = height >= 1 && width >= 1 && top >= 0 && left >= 0 &&
                          top + height <= image.height && left + width <= image.width;
    return is_valid ? Rect{std::llround(top), std::llround(left), static_cast<int64_t>(height),
                           static_cast<int64_t>(width)}
                    : whole;
  }

  static int on_read(avif::Io* io, uint32_t /*flags*/, uint64_t offset, size_t size,
                     avif::Data* out) {
    AvifSource& self = *static_cast<AvifSource*>(io->data);
    if (offset > io->size) return avif::kTruncated;
    try {
      const ByteSpan bytes = self.file_.view(static_cast<int64_t>(offset),
                                             static_cast<int64_t>(std::min(size, io->size)));
      *out = {bytes.data(), bytes.size()};
      return avif::kOk;
    } catch (...) {
      self.read_error_ = std::current_exception();
      return avif::kIoError;
    }
  }

  void check(int result) {
    if (read_error_) std::rethrow_exception(std::exchange(read_error_, nullptr));
    if (result == avif::kOk) return;
    if (result == avif::kOutOfMemory) throw std::bad_alloc();
    if (result == avif::kTruncated) fail<DecodeError>("the AVIF is truncated");
    if (result == avif::kNoCodec) {
      fail<Unsupported>("this libavif has no AV1 decoder: install one that is built with dav1d");
    }
    const std::string_view why =
        state_->message[0] != 0 ? state_->message.data() : api_.text_of(result);
    if (result == avif::kNotImplemented) fail<Unsupported>("this AVIF is not supported: {}", why);
    if (why.find("are too large") != std::string_view::npos ||
        why.find("size is too large") != std::string_view::npos) {
      fail<LimitError>("the AVIF has more than {} pixels, which is the limit", avif::kMostPixels);
    }
    fail<DecodeError>("the AVIF is damaged: {}", why);
  }

  const avif::Functions& api_ = avif::functions();
  ByteReader file_;
  avif::Io io_{nullptr,
               on_read,
               nullptr,
               static_cast<uint64_t>(file_.size()),
               file_.source().in_memory().empty() ? 0 : 1,
               this};
  std::exception_ptr read_error_;  // It cannot be thrown through the library.
  std::unique_ptr<State, void (*)(void*)> state_;
  Rect crop_;
  HeifPicture picture_;
};

}  // namespace

std::unique_ptr<HeifSource> open_by_libavif(const ByteSource& file, int64_t max_pixels) {
  if (avif::functions().soname == 15) return std::make_unique<AvifSource<15>>(file, max_pixels);
  return std::make_unique<AvifSource<16>>(file, max_pixels);
}

}  // namespace pixlane::detail
