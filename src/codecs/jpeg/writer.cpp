// The settings, and the order of the segments, are Pillow's.
#include "codecs/jpeg/writer.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>

// clang-format off: jerror.h needs jpeglib.h, which needs <cstdio>.
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "codecs/encoding.h"
#include "codecs/guard.h"
#include "codecs/jpeg/libjpeg.h"
#include "codecs/jpeg/markers.h"
#include "core/fail.h"
#include "core/interrupt.h"

namespace pixlane::detail {
namespace {

constexpr int kDefaultQuality = 95;
constexpr size_t kMostSegmentBytes = 65533;

/// Returns the APP1 segments, for EXIF and XMP. Throws if the metadata is too large for JPEG.
std::vector<std::string> segments_for(const Metadata& metadata) {
  constexpr size_t kMostProfileBytes = 255 * (kMostSegmentBytes - 14);
  if (metadata.profile.size() > kMostProfileBytes) {
    fail<LimitError>("the profile has {} bytes, but JPEG holds at most {}", metadata.profile.size(),
                     kMostProfileBytes);
  }
  std::vector<std::string> segments;
  const auto add = [&](std::string_view what, std::string_view name, std::string_view data) {
    if (data.size() > kMostSegmentBytes - name.size()) {
      fail<LimitError>("the {} has {} bytes, but JPEG holds at most {}; PNG and WebP hold more",
                       what, data.size(), kMostSegmentBytes - name.size());
    }
    if (!data.empty()) segments.push_back(std::string(name).append(data));
  };
  add("EXIF", jpeg::kExifName, as_text(metadata.exif));
  add("XMP", jpeg::kXmpName, metadata.xmp);
  return segments;
}

struct Density {
  int unit = 0;  ///< As in JFIF.
  std::array<int64_t, 2> pixels{};
};

/// JFIF has whole numbers up to 65535. Inches are the finer unit, and centimetres reach further.
Density density_of(const Metadata& metadata) {
  const auto [across, down] = metadata.resolution;
  const bool is_whole = across == std::floor(across) && down == std::floor(down);
  const std::array dpi = metadata.dpi();
  for (const int unit : {metadata.unit == 3 && is_whole ? 2 : 1, 2}) {
    const double units_in_inch = unit == 1 ? 1 : 2.54;
    const std::array pixels =
        whole_resolution({dpi[0] / units_in_inch, dpi[1] / units_in_inch}, UINT16_MAX);
    if (pixels[0] > 0) return {unit, pixels};
  }
  return {0, aspect_of(metadata)};
}

class JpegEncoder {
 public:
  JpegEncoder() {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_.client_data = this;
    errors_.error_exit = [](j_common_ptr codec) {
      static_cast<JpegEncoder*>(codec->client_data)->guard_.attempt([&] {
        if (codec->err->msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
        fail<LimitError>("cannot encode the JPEG: {}", message_of(codec));
      });
    };
    errors_.emit_message = [](j_common_ptr /*codec*/, int /*level*/) {};
    destination_.init_destination = [](j_compress_ptr codec) { grow(codec); };
    destination_.empty_output_buffer = grow;
    destination_.term_destination = [](j_compress_ptr /*codec*/) {};
  }
  ~JpegEncoder() { jpeg_destroy_compress(&jpeg_); }
  JpegEncoder(const JpegEncoder&) = delete;
  JpegEncoder& operator=(const JpegEncoder&) = delete;

  std::vector<std::byte> encode(const ImageView& image, const Metadata& metadata,
                                const WriteOptions& options) {
    constexpr std::array kSpaces{JCS_GRAYSCALE, JCS_UNKNOWN, JCS_RGB, JCS_CMYK};
    const std::vector<std::string> segments = segments_for(metadata);
    const Density density = density_of(metadata);
    // Adobe's marker, which a CMYK file gets, says that the inks are inverted.
    std::vector<std::byte> inverted(image.shape.channels == 4 ? image.shape.row_bytes() : 0);
    guard_.run([&] {
      jpeg_create_compress(&jpeg_);
      jpeg_.dest = &destination_;
      jpeg_.image_height = static_cast<JDIMENSION>(image.shape.height);
      jpeg_.image_width = static_cast<JDIMENSION>(image.shape.width);
      jpeg_.input_components = image.shape.channels;
      jpeg_.in_color_space = kSpaces[image.shape.channels - 1];
      jpeg_set_defaults(&jpeg_);
      jpeg_set_quality(&jpeg_, options.quality.value_or(kDefaultQuality), TRUE);
      if (options.subsampling) {
        jpeg_.comp_info[0].h_samp_factor = options.subsampling == Subsampling::k444 ? 1 : 2;
        jpeg_.comp_info[0].v_samp_factor = options.subsampling == Subsampling::k420 ? 2 : 1;
      }
      if (options.progressive) jpeg_simple_progression(&jpeg_);
      if (density.pixels[0] > 0) {
        jpeg_.write_JFIF_header = TRUE;
        jpeg_.density_unit = static_cast<UINT8>(density.unit);
        jpeg_.X_density = static_cast<UINT16>(density.pixels[0]);
        jpeg_.Y_density = static_cast<UINT16>(density.pixels[1]);
      }
      jpeg_start_compress(&jpeg_, TRUE);
      for (const std::string& segment : segments) {
        jpeg_write_marker(&jpeg_, JPEG_APP0 + 1, reinterpret_cast<const JOCTET*>(segment.data()),
                          segment.size());
      }
      if (!metadata.profile.empty()) {
        jpeg_write_icc_profile(&jpeg_, reinterpret_cast<const JOCTET*>(metadata.profile.data()),
                               metadata.profile.size());
      }
      for (int64_t y = 0; y < image.shape.height; ++y) {
        guard_.attempt(InterruptScope::poll);
        std::transform(image.at(y), image.at(y) + inverted.size(), inverted.begin(),
                       std::bit_not());
        auto* row = reinterpret_cast<JSAMPROW>(
            inverted.empty() ? const_cast<std::byte*>(image.at(y)) : inverted.data());
        jpeg_write_scanlines(&jpeg_, &row, 1);
      }
      jpeg_finish_compress(&jpeg_);
    });
    bytes_.resize(bytes_.size() - destination_.free_in_buffer);
    return std::move(bytes_);
  }

 private:
  static boolean grow(j_compress_ptr codec) {
    JpegEncoder& self = *static_cast<JpegEncoder*>(codec->client_data);
    const size_t used = self.bytes_.size();
    self.guard_.attempt([&] { self.bytes_.resize(std::max<size_t>(2 * used, 1 << 16)); });
    self.destination_.next_output_byte = reinterpret_cast<JOCTET*>(self.bytes_.data() + used);
    self.destination_.free_in_buffer = self.bytes_.size() - used;
    return TRUE;
  }

  jpeg_compress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  jpeg_destination_mgr destination_{};
  CodecGuard guard_;
  std::vector<std::byte> bytes_;
};

}  // namespace

std::vector<std::byte> encode_jpeg(const ImageView& image, const Metadata& metadata,
                                   const WriteOptions& options) {
  const Shape& shape = image.shape;
  const bool is_ink = metadata.channels.model == ColourModel::kCmyk;
  if (shape.dtype != DType::kUint8 || (metadata.channels.has_alpha && shape.channels % 2 == 0)) {
    fail("the image is {}, but JPEG holds uint8 with 1 or 3 channels; PNG holds alpha and uint16",
         describe(shape));
  }
  check_meaning("JPEG", shape, metadata, options, {.inks = true});
  const ColourModel model = is_ink ? ColourModel::kCmyk : Channels::usual(shape.channels).model;
  return JpegEncoder().encode(image, metadata_to_write(metadata, model, options), options);
}

}  // namespace pixlane::detail
