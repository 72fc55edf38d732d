#include "ops/thumbnail.h"

#include <algorithm>
#include <cmath>

#include "ops/appearance.h"
#include "ops/checks.h"
#include "pixlane/ops/geometry.h"

namespace pixlane {

using namespace detail;

Size detail::thumbnail_size(const Size& box, const Shape& picture, const Metadata& metadata) {
  // The finer axis is shrunk to the coarser one's pixels.
  const double tallness = metadata.pixel_aspect();
  const double height = static_cast<double>(picture.height) * std::min(tallness, 1.0);
  const double width = static_cast<double>(picture.width) / std::max(tallness, 1.0);
  const double scale = std::min(
      {static_cast<double>(box.height) / height, static_cast<double>(box.width) / width, 1.0});
  const auto scaled = [&](double side) { return std::max<int64_t>(std::llround(side * scale), 1); };
  return {scaled(height), scaled(width)};
}

void Thumbnail::check() const { check_size(size); }

void Thumbnail::lower(Chain& chain) const {
  Resize{thumbnail_size(size, chain.shape(), chain.metadata()), Filter::kLanczos}.lower(chain);
  // Little CMS has far less to do after the shrinking.
  if (colour == ColourHandling::kSrgb) lower_to_srgb(chain);
}

}  // namespace pixlane
