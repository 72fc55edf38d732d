#include "pixlane/files.h"

#include "core/fail.h"
#include "ops/registry.h"
#include "pipeline/decode.h"
#include "pipeline/task.h"
#include "stages/warp/copy.h"

namespace pixlane {

using namespace detail;

namespace {

Step checked_decode(const Source& source, const Decode& options) {
  if (std::holds_alternative<ImageView>(source)) {
    fail("read: the source must be a path or encoded bytes, not an image");
  }
  Step step = options;
  check(step);
  return step;
}

}  // namespace

Image read(const Source& source, const Decode& options) {
  const Step step = checked_decode(source, options);
  return run_task({&step, 1}, source, {}, 0);
}

void read(const Source& source, const Decode& options, const MutableImageView& out) {
  const Step step = checked_decode(source, options);
  run_task({&step, 1}, source, {}, 0, [&](const Shape& /*shape*/) { return out; });
}

FileInfo info(const Source& source) {
  try {
    FileInfo found = OpenImage(source, {}).decoder().info();
    if (Cut::upright({}, found.orientation).transpose) std::swap(found.height, found.width);
    return found;
  } catch (...) {
    rethrow_for(source);
  }
}

void write(const std::filesystem::path& path, const ImageView& image, const WriteOptions& options) {
  std::vector<std::byte> encoded;
  try {
    const Codec& codec = codec_for_name(path);
    check_image(image);
    check_write_options(options);
    Image packed;
    if (!is_packed(image)) {
      packed =
          Image({image.shape.height, image.shape.width, image.shape.channels, image.shape.dtype});
      copy_pixels(image, packed.mutable_view());
    }
    encoded = codec.encode(packed.empty() ? image : packed.view(), options);
  } catch (...) {
    rethrow_about(path.native());
  }
  write_file(path, encoded);
}

}  // namespace pixlane
