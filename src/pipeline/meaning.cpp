#include "pipeline/meaning.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "codecs/exif.h"
#include "core/fail.h"
#include "ops/appearance.h"
#include "ops/halftone.h"
#include "ops/registry.h"
#include "pixlane/operators.h"
#include "stages/host/no_data.h"
#include "stages/host/profile.h"

namespace pixlane::detail {
namespace {

bool is_zero(double value) { return value == 0; }

/// The least and the greatest of a file's integers, or nothing if it has floats.
std::optional<std::array<double, 2>> whole_range(const Channels& channels, DType dtype) {
  if (dtype == DType::kUint8) return {{0, UINT8_MAX}};
  if (dtype == DType::kUint16) return {{0, static_cast<double>(channels.white)}};
  if (channels.stored_kind == NumberKind::kFloat) return std::nullopt;
  const double count = std::ldexp(1, channels.stored_bits > 0 ? channels.stored_bits : 64);
  const double least = channels.stored_kind == NumberKind::kSigned ? -count / 2 : 0;
  return {{least, least + count - 1}};
}

/// Weights that do not add up to 1 would make an opaque picture transparent, or the reverse.
bool spoils_alpha(const Step& step) {
  const auto sum_of = [](const Weights& weights) {
    double sum = 0;
    for (const std::vector<double>& row : weights.rows) {
      sum = std::accumulate(row.begin(), row.end(), sum);
    }
    return weights.rows.empty() ? 1 : sum;
  };
  double sum = 1;
  if (const auto* filter = step.get_if<Filter2D>()) sum = sum_of(filter->kernel);
  if (const auto* filter = step.get_if<SeparableFilter>()) {
    sum = sum_of(filter->horizontal) * sum_of(filter->vertical);
  }
  return std::abs(sum - 1) > 1e-3;
}

/// A fill of 0 has no weight, so it becomes no-data.
void lower_around_no_data(const Step& step, Chain& chain, double no_data) {
  const Channels channels = chain.channels();
  const Shape input = chain.shape();
  chain.add<WeighDataStage>(input, no_data);
  chain.channels() = {};
  lower(step, chain);
  if (chain.channels().has_alpha) {
    fail<Unsupported>("its value {} marks pixels with no data, so no channel can be alpha",
                      no_data);
  }
  const Shape weighed = chain.shape();
  const Shape output{weighed.height, weighed.width, input.channels, input.dtype, input.layout};
  chain.add<UnweighDataStage>(weighed, output, no_data, whole_range(channels, input.dtype));
  chain.channels() = channels;
  chain.keep_on_host();
}

void lower_with_no_data(const Step& step, Chain& chain, double no_data) {
  const Effect effect = effect_of({&step, 1}, chain.shape());
  const bool has_own_fill = !std::ranges::all_of(effect.fills, is_zero);
  if (effect.kind == Effect::Kind::kMoves && (effect.fills.empty() || has_own_fill)) {
    lower(step, chain);
  } else if (effect.is_linear() && !has_own_fill) {
    lower_around_no_data(step, chain, no_data);
  } else {
    fail<Unsupported>(
        "its value {} marks pixels with no data, which {}{} would take for data; read the file "
        "into an array, and fill those pixels first",
        no_data, operator_of(step).name,
        effect.kind == Effect::Kind::kBlends ? " with a fill other than 0" : "");
  }
}

bool holds_profile(const Codec& format) {
  return &format == &kJpeg || &format == &kPng || &format == &kWebp || &format == &kTiff;
}

/// Whether a TIFF can have the type that the input had, with the values as they are.
bool keeps_stored_type(const Channels& channels, const Shape& shape, const Effect& effect) {
  if (effect.kind == Effect::Kind::kChanges) return false;
  if (shape.dtype == DType::kUint16) return channels.white + 1 == 1U << channels.stored_bits;
  if (shape.dtype == DType::kFloat32) return true;
  const auto is_black_or_white = [](double fill) { return fill == 0 || fill == UINT8_MAX; };
  return effect.kind <= Effect::Kind::kPicks &&
         std::ranges::all_of(effect.fills, is_black_or_white);
}

}  // namespace

void lower_with_meaning(const Step& step, Chain& chain, const Codec* format) {
  const Operator& op = operator_of(step);
  const Channels& channels = chain.channels();
  const bool only_reads = op.role == Role::kMeasure || step.get_if<ToTensor>() != nullptr;
  if (channels.model == ColourModel::kIndices && !only_reads &&
      effect_of({&step, 1}, chain.shape()).kind > Effect::Kind::kPicks) {
    fail(
        "{} would make new values from the indices that mode index reads; resizes and warps keep "
        "them with filter 'nearest'",
        op.name);
  }
  if (format != nullptr && step.get_if<Grayscale>() != nullptr) {
    // Gray has neither the colours' profile nor their alpha.
    if (channels.model != ColourModel::kGray) lower_to_srgb(chain);
    if (channels.has_alpha) lower_onto_paper(chain);
  }
  if (format != nullptr && channels.has_alpha && spoils_alpha(step)) lower_onto_paper(chain);
  if ((op.traits & kHoldsSteps) != 0) {
    chain.held_lowering() = [format](const Step& held, Chain& own) {
      lower_with_meaning(held, own, format);
    };
  }
  if (channels.no_data && !only_reads) {
    lower_with_no_data(step, chain, *channels.no_data);
  } else {
    lower(step, chain);
  }
  if ((op.traits & (kMakesDots | kMakesCodes)) != 0) chain.metadata().profile = {};
}

bool has_usual_channels(const Channels& channels, int count) {
  return (channels.model == ColourModel::kGray || channels.model == ColourModel::kRgb) &&
         count == channels_of(channels.model) + (channels.has_alpha ? 1 : 0);
}

void settle_metadata(Chain& chain, const Codec& format, const Effect& effect, KeptMetadata kept) {
  Metadata& metadata = chain.metadata();
  Channels& channels = metadata.channels;
  if (channels.model == ColourModel::kIndices && metadata.palette.empty()) {
    channels.model = ColourModel::kGray;
  }
  if (channels.model == ColourModel::kIndices && kept == KeptMetadata::kNone) metadata.profile = {};
  if (!profile_suits(metadata.profile, channels.model)) metadata.profile = {};
  // WebP has no gray.
  const bool loses_profile = !holds_profile(format) || kept == KeptMetadata::kNone ||
                             (&format == &kWebp && channels.model == ColourModel::kGray);
  if (!metadata.profile.empty() && loses_profile) lower_to_srgb(chain);
  if (!keeps_stored_type(channels, chain.shape(), effect) ||
      (&format != &kTiff && chain.shape().dtype != DType::kUint8)) {
    channels.stored_kind = NumberKind::kUnsigned;
    channels.stored_bits = 0;
  }
  if (kept == KeptMetadata::kNone) metadata = {channels, std::move(metadata.palette)};
  if (kept == KeptMetadata::kAll) {
    reset_orientation(metadata);
  } else {
    metadata.exif = {};
    metadata.xmp = {};
  }
}

}  // namespace pixlane::detail
