// WebP, through libwebp, with the smooth chroma upsampling that Pillow and OpenCV use.
// libwebp decodes the whole picture at once, straight into the result if no stage follows.
#include <webp/decode.h>
#include <webp/demux.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>

#include "codecs/animation.h"
#include "codecs/exif.h"
#include "codecs/row_decoder.h"
#include "codecs/webp/chunks.h"
#include "codecs/webp/writer.h"
#include "core/fail.h"

namespace pixlane::detail {
namespace {

/// A lossy or lossless stream gives its size within this many bytes.
constexpr int64_t kStreamHeaderBytes = 16;

WebPData webp_data(ByteSpan bytes) {
  return {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()};
}

class WebpDecoder final : public RowDecoder {
 public:
  WebpDecoder(const ByteSource& source, const DecoderOptions& options)
      : file_(source), options_(options) {
    WebpChunks chunks(source);
    truncated_ = chunks.is_truncated();
    first_frame_end_ = end_ = chunks.end();
    const Survey found = survey(chunks);
    const WebPData head = webp_data(file_.view(0, std::min(found.header_bytes, end_)));
    WebPBitstreamFeatures features{};
    if (WebPGetFeatures(head.bytes, head.size, &features) != VP8_STATUS_OK) fail_chunks();
    const int channels = features.has_alpha != 0 || found.has_alpha_chunk ? 4 : 3;
    const int orientation = exif_orientation(as_bytes(text_at(exif_)), text_at(xmp_));
    declare({"webp", features.height, features.width, channels, 8, colour_of(channels), orientation,
             channels == 4},
            options.alpha ? channels : 3);
  }

  [[nodiscard]] Metadata metadata() const override {
    Metadata found;
    const std::string profile = text_at(profile_);
    found.profile.assign(as_bytes(profile).begin(), as_bytes(profile).end());
    take_exif(as_bytes(text_at(exif_)), found);
    found.xmp = text_at(xmp_);
    return found;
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
    examine_frames(*webp_pages(file_.source(), options_));
    return "";
  }

 private:
  struct Deleter {
    void operator()(WebPDemuxer* file) const { WebPDemuxDelete(file); }
  };

  struct Survey {
    int64_t header_bytes = 0;  ///< Enough of the file for its size, or 0 if it has no pixels.
    bool has_alpha_chunk = false;
  };

  [[noreturn]] void fail_chunks() const {
    if (truncated_) fail_truncated_webp();
    fail<DecodeError>("the WebP is damaged: its chunks are not valid");
  }

  /// libwebp's demuxer needs the whole file in memory to reach EXIF and XMP, which come last.
  Survey survey(WebpChunks& chunks) {
    Survey found;
    int sought = 0;
    while (found.header_bytes == 0 || (sought & (EXIF_FLAG | XMP_FLAG)) != 0) {
      const auto chunk = chunks.next();
      if (!chunk) break;
      const auto& [type, data] = *chunk;
      const auto take = [&](int flag, Extent& place) {
        const bool is_whole = chunk->data.offset + chunk->data.bytes <= end_;
        if ((sought & flag) != 0 && is_whole) place = chunk->data;
        sought &= ~flag;
      };
      if (type == "VP8X") sought = chunks.flags_of(*chunk);
      if (type == "ICCP") take(ICCP_FLAG, profile_);
      if (type == "EXIF") take(EXIF_FLAG, exif_);
      if (type == "XMP ") take(XMP_FLAG, xmp_);
      if (found.header_bytes == 0 &&
          (type == "VP8 " || type == "VP8L" || type == "ALPH" || type == "ANMF")) {
        found.header_bytes = data.offset + kStreamHeaderBytes;
        found.has_alpha_chunk = type == "ALPH";
        if (type == "ANMF") first_frame_end_ = std::min(chunks.offset(), end_);
      }
    }
    return found;
  }

  [[nodiscard]] std::string text_at(const Extent& place) const {
    if (place.bytes > kMostMetadataBytes) return {};
    return std::string(as_text(ByteReader(file_.source()).view(place.offset, place.bytes)));
  }

  /// Reads the start of the file into memory, and hands it to the demuxer.
  void find_first_frame(int64_t bytes) {
    const WebPData data = webp_data(file_.view(0, bytes));
    WebPDemuxState state{};
    errno = 0;
    demuxer_.reset(WebPDemuxPartial(&data, &state));
    if (demuxer_ != nullptr && WebPDemuxGetFrame(demuxer_.get(), 1, &frame_) != 0) return;
    check_for_shortage(0);
    fail_chunks();
  }

  void prepare(const Rect& /*needed*/, Rect& /*delivered*/) override {
    if (truncated_ && !options_.partial) fail_truncated_webp();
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
    if (options_.partial || place != Rect::of(canvas.shape)) {
      std::fill_n(canvas.data, canvas.shape.bytes(), std::byte{0});
    }
    if (place.height > 0 && place.width > 0) {
      const WebPData& data = frame_.fragment;
      decode_webp_frame(std::as_bytes(std::span(data.bytes, data.size)), cut_view(canvas, {place}),
                        options_.partial);
    } else if (!options_.partial) {
      fail<DecodeError>("the WebP is damaged: its frame has no pixels");
    }
  }

  ByteReader file_;
  DecoderOptions options_;
  Extent profile_;
  Extent exif_;
  Extent xmp_;
  int64_t end_ = 0;
  int64_t first_frame_end_ = 0;
  bool truncated_ = false;
  std::unique_ptr<WebPDemuxer, Deleter> demuxer_;
  WebPIterator frame_{};
  Image canvas_;
};

bool confirms(std::string_view head) { return head.size() >= 12 && head.substr(8, 4) == "WEBP"; }

constexpr auto kSignatures = std::to_array<std::string_view>({"RIFF"});
constexpr auto kExtensions = std::to_array<std::string_view>({".webp"});

}  // namespace

constinit const Codec kWebp{"WebP",      kSignatures, kExtensions, open_as<WebpDecoder>,
                            encode_webp, confirms,    true,        webp_pages};

}  // namespace pixlane::detail
