// WebP, through libwebp, with the smooth chroma upsampling that Pillow and OpenCV use.
// libwebp decodes the whole picture at once, straight into the result if no stage follows.
#include <webp/decode.h>
#include <webp/demux.h>
#include <webp/encode.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <exception>
#include <memory>

#include "codecs/exif.h"
#include "codecs/guard.h"
#include "codecs/row_decoder.h"
#include "core/fail.h"
#include "core/numbers.h"

namespace pixlane::detail {
namespace {

/// libwebp finds each frame by walking from the first, so many take long to examine.
constexpr uint32_t kMaxExaminedFrames = 50'000;
/// A chunk starts with its type and its length. The file is one chunk, which holds the others.
constexpr int64_t kChunkHeaderBytes = 8;
constexpr int64_t kFirstChunkAt = 12;
/// A lossy or lossless stream gives its size within this many bytes.
constexpr int64_t kStreamHeaderBytes = 16;
/// The orientation is among the first tags.
constexpr int64_t kMostExifBytes = int64_t{1} << 20;

[[noreturn]] void fail_truncated() { fail<DecodeError>("the WebP is truncated"); }

WebPData data_of(ByteSpan bytes) {
  return {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()};
}

/// libwebp reports some failed allocations as damage. So when a call has failed and has set
/// `errno`, this throws `std::bad_alloc` unless the call's `bytes` can be had. `errno` alone is no
/// proof, because malloc may set it and then find the memory elsewhere.
void check_for_shortage(int64_t bytes) {
  if (errno == ENOMEM) require_free_memory(static_cast<size_t>(bytes) + (1 << 20));
}

class WebpDecoder final : public RowDecoder {
 public:
  WebpDecoder(const ByteSource& source, const DecoderOptions& options)
      : file_(source), partial_(options.partial), end_(kChunkHeaderBytes + length_at(0)) {
    truncated_ = end_ > file_.size();
    first_frame_end_ = end_ = std::min(end_, file_.size());
    const Survey found = survey_chunks();
    const WebPData head = data_of(file_.view(0, std::min(found.header_bytes, end_)));
    WebPBitstreamFeatures features{};
    if (WebPGetFeatures(head.bytes, head.size, &features) != VP8_STATUS_OK) fail_chunks();
    const int channels = features.has_alpha != 0 || found.has_alpha_chunk ? 4 : 3;
    declare({"webp", features.height, features.width, channels, 8, colour_of(channels),
             found.orientation},
            options.alpha ? channels : 3);
  }

  /// A whole picture goes straight to where it is wanted.
  void read(int64_t top, const MutableImageView& out) override {
    if (out.shape.height == shape().height && out.strides.row_bytes == shape().row_bytes()) {
      draw(out);
    } else {
      RowDecoder::read(top, out);
    }
  }

  std::string examine_rest() override {
    find_first_frame(end_);
    if (WebPDemuxGetI(demuxer_.get(), WEBP_FF_FRAME_COUNT) > kMaxExaminedFrames) {
      fail<LimitError>("the WebP has more than {} frames, which is the limit", kMaxExaminedFrames);
    }
    while (WebPDemuxNextFrame(&frame_) != 0) {
      InterruptScope::poll();
      decode_frame(Image({frame_.height, frame_.width, 4}).mutable_view());
    }
    return "";
  }

 private:
  struct Deleter {
    void operator()(WebPDemuxer* file) const { WebPDemuxDelete(file); }
  };

  struct Survey {
    int64_t header_bytes = 0;  ///< Enough of the file for its size, or 0 if it has no pixels.
    bool has_alpha_chunk = false;
    int orientation = 1;
  };

  [[noreturn]] void fail_chunks() const {
    if (truncated_) fail_truncated();
    fail<DecodeError>("the WebP is damaged: its chunks are not valid");
  }

  int64_t length_at(int64_t chunk) {
    uint32_t length = 0;
    std::memcpy(&length, file_.view(chunk + 4, sizeof(length)).data(), sizeof(length));
    return length;
  }

  /// libwebp's demuxer needs the whole file in memory to reach the EXIF chunk, which comes last.
  Survey survey_chunks() {
    Survey found;
    bool seeks_exif = false;
    for (int64_t at = kFirstChunkAt;
         at + kChunkHeaderBytes < end_ && (found.header_bytes == 0 || seeks_exif);) {
      const std::string type(as_text(file_.view(at, 4)));
      const Extent data{at + kChunkHeaderBytes, length_at(at)};
      at = data.offset + round_up<int64_t>(data.bytes, 2);
      if (type == "VP8X") {
        seeks_exif = (std::to_integer<int>(file_.view(data.offset, 1)[0]) & EXIF_FLAG) != 0;
      } else if (type == "EXIF" && std::exchange(seeks_exif, false) && at <= end_) {
        found.orientation =
            exif_orientation(file_.view(data.offset, std::min(data.bytes, kMostExifBytes)));
      } else if (found.header_bytes == 0 &&
                 (type == "VP8 " || type == "VP8L" || type == "ALPH" || type == "ANMF")) {
        found.header_bytes = data.offset + kStreamHeaderBytes;
        found.has_alpha_chunk = type == "ALPH";
        if (type == "ANMF") first_frame_end_ = std::min(at, end_);
      }
    }
    return found;
  }

  /// Reads the start of the file into memory, and hands it to the demuxer.
  void find_first_frame(int64_t bytes) {
    const WebPData data = data_of(file_.view(0, bytes));
    WebPDemuxState state{};
    errno = 0;
    demuxer_.reset(WebPDemuxPartial(&data, &state));
    if (demuxer_ != nullptr && WebPDemuxGetFrame(demuxer_.get(), 1, &frame_) != 0) return;
    check_for_shortage(0);
    fail_chunks();
  }

  void prepare(const Rect& /*needed*/, Rect& /*delivered*/) override {
    if (truncated_ && !partial_) fail_truncated();
    find_first_frame(first_frame_end_);
  }

  bool read_row(int64_t y, std::byte* to) override {
    if (canvas_.empty()) {
      canvas_ = Image(shape());
      draw(canvas_.mutable_view());
    }
    std::ranges::copy(packed_row(canvas_.view(), y), to);
    return true;
  }

  /// An animation's first frame lies on transparent black. `canvas` has no gaps.
  void draw(const MutableImageView& canvas) const {
    const Rect place{frame_.y_offset, frame_.x_offset, frame_.height, frame_.width};
    if (place.bottom() > canvas.shape.height || place.right() > canvas.shape.width) {
      fail<DecodeError>("the WebP is damaged: its frame lies outside its canvas");
    }
    if (partial_ || place != Rect::of(canvas.shape)) {
      std::fill_n(canvas.data, canvas.shape.bytes(), std::byte{0});
    }
    if (place.height > 0 && place.width > 0) {
      decode_frame(cut_view(canvas, {place}));
    } else if (!partial_) {
      fail<DecodeError>("the WebP is damaged: its frame has no pixels");
    }
  }

  void decode_frame(const MutableImageView& out) const {
    WebPDecoderConfig config{};
    if (WebPInitDecoderConfig(&config) == 0) {
      fail<Error>("libwebp is not the version built against");
    }
    config.output.colorspace = out.shape.channels == 4 ? MODE_RGBA : MODE_RGB;
    config.output.is_external_memory = 1;
    config.output.u.RGBA = {
        reinterpret_cast<uint8_t*>(out.data), static_cast<int>(out.strides.row_bytes),
        static_cast<size_t>(out.at(out.shape.height - 1, out.shape.width) - out.data)};
    const WebPData& data = frame_.fragment;
    errno = 0;
    VP8StatusCode status =
        truncated_ ? VP8_STATUS_NOT_ENOUGH_DATA : WebPDecode(data.bytes, data.size, &config);
    if (status == VP8_STATUS_OUT_OF_MEMORY) throw std::bad_alloc();
    if (status == VP8_STATUS_OK) return;
    check_for_shortage(8 * out.shape.height * out.shape.width);
    if (!partial_) {
      fail<DecodeError>("the WebP is damaged: its pixels {}",
                        status == VP8_STATUS_NOT_ENOUGH_DATA ? "end early" : "cannot be decoded");
    }
    // The incremental decoder delivers each row that it gets to.
    WebPIDecoder* decoder = WebPIDecode(nullptr, 0, &config);
    status =
        decoder != nullptr ? WebPIUpdate(decoder, data.bytes, data.size) : VP8_STATUS_OUT_OF_MEMORY;
    WebPIDelete(decoder);
    if (status == VP8_STATUS_OUT_OF_MEMORY) throw std::bad_alloc();
  }

  ByteReader file_;
  bool partial_;
  int64_t end_;  // Any bytes after this are not part of the WebP.
  int64_t first_frame_end_ = 0;
  bool truncated_ = false;
  std::unique_ptr<WebPDemuxer, Deleter> demuxer_;
  WebPIterator frame_{};
  Image canvas_;
};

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

std::vector<std::byte> encode(const ImageView& image, const Metadata& /*metadata*/,
                              const WriteOptions& options) {
  if (image.shape.dtype != DType::kUint8) {
    fail("the image is {}, but WebP holds uint8; TIFF holds any image", describe(image.shape));
  }
  if (std::max(image.shape.height, image.shape.width) > WEBP_MAX_DIMENSION) {
    fail<LimitError>("the image is {}, but WebP holds at most {} pixels a side",
                     describe(image.shape), WEBP_MAX_DIMENSION);
  }
  return WebpEncoder().encode(image, options);
}

bool confirms(std::string_view head) { return head.size() >= 12 && head.substr(8, 4) == "WEBP"; }

constexpr auto kSignatures = std::to_array<std::string_view>({"RIFF"});
constexpr auto kExtensions = std::to_array<std::string_view>({".webp"});

}  // namespace

constinit const Codec kWebp{"WebP", kSignatures, kExtensions, open_as<WebpDecoder>,
                            encode, confirms,    true};

}  // namespace pixlane::detail
