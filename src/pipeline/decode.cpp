#include "pipeline/decode.h"

#include "core/fail.h"
#include "pixlane/ops/colour.h"
#include "stages/point/point.h"

namespace pixlane {

void Decode::check() const {
  if (max_pixels < 1) detail::fail("max_pixels is {}; it must be at least 1", max_pixels);
}

namespace detail {
namespace {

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

OpenImage::OpenImage(const Source& source, const Decode& options) : options_(options) {
  if (const auto* path = std::get_if<std::filesystem::path>(&source)) {
    file_.emplace(*path);
    codec_for_content(file_->head(kSignatureBytes));  // Refuse a video before reading all of it.
    bytes_ = file_->all();
  } else if (const auto* encoded = std::get_if<ByteSpan>(&source)) {
    bytes_ = *encoded;
  } else {
    fail("the source must be a path or encoded bytes, not an image");
  }
  const bool rgba = options.mode == Mode::kRgba;
  const bool native = options.mode == Mode::kNative;
  codec_ = &codec_for_content(bytes_);
  decoder_ = codec_->open(bytes_, {.partial = options.partial,
                                   .native = native,
                                   .alpha = rgba || native,
                                   .key_alpha = rgba,
                                   .max_pixels = options.max_pixels});
}

void OpenImage::check_size() const {
  const Shape stored = decoder_->shape();
  if (stored.height > options_.max_pixels / stored.width) {
    fail<LimitError>("it declares {}x{} pixels, which is more than max_pixels, {}", stored.height,
                     stored.width, options_.max_pixels);
  }
  check_sides(stored);
}

void OpenImage::lower(Chain& chain, bool as_stored) const {
  check_size();
  const Shape stored = decoder_->shape();
  if (options_.orient) chain.cut(Cut::upright(stored, decoder_->info().orientation));
  chain.reset_transform();
  if (as_stored && options_.mode == Mode::kNative) {
    decoder_->keep_premultiplied();
  } else if (decoder_->is_ink()) {
    convert_channels(chain, 4);
    chain.add<AlphaStage>(chain.shape(), AlphaStage::Action::kInkToRgb);
  }
  lower_mode(options_.mode, chain);
  if (options_.mode == Mode::kNative && stored.channels == 1) chain.set_layout(Layout::kHw);
}

void lower_mode(Mode mode, Chain& chain) {
  if (mode == Mode::kNative) return;
  const bool stays_gray = mode == Mode::kGray && chain.shape().channels < 3;
  convert_channels(chain, (stays_gray ? 1 : 3) + (mode == Mode::kRgba ? 1 : 0));
  if (mode == Mode::kGray) Grayscale{}.lower(chain);
}

void rethrow_for(const Source& source) {
  if (const auto* path = std::get_if<std::filesystem::path>(&source)) {
    rethrow_about(path->native());
  }
  if (std::holds_alternative<ByteSpan>(source)) rethrow_about("<bytes>");
  throw;
}

}  // namespace detail
}  // namespace pixlane
