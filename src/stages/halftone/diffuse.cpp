#include "stages/halftone/diffuse.h"

#include "stages/copy/copy_device.h"
#include "stages/halftone/kernels.h"
#include "stages/halftone/rules.h"
#include "stages/halftone/screen.h"
#include "stages/scratch.h"

namespace pixlane::detail {
namespace {

/// A tile needs the one this far along the band above.
constexpr int64_t kTilesBehind = kRowLag + 1;
/// One thread does a serpentine, so launches are kept short enough for a display's watchdog.
constexpr int64_t kSerialPixels = int64_t{1} << 17;

static_assert(kMostColourError * std::ranges::max(kShares, {}, &Shares::whole).whole <= INT16_MAX);

}  // namespace

Diffuser::Diffuser(size_t method, int rule, Quantiser quantiser, bool serpentine, Table palette)
    : method(method),
      diffusion{kShares[method], quantiser, rule,
                palette ? static_cast<int32_t>(palette->size() / 4) : 0},
      serpentine(serpentine),
      palette(std::move(palette)) {}

void Diffuser::reference(const ImageView& in, const MutableImageView& out) const {
  const auto width = static_cast<int>(in.shape.width);
  const int64_t plane = in.shape.height * width;
  const int64_t value_bytes = size_of(in.shape.dtype);
  std::vector<int16_t> errors(channels() * plane);
  for (int y = 0; y < in.shape.height; ++y) {
    for (int i = 0; i < width; ++i) {
      const int x = serpentine && y % 2 == 1 ? width - 1 - i : i;
      uint32_t value = 0;
      for (int c = 0; c < in.shape.channels; ++c) {
        std::memcpy(reinterpret_cast<std::byte*>(&value) + c * value_bytes, in.at(y, x, c),
                    value_bytes);
      }
      std::array<int, 3> own{};
      for (int c = 0; c < channels(); ++c) {
        own[c] =
            errors_reaching(&diffusion.shares, &errors[c * plane], width, y, x, serpentine ? 1 : 0);
      }
      const int dot = diffused(diffusion.rule, &diffusion, entries(), value,
                               reciprocal_of(diffusion.shares.whole), own.data());
      set_value(out, y, x, 0, static_cast<uint8_t>(dot));
      for (int c = 0; c < channels(); ++c) {
        errors[c * plane + int64_t{y} * width + x] = static_cast<int16_t>(own[c]);
      }
    }
  }
}

Shape Diffuser::errors_shape(const Shape& shape) const {
  return {shape.height, shape.width, channels(), DType::kUint16, Layout::kChw};
}

void Diffuser::encode(Jobs& jobs, const ImageView& in, const ImageView& out,
                      const ImageView& errors) const {
  const int64_t height = out.shape.height;
  DiffuseJob job{work_in_tiles(in, out, height, out.shape.width), diffusion, errors.data - out.data,
                 0, 0};
  const auto add = [&](const Variant& variant, int64_t first, int64_t place, int64_t tiles) {
    job.first = static_cast<int32_t>(first);
    job.place = static_cast<int32_t>(place);
    job.work.tiles = static_cast<uint32_t>(tiles);
    jobs.add(variant, job, in, out, {palette});
    jobs.next_phase();
  };
  if (serpentine) {
    const int64_t rows = divide_up(kSerialPixels / (1 + diffusion.colours / 4), out.shape.width);
    for (int64_t y = 0; y < height; y += rows) {
      add(halftone_kernels().serpentine.variant({}), y, std::min(rows, height - y), 1);
    }
    return;
  }
  const Variant variant = halftone_kernels().wavefront.variant({diffusion.rule});
  const auto bands = divide_up<int64_t>(height, kFrontSide);
  const auto along =
      divide_up<int64_t>(out.shape.width + int64_t{kRowLag} * (kFrontSide - 1), kFrontSide);
  for (int64_t phase = 0; phase < along + kTilesBehind * (bands - 1); ++phase) {
    const int64_t first = divide_up(std::max<int64_t>(phase - along + 1, 0), kTilesBehind);
    const int64_t end = std::min(phase / kTilesBehind + 1, bands);
    if (first < end) add(variant, first, phase - kTilesBehind * first, end - first);
  }
}

DiffuseStage::DiffuseStage(const Shape& input, Diffuser diffuser)
    : Stage(input, dots_shape(input)), diffuser_(std::move(diffuser)) {}

int64_t DiffuseStage::device_scratch_bytes() const {
  return room_for(output()) + room_for(diffuser_.errors_shape(output()));
}

void DiffuseStage::encode(Jobs& jobs, const DeviceViews& views) const {
  // A kernel writes to one buffer, and the errors must be in the scratch.
  ImageView scratch = views.scratch;
  const ImageView dots = take_from(scratch, output());
  diffuser_.encode(jobs, views.in, dots, take_from(scratch, diffuser_.errors_shape(output())));
  add_copy(jobs, dots, views.out);
}

}  // namespace pixlane::detail
