#include "stages/host/host.h"

#include <stdexcept>

#include "stages/copy/copy.h"

namespace pixlane::detail {

void HostStage::reference(const ImageView& in, const MutableImageView& out) const {
  Image from(interleaved(in.shape));
  Image to(interleaved(out.shape));
  copy_pixels_reference(in, from.mutable_view());
  map(from, to.mutable_view());
  copy_pixels_reference(to, out);
}

void HostStage::encode(Jobs& /*jobs*/, const DeviceViews& /*views*/) const {
  throw std::logic_error("a stage of the host was given to a device");
}

void HostStage::map(const ImageView& in, const MutableImageView& out) const {
  for (int64_t y = 0; y < out.shape.height; ++y) map_row(in.at(y), out.shape.width, out.at(y));
}

}  // namespace pixlane::detail
