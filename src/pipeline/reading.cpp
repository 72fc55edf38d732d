#include "pipeline/reading.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "ops/appearance.h"
#include "ops/bands.h"
#include "ops/checks.h"
#include "ops/halftone.h"
#include "ops/levels.h"
#include "ops/registry.h"
#include "ops/thumbnail.h"
#include "pipeline/meaning.h"
#include "pixlane/operators.h"
#include "stages/host/profile.h"

namespace pixlane {

void Decode::check() const {
  using namespace detail;
  if (max_pixels < 1) fail("max_pixels is {}; it must be at least 1", max_pixels);
  if (page && *page < 0) fail("page is {}; pages are counted from 0", *page);
  for (const double value : background.values) check_between("background", value, 0, 255);
  if (mode == Mode::kIndex && (!background.values.empty() || colour == ColourHandling::kSrgb)) {
    fail("mode index gives no colours, so it takes neither background nor colour");
  }
}

namespace detail {
namespace {

/// Whether a parameter, such as a fill, has a value each for red, green and blue.
bool has_rgb_parameter(std::span<const Step> steps) {
  return any_step(steps, [](const Step& step) {
    return std::ranges::any_of(operator_of(step).parameters, [&](const Parameter& parameter) {
      if (parameter.kind != Kind::kPerChannel && parameter.kind != Kind::kFillOrNoise) return false;
      const Value value = parameter.get(step);
      const auto* list = value.get_if<Value::List>();
      return list != nullptr && list->size() == 3;
    });
  });
}

bool holds_alpha(const Codec& format) { return &format != &kJpeg && format.name != kPnm.name; }

bool holds_16_bits(const Codec& format) {
  return &format != &kJpeg && &format != &kWebp && &format != &kBmp;
}

/// Whether a colour is the same in every profile.
bool is_black_or_white(const PerChannel& colour) {
  return (colour[0] == 0 || colour[0] == UINT8_MAX) && colour[0] == colour[1] &&
         colour[1] == colour[2];
}

/// Whether values of fewer than 8 bits were spread evenly, so that they can be packed again.
bool has_even_levels(const FileInfo& header) {
  return header.colour == "gray" && (header.depth == 1 || header.format != "pnm");
}

/// Whether a value can stand in an image of this type. Some files declare one that cannot.
bool fits_type(double value, DType dtype) {
  if (dtype == DType::kFloat32) return true;
  return value == std::floor(value) && value >= 0 && value < (1 << 8 * size_of(dtype));
}

}  // namespace

Decode decode_of(std::span<const Step> steps) {
  const Decode* first = steps.empty() ? nullptr : steps.front().get_if<Decode>();
  return first != nullptr ? *first : Decode{.mode = Mode::kAuto};
}

Reading::Reading(std::span<const Step> steps, const Goal& goal)
    : steps_(steps), format_(goal.format), options_(decode_of(steps)) {
  if (goal.auto_is_rgb && format_ != &kTiff) options_.mode = Mode::kRgb;
  const bool has_decode = !steps.empty() && steps.front().get_if<Decode>() != nullptr;
  const std::span<const Step> rest = steps.subspan(has_decode ? 1 : 0);
  for (const Step& step : rest) {
    if (thumbnail_ == nullptr) thumbnail_ = step.get_if<Thumbnail>();
  }
  starts_with_thumbnail_ = !rest.empty() && rest.front().get_if<Thumbnail>() != nullptr;
  const bool is_native = options_.mode == Mode::kNative;
  // An image file can hold only what its format allows, so the two modes are the same for one.
  is_auto_ = options_.mode == Mode::kAuto || (is_native && format_ != nullptr);
  const unsigned traits = traits_of(steps);
  calls_back_ = (traits & kCallsBack) != 0;
  to_srgb_ = options_.colour == ColourHandling::kSrgb ||
             (options_.mode == Mode::kAuto && (traits & kReadsShown) != 0);
  const bool is_for_people = thumbnail_ != nullptr && tensor_step(steps) == nullptr;
  keeps_channels_ =
      is_native || options_.mode == Mode::kIndex ||
      (is_auto_ && (format_ != nullptr || is_for_people || (traits & kReadsNative) != 0));
  is_on_white_ = options_.mode == Mode::kAuto &&
                 ((traits & kReadsOnWhite) != 0 || (thumbnail_ != nullptr && !is_for_people));
  is_verbatim_ = is_native && rest.empty() && format_ == nullptr &&
                 options_.colour == ColourHandling::kIgnore && options_.background.values.empty();
  steps_use_metadata_ = std::ranges::any_of(rest, [](const Step& step) {
    return step.get_if<Thumbnail>() != nullptr || step.get_if<PrintSize>() != nullptr;
  });
}

DecoderOptions Reading::decoder_options() const {
  const Mode mode = options_.mode;
  const bool shows_transparency = mode == Mode::kRgba || is_on_white_ ||
                                  !options_.background.values.empty() ||
                                  (is_auto_ && (format_ != nullptr || thumbnail_ != nullptr));
  return {.partial = options_.partial,
          .native = mode == Mode::kIndex ||
                    ((mode == Mode::kNative || mode == Mode::kAuto) && thumbnail_ == nullptr),
          .alpha = shows_transparency || keeps_channels_,
          .key_alpha = shows_transparency,
          .indices = mode == Mode::kIndex,
          .max_pixels = options_.max_pixels};
}

Cut Reading::upright(const Decoder& decoder) const {
  return Cut::upright(decoder.shape(), options_.orient ? decoder.info().orientation : 1);
}

/// A fill must be the same whether it is taken as an index or as a gray.
bool Reading::keeps_palette(ImageFile& file) const {
  const Decoder& decoder = file.decoder();
  const FileInfo header = decoder.info();
  const bool holds_it =
      format_ == &kPng || ((format_ == &kTiff || format_ == &kBmp) && !header.alpha);
  if (!holds_it || header.colour != "palette" || header.channels != 1 || header.depth > 8 ||
      to_srgb_ || !options_.background.values.empty()) {
    return false;
  }
  // An animation's frames are composed of colours.
  if (&file.codec() != &kTiff && file.pages() > 1) return false;
  const Effect effect = effect_of(steps_, upright(decoder).shape(decoder.shape()));
  if (effect.kind != Effect::Kind::kMoves || has_rgb_parameter(steps_)) return false;
  DecoderOptions with_indices = file.options();
  with_indices.indices = true;
  file.set_options(with_indices);
  const Metadata metadata = file.decoder().metadata();
  return metadata.profile.empty() && std::ranges::all_of(effect.fills, [&](double fill) {
           const auto entries = static_cast<double>(metadata.palette.size());
           if (!fits_type(fill, DType::kUint8) || fill >= entries) return false;
           const auto& entry = metadata.palette[static_cast<size_t>(fill)];
           return std::all_of(entry.begin(), entry.begin() + 3,
                              [&](int value) { return value >> 8 == fill; });
         });
}

/// An array has RGB, unless that would drop bands of data. A tensor for an RGB model may drop them.
bool Reading::keeps_bands(const ImageFile& file) const {
  if (&file.codec() != &kTiff && &file.codec() != &kNpy) return false;
  const FileInfo header = file.decoder().info();
  const ColourModel model = file.decoder().channels().model;
  if ((model != ColourModel::kGray && model != ColourModel::kRgb) || header.colour == "palette" ||
      header.channels <= channels_of(model) + (header.alpha ? 1 : 0)) {
    return false;
  }
  const ToTensor* tensor = tensor_step(steps_);
  if (tensor == nullptr) return true;
  if (model == ColourModel::kGray) return header.channels > 2 || !has_rgb_parameter(steps_);
  return std::max(tensor->mean.values.size(), tensor->std.values.size()) > 3;
}

void Reading::adapt(ImageFile& file) {
  if (is_auto_ && keeps_channels_ && thumbnail_ == nullptr) {
    // Where a palette only shows measurements, steps take the values unless a picture is wanted.
    const bool wants_values = format_ == &kTiff || (traits_of(steps_) & kReadsNative) != 0;
    reads_display_values_ = wants_values && !to_srgb_ && !has_rgb_parameter(steps_) &&
                            file.decoder().has_display_palette();
    DecoderOptions options = file.options();
    options.indices = reads_display_values_ || (format_ != nullptr && keeps_palette(file));
    file.set_options(options);
  }
  if (shows_srgb()) keep_depth_for_profile(file);
  if (is_auto_ && !keeps_channels_ && thumbnail_ == nullptr && keeps_bands(file)) {
    keeps_channels_ = true;
    DecoderOptions options = file.options();
    options.alpha = true;
    file.set_options(options);
  }
  // Changing the options makes a file find its pages again, which would be slow for each of many.
  if (starts_with_thumbnail_ && &file.codec() == &kTiff &&
      (options_.page || format_ == nullptr || file.pages() == 1)) {
    choose_level(file);
  }
}

bool Reading::shows_srgb() const {
  return to_srgb_ || (thumbnail_ != nullptr && thumbnail_->colour == ColourHandling::kSrgb);
}

/// A profile may spread the dark levels, of which 8 bits would leave too few.
void Reading::keep_depth_for_profile(ImageFile& file) {
  DecoderOptions options = file.options();
  const Decoder& decoder = file.decoder();
  const Channels channels = decoder.channels();
  if (options.native || channels.stored_kind != NumberKind::kUnsigned ||
      channels.stored_bits <= 8 || channels.stored_bits > 16) {
    return;
  }
  const std::vector<std::byte> profile = decoder.metadata().profile;
  const bool is_light = channels.model == ColourModel::kGray || channels.model == ColourModel::kRgb;
  if (!is_light || !profile_suits(profile, channels.model) ||
      ProfileStage::is_srgb(channels.model, profile)) {
    return;
  }
  options.native = true;
  file.set_options(options);
}

void Reading::choose_level(ImageFile& file) {
  DecoderOptions options = file.options();
  const Decoder& decoder = file.decoder();
  const Shape stored = decoder.shape();
  const Cut cut = upright(decoder);
  const Shape full = cut.shape(stored);
  Metadata metadata = decoder.metadata();
  metadata.follow(cut.matrix());
  const Size result = thumbnail_size(thumbnail_->size, full, metadata);
  // At least a halving is left to our own filter, which is sharper than most pyramids'.
  options.most_shrink =
      std::min(static_cast<double>(full.height) / static_cast<double>(result.height),
               static_cast<double>(full.width) / static_cast<double>(result.width)) /
      2;
  if (options.most_shrink <= 1) return;
  file.set_options(options);
  if (file.decoder().shape() != stored) reduction_ = {{full.height, full.width}, result};
}

/// A TIFF keeps its inks, or its Lab, through steps that treat every channel alike.
bool Reading::keeps_inks(const Chain& chain) const {
  if (is_verbatim_) return true;
  if (format_ != &kTiff || !is_auto_ || !options_.background.values.empty()) return false;
  const Effect effect = effect_of(steps_, chain.shape());
  return effect.is_linear() && effect.fills.empty();
}

void Reading::lower_colours(Chain& chain) const {
  const Channels& channels = chain.channels();
  const bool is_shown = format_ != nullptr || shows_srgb();
  const bool has_background = !options_.background.values.empty();
  const PerChannel paper(has_background ? options_.background.values : std::vector<double>{0});
  // A background is a colour of sRGB.
  const bool meets_paper = is_shown && channels.has_alpha && !is_black_or_white(paper);
  const bool is_light = channels.model == ColourModel::kGray || channels.model == ColourModel::kRgb;
  if (to_srgb_ || meets_paper || (!is_light && !keeps_inks(chain))) {
    if (!is_shown) {
      // Models were trained on inks that Pillow's formula had converted.
      chain.metadata().profile = {};
      if (channels.model == ColourModel::kCmyk && !channels.has_alpha) lower_to_plain_inks(chain);
    }
    lower_to_srgb(chain);
  }
  if (has_background) lower_onto_paper(chain, paper);
  // The scale must not depend on whether the file happens to have a profile or alpha.
  if ((has_background || options_.colour == ColourHandling::kSrgb) && !channels.no_data) {
    stretch_to_full_range(chain);
  }
}

void Reading::lower_for_thumbnail(Chain& chain) const {
  const Channels& channels = chain.channels();
  if (reduction_) {
    const Shape level = chain.shape();
    chain.reset_transform(
        {static_cast<double>(level.width) / static_cast<double>(reduction_->full.width), 0, 0, 0,
         static_cast<double>(level.height) / static_cast<double>(reduction_->full.height), 0, 0, 0,
         1});
    Resize{reduction_->result, Filter::kLanczos}.lower(chain);
  }
  // A deep picture must go through its profile before it loses its depth.
  if (chain.shape().dtype != DType::kUint8 && shows_srgb() && !chain.metadata().profile.empty()) {
    starts_with_thumbnail_ ? thumbnail_->lower(chain) : lower_to_srgb(chain);
  }
  lower_channels(chain, channels_of(channels.model), channels.has_alpha, DType::kUint8);
}

void Reading::lower_file(const Decoder& decoder, Chain& chain) const {
  if (format_ != nullptr || to_srgb_ || steps_use_metadata_) chain.metadata() = decoder.metadata();
  Channels& channels = chain.channels() = decoder.channels();
  // Tensors have the stored values whatever they mean, and alpha marks the same pixels itself.
  if (channels.no_data &&
      (!decoder_options().native || tensor_step(steps_) != nullptr || channels.has_alpha ||
       !fits_type(*channels.no_data, chain.shape().dtype))) {
    channels.no_data.reset();
  }
  if (channels.stored_bits > 0 && channels.stored_bits < 8 &&
      channels.model != ColourModel::kIndices && !has_even_levels(decoder.info())) {
    channels.stored_bits = 8;
  }
  if (options_.orient) chain.cut(upright(decoder));
  chain.reset_transform();
  if (reads_display_values_) {
    channels.model = ColourModel::kGray;
    channels.has_display_palette = true;
  } else if (options_.mode == Mode::kIndex || channels.model == ColourModel::kIndices) {
    lower_indices(decoder, chain);
    return;
  }
  lower_colours(chain);
  if (thumbnail_ != nullptr) lower_for_thumbnail(chain);
  lower_mode(chain);
  if (keeps_channels_ && chain.shape().channels == 1) chain.set_layout(Layout::kHw);
  if (is_auto_) lower_auto(decoder, chain);
  const ToTensor* tensor = is_auto_ ? tensor_step(steps_) : nullptr;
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

void Reading::lower_indices(const Decoder& decoder, Chain& chain) const {
  Channels& channels = chain.channels();
  const Shape stored = chain.shape();
  const bool has_palette = channels.model == ColourModel::kIndices;
  if ((!has_palette && channels.model != ColourModel::kGray) ||
      stored.channels != (channels.has_alpha ? 2 : 1)) {
    fail<Unsupported>("it has {} channels of {}, but mode index reads a palette or gray",
                      stored.channels, decoder.info().colour);
  }
  lower_to_channels(chain, 1, false, stored.dtype);
  chain.set_layout(Layout::kHw);
  // Until the steps are done, a gray file's values are indices too, though they have no palette.
  channels = {
      .model = ColourModel::kIndices,
      .stored_kind = channels.stored_kind,
      .stored_bits = has_palette || stored.dtype == DType::kFloat32 ? channels.stored_bits : 0,
      .no_data = channels.no_data};
  if (!has_palette || (format_ != &kPng && format_ != &kTiff)) chain.metadata().profile = {};
  if (format_ == &kJpeg) fail<Unsupported>("a JPEG would change its indices; write PNG or TIFF");
  if (format_ != &kPng && format_ != &kTiff && format_ != &kBmp) chain.metadata().palette = {};
}

void Reading::lower_image(ImageView image, Chain& chain) const {
  // Imported steps leave images in memory as they are, and take two bytes as Pillow does.
  if (options_.files_only && !image.alpha && image.shape.channels == 2 &&
      image.shape.dtype == DType::kUint8) {
    image.alpha = true;
  }
  chain.channels() = channels_in_memory(image);
  if (!options_.background.values.empty()) {
    lower_onto_paper(chain, PerChannel(options_.background.values));
  }
  // The mode makes an opened file act as its path does. Deeper images must not lose their depth.
  if (chain.shape().dtype != DType::kUint8) return;
  if (options_.on_white) lower_onto_paper(chain);
  if (options_.files_only) return;
  if (options_.mode < Mode::kNative && image.shape.channels > kKernelChannels) {
    check_gray_or_colour(chain);
  }
  lower_mode(chain);
}

/// A gray profile does not suit RGB, so an image file's values go through it first.
void Reading::lower_channels(Chain& chain, int colours, bool alpha, DType dtype) const {
  if (format_ != nullptr && colours != channels_of(chain.channels().model)) lower_to_srgb(chain);
  lower_to_channels(chain, colours, alpha, dtype);
}

void Reading::lower_mode(Chain& chain) const {
  const Mode mode = options_.mode;
  if (mode >= Mode::kNative) return;
  const bool stays_gray = mode == Mode::kGray && chain.channels().model == ColourModel::kGray;
  lower_channels(chain, stays_gray ? 1 : 3, mode == Mode::kRgba, DType::kUint8);
  if (mode != Mode::kGray) return;
  if (format_ != nullptr && !stays_gray) lower_to_srgb(chain);
  Grayscale{}.lower(chain);
}

void Reading::lower_auto(const Decoder& decoder, Chain& chain) const {
  const Channels& channels = chain.channels();
  const bool wants_rgb =
      !keeps_channels_ || (options_.mode == Mode::kAuto && has_rgb_parameter(steps_));
  if (is_on_white_ || (format_ != nullptr && !holds_alpha(*format_))) lower_onto_paper(chain);
  // These two formats hold photographs, whose further bits are not data.
  if (format_ != nullptr && !holds_16_bits(*format_) && chain.shape().dtype == DType::kUint16 &&
      (decoder.info().format == "avif" || decoder.info().format == "heic")) {
    lower_channels(chain, channels_of(channels.model), channels.has_alpha, DType::kUint8);
  }
  const Shape stored = chain.shape();
  // Bands of data stay for an image file, whose encoder refuses them if it cannot hold them.
  if (keeps_channels_ && !has_usual_channels(channels, stored.channels)) return;
  if (wants_rgb) {
    lower_channels(chain, 3, format_ != nullptr && channels.has_alpha, stored.dtype);
  } else if (format_ == &kBmp && channels.has_alpha) {
    lower_channels(chain, 3, true, stored.dtype);
  }
}

}  // namespace detail
}  // namespace pixlane
