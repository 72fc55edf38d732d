#include "stages/host/profile.h"

#include <lcms2.h>

#include <algorithm>
#include <cstdlib>
#include <string>
#include <tuple>
#include <vector>

#include "core/fail.h"
#include "core/once.h"
#include "core/recent.h"

namespace pixlane::detail {
namespace {

using Profile = std::unique_ptr<void, decltype(&cmsCloseProfile)>;

/// A context of our own keeps out the plug-ins and handlers that other libraries may have set.
cmsContext colour_context() {
  return made_once([] {
           return std::unique_ptr<_cmsContext_struct, decltype(&cmsDeleteContext)>(
               cmsCreateContext(nullptr, nullptr), cmsDeleteContext);
         })
      .get();
}

Profile srgb_profile(bool is_gray) {
  if (!is_gray) return {cmsCreate_sRGBProfileTHR(colour_context()), cmsCloseProfile};
  constexpr std::array kSrgbCurve{2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045};
  const std::unique_ptr<cmsToneCurve, decltype(&cmsFreeToneCurve)> curve(
      cmsBuildParametricToneCurve(colour_context(), 4, kSrgbCurve.data()), cmsFreeToneCurve);
  if (curve == nullptr) throw std::bad_alloc();
  return {cmsCreateGrayProfileTHR(colour_context(), cmsD50_xyY(), curve.get()), cmsCloseProfile};
}

uint32_t pixel_format(ColourModel model, DType dtype, uint32_t extra_channels) {
  constexpr std::array<uint32_t, 4> kSpaces{PT_GRAY, PT_RGB, PT_CMYK, PT_Lab};
  return COLORSPACE_SH(kSpaces.at(static_cast<size_t>(model))) |
         CHANNELS_SH(static_cast<uint32_t>(channels_of(model))) | EXTRA_SH(extra_channels) |
         BYTES_SH(static_cast<uint32_t>(size_of(dtype))) |
         FLOAT_SH(dtype == DType::kFloat32 ? 1U : 0U);
}

ColourModel srgb_model(ColourModel from) {
  return from == ColourModel::kGray ? from : ColourModel::kRgb;
}

std::shared_ptr<const void> make_transform(ColourModel model, ByteSpan bytes, DType dtype,
                                           int extra_channels, uint32_t flags) {
  const Profile from(model == ColourModel::kLab
                         ? cmsCreateLab4ProfileTHR(colour_context(), nullptr)
                         : cmsOpenProfileFromMemTHR(colour_context(), bytes.data(),
                                                    static_cast<uint32_t>(bytes.size())),
                     cmsCloseProfile);
  const Profile to = srgb_profile(model == ColourModel::kGray);
  if (to == nullptr) throw std::bad_alloc();
  const auto extra = static_cast<uint32_t>(extra_channels);
  void* transform =
      from == nullptr
          ? nullptr
          : cmsCreateTransformTHR(colour_context(), from.get(), pixel_format(model, dtype, extra),
                                  to.get(), pixel_format(srgb_model(model), dtype, extra),
                                  INTENT_PERCEPTUAL, flags | cmsFLAGS_COPY_ALPHA);
  if (transform == nullptr) {
    fail<DecodeError>("its ICC profile is damaged, so its colours cannot be converted to sRGB");
  }
  return {transform, cmsDeleteTransform};
}

void apply(const void* transform, const void* in, int64_t pixels, void* out) {
  cmsDoTransform(const_cast<void*>(transform), in, out, static_cast<uint32_t>(pixels));
}

}  // namespace

bool profile_suits(ByteSpan profile, ColourModel model) {
  constexpr size_t kColourSpaceAt = 16;
  constexpr auto kSpaces =
      std::to_array<std::string_view>({"GRAY", "RGB ", "CMYK", "Lab ", "RGB "});
  return as_text(profile)
      .substr(std::min(kColourSpaceAt, profile.size()))
      .starts_with(kSpaces.at(static_cast<size_t>(model)));
}

ProfileStage::ProfileStage(const Shape& input, ColourModel model, ByteSpan profile)
    : HostStage(input, {input.height, input.width,
                        input.channels - channels_of(model) + channels_of(srgb_model(model)),
                        input.dtype, input.layout}) {
  constexpr int kMostExtraChannels = 7;  // A pixel format has three bits for their number.
  const int extra = input.channels - channels_of(model);
  if (extra > kMostExtraChannels) {
    fail<LimitError>("it has {} channels besides its colours, and a profile's limit is {}", extra,
                     kMostExtraChannels);
  }
  // Little CMS's quick tables are too coarse for the dark end of a gray curve, and for 16 bits.
  const bool is_exact = model == ColourModel::kGray || input.dtype != DType::kUint8;
  const uint32_t flags = is_exact && model != ColourModel::kCmyk ? cmsFLAGS_NOOPTIMIZE : 0;
  transform_ =
      recent<void>(std::tuple(model, input.dtype, extra, std::string(as_text(profile))),
                   [&] { return make_transform(model, profile, input.dtype, extra, flags); });
}

bool ProfileStage::is_srgb(ColourModel model, ByteSpan profile) {
  return *recent<bool>(std::pair(model, std::string(as_text(profile))), [&] {
    // These are every level of gray, and for colour a grid of six levels each way too.
    const int channels = channels_of(model);
    std::vector<uint8_t> given;
    for (int level = 0; level < 256; ++level) {
      given.insert(given.end(), channels, static_cast<uint8_t>(level));
    }
    for (int i = 0; channels == 3 && i < 6 * 6 * 6; ++i) {
      for (const int step : {i % 6, i / 6 % 6, i / 36}) {
        given.push_back(static_cast<uint8_t>(51 * step));
      }
    }
    std::vector<uint8_t> converted(given.size());
    apply(make_transform(model, profile, DType::kUint8, 0, cmsFLAGS_NOOPTIMIZE).get(), given.data(),
          std::ssize(given) / channels, converted.data());
    const auto is_near = [](int a, int b) { return std::abs(a - b) <= 1; };
    return std::make_shared<bool>(std::ranges::equal(given, converted, is_near));
  });
}

/// A pixel takes about as long as moving 100 bytes does. The largest tables are those for CMYK.
Needs ProfileStage::needs() const {
  return {.held_bytes = int64_t{4} << 20,
          .extra_work_bytes = 100 * output().height * output().width};
}

void ProfileStage::map_row(const std::byte* in, int64_t width, std::byte* out) const {
  apply(transform_.get(), in, width, out);
}

}  // namespace pixlane::detail
