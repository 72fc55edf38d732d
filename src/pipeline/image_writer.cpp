#include "pipeline/image_writer.h"

#include <algorithm>

#include "core/fail.h"
#include "core/os/file_system.h"
#include "core/text.h"
#include "pipeline/dispatcher.h"

namespace pixlane {

using namespace detail;
namespace fs = std::filesystem;

namespace {

Channels named_channels(const std::string& colour, int count) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"gray", "gray+alpha", "rgb", "rgba", "cmyk", "lab"});
  const std::array<Channels, kNames.size()> named{
      Channels::usual(1), Channels::usual(2),           Channels::usual(3),
      Channels::usual(4), Channels{ColourModel::kCmyk}, Channels{ColourModel::kLab}};
  // `info` names what a JPEG stores, and `read` gives these for them.
  std::string_view read_as = colour;
  if (colour == "ycbcr") read_as = "rgb";
  if (colour == "ycck") read_as = "cmyk";
  const auto* const found = std::ranges::find(kNames, read_as);
  if (found == kNames.end()) fail("colour is {}; it must be {}", quote(colour), list_of(kNames));
  const Channels& channels = named[found - kNames.begin()];
  if (const int least = channels_of(channels.model) + (channels.has_alpha ? 1 : 0); count < least) {
    fail("colour is {}, which has {} channels, but the image has {}", quote(colour), least, count);
  }
  return channels;
}

/// Only a TIFF can have a second or fourth channel that is not alpha.
Metadata metadata_of(const ImageView& image, const fs::path& file, const WriteOptions& options) {
  const int count = image.shape.channels;
  if (!options.colour.empty()) return {named_channels(options.colour, count)};
  Channels channels = Channels::usual(count);
  const bool is_usual =
      !is_named_for(file, kTiff) || (count == 4 && image.shape.dtype == DType::kUint8);
  channels.has_alpha = count > 1 && image.alpha.value_or(channels.has_alpha && is_usual);
  if (channels.has_alpha && count == 3) channels.model = ColourModel::kGray;
  return {channels};
}

/// Returns the image itself, or else a copy that is kept in `copy`.
ImageView packed_on_host(const ImageView& image, Image& copy) {
  check_image(image);
  if (image.memory == nullptr && is_packed(image)) return image;
  copy = Image(image.shape.layout == Layout::kHw ? image.shape : interleaved(image.shape));
  move_pixels(image, copy.mutable_view());
  return copy;
}

void check_options(const fs::path& file, const WriteOptions& options) {
  check_write_options(options);
  check_halftone_options(file, options);
}

}  // namespace

void write(const fs::path& path, const ImageView& image, const WriteOptions& options) try {
  if (!is_raw(path)) codec_for_name(path);
  check_options(path, options);
  Image copy;
  const ImageView packed = packed_on_host(image, copy);
  write_image(path, packed, metadata_of(image, path, options), options);
} catch (...) {
  rethrow_from(path.native());
}

void write(const fs::path& path, std::span<const ImageView> pages, const WriteOptions& options) {
  size_t taken = 0;
  write_pages(
      path, std::ssize(pages),
      [&] { return taken < pages.size() ? std::optional(pages[taken++]) : std::nullopt; }, options);
}

namespace detail {

void write_image(const fs::path& file, const ImageView& image, const Metadata& metadata,
                 const WriteOptions& options) try {
  const auto encode = is_raw(file) ? encode_raw : codec_for_name(file).encode;
  write_file(file, encode(image, metadata, options));
} catch (...) {
  rethrow_from(file.native());
}

void fit_to_file(const MutableImageView& image, const Channels& channels) {
  const uint32_t white = channels.white;
  if (image.shape.dtype != DType::kUint16 || white == UINT16_MAX) return;
  const uint32_t new_white = channels.stored_bits > 0 ? white : UINT16_MAX;
  const std::span values(reinterpret_cast<uint16_t*>(image.data),
                         static_cast<size_t>(image.shape.bytes()) / sizeof(uint16_t));
  for (uint16_t& value : values) {
    value =
        static_cast<uint16_t>((std::min<uint32_t>(value, white) * new_white + white / 2) / white);
  }
}

void write_pages(const fs::path& file, int64_t count, FunctionRef<std::optional<ImageView>()> next,
                 const WriteOptions& options) {
  // Errors from `next` are about other files, so they are not given this one's name.
  const auto about_file = [&](const auto& work) {
    try {
      work();
    } catch (...) {
      rethrow_from(file.native());
    }
  };
  about_file([&] {
    if (!is_named_for(file, kTiff)) fail("only a TIFF holds a list of pages");
    check_options(file, options);
  });
  TiffSink sink(file, options, count, false);
  bool has_any = false;
  while (const std::optional<ImageView> page = next()) {
    about_file([&] {
      Image copy;
      const ImageView packed = packed_on_host(*page, copy);
      sink.start_page(packed.shape, metadata_of(*page, file, options));
      sink.write_all(packed, 0);
      sink.finish_page();
    });
    has_any = true;
  }
  about_file([&] {
    if (!has_any) fail("there are no pages to write");
    sink.commit();
  });
}

TiffSink::TiffSink(fs::path file, const WriteOptions& options, int64_t pages, bool serves_job)
    : path_(std::move(file)),
      serves_job_(serves_job),
      writer_(options, [this](int64_t offset, ByteSpan bytes) { store(offset, bytes); }, pages) {}

void TiffSink::start_page(const Shape& shape, const Metadata& metadata) {
  channels_ = metadata.channels;
  writer_.start_page(shape, metadata);
}

void TiffSink::write(int64_t top, const MutableImageView& band) {
  fit_to_file(band, channels_);
  writer_.write(top, band);
}

void TiffSink::commit() {
  writer_.finish();
  file().commit();
}

void TiffSink::store(int64_t offset, ByteSpan bytes) {
  // Smaller pieces would each cost the disk a request of their own.
  constexpr int64_t kLeastBytes = int64_t{512} << 10;
  file().write_at(offset, bytes);
  if (serves_job_ && std::ssize(bytes) >= kLeastBytes) file().start_sync(offset, std::ssize(bytes));
}

AtomicFile& TiffSink::file() {
  if (!file_) file_ = std::make_unique<AtomicFile>(serves_job_ ? with_folders(path_) : path_);
  return *file_;
}

}  // namespace detail
}  // namespace pixlane
