#include "pipeline/decode.h"

#include <algorithm>

#include "codecs/tiff/tiff.h"
#include "core/budget.h"
#include "core/fail.h"
#include "ops/halftone.h"
#include "pixlane/ops/colour.h"
#include "stages/point/point.h"

namespace pixlane {

void Decode::check() const {
  if (max_pixels < 1) detail::fail("max_pixels is {}; it must be at least 1", max_pixels);
}

namespace detail {
namespace {

/// Far more than any disk holds, and few enough that no size overflows.
constexpr int64_t kMostStreamedPixels = int64_t{1} << 44;

/// Makes the image uint8, with `channels` channels: its colour or gray, then its alpha if 4.
void convert_channels(Chain& chain, int channels) {
  const Shape input = chain.shape();
  if (input.channels == channels && input.dtype == DType::kUint8) return;
  const bool has_colour = input.channels >= 3;
  const int alpha = input.channels % 2 == 0 ? input.channels - 1 : ChannelStage::kOpaque;
  chain.add<ChannelStage>(input, Shape{input.height, input.width, channels},
                          ChannelStage::Sources{0, has_colour ? 1 : 0, has_colour ? 2 : 0, alpha});
}

}  // namespace

OpenImage::OpenImage(const Source& source, const Reading& options) : options_(options) {
  if (const auto* path = std::get_if<std::filesystem::path>(&source)) {
    bytes_ = image_bytes(file_.emplace(*path));
  } else if (const auto* encoded = std::get_if<ByteSpan>(&source)) {
    bytes_ = *encoded;
  } else {
    fail("the source must be a path or encoded bytes, not an image");
  }
  codec_ = &codec_for_content(bytes_);
  decoder_ = reopen();
}

OpenImage::OpenImage(const StoredFile& stored, const Reading& options)
    : options_(options),
      file_(std::in_place, stored),
      bytes_(image_bytes(*file_)),
      codec_(&codec_for_content(bytes_)),
      decoder_(reopen()) {}

OpenImage::OpenImage(const StoredFile& stored, const Reading& options, int64_t most_bytes)
    : options_(options), frugal_(true) {
  options_.max_pixels = kMostStreamedPixels;
  InputFile& file = file_.emplace(stored);
  codec_ = &codec_for_content(file.head(kSignatureBytes));
  most_bytes = std::max(most_bytes, kUncheckedBytes);
  if (is_pipe()) {
    // Its room doubles as it grows.
    bytes_ = file.head(most_bytes / 2 + 1);
    held_bytes_ = 2 * std::ssize(bytes_);
    if (held_bytes_ > most_bytes) return;
  } else if (codec_ != &kTiff) {
    held_bytes_ = file.length();
    // The start of a file that is too large mostly has its header, which tells what it would need.
    bytes_ = file.head(held_bytes_ <= most_bytes ? held_bytes_ : kUncheckedBytes);
  }
  try {
    decoder_ = reopen();
  } catch (const DecodeError&) {
    if (held_bytes_ <= most_bytes) throw;
  }
}

std::unique_ptr<Decoder> OpenImage::reopen() const {
  const bool rgba = options_.mode == Mode::kRgba;
  const bool native = options_.mode == Mode::kNative;
  const DecoderOptions wanted{.partial = options_.partial,
                              .native = native,
                              .alpha = rgba || native,
                              .key_alpha = rgba || (native && options_.is_on_paper),
                              .frugal = frugal_,
                              .max_pixels = options_.max_pixels};
  auto decoder = file_ && bytes_.empty() ? open_tiff(*file_, wanted) : codec_->open(bytes_, wanted);
  if (keeps_premultiplied_) decoder->keep_premultiplied();
  return decoder;
}

Cut OpenImage::upright() const {
  return Cut::upright(decoder_->shape(), options_.orient ? decoder_->info().orientation : 1);
}

void OpenImage::check_size() const {
  const Shape stored = decoder_->shape();
  if (stored.height > options_.max_pixels / stored.width) {
    fail<LimitError>("it declares {}x{} pixels, which is {}, {}", stored.height, stored.width,
                     kPastMaxPixels, options_.max_pixels);
  }
  check_sides(stored);
}

void OpenImage::lower(Chain& chain, bool as_stored) const {
  check_size();
  const Shape stored = decoder_->shape();
  if (options_.orient) chain.cut(upright());
  chain.reset_transform();
  if (as_stored && options_.mode == Mode::kNative) {
    decoder_->keep_premultiplied();
    keeps_premultiplied_ = true;
  } else if (decoder_->is_ink()) {
    convert_channels(chain, 4);
    chain.add<AlphaStage>(chain.shape(), AlphaStage::Action::kInkToRgb);
  }
  lower_mode(options_.mode, chain);
  if (chain.shape().dtype == DType::kUint16) chain.set_white(decoder_->white());
  if (options_.mode == Mode::kNative && stored.channels == 1) chain.set_layout(Layout::kHw);
  if (options_.mode == Mode::kNative && options_.is_on_paper) lower_onto_paper(chain);
}

ByteSpan image_bytes(InputFile& file) {
  codec_for_content(file.head(kSignatureBytes));
  return file.all();
}

void lower_mode(Mode mode, Chain& chain) {
  if (mode == Mode::kNative) return;
  const bool stays_gray = mode == Mode::kGray && chain.shape().channels < 3;
  convert_channels(chain, (stays_gray ? 1 : 3) + (mode == Mode::kRgba ? 1 : 0));
  if (mode == Mode::kGray) Grayscale{}.lower(chain);
}

void rethrow_for(const Source& source) {
  if (const auto* path = std::get_if<std::filesystem::path>(&source)) {
    rethrow_from(path->native());
  }
  if (std::holds_alternative<ByteSpan>(source)) rethrow_from("<bytes>");
  try {
    throw;
  } catch (const std::bad_alloc&) {
    throw out_of_memory();
  }
}

}  // namespace detail
}  // namespace pixlane
