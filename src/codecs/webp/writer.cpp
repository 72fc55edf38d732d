#include "codecs/webp/writer.h"

#include <webp/encode.h>
#include <webp/mux.h>

#include <algorithm>
#include <exception>
#include <memory>

#include "codecs/encoding.h"
#include "core/fail.h"
#include "core/interrupt.h"

namespace pixlane::detail {
namespace {

class WebpEncoder {
 public:
  WebpEncoder() {
    if (WebPPictureInit(&picture_) == 0 || WebPConfigInit(&config_) == 0) {
      fail<Error>("libwebp is not the version built against");
    }
  }
  ~WebpEncoder() { WebPPictureFree(&picture_); }
  WebpEncoder(const WebpEncoder&) = delete;
  WebpEncoder& operator=(const WebpEncoder&) = delete;

  std::vector<std::byte> encode(const ImageView& image, const WriteOptions& options) {
    if (options.quality) {
      config_.quality = static_cast<float>(*options.quality);
    } else {
      WebPConfigLosslessPreset(&config_, kLosslessEffort);
      config_.exact = 1;  // Keep the colour of transparent pixels.
    }
    import(image);
    picture_.custom_ptr = this;
    picture_.writer = [](const uint8_t* data, size_t size, const WebPPicture* picture) {
      return attempt(picture, [&](WebpEncoder& self) {
        const ByteSpan more = std::as_bytes(std::span(data, size));
        self.bytes_.insert(self.bytes_.end(), more.begin(), more.end());
      });
    };
    picture_.progress_hook = [](int /*percent*/, const WebPPicture* picture) {
      return attempt(picture, [](WebpEncoder& /*self*/) { InterruptScope::poll(); });
    };
    const bool done = WebPEncode(&config_, &picture_) != 0;
    if (failure_) std::rethrow_exception(failure_);
    if (done) return std::move(bytes_);
    // libwebp gives various codes, or none, when an allocation fails. Only size fails it otherwise.
    const WebPEncodingError code = picture_.error_code;
    if (code != VP8_ENC_ERROR_PARTITION0_OVERFLOW && code != VP8_ENC_ERROR_PARTITION_OVERFLOW &&
        code != VP8_ENC_ERROR_FILE_TOO_BIG) {
      throw std::bad_alloc();
    }
    fail<LimitError>("cannot encode the WebP: {} is too large for libwebp (error {})",
                     describe(image.shape), static_cast<int>(code));
  }

 private:
  /// The scale is 0 to 9. On photographs this gives files 3% larger than the default does.
  static constexpr int kLosslessEffort = 1;

  /// For callbacks, which must not throw through libwebp.
  template <class Body>
  static int attempt(const WebPPicture* picture, const Body& body) {
    WebpEncoder& self = *static_cast<WebpEncoder*>(picture->custom_ptr);
    try {
      body(self);
      return 1;
    } catch (...) {
      self.failure_ = std::current_exception();
      return 0;
    }
  }

  /// WebP has no gray, so that is repeated.
  void import(const ImageView& image) {
    const int channels = image.shape.channels;
    picture_.use_argb = 1;
    picture_.height = static_cast<int>(image.shape.height);
    picture_.width = static_cast<int>(image.shape.width);
    if (WebPPictureAlloc(&picture_) == 0) throw std::bad_alloc();
    for (int64_t y = 0; y < image.shape.height; ++y) {
      uint32_t* to = picture_.argb + y * picture_.argb_stride;
      for (int64_t x = 0; x < image.shape.width; ++x) {
        const auto at = [&](int c) -> uint32_t { return value_at<uint8_t>(image, y, x, c); };
        const uint32_t colour = channels < 3 ? at(0) * 0x010101 : at(0) << 16 | at(1) << 8 | at(2);
        to[x] = (channels % 2 == 0 ? at(channels - 1) : 255) << 24 | colour;
      }
    }
  }

  WebPConfig config_{};
  WebPPicture picture_{};
  std::exception_ptr failure_;
  std::vector<std::byte> bytes_;
};

/// WebP has no field for the resolution, though its EXIF may state one.
std::vector<std::byte> with_chunks(std::vector<std::byte> file, const Metadata& metadata) {
  if (metadata.profile.empty() && metadata.exif.empty() && metadata.xmp.empty()) return file;
  const auto data_of = [](ByteSpan bytes) {
    return WebPData{reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()};
  };
  const WebPData plain = data_of(file);
  const std::unique_ptr<WebPMux, decltype(&WebPMuxDelete)> mux(WebPMuxCreate(&plain, 0),
                                                               WebPMuxDelete);
  const auto add = [&](const char* type, ByteSpan bytes) {
    const WebPData data = data_of(bytes);
    return bytes.empty() || WebPMuxSetChunk(mux.get(), type, &data, 0) == WEBP_MUX_OK;
  };
  WebPData whole{};
  if (mux == nullptr || !add("ICCP", metadata.profile) || !add("EXIF", metadata.exif) ||
      !add("XMP ", as_bytes(metadata.xmp)) || WebPMuxAssemble(mux.get(), &whole) != WEBP_MUX_OK) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<WebPData, void (*)(WebPData*)> owner(
      &whole, [](WebPData* data) { WebPDataClear(data); });
  const ByteSpan bytes = std::as_bytes(std::span(whole.bytes, whole.size));
  return {bytes.begin(), bytes.end()};
}

}  // namespace

std::vector<std::byte> encode_webp(const ImageView& image, const Metadata& metadata,
                                   const WriteOptions& options) {
  if (image.shape.dtype != DType::kUint8) {
    fail("the image is {}, but WebP holds uint8; TIFF holds any image", describe(image.shape));
  }
  check_meaning("WebP", image.shape, metadata, options);
  if (std::max(image.shape.height, image.shape.width) > WEBP_MAX_DIMENSION) {
    fail<LimitError>("the image is {}, but WebP holds at most {} pixels a side",
                     describe(image.shape), WEBP_MAX_DIMENSION);
  }
  return with_chunks(WebpEncoder().encode(image, options),
                     metadata_to_write(metadata, ColourModel::kRgb, options));
}

}  // namespace pixlane::detail
