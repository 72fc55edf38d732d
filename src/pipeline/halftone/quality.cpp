#include <cmath>

#include "pipeline/halftone/quality.h"

#include "core/fail.h"
#include "device/registry.h"
#include "ops/bands.h"
#include "ops/halftone.h"
#include "pipeline/dispatcher.h"
#include "pipeline/prepare.h"
#include "pixlane/ops/halftone.h"
#include "stages/halftone/quality.h"

namespace pixlane {

using namespace detail;

namespace {

Image gray_on(Device* device, const ImageView& image, Dispatcher& dispatcher) {
  Chain chain(image.shape);
  chain.channels() = channels_in_memory(image);
  lower_to_paper_gray(chain);
  Image gray = new_image(chain.shape(), device);
  dispatcher.run(std::move(chain), image, gray.mutable_view());
  return gray;
}

std::vector<QualitySums> sums_of(const ImageView& image, const ImageView& halftone,
                                 Device* device) {
  Dispatcher dispatcher(device, 0);
  const std::array grays{gray_on(device, image, dispatcher), gray_on(device, halftone, dispatcher)};
  dispatcher.finish();
  const Compared views{grays[0], grays[1]};
  const Shape room = quality_sums_shape(image.shape);
  std::vector<QualitySums> sums(device != nullptr ? room.width / 2 : 0);
  // On the host, the kernels return their sums instead of storing them.
  dispatcher.run(
      {[&](Kernels::Inputs, const MutableImageView&) { sums = quality_reference(views); },
       [&](Kernels::Inputs, const MutableImageView&) { sums = quality_on_cpu(views); },
       [&](Jobs& jobs, Kernels::Inputs, const MutableImageView& to) {
         add_quality(jobs, views, to);
       }},
      views, {sums.data(), room});
  return sums;
}

}  // namespace

Image detail::read_paper_gray(const std::filesystem::path& path) try {
  const Step step = Halftone{};
  PreparedSample sample({&step, 1}, {.source = StoredFile{path}, .stops_after_reading = true});
  lower_to_paper_gray(sample.chain());
  Image gray(sample.chain().shape());
  Dispatcher(nullptr, 0).run(std::move(sample.chain()), sample.input(), gray.mutable_view());
  return gray;
} catch (...) {
  rethrow_from(path.native());
}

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
    const auto [ssim, tone] = quality_means(sums_of(image, halftone, where), shape);
    return {ssim, -10 * std::log10(tone)};
  } catch (const Error&) {
    rethrow_about("halftone_quality");
  }
}

}  // namespace pixlane
