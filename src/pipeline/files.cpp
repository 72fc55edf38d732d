#include "pixlane/files.h"

#include "codecs/packing.h"
#include "core/fail.h"
#include "pipeline/call.h"
#include "pipeline/dispatcher.h"
#include "pipeline/prepare.h"

namespace pixlane {

using namespace detail;

Image read(const Source& source, const Decode& options) { return run_step(options, source, ""); }

void read(const Source& source, const Decode& options, const MutableImageView& out) {
  run_step(options, source, "", out);
}

FileInfo info(const Source& source) {
  const SampleSource file = sample_source(source);
  try {
    if (std::holds_alternative<ImageView>(file)) {
      fail("the source must be a path or encoded bytes, not an image");
    }
    const auto* stored = std::get_if<StoredFile>(&file);
    FileInfo found =
        (stored != nullptr ? ImageFile(*stored, {}) : ImageFile(std::get<ByteSpan>(file), {}))
            .decoder()
            .info();
    if (Cut::upright({}, found.orientation).transpose) std::swap(found.height, found.width);
    return found;
  } catch (...) {
    rethrow_for(file);
  }
}

void write(const std::filesystem::path& path, const ImageView& image, const WriteOptions& options) {
  std::vector<std::byte> encoded;
  try {
    const auto encode = is_raw(path) ? encode_raw : codec_for_name(path).encode;
    check_image(image);
    check_write_options(options);
    check_halftone_options(path, options);
    Image packed;
    if (image.memory != nullptr || !is_packed(image)) {
      packed = Image(image.shape.layout == Layout::kHw ? image.shape : interleaved(image.shape));
      move_pixels(image, packed.mutable_view());
    }
    encoded = encode(packed.empty() ? image : packed.view(),
                     {Channels::usual(image.shape.channels)}, options);
  } catch (...) {
    rethrow_from(path.native());
  }
  write_file(path, encoded);
}

}  // namespace pixlane
