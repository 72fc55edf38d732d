// Feeds one input to every parser that we wrote. Shared by the fuzzer and the seeded tests.
#pragma once

#include <cstdlib>
#include <string>
#include <vector>

#include "io/codec.h"
#include "io/exif.h"
#include "io/listing.h"
#include "pixlane/pixlane.h"

namespace pixlane::test {

/// Valid inputs of our own making, for mutations to start from.
inline std::vector<std::string> fuzz_seeds() {
  using namespace std::string_literals;
  std::vector<uint8_t> pixels(size_t{20} * 24 * 3);
  for (size_t i = 0; i < pixels.size(); ++i) pixels[i] = static_cast<uint8_t>(i * i / 64);
  const auto encoded = [&](const detail::Codec& codec) {
    return std::string(detail::as_text(codec.encode({pixels.data(), {20, 24, 3}}, {})));
  };
  const std::string exif = "MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0"s;
  const Pipeline every_step({Decode{}, Pad{1, 2, 3, 4}, Crop{1, 1, 9, 9}, Flip{}, Resize{{12, 14}},
                             RandomResizedCrop{8}, RandomVerticalFlip{}, CenterCrop{6}, Grayscale{},
                             ToTensor{}});
  return {encoded(detail::kJpeg).insert(2, "\xFF\xE1\0\x1E"s + "Exif\0\0"s + exif),
          encoded(detail::kPng).insert(33, "\0\0\0\x16"s + "eXIf" + exif + "\0\0\0\0"s),
          every_step.to_json()};
}

/// Returns whether the input was a good image or recipe. Only a `pixlane::Error` is caught.
inline bool parse_anything(std::string_view input) {
  const detail::ByteSpan bytes = detail::as_bytes(input);
  const int orientation = detail::exif_orientation(bytes);
  if (orientation < 1 || orientation > 8) std::abort();
  for (const std::string_view line : detail::list_lines(input)) {
    if (line.empty() || line.find('\n') != std::string_view::npos) std::abort();
  }
  try {
    if (!input.starts_with('{')) {
      const Decode decode{static_cast<Mode>(input.size() % 4), true, input.size() % 3 == 0,
                          1 << 16};
      return !Pipeline({decode, CenterCrop{9}})(bytes).empty();
    }
    const Pipeline pipeline = Pipeline::from_json(input);
    if (Pipeline::from_json(pipeline.to_json()).steps() != pipeline.steps()) std::abort();
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace pixlane::test
