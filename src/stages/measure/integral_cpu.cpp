// The CPU kernel of integral images.
#include <algorithm>
#include <array>

#include "core/dispatch.h"
#include "stages/measure/integral.h"
#include "stages/measure/sums.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/measure/integral_cpu.cpp"
#include <hwy/foreach_target.h>

#include "core/simd-inl.h"
#include "stages/measure/prefix-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

template <class Sum>
constexpr int64_t kStep = kVectorBytes / sizeof(Sum);

template <class Sum, class T>
HWY_INLINE Vector<Sum> load_as_sums(const T* from) {
  const auto values = hn::LoadU(hn::Rebind<T, Tag<Sum>>(), from);
  if constexpr (std::is_same_v<T, float> || sizeof(Sum) == 4) {
    return hn::PromoteTo(Tag<Sum>(), values);
  } else {
    using Half = std::conditional_t<std::is_same_v<Sum, double>, int32_t, uint32_t>;
    return hn::PromoteTo(Tag<Sum>(), hn::PromoteTo(hn::Rebind<Half, Tag<Sum>>(), values));
  }
}

template <class T, class Sum>
void add_row(const std::byte* row, int64_t count, Sum* columns) {
  const auto* const values = reinterpret_cast<const T*>(row);
  int64_t i = 0;
#pragma GCC unroll 2
  for (; i + kStep<Sum> <= count; i += kStep<Sum>) {
    store(hn::Add(load<Sum>(columns + i), load_as_sums<Sum>(values + i)), columns + i);
  }
  for (; i < count; ++i) columns[i] += static_cast<Sum>(values[i]);
}

/// For whole numbers, which may be added in any order. A vector is the one `kChannels` vectors
/// back, plus the pixels between the two.
template <int kChannels, class Sum>
void sum_whole_numbers(const Sum* columns, int64_t count, Sum* out) {
  constexpr int64_t kSpan = kChannels * kStep<Sum>;
  static_assert(kSpan <= kIntegralLead);
  Four<Vector<Sum>> sums{{splat<Sum>(0), splat<Sum>(0), splat<Sum>(0), splat<Sum>(0)}};
  int64_t i = 0;
  for (; i + kSpan <= count; i += kSpan) {
    for (int c = 0; c < kChannels; ++c) {
      const int64_t at = i + c * kStep<Sum>;
      prefetch(out + at, 1024);
      Vector<Sum> between = load<Sum>(columns + at);
      if constexpr (kChannels == 1) {
        for_each_doubling<Sum>([&](auto span) HWY_ATTR {
          between = hn::Add(between, end_of_left_half<span>(between));
        });
        store(hn::Add(sums[0], between), out + at);
        sums[0] = hn::Add(sums[0], last_lane(between));
      } else {
        for (int64_t back = kChannels; back < kSpan; back += kChannels) {
          between = hn::Add(between, load<Sum>(columns + at - back));
        }
        sums[c] = hn::Add(sums[c], between);
        store(sums[c], out + at);
      }
    }
  }
  for (; i < count; ++i) out[i] = out[i - kChannels] + columns[i];
}

template <int kChannels>
void sum_floats(const double* columns, int64_t count, double* out) {
  std::array<double, kChannels> sums{};
  for (int64_t i = 0; i < count; i += kChannels) {
    for (int c = 0; c < kChannels; ++c) out[i + c] = sums[c] += columns[i + c];
  }
  // A NaN lasts to the end of its row.
  if (std::ranges::none_of(sums, [](double sum) { return std::isnan(sum); })) return;
  for (int64_t i = 0; i < count; ++i) out[i] = with_plain_nan(out[i]);
}

template <class Sum>
void integrate_as(const ImageView& in, Sum* columns, const MutableImageView* out) {
  const int channels = in.shape.channels;
  const int64_t count = in.shape.width * channels;
  auto* add = in.shape.dtype == DType::kUint8 ? add_row<uint8_t, Sum> : add_row<uint16_t, Sum>;
  auto* sum = with_channels(channels, [](auto each) { return &sum_whole_numbers<each, Sum>; });
  if constexpr (std::is_same_v<Sum, double>) {
    if (in.shape.dtype == DType::kFloat32) {
      add = add_row<float, Sum>;
      sum = with_channels(channels, [](auto each) { return &sum_floats<each>; });
    }
  }
  for (int64_t y = 0; y < in.shape.height; ++y) {
    add(in.at(y), count, columns);
    if (out == nullptr) continue;
    Sum* const row = reinterpret_cast<Sum*>(out->at(y));
    sum(columns, count, std::fill_n(row, channels, Sum{0}));
  }
}

void integrate(const ImageView& in, DType sum, std::byte* columns, const MutableImageView* out) {
  with_sum_type<double>(
      sum, [&]<class Sum>(Sum) { integrate_as(in, reinterpret_cast<Sum*>(columns), out); });
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

void integrate_rows(const ImageView& in, DType sum, std::byte* columns,
                    const MutableImageView* out) {
  PIXLANE_KERNEL(integrate)(in, sum, columns, out);
}

}  // namespace pixlane::detail
#endif
