// Random pictures, encodings, regions and damage, for the tests of each JPEG decoder.
#pragma once

#include "../fuzz/jpeg_files.h"
#include "support.h"

namespace pixlane::test {

Image painted(const Shape& shape, const auto& value_at) {
  std::vector<uint8_t> bytes;
  for (int64_t y = 0; y < shape.height; ++y) {
    for (int64_t x = 0; x < shape.row_bytes(); ++x) {
      bytes.push_back(static_cast<uint8_t>(value_at(y, x / shape.channels, x % shape.channels)));
    }
  }
  return image_of(shape, bytes);
}

/// Noise, one colour, slopes, or bands of all three, whose blocks differ in length a hundredfold.
Image any_picture(const Shape& shape, Dice& dice);
JpegSettings any_settings(int channels, Dice& dice);
JpegRequest any_request(const Shape& shape, Dice& dice);
/// Changes a few bytes after the first scan's header.
std::string with_any_damage(std::string file, Dice& dice);

}  // namespace pixlane::test
