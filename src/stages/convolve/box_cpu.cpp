// The box blur's kernels.
#include "core/dispatch.h"
#include "stages/convolve/box.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/convolve/box_cpu.cpp"
#include <hwy/foreach_target.h>

#include "core/wide-inl.h"
#include "stages/lines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

using Form = BoxMean::Form;
using Halves = Wide<uint16_t>;

template <class T, class Sum>
void move(const T* entering, const T* leaving, int64_t count, Sum* columns, Sum* line) {
  constexpr int64_t kStep = kWideBytes / sizeof(Sum);
  const auto widened = [](const T* from) HWY_ATTR {
    return hn::PromoteTo(WideTag<Sum>(), hn::LoadU(hn::Rebind<T, WideTag<Sum>>(), from));
  };
  int64_t i = 0;
  for (; leaving != nullptr && i + kStep <= count; i += kStep) {
    prefetch(entering + i, 2048);
    const Wide<Sum> sum = hn::Add(load<Sum, kWideBytes>(columns + i), widened(entering + i));
    store(sum, line + i);
    store(hn::Sub(sum, widened(leaving + i)), columns + i);
  }
  for (; leaving != nullptr && i < count; ++i) {
    line[i] = static_cast<Sum>(columns[i] + entering[i]);
    columns[i] = static_cast<Sum>(line[i] - leaving[i]);
  }
  for (; i < count; ++i) columns[i] += entering[i];
}

void move_columns(const BoxMean& mean, DType dtype, const std::byte* entering,
                  const std::byte* leaving, int64_t count, int64_t place, const BoxLines& lines) {
  const auto as_types = [&]<class T, class Sum>(T, Sum) HWY_ATTR {
    move(reinterpret_cast<const T*>(entering), reinterpret_cast<const T*>(leaving), count,
         reinterpret_cast<Sum*>(lines.columns), reinterpret_cast<Sum*>(lines.line) + place);
  };
  if (mean.form == Form::kSmall) {
    as_types(uint8_t{}, uint16_t{});
  } else {
    dtype == DType::kUint8 ? as_types(uint8_t{}, uint32_t{}) : as_types(uint16_t{}, uint32_t{});
  }
}

/// A window is its whole fours of pixels, which are summed first if that saves loads, and the rest.
/// `width` may be a constant.
template <class Width>
void small_means(const BoxMean& mean, int64_t count, int64_t channels, Width width,
                 const BoxLines& lines, uint8_t* out) {
  constexpr int64_t kHalves = kWideBytes / 2;
  const auto* const line = reinterpret_cast<const uint16_t*>(lines.line);
  auto* const fours = reinterpret_cast<uint16_t*>(lines.spare);
  const int64_t grouped = width < 8 ? 0 : width / 4 * 4;
  for (int64_t i = 0; grouped > 0 && i < count + (grouped - 4) * channels; i += kHalves) {
    const auto at = [&](int64_t x)
                        HWY_ATTR { return load<uint16_t, kWideBytes>(line + i + x * channels); };
    store(hn::Add(hn::Add(at(0), at(1)), hn::Add(at(2), at(3))), fours + i);
  }
  const Halves start = wide_splat(static_cast<uint16_t>(mean.start));
  const Halves area = wide_splat(static_cast<uint16_t>(mean.area));
  const Halves inverse = wide_splat(static_cast<uint16_t>(65536 / mean.area));
  const auto most_left = wide_splat(static_cast<int16_t>(mean.area - 1));
  // The estimate is the quotient, or one less.
  const auto divided = [&](Halves sum) HWY_ATTR {
    const Halves estimate = hn::MulHigh(sum, inverse);
    const auto left = as<int16_t>(hn::Sub(sum, hn::Mul(estimate, area)));
    return hn::Sub(as<int16_t>(estimate),
                   hn::VecFromMask(WideTag<int16_t>(), hn::Gt(left, most_left)));
  };
  in_runs<uint8_t, kWideBytes>(nullptr, count, out,
                               [&](int64_t i, const uint8_t* /*from*/, uint8_t* to) HWY_ATTR {
                                 Halves low = start;
                                 Halves high = start;
                                 const auto add = [&](const uint16_t* from) HWY_ATTR {
                                   low = hn::Add(low, load<uint16_t, kWideBytes>(from));
                                   high = hn::Add(high, load<uint16_t, kWideBytes>(from + kHalves));
                                 };
                                 for (int64_t k = 0; k < grouped; k += 4) {
                                   add(fours + i + k * channels);
                                 }
                                 for (int64_t k = grouped; k < width; ++k) {
                                   add(line + i + k * channels);
                                 }
                                 store(pack_in_order(divided(low), divided(high)), to);
                               });
}

/// The sums of `pixels` windows of several channels, a pixel in each block of four lanes.
void slide_pixels(const uint32_t* line, int64_t pixels, int64_t channels, int64_t width,
                  uint32_t* sums) {
  const hn::CappedTag<uint32_t, 4> d;
  const int64_t reach = (width - 1) * channels;
  auto sum = hn::Zero(d);
  for (int64_t k = 0; k < reach; k += channels) sum = hn::Add(sum, hn::LoadU(d, line + k));
#pragma GCC unroll 4
  for (int64_t i = 0; i < pixels * channels; i += channels) {
    const auto entering = hn::LoadU(d, line + i + reach);
    hn::StoreU(hn::Add(sum, entering), d, sums + i);
    sum = hn::Add(sum, hn::Sub(entering, hn::LoadU(d, line + i)));
  }
}

template <class T>
void scaled_means(const BoxMean& mean, const Shape& shape, int64_t width, const BoxLines& lines,
                  T* out) {
  const auto* const line = reinterpret_cast<const uint32_t*>(lines.line);
  const Floats scale = splat(mean.scale);
  const auto from = [&](const auto& sums_at) HWY_ATTR {
    in_runs<T>(nullptr, shape.width * shape.channels, out,
               [&](int64_t i, const T* /*from*/, T* to) HWY_ATTR {
                 Four<Ints> four;
                 for (int64_t v = 0; v < 4; ++v) {
                   const Floats sums =
                       hn::ConvertTo(Tag<float>(), as<int32_t>(sums_at(i + v * kLanes)));
                   four[v] = nearest(hn::Mul(sums, scale));
                 }
                 store_run(four, to);
               });
  };
  const int64_t step = shape.channels;
  const auto three = [line, step](int64_t i) HWY_ATTR {
    return hn::Add(hn::Add(load<uint32_t>(line + i), load<uint32_t>(line + i + step)),
                   load<uint32_t>(line + i + 2 * step));
  };
  if (width == 3) {
    from(three);
  } else if (width == 5) {
    from([line, step, three](int64_t i) HWY_ATTR {
      return hn::Add(three(i), hn::Add(load<uint32_t>(line + i + 3 * step),
                                       load<uint32_t>(line + i + 4 * step)));
    });
  } else if (shape.channels == 1) {
    Slider slider(line, width);
    from([&](int64_t i) HWY_ATTR { return slider.at(i); });
  } else {
    auto* const sums = reinterpret_cast<uint32_t*>(lines.spare);
    slide_pixels(line, shape.width, shape.channels, width, sums);
    from([sums](int64_t i) HWY_ATTR { return load<uint32_t>(sums + i); });
  }
}

/// The extra half keeps the product from falling just short of a whole quotient.
template <class T>
void large_means(const BoxMean& mean, const Shape& shape, int64_t width, const BoxLines& lines,
                 T* out) {
  const int64_t channels = shape.channels;
  const double inverse = 1 / static_cast<double>(2 * mean.area);
  for (int64_t c = 0; c < channels; ++c) {
    const uint32_t* const line = reinterpret_cast<const uint32_t*>(lines.line) + c;
    const int64_t reach = (width - 1) * channels;
    int64_t sum = mean.start;
    for (int64_t k = 0; k < reach; k += channels) sum += line[k];
    for (int64_t i = 0; i < shape.width * channels; i += channels) {
      sum += line[i + reach];
      out[i + c] = static_cast<T>(static_cast<double>(2 * sum + 1) * inverse);
      sum -= line[i];
    }
  }
}

void means(const BoxMean& mean, const Shape& shape, int64_t width, const BoxLines& lines,
           std::byte* out) {
  const auto as_type = [&]<class T>(T* to) HWY_ATTR {
    mean.form == Form::kScaled ? scaled_means(mean, shape, width, lines, to)
                               : large_means(mean, shape, width, lines, to);
  };
  auto* const bytes = reinterpret_cast<uint8_t*>(out);
  const auto small = [&](auto pixels) HWY_ATTR {
    small_means(mean, shape.width * shape.channels, shape.channels, pixels, lines, bytes);
  };
  if (mean.form != Form::kSmall) {
    shape.dtype == DType::kUint8 ? as_type(bytes) : as_type(reinterpret_cast<uint16_t*>(out));
  } else if (width == 3) {
    small(std::integral_constant<int64_t, 3>());
  } else if (width == 5) {
    small(std::integral_constant<int64_t, 5>());
  } else {
    small(width);
  }
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

void move_box(const BoxMean& mean, DType dtype, const std::byte* entering, const std::byte* leaving,
              int64_t count, int64_t place, const BoxLines& lines) {
  PIXLANE_KERNEL(move_columns)(mean, dtype, entering, leaving, count, place, lines);
}

void box_means(const BoxMean& mean, const Shape& shape, int64_t window_width, const BoxLines& lines,
               std::byte* out) {
  PIXLANE_KERNEL(means)(mean, shape, window_width, lines, out);
}

}  // namespace pixlane::detail
#endif
