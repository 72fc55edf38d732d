// Feeds one input to the parsers of tone curves, palettes and lengths.
#pragma once

#include <cstdlib>
#include <string>
#include <vector>

#include "ops/measurements.h"
#include "pixlane/pixlane.h"

namespace pixlane::test {

inline std::vector<std::string> print_fuzz_seeds() {
  return {"gray,measured\n0,4.5\n128,31\n255,93\n",
          "# wedge\r\nInk %;Density\r\n0%;0,05\r\n50%;\"0,6\"\r\n100%;1,4\r\n",
          "name,r,g,b\nblack,25,30,33\nwhite,232,232,232\nred,178,19,24\n",
          "GIMP Palette\nColumns: 2\n#\n  0   0   0\tBlack\n255 255 255\tWhite\n",
          "#000\n#ffffff\nc81e1e\n",
          "8.5x11in-landscape",
          "100mm"};
}

/// Returns whether it was any of those. What is accepted must then work.
inline bool parse_for_printing(std::string_view input) {
  const auto accepts = [](const auto& make) {
    std::vector<Step> steps;
    try {
      steps = Pipeline({make()}).steps();
    } catch (const Error&) {
      return false;
    }
    const Pipeline pipeline(steps);
    const uint8_t gray = 100;
    if (std::holds_alternative<Halftone>(steps[0]) && pipeline(ImageView(&gray, {1, 1})).empty()) {
      std::abort();
    }
    return true;
  };
  const std::string text(input);
  return accepts([&] { return Halftone{.tone = detail::parse_tone(text)}; }) ||
         accepts([&] { return Halftone{.palette = detail::parse_palette(text)}; }) ||
         accepts([&] { return PrintSize{.dpi = 300, .paper = text}; }) ||
         accepts([&] { return PrintSize{.dpi = 300, .width = text}; });
}

}  // namespace pixlane::test
