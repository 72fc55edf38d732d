// How like a picture its halftone is. It takes two images, so it is not a stage.
#pragma once

#include "device/launches.h"
#include "pixlane/image.h"

namespace pixlane::detail {

/// Two packed images of one size, at least 11x11, each with one channel of uint8 or uint16.
using Compared = std::array<ImageView, 2>;

/// Sums over some of the windows, in units of 2^-48. Up to 2^14 windows fit.
struct QualitySums {
  int64_t ssim = 0;
  int64_t tone = 0;
};

std::vector<QualitySums> quality_reference(const Compared& images);
std::vector<QualitySums> quality_on_cpu(const Compared& images);

/// A vector that holds a device's `QualitySums` for images of `shape`.
Shape quality_sums_shape(const Shape& shape);
void add_quality(Jobs& jobs, const Compared& images, const ImageView& sums);

/// The means of SSIM and of the squared tone error.
std::array<double, 2> quality_means(std::span<const QualitySums> parts, const Shape& shape);

/// The rectangle of the windows' top left corners.
Shape windows_of(const Shape& shape);
double to_unit_of(const ImageView& image);

}  // namespace pixlane::detail
