// The settings are those that Pillow, OpenCV and libvips share: the accurate integer DCT and smooth
// chroma upsampling.
#include "codecs/jpeg/libjpeg.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <utility>

// clang-format off: jerror.h needs jpeglib.h, which needs <cstdio>.
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "codecs/exif.h"
#include "codecs/guard.h"
#include "codecs/jpeg/markers.h"
#include "codecs/jpeg/smoothing.h"
#include "core/fail.h"
#include "core/interrupt.h"

namespace pixlane::detail {
namespace {

using jpeg::fail_damaged;
using jpeg::fail_truncated;
using jpeg::kEndMarker;

/// Encoders write about ten. Each costs a pass over the whole image, however few bytes it has.
constexpr int kMaxScans = 500;
/// The markers that only JPEG-LS has.
constexpr int kLsFrame = 0xF7;
constexpr int kLsParameters = 0xF8;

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
      jpeg_read_header(&jpeg_, TRUE);
    });
    if (ran_out_) fail_truncated();
    if (jpeg_.jpeg_color_space == JCS_UNKNOWN) {
      fail<Unsupported>("a JPEG with {} components is not supported", jpeg_.num_components);
    }
    has_end_ = jpeg::has_end_marker(bytes_.last(jpeg_.src->bytes_in_buffer));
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
            jpeg::description_of(bytes_).orientation()};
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

  [[nodiscard]] Metadata metadata() const override { return jpeg::metadata_of(bytes_); }

  /// Several scans are gathered first, as a coefficient of two bytes for each sample. Smoothing
  /// copies the DC values of one component.
  [[nodiscard]] Holding holding(const Rect& /*needed*/) override {
    constexpr int64_t kLargestMcu = 32;
    const int64_t width = jpeg_.image_width + kLargestMcu;
    const bool gathers = jpeg_has_multiple_scans(&jpeg_) != FALSE;
    const int64_t rows = 2 * kLargestMcu + (gathers ? jpeg_.image_height : 0);
    return {2 * rows * width * jpeg_.num_components + rows * width / 32,
            gathers ? int64_t{jpeg_.image_height} * jpeg_.image_width : 0};
  }

  Rect start(const Rect& needed) override {
    top_ = needed.top;
    Rect delivered{needed.top, 0, needed.height, jpeg_.image_width};
    start_output();
    if (broken_ && scanned_bytes_ > 0) restart_with_whole_scans();
    if (broken_) return delivered;
    if (ran_out_ && !has_every_scan() && !partial_) fail_truncated();

    // Upsampling blends neighbouring chroma, so a region keeps one MCU of margin.
    const int64_t mcu_width = int64_t{DCTSIZE} * jpeg_.max_h_samp_factor;
    const int64_t mcu_height = int64_t{DCTSIZE} * jpeg_.max_v_samp_factor;
    const int64_t margin = jpeg_.max_h_samp_factor > 1 ? mcu_width : 0;
    auto left = static_cast<JDIMENSION>(std::max<int64_t>(needed.left - margin, 0));
    auto width = static_cast<JDIMENSION>(std::min(needed.right() + margin, delivered.width) - left);
    const int64_t mcus_above = needed.top / mcu_height - (jpeg_.max_v_samp_factor > 1 ? 1 : 0);
    decode([&] {
      if (width < jpeg_.output_width) jpeg_crop_scanline(&jpeg_, &left, &width);
      if (mcus_above > 0) jpeg_skip_scanlines(&jpeg_, mcus_above * mcu_height);
    });
    delivered.left = left;
    delivered.width = width;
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
    if (jpeg_.buffered_image == FALSE) {
      has_trailer_ = !jpeg::leads_to_end(unread());
      if (!has_trailer_) guard_.run([&] { jpeg_finish_decompress(&jpeg_); });
    }
    if (!leftover_.empty()) fail_damaged(leftover_);
    return ran_out_ || has_trailer_ ? "it has no end marker" : quirk_;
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
    start_output();
  }

  /// What the library has not read, from any marker that it has only looked at.
  [[nodiscard]] ByteSpan unread() const {
    if (ran_out_) return {};
    return bytes_.last(jpeg_.src->bytes_in_buffer + (jpeg_.unread_marker != 0 ? 2 : 0));
  }

  /// If there are several scans, this reads them all.
  void start_output() {
    decode([&] {
      jpeg_.buffered_image = jpeg_has_multiple_scans(&jpeg_);
      jpeg_.do_block_smoothing = FALSE;
      jpeg_start_decompress(&jpeg_);
    });
    if (jpeg_.buffered_image == FALSE) return;
    decode([&] { gather_scans(); });
    if (!broken_ && wants_smoothing()) {
      for (int c = 0; c < jpeg_.num_components; ++c) smooth(c);
    }
    decode([&] { jpeg_start_output(&jpeg_, jpeg_.input_scan_number); });
  }

  /// Reads up to the end marker. If that is missing, whatever follows the last scan is left unread,
  /// because it could pass for markers.
  void gather_scans() {
    earlier_bits_ = {};
    last_good_row_ = INT64_MAX;
    for (int status = JPEG_SUSPENDED; status != JPEG_REACHED_EOI;) {
      guard_.attempt([&] { check_progress(); });
      std::array<jpeg::MissingBits, MAX_COMPONENTS> before{};
      for (int c = 0; c < jpeg_.num_components; ++c) before[c] = missing_bits(c);
      status = jpeg_consume_input(&jpeg_);
      if (status == JPEG_REACHED_SOS) {
        last_good_row_ = INT64_MAX;
        for (const auto* component : std::span(jpeg_.cur_comp_info, jpeg_.comps_in_scan)) {
          earlier_bits_[component->component_index] = before[component->component_index];
        }
      } else if (status == JPEG_SCAN_COMPLETED && has_every_scan() && !has_proper_end_) {
        has_proper_end_ = jpeg::leads_to_end(unread());
        has_trailer_ = !has_proper_end_;
        if (has_trailer_) return;
      }
    }
  }

  [[nodiscard]] jpeg::MissingBits missing_bits(int component) const {
    jpeg::MissingBits bits{};
    if (jpeg_.coef_bits != nullptr) {
      std::copy_n(jpeg_.coef_bits[component], bits.size(), bits.begin());
    }
    return bits;
  }

  [[nodiscard]] bool wants_smoothing() const {
    bool lacks_bits = false;
    for (int c = 0; c < jpeg_.num_components; ++c) {
      const JQUANT_TBL* const table = jpeg_.comp_info[c].quant_table;
      const jpeg::MissingBits bits = missing_bits(c);
      if (table == nullptr || !jpeg::BlockSmoother::suits(table->quantval) || bits[0] < 0) {
        return false;
      }
      lacks_bits = lacks_bits || std::any_of(bits.begin() + 1, bits.end(), std::identity());
    }
    return lacks_bits;
  }

  void smooth(int c) {
    const jpeg_component_info& component = jpeg_.comp_info[c];
    jpeg::BlockSmoother smoother(component.height_in_blocks, component.width_in_blocks,
                                 component.v_samp_factor, component.quant_table->quantval);
    const auto row = [&](int64_t y) {
      InterruptScope::poll();
      JBLOCKARRAY blocks = nullptr;
      guard_.run([&] {
        blocks = jpeg_.mem->access_virt_barray(reinterpret_cast<j_common_ptr>(&jpeg_),
                                               jpeg_read_coefficients(&jpeg_)[c], y, 1, TRUE);
      });
      return &blocks[0][0][0];
    };
    for (int64_t y = 0; y < smoother.padded_height(); ++y) smoother.note_row(y, row(y));
    // Below where the last scan broke off, only the scans before it count.
    jpeg::MissingBits earlier = earlier_bits_[c];
    if (jpeg_.input_scan_number == 1) earlier.fill(-1);
    for (int64_t y = 0; std::cmp_less(y, component.height_in_blocks); ++y) {
      const bool is_reached = y / component.v_samp_factor <= last_good_row_;
      smoother.smooth_row(y, is_reached ? missing_bits(c) : earlier, row(y));
    }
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
      case JERR_UNKNOWN_MARKER:
        if (jpeg_.num_components == 0 && (detail == kLsFrame || detail == kLsParameters)) {
          fail<Unsupported>("JPEG-LS is not supported");
        }
        fail_damaged(message);
      case JERR_IMAGE_TOO_BIG: fail<LimitError>("the JPEG is too large: {}", message);
      case JERR_OUT_OF_MEMORY:
        // A progressive file's coefficients are held whole.
        if (jpeg_.progressive_mode == FALSE) throw std::bad_alloc();
        fail_to_allocate(int64_t{2} * jpeg_.image_height * jpeg_.image_width *
                         jpeg_.num_components);
      default: fail_damaged(message);
    }
  }

  /// Whether the warning is of zeros between the last scan and the end marker. A longer run of
  /// zeros than was left over has taken the place of data, and been decoded.
  [[nodiscard]] bool is_about_padding() const {
    constexpr size_t kMostReadAhead = 16;
    if (errors_.msg_code != JWRN_EXTRANEOUS_DATA || errors_.msg_parm.i[1] != jpeg::kEndOfImage ||
        ran_out_) {
      return false;
    }
    const std::string_view read = as_text(bytes_.first(bytes_.size() - jpeg_.src->bytes_in_buffer));
    const size_t zeros = read.size() - 1 - read.find_last_not_of('\0');
    const auto leftover = static_cast<size_t>(errors_.msg_parm.i[0]);
    return zeros >= leftover && zeros <= leftover + kMostReadAhead;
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
        if (!jpeg::is_restart(jpeg_.unread_marker)) {
          last_good_row_ = std::min<int64_t>(last_good_row_, jpeg_.input_iMCU_row);
        }
        [[fallthrough]];
      case JWRN_HUFF_BAD_CODE:
      case JWRN_ARITH_BAD_CODE:
      case JWRN_MUST_RESYNC: loses_pixels = true; break;
      default: {
        if (is_about_padding()) {
          if (quirk_.empty()) quirk_ = "it has zeros before its end marker";
          break;
        }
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
  /// For each component, the bits that were missing before its last scan.
  std::array<jpeg::MissingBits, MAX_COMPONENTS> earlier_bits_{};
  int64_t last_good_row_ = INT64_MAX;  // The row of MCUs in which the last scan broke off.
  int64_t top_ = 0;
  size_t scanned_bytes_ = 0;
  bool has_end_ = false;
  bool has_proper_end_ = false;
  bool has_trailer_ = false;  // Other bytes stand where the end marker should.
  bool ran_out_ = false;
  bool broken_ = false;
};

}  // namespace

std::string message_of(j_common_ptr codec) {
  std::array<char, JMSG_LENGTH_MAX> text{};
  codec->err->format_message(codec, text.data());
  return text.data();
}

std::unique_ptr<Decoder> open_by_libjpeg(ByteSpan bytes, const DecoderOptions& options) {
  auto decoder = std::make_unique<LibraryDecoder>(bytes, options);
  decoder->read_header();
  return decoder;
}

}  // namespace pixlane::detail
