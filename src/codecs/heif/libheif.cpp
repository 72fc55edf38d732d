// libheif 1.15 and later, which all have the soname 1. Its objects are opaque, and its structs grow
// only at the end, so those below have only the first members.
#include <algorithm>
#include <array>
#include <exception>
#include <utility>
#include <vector>

#include "codecs/colour_spaces.h"
#include "codecs/exif.h"
#include "codecs/heif/source.h"
#include "core/fail.h"
#include "core/text.h"

namespace pixlane::detail {
namespace {
namespace heif {

constexpr int kUnsupportedType = 3;
constexpr int kUnsupportedFeature = 4;
constexpr int kNoMemory = 6;
constexpr int kEndOfData = 100;
constexpr int kPastLimit = 1000;
constexpr int kHevc = 1;
constexpr int kAv1 = 4;
constexpr int kRgbSpace = 1;
constexpr int kGraySpace = 2;
/// Each of these is one more with alpha.
constexpr int kInterleaved8 = 10;
constexpr int kInterleaved16 = 14;
constexpr int kInterleavedChannel = 10;

struct Status {
  int code;
  int detail;
  const char* message;
};

struct Reader {
  int version;
  int64_t (*position)(void*);
  int (*read)(void* to, size_t size, void*);
  int (*seek)(int64_t position, void*);
  int (*lacks_size)(int64_t size, void*);
};

struct Options {
  uint8_t version, ignores_transformations;
  std::array<void*, 4> progress;
  uint8_t makes_8_bits;
};

struct CodePoints {
  uint8_t version;
  int primaries, transfer;
};

struct Functions {
  Functions() {
    const Library library("libheif.so.1");
    Symbols find(library);
    Status (*initialise)(void*) = nullptr;
    find("heif_init", initialise);
    find("heif_have_decoder_for_format", has_decoder);
    find("heif_context_alloc", create);
    find("heif_context_free", destroy);
    find("heif_context_read_from_reader", parse);
    find("heif_context_set_max_decoding_threads", set_threads);
    find("heif_context_get_number_of_top_level_images", count_images);
    find("heif_context_get_list_of_top_level_image_IDs", list_images);
    find("heif_context_get_primary_image_ID", primary_image);
    find("heif_context_get_image_handle", open_image);
    find("heif_image_handle_release", close_image);
    find("heif_image_handle_get_height", height);
    find("heif_image_handle_get_width", width);
    find("heif_image_handle_get_ispe_height", coded_height);
    find("heif_image_handle_get_ispe_width", coded_width);
    find("heif_image_handle_get_luma_bits_per_pixel", depth);
    find("heif_image_handle_has_alpha_channel", has_alpha);
    find("heif_image_handle_is_premultiplied_alpha", is_premultiplied);
    find("heif_image_handle_get_list_of_metadata_block_IDs", list_blocks);
    find("heif_image_handle_get_metadata_content_type", block_type);
    find("heif_image_handle_get_metadata_size", block_size);
    find("heif_image_handle_get_metadata", read_block);
    find("heif_image_handle_get_raw_color_profile_size", profile_size);
    find("heif_image_handle_get_raw_color_profile", read_profile);
    find("heif_image_handle_get_nclx_color_profile", code_points);
    find("heif_nclx_color_profile_free", free_code_points);
    find("heif_decoding_options_alloc", new_options);
    find("heif_decoding_options_free", free_options);
    find("heif_decode_image", decode);
    find("heif_image_release", free_pixels);
    find("heif_image_get_height", plane_height);
    find("heif_image_get_width", plane_width);
    find("heif_image_get_bits_per_pixel", plane_bits);
    find("heif_image_get_bits_per_pixel_range", plane_depth);
    find("heif_image_get_plane_readonly", plane);
    failure = find.failure();
    if (failure.empty()) initialise(nullptr);  // This loads the plugins.
  }

  std::string failure;
  int (*has_decoder)(int format) = nullptr;
  void* (*create)() = nullptr;
  void (*destroy)(void*) = nullptr;
  Status (*parse)(void*, const Reader*, void* user, const void* options) = nullptr;
  void (*set_threads)(void*, int) = nullptr;
  int (*count_images)(void*) = nullptr;
  int (*list_images)(void*, uint32_t* ids, int count) = nullptr;
  Status (*primary_image)(void*, uint32_t* id) = nullptr;
  Status (*open_image)(void*, uint32_t id, void** image) = nullptr;
  void (*close_image)(const void*) = nullptr;
  int (*height)(const void*) = nullptr;
  int (*width)(const void*) = nullptr;
  int (*coded_height)(const void*) = nullptr;
  int (*coded_width)(const void*) = nullptr;
  int (*depth)(const void*) = nullptr;
  int (*has_alpha)(const void*) = nullptr;
  int (*is_premultiplied)(const void*) = nullptr;
  int (*list_blocks)(const void*, const char* type, uint32_t* ids, int count) = nullptr;
  const char* (*block_type)(const void*, uint32_t id) = nullptr;
  size_t (*block_size)(const void*, uint32_t id) = nullptr;
  Status (*read_block)(const void*, uint32_t id, void* to) = nullptr;
  size_t (*profile_size)(const void*) = nullptr;
  Status (*read_profile)(const void*, void* to) = nullptr;
  Status (*code_points)(const void*, CodePoints**) = nullptr;
  void (*free_code_points)(CodePoints*) = nullptr;
  Options* (*new_options)() = nullptr;
  void (*free_options)(Options*) = nullptr;
  Status (*decode)(const void*, void** pixels, int space, int chroma, const Options*) = nullptr;
  void (*free_pixels)(const void*) = nullptr;
  int (*plane_height)(const void*, int channel) = nullptr;
  int (*plane_width)(const void*, int channel) = nullptr;
  int (*plane_bits)(const void*, int channel) = nullptr;
  int (*plane_depth)(const void*, int channel) = nullptr;
  const std::byte* (*plane)(const void*, int channel, int* row_bytes) = nullptr;
};

const Functions& functions(std::string_view format) {
  static const Functions loaded;
  if (loaded.failure.empty()) return loaded;
  fail<Unsupported>("reading {} needs libheif 1.15 or later: install libheif1 ({})",
                    format == "AVIF" ? "an AVIF of several pictures" : format, loaded.failure);
}

}  // namespace heif

class LibheifSource final : public HeifSource {
 public:
  LibheifSource(const ByteSource& file, const HeifBoxes& boxes, std::string_view format)
      : api_(heif::functions(format)),
        file_(file),
        boxes_(boxes),
        format_(format),
        context_(api_.create(), api_.destroy) {
    heif::Status status = api_.parse(context_.get(), &kReader, this, nullptr);
    // Before 1.18.2, libheif refuses references to a tone map, which iPhones write from iOS 18 on.
    if (status.code != 0) patch_ = boxes.references_without_tone_maps();
    if (!patch_.bytes.empty()) {
      context_.reset(api_.create());
      position_ = 0;
      status = api_.parse(context_.get(), &kReader, this, nullptr);
    }
    check(status);
    ids_.resize(static_cast<size_t>(api_.count_images(context_.get())));
    api_.list_images(context_.get(), ids_.data(), static_cast<int>(ids_.size()));
    // The primary picture is the first page, and the others keep their order.
    uint32_t primary = 0;
    check(api_.primary_image(context_.get(), &primary));
    std::erase_if(ids_, [&](uint32_t id) { return id == primary || boxes.item(id).is_part; });
    ids_.insert(ids_.begin(), primary);
  }

  [[nodiscard]] int64_t count() const override { return std::ssize(ids_); }

  [[nodiscard]] HeifPicture picture(int64_t page) const override {
    const Handle handle = open(page);
    const void* const image = handle.get();
    const HeifItem item = boxes_.item(ids_[page]);
    const bool has_alpha = api_.has_alpha(image) != 0;
    HeifPicture found{
        {api_.height(image), api_.width(image), (item.is_gray_hevc ? 1 : 3) + (has_alpha ? 1 : 0)},
        int64_t{api_.coded_height(image)} * api_.coded_width(image),
        api_.depth(image),
        item.orientation};
    if (found.stored.height < 1 || found.stored.width < 1 || found.depth < 8 || found.depth > 16) {
      fail<DecodeError>("the {} is damaged: its size or depth is not valid", format_);
    }
    // The library gives the size after orientation.
    found.stored = Cut::upright(found.stored, item.orientation).shape(found.stored);
    return found;
  }

  [[nodiscard]] Metadata metadata(int64_t page) const override {
    const Handle handle = open(page);
    const void* const image = handle.get();
    const ColourModel model = Channels::usual(picture(page).stored.channels).model;
    Metadata found;
    heif::CodePoints* codes = nullptr;
    if (std::vector<std::byte> profile(api_.profile_size(image)); !profile.empty()) {
      check(api_.read_profile(image, profile.data()));
      found.profile = profile_for(model, profile);
    } else if (api_.code_points(image, &codes).code == 0) {
      const heif::CodePoints copy = *codes;
      api_.free_code_points(codes);
      found.profile = profile_from_code_points(model, copy.primaries, copy.transfer);
    }
    // EXIF starts with four bytes that say how many more come before its "II" or "MM".
    if (const std::string exif = block(image, "Exif", ""); exif.size() > 4) {
      const size_t start = std::min(4 + size_t{static_cast<uint8_t>(exif[3])}, exif.size());
      take_exif(as_bytes(exif).subspan(start), found);
    }
    found.xmp = block(image, "mime", "application/rdf+xml");
    return found;
  }

  HeifPixels decode(int64_t page, DType dtype, int threads) override {
    const bool is_avif = format_ == "AVIF";
    if (api_.has_decoder(is_avif ? heif::kAv1 : heif::kHevc) == 0) {
      fail<Unsupported>("reading {} needs a decoder for libheif: install libheif-plugin-{}",
                        format_, is_avif ? "dav1d" : "libde265");
    }
    const HeifPicture wanted = picture(page);
    const bool has_alpha = wanted.stored.channels % 2 == 0;
    // The library is slow to turn a picture. But only it can crop one, and some of its versions
    // turn alpha whatever they are told. In those cases, its turn is undone.
    const bool is_turned = has_alpha || boxes_.item(ids_[page]).is_cropped;
    const std::unique_ptr<heif::Options, void (*)(heif::Options*)> options(api_.new_options(),
                                                                           api_.free_options);
    options->ignores_transformations = is_turned ? 0 : 1;
    options->makes_8_bits = dtype == DType::kUint8 ? 1 : 0;
    api_.set_threads(context_.get(), threads > 1 ? threads : 0);
    const bool is_gray = wanted.stored.channels == 1;
    const int chroma =
        (dtype == DType::kUint8 ? heif::kInterleaved8 : heif::kInterleaved16) + (has_alpha ? 1 : 0);
    const Handle handle = open(page);
    void* decoded = nullptr;
    check(api_.decode(handle.get(), &decoded, is_gray ? heif::kGraySpace : heif::kRgbSpace,
                      is_gray ? 0 : chroma, options.get()));
    HeifPixels pixels{{}, {decoded, api_.free_pixels}, api_.is_premultiplied(handle.get()) != 0};
    pixels.view = view_of(decoded, is_gray ? 1 : 3 + (has_alpha ? 1 : 0), dtype, wanted.depth);
    if (const int code = wanted.orientation; is_turned) {
      const int undoing = code == 6 || code == 8 ? 14 - code : code;
      pixels.view = cut_view(pixels.view, Cut::upright(pixels.view.shape, undoing));
    }
    if (Rect::of(pixels.view.shape) != Rect::of(wanted.stored)) fail_unlike_header();
    return pixels;
  }

 private:
  using Handle = std::unique_ptr<const void, void (*)(const void*)>;

  static LibheifSource& self(void* user) { return *static_cast<LibheifSource*>(user); }

  static int on_read(void* to, size_t size, void* user) {
    LibheifSource& source = self(user);
    try {
      const ByteSpan bytes = source.file_.view(source.position_, static_cast<int64_t>(size));
      std::ranges::copy(bytes, static_cast<std::byte*>(to));
      source.apply_patch({static_cast<std::byte*>(to), bytes.size()});
      source.position_ += std::ssize(bytes);
      return bytes.size() == size ? 0 : 1;
    } catch (...) {
      source.read_error_ = std::current_exception();
      return 1;
    }
  }

  /// `bytes` have been read from the current position.
  void apply_patch(std::span<std::byte> bytes) const {
    const int64_t end =
        std::min(position_ + std::ssize(bytes), patch_.offset + std::ssize(patch_.bytes));
    for (int64_t at = std::max(position_, patch_.offset); at < end; ++at) {
      bytes[at - position_] = static_cast<std::byte>(patch_.bytes[at - patch_.offset]);
    }
  }

  static int64_t on_tell(void* user) { return self(user).position_; }

  static int on_seek(int64_t position, void* user) {
    if (position < 0) return 1;
    self(user).position_ = position;
    return 0;
  }

  static int on_ask_size(int64_t size, void* user) {
    constexpr int kPastEnd = 2;
    return size <= self(user).file_.size() ? 0 : kPastEnd;
  }

  static constexpr heif::Reader kReader{1, on_tell, on_read, on_seek, on_ask_size};

  [[noreturn]] void fail_unlike_header() const {
    fail<DecodeError>("the {} is damaged: its pixels are not as its header says", format_);
  }

  void check(const heif::Status& status) const {
    if (read_error_) std::rethrow_exception(read_error_);
    if (status.code == 0) return;
    const std::string_view why = trim(status.message);
    if (status.detail == heif::kPastLimit) {
      fail<LimitError>("the {} is past a limit of libheif's: {}", format_, why);
    }
    if (status.code == heif::kNoMemory) throw std::bad_alloc();
    if (status.code == heif::kUnsupportedType || status.code == heif::kUnsupportedFeature) {
      fail<Unsupported>("this {} is not supported: {}", format_, why);
    }
    if (status.detail == heif::kEndOfData) fail<DecodeError>("the {} is truncated", format_);
    fail<DecodeError>("the {} is damaged: {}", format_, why);
  }

  [[nodiscard]] Handle open(int64_t page) const {
    void* image = nullptr;
    check(api_.open_image(context_.get(), ids_[page], &image));
    return {image, api_.close_image};
  }

  /// Returns the first block of metadata of a kind, or nothing.
  [[nodiscard]] std::string block(const void* image, const char* type,
                                  std::string_view content) const {
    std::array<uint32_t, 16> ids{};
    const int count = api_.list_blocks(image, type, ids.data(), ids.size());
    for (const uint32_t id : std::span(ids).first(count)) {
      const size_t size = api_.block_size(image, id);
      if (api_.block_type(image, id) != content || size > kMostMetadataBytes) continue;
      std::string bytes(size, '\0');
      if (api_.read_block(image, id, bytes.data()).code == 0) return bytes;
    }
    return {};
  }

  /// Gray may come deeper than it was asked for.
  [[nodiscard]] ImageView view_of(const void* decoded, int channels, DType dtype, int depth) const {
    const int channel = channels == 1 ? 0 : heif::kInterleavedChannel;
    int row_bytes = 0;
    const std::byte* const data = api_.plane(decoded, channel, &row_bytes);
    if (data == nullptr) fail_unlike_header();
    if (api_.plane_depth(decoded, channel) == depth && depth > 8) dtype = DType::kUint16;
    const Shape shape{api_.plane_height(decoded, channel), api_.plane_width(decoded, channel),
                      channels, dtype};
    if (api_.plane_bits(decoded, channel) != 8 * shape.pixel_bytes() ||
        row_bytes < shape.row_bytes() ||
        (dtype == DType::kUint16 && api_.plane_depth(decoded, channel) != depth)) {
      fail_unlike_header();
    }
    ImageView view(data, shape);
    view.strides.row_bytes = row_bytes;
    return view;
  }

  const heif::Functions& api_;
  ByteReader file_;
  const HeifBoxes& boxes_;
  std::string_view format_;
  int64_t position_ = 0;
  Patch patch_;
  std::exception_ptr read_error_;  // It cannot be thrown through the library.
  std::unique_ptr<void, void (*)(void*)> context_;
  std::vector<uint32_t> ids_;  // Of the pages.
};

}  // namespace

std::unique_ptr<HeifSource> open_by_libheif(const ByteSource& file, const HeifBoxes& boxes,
                                            std::string_view format) {
  return std::make_unique<LibheifSource>(file, boxes, format);
}

}  // namespace pixlane::detail
