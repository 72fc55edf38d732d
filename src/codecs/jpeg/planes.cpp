#include "codecs/jpeg/planes.h"

#include <algorithm>
#include <bit>

#include "core/isa.h"
#include "core/numbers.h"

namespace pixlane::detail::jpeg {
namespace {

/// An odd number of cache lines, so that a block's rows do not compete for the same sets.
int64_t pitch_of(const Component& component, const McuRegion& region) {
  const int64_t blocks = round_up((region.right - region.left) * component.across, kQuad);
  return round_up(blocks * kBlockSide, kCacheLine) | kCacheLine;
}

int64_t ring_rows(const Component& component, int64_t mcu_rows) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(mcu_rows))) * component.down *
         kBlockSide;
}

/// The colour kernel reads a little before and after the planes.
int64_t ring_bytes(const Picture& picture, const McuRegion& region, int64_t mcu_rows) {
  int64_t bytes = kCacheLine + kColourOverread;
  for (const Component& component : picture.components) {
    bytes += ring_rows(component, mcu_rows) * pitch_of(component, region);
  }
  return bytes;
}

}  // namespace

McuRegion mcus_for(const Picture& picture, const Rect& pixels) {
  const int64_t reach_across = picture.halves_columns() ? 1 : 0;
  const int64_t bottom = round_up(pixels.bottom() + picture.rows_ahead(), picture.row_group);
  const int64_t rows = divide_up(std::min(bottom, picture.height), picture.mcu_height());
  return {picture.mcus_across(),
          std::max<int64_t>(pixels.left - reach_across, 0) / picture.mcu_width(),
          divide_up(std::min(pixels.right() + reach_across, picture.width), picture.mcu_width()),
          rows * picture.mcus_across()};
}

Planes::Scratch::Scratch(const Planes& planes)
    : colour(colour_scratch_bytes(planes.pixels_.width)) {}

Planes::Planes(const Picture& picture, const Rect& pixels, int64_t mcu_rows)
    : picture_(picture),
      pixels_(pixels),
      region_(mcus_for(picture, pixels)),
      is_reference_(active_isa() == Isa::kReference),
      buffer_(ring_bytes(picture, region_, mcu_rows)) {
  auto* samples = reinterpret_cast<uint8_t*>(buffer_.data()) + kCacheLine;
  planes_.reserve(kMostComponents);
  dequantisers_.reserve(kMostComponents);
  for (const Component& component : picture.components) {
    const int64_t rows = ring_rows(component, mcu_rows);
    const int64_t pitch = pitch_of(component, region_);
    planes_.push_back({samples, pitch, rows - 1, region_.left * component.across * kBlockSide});
    samples += rows * pitch;
    dequantisers_.emplace_back(component.quantisation);
  }
}

int64_t Planes::held_bytes(const Picture& picture, const Rect& pixels, int64_t mcu_rows) {
  // A quad's entry in a list that has grown takes less than its samples do.
  return 2 * ring_bytes(picture, mcus_for(picture, pixels), mcu_rows) +
         colour_scratch_bytes(pixels.width);
}

void Planes::list_quads(size_t c, const Round& round, int64_t from, int64_t to,
                        std::vector<Quad>& quads) const {
  const Component& component = picture_.components[c];
  for (int64_t row = from / region_.across; row * region_.across < to; ++row) {
    const int64_t start = row * region_.across;
    const int64_t left = std::max(region_.left, from - start);
    const int64_t blocks = (std::min(region_.right, to - start) - left) * component.across;
    for (int64_t y = 0; y < component.down && blocks > 0; ++y) {
      const int16_t* const* const mcus = &round.mcus[start + left - round.first];
      const int64_t first = component.first_block + y * component.across;
      uint8_t* const samples = planes_[c].at((row * component.down + y) * kBlockSide,
                                             left * component.across * kBlockSide);
      for (int64_t x = 0; x < blocks; x += kQuad) {
        Quad& quad = quads.emplace_back();
        quad.samples = samples + x * kBlockSide;
        for (int64_t i = 0; i < kQuad; ++i) {
          const int64_t block = std::min(x + i, blocks - 1);
          quad.blocks[i] =
              mcus[component.mcu_of(block)] + (first + component.column_of(block)) * kBlockValues;
        }
      }
    }
  }
}

void Planes::transform(const Round& round, int64_t from, int64_t to, Scratch& scratch) const {
  for (size_t c = 0; c < planes_.size(); ++c) {
    const QuantisationTable& table = picture_.components[c].quantisation;
    scratch.quads.clear();
    list_quads(c, round, from, to, scratch.quads);
    if (!is_reference_) {
      inverse_dct(scratch.quads, dequantisers_[c], planes_[c].pitch);
      continue;
    }
    for (const Quad& quad : scratch.quads) inverse_dct_reference(quad, table, planes_[c].pitch);
  }
}

void Planes::convert(int64_t y, std::byte* to, Scratch& scratch) const {
  auto* const out = reinterpret_cast<uint8_t*>(to);
  const uint8_t* const luma = planes_[0].at(y, pixels_.left);
  if (picture_.colours == Colours::kGray) {
    std::copy_n(luma, pixels_.width, out);
    return;
  }
  const Component& chroma = picture_.components[1];
  ColourRow row{.is_ycbcr = picture_.colours == Colours::kYcbcr,
                .halves_columns = picture_.halves_columns(),
                .halves_rows = picture_.halves_rows(),
                .is_lower = y % 2 == 1,
                .width = pixels_.width,
                .luma = luma};
  const int64_t left = row.halves_columns ? pixels_.left / 2 : pixels_.left;
  row.has_left = left > 0;
  row.has_right = left + row.chroma_width() < chroma.width;
  const int64_t near = row.halves_rows ? y / 2 : y;
  const int64_t far =
      row.halves_rows ? std::clamp<int64_t>(near + (row.is_lower ? 1 : -1), 0, chroma.height - 1)
                      : near;
  for (size_t c = 0; c < 2; ++c) {
    row.near[c] = planes_[1 + c].at(near, left);
    row.far[c] = planes_[1 + c].at(far, left);
  }
  // libjpeg-turbo does not blend halved chroma that is so narrow.
  row.repeats = row.halves_columns && chroma.width <= 2;
  if (is_reference_ || row.repeats) {
    convert_row_reference(row, out);
  } else {
    convert_row(row, out, scratch.colour.data());
  }
}

}  // namespace pixlane::detail::jpeg
