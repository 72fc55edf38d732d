#include "cli/halftones.h"

#include <fmt/format.h>

#include <algorithm>

#include "codecs/packing.h"
#include "core/fail.h"
#include "core/os/file.h"
#include "ops/halftone.h"

namespace pixlane::cli {

using namespace detail;

namespace {

template <class... Ops>
bool is_one_of(const Step& step) {
  return ((step.get_if<Ops>() != nullptr) || ...);
}

bool is_an_ink(const PerChannel& fill, const Halftone& dots) {
  return std::ranges::any_of(Inks(dots.levels, dots.palette).words, [&](int32_t ink) {
    return std::ranges::all_of(std::array<size_t, 3>{0, 1, 2}, [&](size_t c) {
      return fill.values[std::min(c, fill.values.size() - 1)] == (ink >> 8 * c & 255);
    });
  });
}

/// Whether the step's result is known to have the inks of `dots` if its input does. Other results
/// are written with a byte for each value.
bool keeps_inks(const Step& step, const Halftone& dots) {
  if (const auto* const pad = step.get_if<Pad>()) {
    return pad->border != Border::kConstant || is_an_ink(pad->fill, dots);
  }
  if (const auto* const crop = step.get_if<RandomCrop>()) {
    return crop->padding_mode != PaddingMode::kConstant || is_an_ink(crop->fill, dots) ||
           (crop->padding.values.empty() && !crop->pad_if_needed);
  }
  return is_one_of<Crop, CenterCrop, Flip, Transpose, Rot90, RandomHorizontalFlip,
                   RandomVerticalFlip>(step);
}

}  // namespace

const Halftone* halftone_of(std::span<const Step> steps) {
  for (size_t i = steps.size(); i-- > 0;) {
    const auto* const dots = steps[i].get_if<Halftone>();
    if (dots == nullptr) continue;
    const auto keeps = [&](const Step& step) { return keeps_inks(step, *dots); };
    return std::ranges::all_of(steps.subspan(i + 1), keeps) ? dots : nullptr;
  }
  return nullptr;
}

void describe_results(std::span<const Step> steps, WriteOptions& options) {
  std::optional<double> dpi;
  for (const Step& step : steps) {
    const auto* const size = step.get_if<PrintSize>();
    const auto* const dots = step.get_if<Halftone>();
    if (size != nullptr && size->dpi) dpi = size->dpi;
    if (dots != nullptr && dots->dpi) dpi = dots->dpi;
    if (dots != nullptr && dots->lines_per_inch && !dpi) dpi = kUsualDpi;
  }
  if (dpi && options.dpi && dpi != options.dpi) {
    fail("--dpi is {}, but the recipe's steps are for {}; change it there", *options.dpi, *dpi);
  }
  if (dpi) options.dpi = dpi;
  if (const Halftone* const dots = halftone_of(steps)) {
    options.levels = dots->levels;
    options.palette = dots->palette;
  }
}

std::filesystem::path description_path(const std::filesystem::path& raw) {
  return raw.native() + ".json";
}

void write_description(const std::filesystem::path& raw, const Shape& shape,
                       const WriteOptions& options) {
  const Inks inks = inks_of(options);
  const int bits = bits_for(inks);
  std::vector<std::string> entries;
  entries.reserve(options.palette.entries.size());
  for (const std::vector<int>& entry : options.palette.entries) {
    entries.push_back(entry.size() == 1 ? fmt::to_string(entry[0])
                                        : fmt::format("[{}]", fmt::join(entry, ", ")));
  }
  const std::string meaning =
      entries.empty() ? fmt::format(R"("levels": {}, "polarity": "{}")", inks.words.size(),
                                    word(options.polarity.value_or(Polarity::kBlackIsOne)))
                      : fmt::format(R"("palette": [{}])", fmt::join(entries, ", "));
  write_file(
      description_path(raw),
      as_bytes(fmt::format(
          R"({{"height": {}, "width": {}, "dpi": {}, "bits": {}, "row_bytes": {}, "bit_order": "{}", {}}})"
          "\n",
          shape.height, shape.width, options.dpi ? fmt::to_string(*options.dpi) : "null", bits,
          (shape.width * bits + 7) / 8, word(options.bit_order.value_or(BitOrder::kMsbFirst)),
          meaning)));
}

}  // namespace pixlane::cli
