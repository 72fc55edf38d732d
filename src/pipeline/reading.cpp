#include "pipeline/reading.h"

#include "core/fail.h"
#include "ops/halftone.h"
#include "ops/levels.h"
#include "ops/registry.h"
#include "pixlane/ops/colour.h"
#include "stages/point/point.h"

namespace pixlane {

void Decode::check() const {
  if (max_pixels < 1) detail::fail("max_pixels is {}; it must be at least 1", max_pixels);
}

namespace detail {
namespace {

/// Gives the image `channels` channels: its gray or its colour, and then alpha if the number is
/// even.
void convert(Chain& chain, int channels, DType dtype) {
  const Shape input = chain.shape();
  if (input.channels == channels && input.dtype == dtype) return;
  const bool has_colour = input.channels >= 3;
  const int alpha = input.channels % 2 == 0 ? input.channels - 1 : ChannelStage::kOpaque;
  chain.add<ChannelStage>(input, Shape{input.height, input.width, channels, dtype},
                          ChannelStage::Sources{0, has_colour ? 1 : 0, has_colour ? 2 : 0, alpha});
}

/// Whether a parameter, such as a fill, has a value each for red, green and blue.
bool has_rgb_parameter(std::span<const Step> steps) {
  return std::ranges::any_of(steps, [](const Step& step) {
    return std::ranges::any_of(operator_of(step).parameters, [&](const Parameter& parameter) {
      if (parameter.kind != Kind::kPerChannel && parameter.kind != Kind::kFillOrNoise) return false;
      const Value value = parameter.get(step);
      const auto* list = value.get_if<Value::List>();
      return list != nullptr && list->size() == 3;
    });
  });
}

bool holds_alpha(const Codec& format) { return &format != &kJpeg && format.name != kPnm.name; }

}  // namespace

Decode decode_of(std::span<const Step> steps) {
  const Decode* first = steps.empty() ? nullptr : steps.front().get_if<Decode>();
  return first != nullptr ? *first : Decode{.mode = Mode::kAuto};
}

Reading::Reading(std::span<const Step> steps, const Codec* format, bool auto_is_rgb)
    : steps_(steps), format_(format), options_(decode_of(steps)) {
  if (auto_is_rgb && format != &kTiff) options_.mode = Mode::kRgb;
  const bool is_auto = options_.mode == Mode::kAuto;
  const bool is_native = options_.mode == Mode::kNative;
  const unsigned traits = traits_of(steps);
  keeps_channels_ = is_native || (is_auto && (format != nullptr || (traits & kReadsNative) != 0));
  is_on_white_ = is_auto && (traits & kReadsOnWhite) != 0;
  is_verbatim_ = is_native && steps.size() == 1;
}

DecoderOptions Reading::decoder_options() const {
  const Mode mode = options_.mode;
  return {.partial = options_.partial,
          .native = mode == Mode::kNative || mode == Mode::kAuto,
          .alpha = mode == Mode::kRgba || keeps_channels_,
          .key_alpha =
              mode == Mode::kRgba || is_on_white_ || (mode == Mode::kAuto && format_ != nullptr),
          .max_pixels = options_.max_pixels};
}

void Reading::lower_file(const Decoder& decoder, Chain& chain) const {
  if (options_.orient) chain.cut(Cut::upright(chain.shape(), decoder.info().orientation));
  chain.reset_transform();
  if (decoder.channels().model == ColourModel::kCmyk && !is_verbatim_) {
    convert(chain, 4, DType::kUint8);
    chain.add<AlphaStage>(chain.shape(), AlphaStage::Action::kInkToRgb);
  }
  lower_mode(chain);
  if (chain.shape().dtype == DType::kUint16) chain.channels().white = decoder.channels().white;
  if (keeps_channels_ && chain.shape().channels == 1) chain.set_layout(Layout::kHw);
  if (options_.mode != Mode::kAuto) return;
  lower_auto(chain);
  const ToTensor* tensor = tensor_step(steps_);
  if (tensor == nullptr || !tensor->scale) return;
  if (chain.shape().dtype == DType::kFloat32 &&
      decoder.channels().stored_kind != NumberKind::kFloat) {
    fail<Unsupported>(
        "its integers have no white, so to_tensor cannot scale them; mode native gives their "
        "values as float32");
  }
  // `ToTensor` takes 65535 for white, so a file that declares 12 bits would come out dark.
  stretch_to_full_range(chain);
}

void Reading::lower_image(Chain& chain) const {
  // The mode makes an opened file act as its path does. Deeper images must not lose their depth.
  if (chain.shape().dtype != DType::kUint8) return;
  if (options_.on_white) lower_onto_paper(chain);
  if (!options_.files_only) lower_mode(chain);
}

void Reading::lower_mode(Chain& chain) const {
  const Mode mode = options_.mode;
  if (mode == Mode::kNative || mode == Mode::kAuto) return;
  const bool stays_gray = mode == Mode::kGray && chain.shape().channels < 3;
  convert(chain, (stays_gray ? 1 : 3) + (mode == Mode::kRgba ? 1 : 0), DType::kUint8);
  if (mode == Mode::kGray) Grayscale{}.lower(chain);
}

void Reading::lower_auto(Chain& chain) const {
  if (is_on_white_) lower_onto_paper(chain);
  const Shape stored = chain.shape();
  int channels = keeps_channels_ ? stored.channels : 3;
  if (channels % 2 == 0 && format_ != nullptr && !holds_alpha(*format_)) --channels;
  if (channels == 2 && format_ == &kBmp) channels = 4;
  if (channels != 3 && has_rgb_parameter(steps_)) channels = 3;
  convert(chain, channels, stored.dtype);
}

}  // namespace detail
}  // namespace pixlane
