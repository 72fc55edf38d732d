// Looking levels up in tables.
#include "core/dispatch.h"
#include "stages/copy/planes.h"
#include "stages/enhance/counts.h"
#include "stages/enhance/histogram.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/enhance/equalize_cpu.cpp"
#include <hwy/foreach_target.h>

#include "stages/lines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

void look_up_bytes(const uint16_t* tables, const ImageView& in, const MutableImageView& out) {
  const auto look_up = [](const ByteTable& table, const void* from, int64_t count,
                          void* to) HWY_ATTR {
    in_runs<uint8_t, kWideBytes>(
        static_cast<const uint8_t*>(from), count, static_cast<uint8_t*>(to),
        [&](int64_t /*i*/, const uint8_t* run, uint8_t* result)
            HWY_ATTR { store(table(load<uint8_t, kWideBytes>(run)), result); });
  };
  const ByteTable first(tables);
  if (in.shape.channels == 1) {
    map_values<uint8_t>(in, out, 0, first);
    return;
  }
  const int64_t colours = colours_of(in.shape);
  const std::array all{first, ByteTable(tables + 256 * (colours / 2)),
                       ByteTable(tables + 256 * (colours - 1))};
  Planes<uint8_t> planes;
  planes.pass(in, &out, [&]() HWY_ATTR {
    for (int64_t c = 0; c < colours; ++c) {
      look_up(all[c], planes.values[c].data(), planes.count, planes.values[c].data());
    }
  });
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

void look_up_colours(const uint16_t* tables, const ImageView& in, const MutableImageView& out) {
  if (in.shape.dtype == DType::kUint8) {
    PIXLANE_KERNEL(look_up_bytes)(tables, in, out);
    return;
  }
  // A gather is no faster than these loads.
  with_channels(in.shape.channels, [&](auto channels) {
    constexpr int kColours = colours_of({.channels = channels});
    for (int64_t y = 0; y < in.shape.height; ++y) {
      const auto* const from = reinterpret_cast<const uint16_t*>(in.at(y));
      auto* const to = reinterpret_cast<uint16_t*>(out.at(y));
      for (int64_t i = 0; i < in.shape.width * channels; i += channels) {
        for (int c = 0; c < channels; ++c) {
          to[i + c] = c < kColours ? tables[c << 16 | from[i + c]] : from[i + c];
        }
      }
    }
  });
}

}  // namespace pixlane::detail
#endif
