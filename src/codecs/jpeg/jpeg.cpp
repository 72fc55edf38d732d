#include "codecs/jpeg/jpeg.h"

#include <algorithm>
#include <array>

#include "codecs/jpeg/libjpeg.h"
#include "codecs/jpeg/lossless.h"
#include "codecs/jpeg/unstuff.h"
#include "codecs/jpeg/writer.h"
#include "core/budget.h"
#include "core/fail.h"

namespace pixlane::detail {
namespace {

/// An interrupted download may leave the rest of the file zero, which would decode as grey noise.
ByteSpan without_zero_tail(ByteSpan bytes) {
  constexpr size_t kSuspiciousZeros = 64;
  const size_t used = as_text(bytes).find_last_not_of('\0') + 1;
  return bytes.size() - used >= kSuspiciousZeros ? bytes.first(used) : bytes;
}

std::unique_ptr<Decoder> open_whole(ByteSpan bytes, const DecoderOptions& options) {
  if (is_lossless_jpeg(bytes)) return open_lossless_jpeg(bytes, options);
  bytes = without_zero_tail(bytes);
  if (std::optional<jpeg::Picture> picture = jpeg::ordinary_picture(bytes)) {
    return std::make_unique<OrdinaryJpeg>(bytes, std::move(*picture), options);
  }
  return open_by_libjpeg(bytes, options);
}

/// Whether the start of a file reaches its end marker, so that the rest cannot change a pixel.
bool reaches_end(ByteSpan start) try {
  ByteSpan unread = start.subspan(jpeg::kStartMarkerBytes);
  for (jpeg::Definitions defined; defined.read_to_scan(unread);) unread = jpeg::after_scan(unread);
  return true;
} catch (const DecodeError&) {
  return false;
}

/// A JPEG that is not in memory. The decoders need all of its bytes, but only from `start` on.
/// Until then, a decoder of the file's first bytes answers for the header.
class StoredJpeg final : public Decoder {
 public:
  StoredJpeg(const ByteSource& source, const DecoderOptions& options)
      : options_(options), head_(source), body_(source) {
    for (;; head_bytes_ *= 4) {
      const ByteSpan head = head_.view(0, head_bytes_);
      try {
        decoder_ = (is_lossless_jpeg(head) ? open_lossless_jpeg : open_by_libjpeg)(head, options);
        return;
      } catch (const Unsupported&) {
        throw;
      } catch (const DecodeError&) {
        // The header may only be longer than what has been read.
        if (head_bytes_ >= head_.size() || (options.frugal && 4 * head_bytes_ > kUncheckedBytes)) {
          throw;
        }
      }
    }
  }

  [[nodiscard]] FileInfo info() const override { return decoder_->info(); }
  [[nodiscard]] Shape shape() const override { return decoder_->shape(); }
  [[nodiscard]] Channels channels() const override { return decoder_->channels(); }
  [[nodiscard]] Metadata metadata() const override { return decoder_->metadata(); }
  /// A budget meets this class only for a file that does not fit, since `ImageFile` holds others.
  [[nodiscard]] Holding holding(const Rect& needed) override { return decoder_->holding(needed); }

  void allow_threads(int threads) override { threads_ = threads; }
  [[nodiscard]] const jpeg::Picture* ordinary_jpeg() override {
    read_body();
    return decoder_->ordinary_jpeg();
  }
  Rect start(const Rect& needed) override {
    read_body();
    decoder_->allow_threads(threads_);
    return decoder_->start(needed);
  }
  void read(int64_t top, const MutableImageView& out) override { decoder_->read(top, out); }
  void finish() override { decoder_->finish(); }
  std::string examine_rest() override { return decoder_->examine_rest(); }

 private:
  void read_body() {
    if (std::exchange(has_body_, true)) return;
    // Few pictures take a byte for each sample. A longer file usually has a trailer, such as a
    // video.
    const ByteSpan likely = body_.view(0, head_bytes_ + shape().bytes());
    const bool is_enough = std::ssize(likely) == body_.size() || reaches_end(likely);
    auto whole = open_whole(is_enough ? likely : body_.view(0, body_.size()), options_);
    if (whole->shape() != shape()) fail<DecodeError>("the file changed while it was read");
    decoder_ = std::move(whole);
  }

  DecoderOptions options_;
  ByteReader head_;
  ByteReader body_;
  int64_t head_bytes_ = int64_t{32} << 10;
  int threads_ = 1;
  bool has_body_ = false;
  std::unique_ptr<Decoder> decoder_;
};

std::unique_ptr<Decoder> open(const ByteSource& file, const DecoderOptions& options) {
  const ByteSpan bytes = file.in_memory();
  return bytes.empty() ? open_as<StoredJpeg>(file, options) : open_whole(bytes, options);
}

constexpr auto kSignatures = std::to_array<std::string_view>({"\xFF\xD8\xFF"});
constexpr auto kExtensions = std::to_array<std::string_view>({".jpg", ".jpeg", ".jpe", ".jfif"});

}  // namespace

constinit const Codec kJpeg{"JPEG", kSignatures, kExtensions, open, encode_jpeg, nullptr, true};

FileInfo OrdinaryJpeg::info() const {
  constexpr auto kColours = std::to_array<const char*>({"gray", "ycbcr", "rgb"});
  return {"jpeg",
          picture_.height,
          picture_.width,
          shape().channels,
          8,
          kColours[static_cast<size_t>(picture_.colours)],
          picture_.description.orientation()};
}

Shape OrdinaryJpeg::shape() const {
  return {picture_.height, picture_.width, static_cast<int>(picture_.components.size())};
}

Metadata OrdinaryJpeg::metadata() const { return jpeg::metadata_of(bytes_); }

// There must be room for either decoder. If there is not, the smaller works alone: for one scan
// that is libjpeg-turbo, and for several, which it holds whole, it is ours.
Holding OrdinaryJpeg::holding(const Rect& needed) {
  const int64_t own = jpeg::RegionDecoder(picture_, needed, 1).held_bytes();
  Holding held = open_by_libjpeg(bytes_, options_)->holding(needed);
  const int64_t alone = picture_.has_one_scan() ? held.bytes : own;
  held.bytes = std::max(held.bytes, own);
  if (alone < held.bytes) held.least_bytes = alone;
  return held;
}

Rect OrdinaryJpeg::start(const Rect& needed) {
  if (holds_least_ && picture_.has_one_scan()) {
    delivered_ = needed;
    hand_over();
  } else {
    delivered_ = own_.emplace(picture_, needed, threads_).delivered();
  }
  return delivered_;
}

template <class Work>
bool OrdinaryJpeg::try_own(const Work& work) {
  if (!own_) return false;
  try {
    work(*own_);
    return true;
  } catch (const jpeg::Irregular&) {
    hand_over();
    return false;
  }
}

void OrdinaryJpeg::hand_over() {
  if (holds_least_ && !picture_.has_one_scan()) throw MustHoldMore();
  own_.reset();
  library_ = open_by_libjpeg(bytes_, options_);
  library_delivered_ = library_->start(delivered_);
}

void OrdinaryJpeg::read(int64_t top, const MutableImageView& out) {
  if (!try_own([&](jpeg::RegionDecoder& own) { own.read(top, out); })) read_by_library(top, out);
}

void OrdinaryJpeg::read_by_library(int64_t top, const MutableImageView& out) {
  Image row({1, library_delivered_.width, out.shape.channels});
  const std::byte* const wanted = row.view().at(0, delivered_.left - library_delivered_.left);
  for (int64_t y = 0; y < out.shape.height; ++y) {
    library_->read(top + y, row.mutable_view());
    std::copy_n(wanted, out.shape.row_bytes(), out.at(y));
  }
}

void OrdinaryJpeg::finish() {
  if (!try_own([](jpeg::RegionDecoder& own) { own.finish(); })) library_->finish();
}

std::string OrdinaryJpeg::examine_rest() {
  if (own_ && own_->has_ended_cleanly()) return "";
  if (own_) {
    hand_over();
    read_by_library(delivered_.height - 1,
                    Image({1, delivered_.width, shape().channels}).mutable_view());
  }
  return library_->examine_rest();
}

}  // namespace pixlane::detail
