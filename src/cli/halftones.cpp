#include "cli/halftones.h"

#include <fmt/format.h>

#include <cmath>

#include "cli/console.h"
#include "core/file.h"
#include "io/packing.h"
#include "pipeline/likeness.h"

namespace pixlane::cli {

using namespace detail;

namespace {

template <class... Ops>
bool is_one_of(const Step& step) {
  return (std::holds_alternative<Ops>(step) || ...);
}

/// Full-range, whatever depth the file declares.
Image read_native(const std::string& path) {
  Image image = read(path, {.mode = Mode::kNative});
  if (image.shape().dtype == DType::kUint16) {
    stretch_to_16_bits(image.mutable_view(), (1U << std::min(info(path).depth, 16)) - 1);
  }
  return image;
}

}  // namespace

const Halftone* halftone_of(std::span<const Step> steps) {
  while (!steps.empty() && is_one_of<Crop, CenterCrop, Flip, Transpose, Rot90>(steps.back())) {
    steps = steps.first(steps.size() - 1);
  }
  return steps.empty() ? nullptr : std::get_if<Halftone>(&steps.back());
}

void describe_results(std::span<const Step> steps, WriteOptions& options) {
  std::optional<double> dpi;
  for (const Step& step : steps) {
    if (is_one_of<Resize>(step)) dpi.reset();
    if (const auto* size = std::get_if<PrintSize>(&step)) dpi = size->dpi;
    if (const auto* dots = std::get_if<Halftone>(&step); dots != nullptr && dots->dpi)
      dpi = dots->dpi;
  }
  if (!options.dpi) options.dpi = dpi;
  if (const Halftone* const dots = halftone_of(steps)) {
    options.levels = static_cast<int>(dots->levels);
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

int64_t run(const QualityRequest& request) {
  const auto [mssim, tone_psnr] =
      halftone_quality(read_native(request.image), read_native(request.halftone), request.device);
  print_summary(request.json
                    ? fmt::format("{{\"mssim\": {}, \"tone_psnr\": {}}}\n", mssim,
                                  std::isfinite(tone_psnr) ? fmt::to_string(tone_psnr) : "null")
                    : fmt::format("MSSIM {:.4f}, tone PSNR {:.2f} dB\n", mssim, tone_psnr));
  return 0;
}

}  // namespace pixlane::cli
