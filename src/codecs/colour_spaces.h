// ICC profiles for files that describe their colours in some other way, made with Little CMS. The
// same description always gives the same bytes. sRGB needs no profile, and gives none.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "core/bytes.h"
#include "core/metadata.h"

namespace pixlane::detail {

/// The x and y of white, red, green and blue.
using Chromaticities = std::array<double, 8>;

/// For a PNG's gAMA and cHRM. `gamma` turns stored values into light, so it is usually 2.2. What is
/// absent is taken to be as in sRGB. `model` is gray or RGB.
std::vector<std::byte> profile_from_gamma(ColourModel model, std::optional<double> gamma,
                                          const std::optional<Chromaticities>& colours);

/// For the code points of ITU-T H.273, which HEIF calls nclx and PNG calls cICP. A code that is
/// unspecified or unknown is taken to be sRGB's. The curves for PQ and HLG compress the highlights
/// into the standard range, and the profile's cicp tag keeps the codes.
std::vector<std::byte> profile_from_code_points(ColourModel model, int primaries, int transfer);

/// Returns the profile if it describes values of `model`. For RGB, a gray profile becomes an RGB
/// one with the same curve. Otherwise returns nothing.
std::vector<std::byte> profile_for(ColourModel model, ByteSpan profile);

}  // namespace pixlane::detail
