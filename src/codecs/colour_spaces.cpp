#include "codecs/colour_spaces.h"

#include <lcms2.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <new>

namespace pixlane::detail {
namespace {

struct Closer {
  void operator()(cmsToneCurve* curve) const { cmsFreeToneCurve(curve); }
  void operator()(void* profile) const { cmsCloseProfile(profile); }
};
using Curve = std::unique_ptr<cmsToneCurve, Closer>;
using Profile = std::unique_ptr<void, Closer>;

constexpr Chromaticities kSrgbColours{0.3127, 0.3290, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06};
constexpr int kPq = 16;
constexpr int kHlg = 18;

/// H.273, table 2.
Chromaticities colours_of(int primaries) {
  switch (primaries) {
    case 4: return {0.310, 0.316, 0.67, 0.33, 0.21, 0.71, 0.14, 0.08};
    case 5: return {0.3127, 0.3290, 0.64, 0.33, 0.29, 0.60, 0.15, 0.06};
    case 6:
    case 7: return {0.3127, 0.3290, 0.630, 0.340, 0.310, 0.595, 0.155, 0.070};
    // NOLINTNEXTLINE(modernize-use-std-numbers): 0.319 is only near to 1 / pi.
    case 8: return {0.310, 0.316, 0.681, 0.319, 0.243, 0.692, 0.145, 0.049};
    case 9: return {0.3127, 0.3290, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046};
    case 11: return {0.314, 0.351, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060};
    case 12: return {0.3127, 0.3290, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060};
    case 22: return {0.3127, 0.3290, 0.630, 0.340, 0.295, 0.605, 0.155, 0.077};
    default: return kSrgbColours;
  }
}

/// H.273, table 3. The curves of video cameras, such as BT.709's, are shown as sRGB's is.
std::optional<double> gamma_of(int transfer) {
  switch (transfer) {
    case 4: return 2.2;
    case 5: return 2.8;
    case 8: return 1;
    case 17: return 2.6;
    default: return std::nullopt;
  }
}

/// Without a gamma, the curve is sRGB's.
Curve curve_of(std::optional<double> gamma) {
  constexpr std::array kSrgb{2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045};
  return Curve(gamma ? cmsBuildGamma(nullptr, *gamma)
                     : cmsBuildParametricToneCurve(nullptr, 4, kSrgb.data()));
}

/// The light of a signal from 0 to 1, in candelas to the square metre (ITU-R BT.2100). HLG is
/// shown on a display of 1,000.
double light_of(int transfer, double signal) {
  if (transfer == kPq) {
    const double root = std::pow(signal, 1 / 78.84375);
    return 10'000 * std::pow(std::max(root - 0.8359375, 0.0) / (18.8515625 - 18.6875 * root),
                             1 / 0.1593017578125);
  }
  const double scene = signal <= 0.5
                           ? signal * signal / 3
                           : (std::exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12;
  return 1000 * std::pow(scene, 1.2);
}

/// Light is kept up to half of the reference white, and from there on only approaches white.
Curve high_range_curve(int transfer) {
  constexpr double kReferenceWhite = 203;  // ITU-R BT.2408.
  std::array<uint16_t, 1024> table{};
  for (size_t i = 0; i < table.size(); ++i) {
    const double light =
        light_of(transfer, static_cast<double>(i) / (table.size() - 1)) / kReferenceWhite;
    table[i] = static_cast<uint16_t>(std::lround(65535 * (light < 0.5 ? light : 1 - 0.25 / light)));
  }
  return Curve(cmsBuildTabulatedToneCurve16(nullptr, table.size(), table.data()));
}

/// Returns null for chromaticities that span no colours.
Profile new_profile(ColourModel model, const Chromaticities& xy, cmsToneCurve* curve) {
  if (curve == nullptr) throw std::bad_alloc();
  if (model == ColourModel::kGray) return Profile(cmsCreateGrayProfile(cmsD50_xyY(), curve));
  const cmsCIExyY white{xy[0], xy[1], 1};
  const cmsCIExyYTRIPLE primaries{{xy[2], xy[3], 1}, {xy[4], xy[5], 1}, {xy[6], xy[7], 1}};
  const std::array curves{curve, curve, curve};
  return Profile(cmsCreateRGBProfile(&white, &primaries, curves.data()));
}

std::vector<std::byte> bytes_of(const Profile& profile) {
  if (profile == nullptr) return {};
  cmsUInt32Number size = 0;
  cmsSaveProfileToMem(profile.get(), nullptr, &size);
  std::vector<std::byte> bytes(size);
  if (size == 0 || cmsSaveProfileToMem(profile.get(), bytes.data(), &size) == 0) {
    throw std::bad_alloc();
  }
  // The time of making would differ from run to run, so it becomes the start of the year 2000.
  constexpr size_t kDateAt = 24;
  std::ranges::copy(as_bytes({"\x07\xD0\0\1\0\1\0\0\0\0\0\0", 12}), &bytes[kDateAt]);
  return bytes;
}

}  // namespace

std::vector<std::byte> profile_from_gamma(ColourModel model, std::optional<double> gamma,
                                          const std::optional<Chromaticities>& colours) {
  // Writers state a gamma of 2.2 when they mean sRGB.
  if (gamma && (std::abs(*gamma - 2.2) < 0.03 || *gamma < 0.1 || *gamma > 10)) gamma.reset();
  const auto is_near = [](double a, double b) { return std::abs(a - b) < 0.002; };
  const bool has_colours = model != ColourModel::kGray && colours && (*colours)[1] > 0 &&
                           std::ranges::max(*colours) <= 1 &&
                           !std::ranges::equal(*colours, kSrgbColours, is_near);
  if (!gamma && !has_colours) return {};
  return bytes_of(new_profile(model, has_colours ? *colours : kSrgbColours, curve_of(gamma).get()));
}

std::vector<std::byte> profile_from_code_points(ColourModel model, int primaries, int transfer) {
  if (transfer != kPq && transfer != kHlg) {
    return profile_from_gamma(model, gamma_of(transfer), colours_of(primaries));
  }
  const Profile profile =
      new_profile(model, colours_of(primaries), high_range_curve(transfer).get());
  const cmsVideoSignalType codes{static_cast<uint8_t>(primaries), static_cast<uint8_t>(transfer), 0,
                                 1};
  if (profile == nullptr ||
      (model != ColourModel::kGray && cmsWriteTag(profile.get(), cmsSigcicpTag, &codes) == 0)) {
    throw std::bad_alloc();
  }
  return bytes_of(profile);
}

std::vector<std::byte> profile_for(ColourModel model, ByteSpan profile) {
  constexpr size_t kSpaceAt = 16;
  if (profile.size() < sizeof(cmsICCHeader)) return {};
  const std::string_view space = as_text(profile).substr(kSpaceAt, 4);
  constexpr auto kSpaces =
      std::to_array<std::string_view>({"GRAY", "RGB ", "CMYK", "Lab ", "RGB "});
  const std::string_view wanted = kSpaces[static_cast<size_t>(model)];
  if (space == wanted) return {profile.begin(), profile.end()};
  if (space != "GRAY" || wanted != "RGB ") return {};
  const Profile gray(cmsOpenProfileFromMem(profile.data(), profile.size()));
  if (gray == nullptr || cmsGetPCS(gray.get()) != cmsSigXYZData) return {};
  auto* const curve = static_cast<cmsToneCurve*>(cmsReadTag(gray.get(), cmsSigGrayTRCTag));
  if (curve == nullptr) return {};
  return bytes_of(new_profile(ColourModel::kRgb, kSrgbColours, curve));
}

}  // namespace pixlane::detail
