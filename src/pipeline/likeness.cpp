#include "pipeline/likeness.h"

#include <algorithm>
#include <cmath>

#include "ops/registry.h"

namespace pixlane::detail {

Chain chain_of(const OpenImage& file, std::span<const Step> steps, const RandomKey& key) {
  Chain chain(file.decoder().shape(), key);
  chain.set_origin(kOrientation);
  file.lower(chain, only_reads(steps));
  for (const Step& step : steps) {
    chain.set_origin(operator_of(step).name);
    lower(step, chain);
  }
  return chain;
}

Metadata metadata_of(const OpenImage& file, const Chain& chain) {
  Metadata kept = file.decoder().metadata();
  const Matrix& moved = chain.transform();
  const bool turned = std::abs(moved[1] * moved[3]) > std::abs(moved[0] * moved[4]);
  if (turned != file.upright().transpose) std::swap(kept.resolution[0], kept.resolution[1]);

  constexpr size_t kColourSpaceAt = 16;
  const std::string_view profile = as_text(kept.profile);
  const std::string_view colours = chain.shape().channels < 3 ? "GRAY" : "RGB ";
  if (!profile.substr(std::min(kColourSpaceAt, profile.size())).starts_with(colours)) {
    kept.profile = {};
  }
  return kept;
}

bool is_written_as_tiff(const std::filesystem::path& path, const Shape& result) {
  return is_named_for(path, kTiff) && result.dtype <= DType::kFloat32 &&
         is_packed(ImageView(nullptr, result));
}

void stretch_to_16_bits(const MutableImageView& image, uint32_t white) {
  constexpr uint32_t kWhite = 65535;
  if (image.shape.dtype != DType::kUint16 || white == kWhite) return;
  const std::span values(reinterpret_cast<uint16_t*>(image.data),
                         static_cast<size_t>(image.shape.bytes()) / sizeof(uint16_t));
  for (uint16_t& value : values) {
    value = static_cast<uint16_t>((std::min<uint32_t>(value, white) * kWhite + white / 2) / white);
  }
}

}  // namespace pixlane::detail
