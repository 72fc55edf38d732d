#include "ops/halftone.h"

#include "core/recent.h"
#include "ops/appearance.h"
#include "ops/bands.h"
#include "ops/checks.h"
#include "ops/levels.h"
#include "ops/palette.h"
#include "ops/tone.h"
#include "pixlane/ops/colour.h"
#include "stages/adjust/adjust.h"
#include "stages/halftone/kernels.h"
#include "stages/halftone/points.h"
#include "stages/halftone/screen.h"
#include "stages/halftone/search.h"
#include "stages/halftone/search_rules.h"
#include "stages/halftone/unit_range.h"

namespace pixlane {

using namespace detail;

namespace {

constexpr double kUsualPeriod = 8;
constexpr int64_t kMostSweeps = 1000;

bool diffuses(HalftoneMethod method) { return method <= HalftoneMethod::kSierra; }

/// The distance between a clustered screen's dots, in pixels.
double period_of(const Halftone& op) {
  return op.lines_per_inch ? op.dpi.value_or(kUsualDpi) / *op.lines_per_inch : kUsualPeriod;
}

DType whole_type_of(const Chain& chain) {
  return chain.shape().dtype == DType::kUint8 ? DType::kUint8 : DType::kUint16;
}

void check_period(const Halftone& op) {
  if (const double period = period_of(op); period >= 2 && period <= 128) return;
  const double dpi = op.dpi.value_or(kUsualDpi);
  fail("lines_per_inch is {}; at {} dpi it must be from {} to {}", op.lines_per_inch.value_or(0),
       dpi, dpi / 128, dpi / 2);
}

/// What is left in an alpha channel is to be dropped.
void lower_onto_white(Chain& chain, DType dtype, const PerChannel& paper = UINT8_MAX) {
  check_printable(chain);
  const Shape input = chain.shape();
  const float white = white_in(chain);
  if (input.dtype == dtype && white == white_of(dtype)) {
    if (!chain.channels().has_alpha) return;
  } else {
    forget_stored_range(chain);
  }
  chain.add<OnPaperStage>(input, white, dtype, paper);
}

/// All that takes time to work out, for one type of input. A table that is not needed is null.
struct Tables {
  Table before;  ///< From values to positions, or the gamut.
  Quantiser quantiser{};
  int levels = 0;
  std::shared_ptr<const Screen> screen;
  Table distances;
  Table after;  ///< From the method's indexes to pixels.
  int channels = 1;
};

Mask mask_of(const Halftone& op) {
  if (op.method == HalftoneMethod::kClustered) {
    return clustered_mask(period_of(op), op.angle_degrees);
  }
  return op.method == HalftoneMethod::kBayer ? bayer_mask() : blue_noise_mask();
}

Tables tables_for(const Halftone& op, DType dtype) {
  const Inks inks(op.levels, op.palette);
  const GrayRamp ramp = gray_ramp_of(inks);
  Tables tables;
  tables.channels = inks.channels;
  if (ramp.grays.empty()) {
    tables.before = table_of(gamut_table(inks, op.tone.linear));
    tables.distances = table_of(distance_table(inks, op.tone.linear));
    tables.after = table_of(inks.words);
    return tables;
  }
  tables.levels = static_cast<int>(ramp.grays.size());
  tables.quantiser = {position_bits(tables.levels), ramp.grays[1]};
  for (int i = 0; i < tables.levels && !tables.after; ++i) {
    if (inks.channels == 1 && ramp.grays[i] == i * tables.quantiser.gain) continue;
    tables.quantiser.gain = 1;
    tables.after = table_of(ramp.words);
  }
  const bool is_byte_to_bit = dtype == DType::kUint8 && tables.levels == 2;
  if (is_byte_to_bit && tables.quantiser.gain == UINT8_MAX && op.tone == Tone{} && !op.serpentine &&
      op.method == HalftoneMethod::kFloydSteinberg) {
    return tables;  // Pillow's rule takes the bytes themselves.
  }
  std::vector<int32_t> positions =
      positions_among(ramp.grays, op.tone, static_cast<int>(white_of(dtype)));
  if (!diffuses(op.method) && op.method != HalftoneMethod::kStructureAware) {
    // Then every span between two levels is alike, and the screen can take the bytes themselves.
    const int span = is_byte_to_bit ? 256 : tables.quantiser.gain;
    if (is_byte_to_bit || (dtype == DType::kUint8 && op.tone == Tone{} && span > 3 &&
                           span * (tables.levels - 1) == UINT8_MAX && !tables.after)) {
      tables.quantiser.bits = 16;
      tables.screen = std::make_shared<Screen>(mask_of(op), std::span(positions).first(span));
      return tables;
    }
    tables.screen = std::make_shared<Screen>(mask_of(op), tables.quantiser.bits);
  }
  tables.before = table_of(std::move(positions));
  return tables;
}

void lower_method(const Halftone& op, const Tables& tables, Chain& chain) {
  const auto seed =
      static_cast<uint32_t>(op.seed) ^ static_cast<uint32_t>(op.seed >> 32) * 0x9E3779B1U;
  if (tables.screen) {
    const int shift = op.method == HalftoneMethod::kBlueNoise ? origin_of(seed, 0) : 0;
    chain.add<ScreenStage>(chain.shape(), tables.screen, tables.quantiser, shift / kMaskSide,
                           shift % kMaskSide);
  } else if (op.method == HalftoneMethod::kStructureAware) {
    chain.add<SearchStage>(chain.shape(), tables.quantiser, tables.levels, op.structure_weight,
                           static_cast<int>(op.sweeps), seed);
  } else {
    const int gray_rule = tables.before ? kRuleGray : kRulePillow;
    chain.add<DiffuseStage>(
        chain.shape(),
        Diffuser(static_cast<size_t>(op.method), tables.distances ? kRuleColour : gray_rule,
                 tables.quantiser, op.serpentine, tables.distances));
  }
}

/// A parameter that the method would ignore is probably a slip.
void check_uses(const Halftone& op) {
  const auto only_for = [&](std::string_view methods, bool applies, std::string_view name,
                            auto Halftone::* member) {
    if (!applies && op.*member != Halftone{}.*member) {
      fail("{} is only for {}, but method is '{}'", name, methods, word(op.method));
    }
  };
  const bool searches = op.method == HalftoneMethod::kStructureAware;
  const bool clusters = op.method == HalftoneMethod::kClustered;
  only_for("error diffusion", diffuses(op.method), "serpentine", &Halftone::serpentine);
  only_for("'structure_aware'", searches, "structure_weight", &Halftone::structure_weight);
  only_for("'structure_aware'", searches, "sweeps", &Halftone::sweeps);
  only_for("'clustered'", clusters, "lines_per_inch", &Halftone::lines_per_inch);
  only_for("'clustered'", clusters, "angle_degrees", &Halftone::angle_degrees);
}

}  // namespace

void detail::check_printable(Chain& chain) {
  check_gray_or_colour(chain);
  const int count = count_without_alpha(chain);
  if (count == channels_of(chain.channels().model)) return;
  fail(
      "the image has {} channels that are not alpha, and only gray or RGB can be laid on paper; an "
      "array has alpha only if it is uint8 with four channels, and mode 'rgb' reads only a file's "
      "colours",
      count);
}

void detail::lower_onto_paper(Chain& chain, const PerChannel& colour) {
  if (!chain.channels().has_alpha) return;
  if (colour[0] != colour[1] || colour[1] != colour[2]) {
    check_printable(chain);
    lower_to_channels(chain, 3, true, chain.shape().dtype);
  }
  lower_onto_white(chain, whole_type_of(chain), colour);
  Shape opaque = chain.shape();
  --opaque.channels;
  chain.add<ChannelStage>(chain.shape(), opaque, ChannelStage::Sources{0, 1, 2});
  chain.channels().has_alpha = false;
}

void detail::lower_to_paper_gray(Chain& chain) {
  lower_onto_white(chain, whole_type_of(chain));
  Grayscale{}.lower(chain);
}

void Halftone::check() const {
  check_uses(*this);
  check_between("structure_weight", structure_weight, 0, 1);
  if (sweeps < 0) fail("sweeps is {}; it must be 0 or more", sweeps);
  if (sweeps > kMostSweeps) fail<LimitError>("sweeps is {}; the limit is {}", sweeps, kMostSweeps);
  if (dpi) check_between("dpi", *dpi, 1, 1e6);
  // Otherwise an earlier step may yet say what the resolution is.
  if (dpi || lines_per_inch <= 0) check_period(*this);
  if (!tone.curve.empty()) {
    if (tone.linear) fail("tone is both linear and a curve; it must be one of them");
    static_cast<void>(Response(tone.curve));
  }
  if (!gray_ramp_of(Inks(levels, palette)).grays.empty()) return;
  if (!diffuses(method)) {
    fail(
        "method '{}' serves grays or two colours, but not this palette; choose floyd_steinberg, "
        "jarvis, stucki, atkinson or sierra",
        word(method));
  }
  if (!tone.curve.empty()) {
    fail(
        "a tone curve serves grays or two colours, but not this palette; give the measured colours "
        "as the palette instead");
  }
}

void Halftone::lower(Chain& chain) const {
  if (dpi && chain.dpi() && dpi != chain.dpi()) {
    fail("dpi is {}, but print_size's is {}", *dpi, chain.dpi().value_or(0));
  }
  std::pair key{*this, whole_type_of(chain)};
  key.first.seed = 0;
  if (!dpi) key.first.dpi = chain.dpi();
  check_period(key.first);
  const auto tables = recent<Tables>(
      key, [&] { return std::make_shared<Tables>(tables_for(key.first, key.second)); });
  if (chain.shape().dtype == DType::kFloat32) {
    chain.add<UnitRangeStage>(chain.shape(), chain.channels().has_alpha);
    chain.keep_on_host();
  }
  if (tables->distances) {
    lower_onto_white(chain, DType::kUint8);
    if (const Shape input = chain.shape(); input.channels != 3) {
      chain.add<ChannelStage>(
          input, Shape{input.height, input.width, 3},
          input.channels == 4 ? ChannelStage::Sources{0, 1, 2} : ChannelStage::Sources{});
    }
    chain.add<GamutStage>(chain.shape(), tables->before);
  } else {
    lower_to_paper_gray(chain);
    if (tables->before) chain.add<LookUpStage>(chain.shape(), DType::kUint16, 1, tables->before);
  }
  lower_method(*this, *tables, chain);
  if (tables->after) {
    chain.add<LookUpStage>(chain.shape(), DType::kUint8, tables->channels, tables->after);
  }
  chain.channels() = Channels::usual(chain.shape().channels);
}

}  // namespace pixlane
