// The settings are those that Pillow, OpenCV and libvips share: the accurate integer DCT and smooth
// chroma upsampling.
#include "codecs/jpeg/libjpeg.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <utility>

// clang-format off: jerror.h needs jpeglib.h, which needs <cstdio>.
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "codecs/exif.h"
#include "codecs/guard.h"
#include "codecs/jpeg/markers.h"
#include "core/fail.h"
#include "core/interrupt.h"

namespace pixlane::detail {
namespace {

using namespace std::string_view_literals;
using jpeg::fail_damaged;
using jpeg::fail_truncated;
using jpeg::kEndMarker;

/// Encoders write about ten. Each costs a pass over the whole image, however few bytes it has.
constexpr int kMaxScans = 500;
constexpr int kDefaultQuality = 95;

std::string message_of(j_common_ptr codec) {
  std::array<char, JMSG_LENGTH_MAX> text{};
  codec->err->format_message(codec, text.data());
  return text.data();
}

class LibraryDecoder final : public Decoder {
 public:
  LibraryDecoder(ByteSpan bytes, const DecoderOptions& options)
      : bytes_(bytes), partial_(options.partial) {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_.client_data = this;
    errors_.error_exit = [](j_common_ptr codec) {
      self(codec).guard_.attempt([&] { self(codec).fail_fatally(); });
    };
    errors_.emit_message = [](j_common_ptr codec, int level) {
      if (level < 0) self(codec).guard_.attempt([&] { self(codec).weigh_warning(); });
    };
    progress_.progress_monitor = [](j_common_ptr codec) {
      self(codec).guard_.attempt([&] { self(codec).check_progress(); });
    };
  }
  ~LibraryDecoder() override { jpeg_destroy_decompress(&jpeg_); }
  LibraryDecoder(const LibraryDecoder&) = delete;
  LibraryDecoder& operator=(const LibraryDecoder&) = delete;

  void read_header() {
    guard_.run([&] {
      jpeg_create_decompress(&jpeg_);
      jpeg_.progress = &progress_;
      jpeg_mem_src(&jpeg_, reinterpret_cast<const unsigned char*>(bytes_.data()), bytes_.size());
      jpeg_save_markers(&jpeg_, JPEG_APP0 + 1, 0xFFFF);
      jpeg_read_header(&jpeg_, TRUE);
    });
    if (ran_out_) fail_truncated();
    if (jpeg_.jpeg_color_space == JCS_UNKNOWN) {
      fail<Unsupported>("a JPEG with {} components is not supported", jpeg_.num_components);
    }
    has_end_ = jpeg::has_end_marker(bytes_.last(jpeg_.src->bytes_in_buffer));
    // libjpeg-turbo passes over stray bytes between segments, where `take_segment` would stop.
    for (const auto* marker = jpeg_.marker_list; marker != nullptr; marker = marker->next) {
      const ByteSpan data = std::as_bytes(std::span(marker->data, marker->data_length));
      if (!as_text(data).starts_with("Exif\0"sv)) continue;
      orientation_ = exif_orientation(data);
      break;
    }
  }

  [[nodiscard]] FileInfo info() const override {
    constexpr auto kColours =
        std::to_array<const char*>({"", "gray", "rgb", "ycbcr", "cmyk", "ycck"});
    return {"jpeg",
            jpeg_.image_height,
            jpeg_.image_width,
            jpeg_.num_components,
            jpeg_.data_precision,
            kColours[jpeg_.jpeg_color_space],
            orientation_};
  }
  [[nodiscard]] bool is_ink() const { return jpeg_.num_components == 4; }
  [[nodiscard]] Channels channels() const override {
    Channels found = Decoder::channels();
    if (is_ink()) found = {.model = ColourModel::kCmyk, .stored_bits = found.stored_bits};
    return found;
  }
  [[nodiscard]] Shape shape() const override {
    return {jpeg_.image_height, jpeg_.image_width, jpeg_.num_components};
  }

  [[nodiscard]] Metadata metadata() const override {
    return jpeg_metadata(bytes_, jpeg_.density_unit, {jpeg_.X_density, jpeg_.Y_density});
  }

  /// Several scans are gathered first, as a coefficient of two bytes for each sample.
  [[nodiscard]] Holding holding(const Rect& /*needed*/) override {
    constexpr int64_t kLargestMcu = 32;
    const int64_t width = jpeg_.image_width + kLargestMcu;
    const bool gathers = jpeg_has_multiple_scans(&jpeg_) != FALSE;
    const int64_t rows = 2 * kLargestMcu + (gathers ? jpeg_.image_height : 0);
    return {2 * rows * width * jpeg_.num_components,
            gathers ? int64_t{jpeg_.image_height} * jpeg_.image_width : 0};
  }

  Rect start(const Rect& needed) override {
    top_ = needed.top;
    Rect delivered{needed.top, 0, needed.height, jpeg_.image_width};
    decode([&] { jpeg_start_decompress(&jpeg_); });  // This reads every scan, if there are several.
    if (broken_ && scanned_bytes_ > 0) restart_with_whole_scans();
    if (broken_) return delivered;
    const bool complete = has_every_scan();
    if (ran_out_ && !complete && !partial_) fail_truncated();

    // Upsampling blends neighbouring chroma, so a region keeps one MCU of margin. An incomplete
    // image is smoothed over a wider reach still, and is not cut at all.
    const int64_t mcu_width = int64_t{DCTSIZE} * jpeg_.max_h_samp_factor;
    const int64_t mcu_height = int64_t{DCTSIZE} * jpeg_.max_v_samp_factor;
    const int64_t margin = jpeg_.max_h_samp_factor > 1 ? mcu_width : 0;
    auto left = static_cast<JDIMENSION>(std::max<int64_t>(needed.left - margin, 0));
    auto width = static_cast<JDIMENSION>(std::min(needed.right() + margin, delivered.width) - left);
    const int64_t mcus_above = needed.top / mcu_height - (jpeg_.max_v_samp_factor > 1 ? 1 : 0);
    if (complete) {
      decode([&] {
        if (width < jpeg_.output_width) jpeg_crop_scanline(&jpeg_, &left, &width);
        if (mcus_above > 0) jpeg_skip_scanlines(&jpeg_, mcus_above * mcu_height);
      });
      delivered.left = left;
      delivered.width = width;
    }
    return delivered;
  }

  void read(int64_t top, const MutableImageView& out) override {
    const int64_t first = top_ + top;
    const int64_t end = first + out.shape.height;
    decode([&] {
      while (std::cmp_less(jpeg_.output_scanline, end)) {
        // Rows that nobody wants land on the first wanted one, which then overwrites them.
        const int64_t y = std::max<int64_t>(jpeg_.output_scanline - first, 0);
        auto* row = reinterpret_cast<JSAMPROW>(out.at(y));
        jpeg_read_scanlines(&jpeg_, &row, 1);
      }
    });
    const int64_t done = std::max<int64_t>(jpeg_.output_scanline - first, 0);
    for (int64_t y = 0; y < out.shape.height; ++y) {
      const std::span row = packed_row(out, y);
      if (y >= done) {
        std::ranges::fill(row, std::byte{0});
      } else if (is_ink() && jpeg_.saw_Adobe_marker != FALSE) {
        for (std::byte& value : row) value = ~value;
      }
    }
  }

  /// A file that has its end marker was not cut short, and the rows below are left undecoded.
  void finish() override {
    if (has_end_ || partial_) return;
    const Buffer spare(shape().row_bytes());
    guard_.run([&] {
      auto* row = reinterpret_cast<JSAMPROW>(spare.data());
      while (jpeg_.output_scanline < jpeg_.output_height) jpeg_read_scanlines(&jpeg_, &row, 1);
    });
  }

  /// Bytes that were added to a scan, or changed in it, often show only in some being left over.
  std::string examine_rest() override {
    guard_.run([&] { jpeg_finish_decompress(&jpeg_); });
    if (!leftover_.empty()) fail_damaged(leftover_);
    return ran_out_ ? "it has no end marker" : quirk_;
  }

 private:
  static LibraryDecoder& self(j_common_ptr codec) {
    return *static_cast<LibraryDecoder*>(codec->client_data);
  }

  /// Runs the codec. With `partial`, a fatal error only ends the picture.
  template <class Body>
  void decode(const Body& body) {
    if (broken_) return;
    try {
      guard_.run(body);
    } catch (const DecodeError&) {
      if (!partial_) throw;
      broken_ = true;
    }
  }

  /// A fault in the header of a later scan must not cost `partial` the scans before it.
  void restart_with_whole_scans() {
    jpeg_destroy_decompress(&jpeg_);
    bytes_ = bytes_.first(scanned_bytes_ - kEndMarker.size());  // Less the marker that ended them.
    broken_ = false;
    ran_out_ = false;
    read_header();
    decode([&] { jpeg_start_decompress(&jpeg_); });
  }

  [[nodiscard]] bool has_every_scan() const {
    for (int c = 0; c < jpeg_.num_components; ++c) {
      if (jpeg_.comp_info[c].quant_table == nullptr) return false;
      if (jpeg_.coef_bits == nullptr) continue;
      if (std::ranges::count(jpeg_.coef_bits[c], 0) != DCTSIZE2) return false;
    }
    return true;
  }

  [[noreturn]] void fail_fatally() {
    if (ran_out_) fail_truncated();
    const int detail = errors_.msg_parm.i[0];
    const std::string message = message_of(reinterpret_cast<j_common_ptr>(&jpeg_));
    switch (errors_.msg_code) {
      case JERR_BAD_PRECISION: fail<Unsupported>("{}-bit JPEG is not supported", detail);
      case JERR_SOF_UNSUPPORTED:
        fail<Unsupported>("{} JPEG is not supported",
                          detail % 4 == 3 ? "this kind of lossless" : "hierarchical");
      case JERR_IMAGE_TOO_BIG: fail<LimitError>("the JPEG is too large: {}", message);
      case JERR_OUT_OF_MEMORY:
        // A progressive file's coefficients are held whole.
        if (jpeg_.progressive_mode == FALSE) throw std::bad_alloc();
        fail_to_allocate(int64_t{2} * jpeg_.image_height * jpeg_.image_width *
                         jpeg_.num_components);
      default: fail_damaged(message);
    }
  }

  /// libjpeg only warns of lost pixels. Its other warnings are kept for `examine_rest`.
  void weigh_warning() {
    bool loses_pixels = false;
    switch (errors_.msg_code) {
      case JWRN_JPEG_EOF:
        // The Huffman decoder goes on to say whether more than the end marker is missing. The
        // arithmetic decoder cannot tell, so it must have got to its last row.
        ran_out_ = true;
        loses_pixels =
            jpeg_.arith_code != FALSE && jpeg_.input_iMCU_row + 1 < jpeg_.total_iMCU_rows;
        break;
      case JWRN_HIT_MARKER:
      case JWRN_HUFF_BAD_CODE:
      case JWRN_ARITH_BAD_CODE:
      case JWRN_MUST_RESYNC: loses_pixels = true; break;
      default: {
        const bool after_scan =
            errors_.msg_code == JWRN_EXTRANEOUS_DATA && jpeg_.input_scan_number > 0;
        std::string& first = after_scan ? leftover_ : quirk_;
        if (first.empty()) first = message_of(reinterpret_cast<j_common_ptr>(&jpeg_));
      }
    }
    if (loses_pixels && !partial_) fail_fatally();
  }

  void check_progress() {
    if (!ran_out_) scanned_bytes_ = bytes_.size() - jpeg_.src->bytes_in_buffer;
    if (jpeg_.input_scan_number > kMaxScans) {
      fail<LimitError>("the JPEG has more than {} scans, which is the limit", kMaxScans);
    }
    if (jpeg_.output_scanline % 64 == 0) InterruptScope::poll();
  }

  ByteSpan bytes_;
  bool partial_;
  jpeg_decompress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  CodecGuard guard_;
  std::string leftover_;
  std::string quirk_;
  int orientation_ = 1;
  int64_t top_ = 0;
  size_t scanned_bytes_ = 0;
  bool has_end_ = false;
  bool ran_out_ = false;
  bool broken_ = false;
};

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

  std::vector<std::byte> encode(const ImageView& image, const WriteOptions& options) {
    guard_.run([&] {
      jpeg_create_compress(&jpeg_);
      jpeg_.dest = &destination_;
      jpeg_.image_height = static_cast<JDIMENSION>(image.shape.height);
      jpeg_.image_width = static_cast<JDIMENSION>(image.shape.width);
      jpeg_.input_components = image.shape.channels;
      jpeg_.in_color_space = image.shape.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
      jpeg_set_defaults(&jpeg_);
      jpeg_set_quality(&jpeg_, options.quality.value_or(kDefaultQuality), TRUE);
      if (options.dpi) {
        jpeg_.density_unit = 1;
        jpeg_.X_density = jpeg_.Y_density = static_cast<UINT16>(std::lround(*options.dpi));
      }
      jpeg_start_compress(&jpeg_, TRUE);
      for (int64_t y = 0; y < image.shape.height; ++y) {
        guard_.attempt(InterruptScope::poll);
        auto* row = reinterpret_cast<JSAMPROW>(const_cast<std::byte*>(image.at(y)));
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

Metadata jpeg_metadata(ByteSpan file, int density_unit, std::array<int, 2> density) {
  Metadata found;
  if (density_unit == 1 || density_unit == 2) {
    found.resolution = {static_cast<double>(density[0]), static_cast<double>(density[1])};
    found.unit = density_unit + 1;
  }
  found.profile = jpeg::profile_of(file);
  return found;
}

std::unique_ptr<Decoder> open_by_libjpeg(ByteSpan bytes, const DecoderOptions& options) {
  auto decoder = std::make_unique<LibraryDecoder>(bytes, options);
  decoder->read_header();
  return decoder;
}

std::vector<std::byte> encode_jpeg(const ImageView& image, const Metadata& /*metadata*/,
                                   const WriteOptions& options) {
  if (image.shape.dtype != DType::kUint8 || image.shape.channels % 2 == 0) {
    fail("the image is {}, but JPEG holds uint8 with 1 or 3 channels; PNG holds alpha and uint16",
         describe(image.shape));
  }
  return JpegEncoder().encode(image, options);
}

}  // namespace pixlane::detail
