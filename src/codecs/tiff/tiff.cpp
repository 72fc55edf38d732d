#include <algorithm>
#include <array>

#include "codecs/tiff/decoder.h"
#include "codecs/tiff/pages.h"
#include "codecs/tiff/writer.h"

namespace pixlane::detail {
namespace {

using namespace std::string_view_literals;

std::unique_ptr<Decoder> open_first_page(const ByteSource& file, const DecoderOptions& options) {
  return open_tiff_page(first_tiff_page(file, options), options);
}

std::vector<std::byte> encode(const ImageView& image, const Metadata& metadata,
                              const WriteOptions& options) {
  std::vector<std::byte> file;
  // Pages that are never touched cost nothing, and growing would copy the file.
  file.reserve(image.shape.bytes() + image.shape.bytes() / 64);
  TiffWriter writer(options, [&](int64_t offset, ByteSpan bytes) {
    file.resize(std::max(file.size(), offset + bytes.size()));
    std::ranges::copy(bytes, file.begin() + offset);
  });
  writer.start_page(image.shape, metadata);
  writer.write(image, 0);
  writer.finish_page();
  writer.finish();
  return file;
}

constexpr auto kSignatures =
    std::to_array<std::string_view>({"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv});
constexpr auto kExtensions = std::to_array<std::string_view>({".tif", ".tiff", ".btf"});

}  // namespace

constinit const Codec kTiff{.name = "TIFF",
                            .signatures = kSignatures,
                            .extensions = kExtensions,
                            .open = open_first_page,
                            .encode = encode,
                            .pages = tiff_pages};

}  // namespace pixlane::detail
