#include "codecs/tiff/colours.h"

#include <algorithm>
#include <array>

#include "core/fail.h"

namespace pixlane::detail {
namespace {

/// For a file that does not say what its samples mean.
uint16_t usual_photometric(const TiffFile& file, int samples) {
  switch (file.tag<uint16_t>(TIFFTAG_COMPRESSION, COMPRESSION_NONE)) {
    case COMPRESSION_CCITTRLE:
    case COMPRESSION_CCITTRLEW:
    case COMPRESSION_CCITTFAX3:
    case COMPRESSION_CCITTFAX4: return PHOTOMETRIC_MINISWHITE;
    default: return samples >= 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK;
  }
}

SampleType sample_type_in(const TiffFile& file) {
  const int format = file.tag<uint16_t>(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
  if (format > SAMPLEFORMAT_VOID) fail<Unsupported>("a TIFF of complex numbers is not supported");
  SampleType type{.bits = file.tag<uint16_t>(TIFFTAG_BITSPERSAMPLE, 1)};
  if (format == SAMPLEFORMAT_INT) type.kind = SampleType::Kind::kSigned;
  if (format == SAMPLEFORMAT_IEEEFP) type.kind = SampleType::Kind::kFloat;
  return type;
}

ColourModel model_of_photometric(int photometric, int samples) {
  switch (photometric) {
    case PHOTOMETRIC_MINISWHITE:
    case PHOTOMETRIC_MINISBLACK: return ColourModel::kGray;
    case PHOTOMETRIC_RGB: return ColourModel::kRgb;
    case PHOTOMETRIC_PALETTE: return ColourModel::kIndices;
    case PHOTOMETRIC_SEPARATED: return ColourModel::kCmyk;
    case PHOTOMETRIC_YCBCR: return samples == 1 ? ColourModel::kGray : ColourModel::kRgb;
    case PHOTOMETRIC_CIELAB:
    case PHOTOMETRIC_ICCLAB: return ColourModel::kLab;
    case PHOTOMETRIC_ITULAB: fail<Unsupported>("a colour fax's Lab colour is not supported");
    default:
      fail<Unsupported>("a TIFF with photometric interpretation {} is not supported", photometric);
  }
}

std::string name_of_colours(const TiffColours& page) {
  switch (page.model) {
    case ColourModel::kIndices: return "palette";
    case ColourModel::kCmyk: return "cmyk";
    case ColourModel::kLab: return "lab";
    default:
      if (page.photometric == PHOTOMETRIC_YCBCR && page.samples > 1) return "ycbcr";
      return colour_of(channels_of(page.model) + (page.alpha_at >= 0 ? 1 : 0));
  }
}

void check_colours(const TiffColours& page, const TiffFile& file) {
  const int colours = channels_of(page.model);
  const bool is_plain = page.samples >= colours && page.type.kind == NumberKind::kUnsigned &&
                        (page.type.bits == 8 || page.type.bits == 16);
  if (page.model == ColourModel::kCmyk &&
      (!is_plain || file.tag<uint16_t>(TIFFTAG_INKSET, INKSET_CMYK) != INKSET_CMYK)) {
    fail<Unsupported>("a TIFF whose inks are not CMYK of 8 or 16 bits is not supported");
  }
  if (page.model == ColourModel::kLab && !is_plain) {
    fail<Unsupported>("a TIFF in Lab colour is not supported without L, a and b of 8 or 16 bits");
  }
  if (page.samples < colours) {
    fail<DecodeError>("the TIFF is damaged: its colours need {} samples, and it has {}", colours,
                      page.samples);
  }
}

/// What each sample after the colours is.
std::vector<uint16_t> extra_samples(const TiffColours& page, const TiffFile& file,
                                    const TiffDirectory& tags) {
  std::vector<uint16_t> extras(page.by_libtiff ? 0 : page.samples - channels_of(page.model),
                               EXTRASAMPLE_UNSPECIFIED);
  uint16_t count = 0;
  const uint16_t* kinds = nullptr;
  TIFFGetField(file.get(), TIFFTAG_EXTRASAMPLES, &count, &kinds);
  std::copy_n(kinds, std::min<size_t>(count, extras.size()), extras.begin());
  // Pillow and libtiff's own conversion take RGB's fourth sample for alpha if the tag is absent,
  // and some writers count on that. libtiff reports such a tag as if it had said "unspecified".
  if (page.model == ColourModel::kRgb && extras.size() == 1 && !tags.has(TIFFTAG_EXTRASAMPLES)) {
    extras[0] = EXTRASAMPLE_UNASSALPHA;
  }
  return extras;
}

}  // namespace

TiffColours::TiffColours(const TiffFile& file, const TiffDirectory& tags,
                         const DecoderOptions& options)
    : samples(file.tag<uint16_t>(TIFFTAG_SAMPLESPERPIXEL, 1)),
      photometric(file.tag<uint16_t>(TIFFTAG_PHOTOMETRIC, usual_photometric(file, samples))),
      type(sample_type_in(file)),
      model(model_of_photometric(photometric, samples)),
      by_libtiff(photometric == PHOTOMETRIC_YCBCR && samples > 1 && !file.converts_jpeg()) {
  if (model == ColourModel::kLab && type.kind == NumberKind::kSigned) {
    type.kind = NumberKind::kUnsigned;  // Some writers say so, since a and b are.
  }
  check_colours(*this, file);
  const int colours = channels_of(model);
  const std::vector<uint16_t> extras = extra_samples(*this, file, tags);
  const auto is_alpha = [](uint16_t kind) { return kind != EXTRASAMPLE_UNSPECIFIED; };
  const bool expands = model == ColourModel::kIndices && !(options.native && options.indices);
  const bool keeps_all = options.native && options.alpha && !by_libtiff && !expands;
  auto alpha = std::ranges::find_if(extras, is_alpha);
  if (keeps_all && alpha != extras.end() && is_alpha(extras.back())) alpha = extras.end() - 1;
  if (alpha != extras.end()) alpha_at = colours + static_cast<int>(alpha - extras.begin());
  name = name_of_colours(*this);

  // Mode rgba has a fourth channel to fill, so there a lone further sample need not be alpha.
  const bool keeps_one = alpha_at == colours || (options.alpha && extras.size() == 1);
  const bool can_keep_one = model == ColourModel::kCmyk ? options.alpha && alpha_at == colours
                                                        : !expands || type.bits == 8;
  kept = keeps_all ? samples : colours + (keeps_one && can_keep_one ? 1 : 0);
  used = options.alpha ? kept : colours;
  premultiplied =
      alpha_at == kept - 1 && *alpha == EXTRASAMPLE_ASSOCALPHA && model != ColourModel::kIndices;
}

std::vector<std::array<uint16_t, 4>> tiff_palette(const TiffFile& file) {
  const int bits = file.tag<uint16_t>(TIFFTAG_BITSPERSAMPLE, 1);
  const uint16_t* red = nullptr;
  const uint16_t* green = nullptr;
  const uint16_t* blue = nullptr;
  if (bits > 16 || TIFFGetField(file.get(), TIFFTAG_COLORMAP, &red, &green, &blue) != 1) {
    fail<DecodeError>("the TIFF is damaged: it has no palette");
  }
  const size_t count = size_t{1} << bits;
  const std::array tables{std::span(red, count), std::span(green, count), std::span(blue, count)};
  // Entries have 16 bits, but some writers fill only 8.
  const bool deep =
      std::ranges::any_of(tables, [](auto table) { return std::ranges::max(table) > 255; });
  std::vector<std::array<uint16_t, 4>> palette(count, {0, 0, 0, UINT16_MAX});
  for (size_t i = 0; i < count; ++i) {
    for (size_t c = 0; c < 3; ++c) {
      palette[i][c] = static_cast<uint16_t>(tables[c][i] * (deep ? 1 : 257));
    }
  }
  return palette;
}

}  // namespace pixlane::detail
