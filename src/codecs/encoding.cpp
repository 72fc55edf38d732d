#include "codecs/encoding.h"

#include <algorithm>
#include <cmath>

#include "codecs/colour_spaces.h"
#include "codecs/exif.h"
#include "codecs/packing.h"
#include "core/fail.h"
#include "core/views.h"

namespace pixlane::detail {

bool is_indexed(const Metadata& metadata, const WriteOptions& options) {
  return metadata.channels.model == ColourModel::kIndices && !metadata.palette.empty() &&
         !is_halftone(options);
}

void check_meaning(std::string_view format, const Shape& shape, const Metadata& metadata,
                   const WriteOptions& options, AlsoHolds holds) {
  const Channels& channels = metadata.channels;
  if (channels.model == ColourModel::kLab) {
    fail("the image is Lab, which {} cannot hold; TIFF can", format);
  }
  if (channels.model == ColourModel::kCmyk) {
    if (!holds.inks) fail("the image is CMYK, which {} cannot hold; TIFF and JPEG can", format);
    if (shape.channels == 4) return;
    fail("the image is {}, but {} holds only the four inks of CMYK; TIFF holds any image",
         describe(shape), format);
  }
  if (is_indexed(metadata, options)) {
    if (!holds.palette) {
      fail("the image is a palette's indices, which {} cannot hold; PNG and TIFF can", format);
    }
    if (shape.channels == 1 && shape.dtype == DType::kUint8) return;
    fail("the image is {}, but {} holds a palette's indices only as one channel of uint8",
         describe(shape), format);
  }
  if (shape.channels > 4) {
    fail("the image is {}, but {} holds at most 4 channels; TIFF holds any image", describe(shape),
         format);
  }
  if (shape.channels % 2 == 0 && !channels.has_alpha) {
    fail("the image is {}, whose last channel is not alpha, so {} cannot hold it; TIFF can",
         describe(shape), format);
  }
}

Metadata metadata_to_write(const Metadata& metadata, ColourModel model,
                           const WriteOptions& options) {
  Metadata written = metadata;
  if (options.dpi) {
    written.resolution = {*options.dpi, *options.dpi};
    written.unit = 2;
  }
  update_exif_resolution(written);
  written.profile = profile_for(model, metadata.profile);
  return written;
}

std::array<int64_t, 2> whole_resolution(std::array<double, 2> exact, int64_t most) {
  constexpr double kMostDistortion = 0.02;
  const auto [least, greatest] = std::ranges::minmax(exact);
  if (least < 0.5 || greatest >= static_cast<double>(most) + 0.5) return {};
  const auto distortion = [&](double across, double down) {
    return std::abs(std::log(across / down * exact[1] / exact[0]));
  };
  double across = std::round(exact[0]);
  double down = std::round(exact[1]);
  // Two numbers that nearly agree may lie on either side of a half.
  if (distortion(1, 1) < distortion(across, down)) across = down = std::round(least);
  if (distortion(across, down) > kMostDistortion) return {};
  return {std::llround(across), std::llround(down)};
}

std::array<int64_t, 2> pixels_per_metre(const Metadata& metadata) {
  const auto [across, down] = metadata.dpi();
  return whole_resolution({across / 0.0254, down / 0.0254}, INT32_MAX);
}

void set_pixels_per_metre(int64_t across, int64_t down, Metadata& metadata) {
  if (across < 1 || down < 1) return;
  metadata.resolution = {static_cast<double>(across) / 100, static_cast<double>(down) / 100};
  metadata.unit = 3;
}

std::array<int64_t, 2> aspect_of(const Metadata& metadata) {
  const auto [across, down] = metadata.resolution;
  if (across == down) return {};
  const double most = std::max(across, down);
  const bool is_whole = across == std::floor(across) && down == std::floor(down);
  const double scale = is_whole && most <= UINT16_MAX ? 1 : UINT16_MAX / most;
  return {std::max<int64_t>(std::llround(across * scale), 1),
          std::max<int64_t>(std::llround(down * scale), 1)};
}

uint32_t greatest_value(const ImageView& image) {
  const auto among = [&]<class T>(T most) -> uint32_t {
    const int64_t count = image.shape.width * image.shape.channels;
    for (int64_t y = 0; y < image.shape.height; ++y) {
      const auto* const row = reinterpret_cast<const T*>(image.at(y));
      for (int64_t i = 0; i < count; ++i) most = std::max(most, row[i]);
    }
    return most;
  };
  return image.shape.dtype == DType::kUint8 ? among(uint8_t{0}) : among(uint16_t{0});
}

std::vector<std::array<uint8_t, 4>> palette_to_write(const ImageView& image,
                                                     const Metadata& metadata) {
  const size_t given = std::min<size_t>(metadata.palette.size(), 256);
  std::vector<std::array<uint8_t, 4>> palette(std::max<size_t>(given, greatest_value(image) + 1),
                                              {0, 0, 0, 255});
  for (size_t i = 0; i < given; ++i) {
    std::ranges::transform(metadata.palette[i], palette[i].begin(),
                           [](uint16_t value) { return static_cast<uint8_t>(value >> 8); });
  }
  return palette;
}

std::array<uint16_t, 4> widened(const std::array<uint8_t, 4>& colour) {
  std::array<uint16_t, 4> wide{};
  std::ranges::transform(colour, wide.begin(),
                         [](uint8_t value) { return static_cast<uint16_t>(257 * value); });
  return wide;
}

}  // namespace pixlane::detail
