#include <cmath>

#include "core/fail.h"
#include "core/isa.h"
#include "device/registry.h"
#include "exec/batches.h"
#include "ops/halftone.h"
#include "pipeline/dispatcher.h"
#include "pixlane/ops/halftone.h"
#include "stages/halftone/quality.h"

namespace pixlane {

using namespace detail;

namespace {

Image gray_on(Device* device, const ImageView& image) {
  Chain chain(image.shape);
  lower_to_paper_gray(chain);
  Image gray = new_image(chain.shape(), device);
  Dispatcher dispatcher(device, 0);
  dispatcher.run(std::move(chain), image, gray.mutable_view());
  dispatcher.finish();
  return gray;
}

std::vector<QualitySums> sums_on(Device& device, const Compared& grays) {
  const Image sums = new_image(quality_sums_shape(grays[0].shape), &device);
  Jobs jobs(device);
  add_quality(jobs, grays, sums);
  run_jobs(device, std::move(jobs),
           {grays[0].memory->shared_from_this(), grays[1].memory->shared_from_this(),
            sums.view().memory->shared_from_this()});
  std::vector<QualitySums> parts(sums.shape().width / 2);
  move_pixels(sums, {parts.data(), sums.shape()});
  return parts;
}

}  // namespace

HalftoneQuality halftone_quality(const ImageView& image, const ImageView& halftone,
                                 std::string_view device) {
  try {
    check_image(image);
    check_image(halftone);
    const Shape& shape = image.shape;
    if (shape.height != halftone.shape.height || shape.width != halftone.shape.width) {
      fail("the image is {} but the halftone is {}; they must have one height and width",
           axes_tuple(shape), axes_tuple(halftone.shape));
    }
    if (windows_of(shape).height < 1 || windows_of(shape).width < 1) {
      fail("the image is {}; it must be at least 11x11", axes_tuple(shape));
    }
    Device* const where = device.empty() ? device_of(image) : find_device(device);
    const std::array grays{gray_on(where, image), gray_on(where, halftone)};
    const Compared views{grays[0], grays[1]};
    const auto on_host = active_isa() == Isa::kReference ? quality_reference : quality_on_cpu;
    const auto [ssim, tone] =
        quality_means(where != nullptr ? sums_on(*where, views) : on_host(views), shape);
    return {ssim, -10 * std::log10(tone)};
  } catch (const Error&) {
    rethrow_about("halftone_quality");
  }
}

}  // namespace pixlane
