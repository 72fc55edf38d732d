// The CPU kernel of integral images.
#include <algorithm>
#include <array>
#include <numeric>

#include "core/dispatch.h"
#include "core/numbers.h"
#include "stages/measure/integral.h"
#include "stages/measure/sums.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/measure/integral_cpu.cpp"
#include <hwy/cache_control.h>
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
HWY_NOINLINE void add_row(const T* values, int64_t count, Sum* columns) {
  int64_t i = 0;
#pragma GCC unroll 2
  for (; i + kStep<Sum> <= count; i += kStep<Sum>) {
    store(hn::Add(load<Sum>(columns + i), load_as_sums<Sum>(values + i)), columns + i);
  }
  for (; i < count; ++i) columns[i] += static_cast<Sum>(values[i]);
}

/// For whole numbers, which may be added in any order. With several channels, a vector is the one
/// `kChannels` blocks back, plus the pixels between the two. `out` has a pixel of zeros before it.
template <int kChannels, class T, class Sum>
// NOLINTNEXTLINE(readability-function-cognitive-complexity): its state must stay in registers.
HWY_NOINLINE void sum_whole_numbers(const T* row, int64_t count, Sum* columns, Sum* out,
                                    bool streams) {
  constexpr int kVectors = kChannels == 3 ? 3 : 4;
  constexpr int64_t kSpan = kVectors * kStep<Sum>;
  constexpr int64_t kLine = 64 / sizeof(Sum);
  // Vectors start at a cache line, after a span that they can build on.
  const auto skew = static_cast<int64_t>(reinterpret_cast<uintptr_t>(out + kSpan) / sizeof(Sum));
  const int64_t lead = std::min(kSpan + (-skew & (kLine - 1)), count);
  // The columns are brought up to date in the same loop, which hides that behind the stores. They
  // are far enough ahead that no load waits for one.
  const int64_t whole = count - count % kSpan;
  int64_t added = std::min(whole, round_up(lead + 16 * kStep<Sum>, kSpan));
  add_row(row, added, columns);
  add_row(row + whole, count - whole, columns + whole);
  int64_t i = 0;
  for (; i < lead; ++i) out[i] = out[i - kChannels] + columns[i];
  if (i == count) return;

  // Whole lines are streamed, but not the last, which are read back.
  constexpr int64_t kLines = std::lcm(kSpan, kLine);
  const int64_t streamed = streams ? lead + ((count - lead) / kLines - 1) * kLines : 0;
  Four<Vector<Sum>> sums;
#pragma GCC unroll 4
  for (int c = 0; c < kVectors; ++c) sums[c] = load<Sum>(out + i - kSpan + c * kStep<Sum>);
  // NOLINTNEXTLINE(misc-const-correctness): some forms of this function change it.
  Vector<Sum> carry = last_lane(sums[kVectors - 1]);
  for (; i + kSpan <= count; i += kSpan) {
    if (added < whole) {
#pragma GCC unroll 4
      for (int c = 0; c < kVectors; ++c, added += kStep<Sum>) {
        store(hn::Add(load<Sum>(columns + added), load_as_sums<Sum>(row + added)), columns + added);
      }
      prefetch(row + added, 1024);
    }
#pragma GCC unroll 4
    for (int c = 0; c < kVectors; ++c) {
      const int64_t at = i + c * kStep<Sum>;
      Vector<Sum> result = load<Sum>(columns + at);
      if constexpr (kChannels == 1) {
        for_each_doubling<Sum>(
            [&](auto span) HWY_ATTR { result = hn::Add(result, end_of_left_half<span>(result)); });
        const Vector<Sum> total = last_lane(result);
        sums[c] = hn::Add(result, carry);
        carry = hn::Add(carry, total);
      } else {
#pragma GCC unroll 4
        for (int64_t back = kChannels; back < kChannels * kStep<Sum> / kBlocks; back += kChannels) {
          result = hn::Add(result, load<Sum>(columns + at - back));
        }
        // NOLINTNEXTLINE(misc-const-correctness): some forms of this function change it.
        Vector<Sum> earlier = sums[(c + kVectors - divide_up<int>(kChannels, kBlocks)) % kVectors];
        if constexpr (kChannels % kBlocks != 0) {
          earlier = hn::ConcatLowerUpper(Tag<Sum>(), sums[(c + 2) % kVectors], earlier);
        }
        sums[c] = hn::Add(result, earlier);
      }
    }
    if (i < streamed) {
#pragma GCC unroll 4
      for (int c = 0; c < kVectors; ++c) {
        hn::Stream(as<uint32_t>(sums[c]), Tag<uint32_t>(),
                   reinterpret_cast<uint32_t*>(out + i) + c * kLanes);
      }
    } else {
      for (int64_t line = 0; line < kSpan; line += kLine) prefetch(out + i + line, 1024);
#pragma GCC unroll 4
      for (int c = 0; c < kVectors; ++c) store(sums[c], out + i + c * kStep<Sum>);
    }
  }
  for (; i < count; ++i) out[i] = out[i - kChannels] + columns[i];
}

/// For `kLanes` values, none of which is negative.
template <class Sum>
HWY_INLINE void add_and_store(Ints values, const Sum* above, Sum* out) {
  if constexpr (sizeof(Sum) == 4) {
    store(hn::Add(as<Sum>(values), load<Sum>(above)), out);
  } else {
    using Narrow = std::conditional_t<std::is_same_v<Sum, double>, int32_t, uint32_t>;
    const hn::Half<Tag<Narrow>> half;
    const Vector<Narrow> all = as<Narrow>(values);
    store(hn::Add(hn::PromoteTo(Tag<Sum>(), hn::LowerHalf(half, all)), load<Sum>(above)), out);
    store(
        hn::Add(hn::PromoteTo(Tag<Sum>(), hn::UpperHalf(half, all)), load<Sum>(above + kStep<Sum>)),
        out + kStep<Sum>);
  }
}

/// One channel of bytes, given the row of sums above. Running sums of 16 bytes fit 16 bits, where
/// they take half the shuffles.
template <class Sum>
HWY_NOINLINE void sum_gray_bytes(const uint8_t* row, int64_t count, const Sum* above, Sum* out) {
  const Tag<uint16_t> d;
  constexpr int64_t kSpan = kStep<uint16_t>;
  const auto half = [](Vector<uint16_t> v, int64_t k) HWY_ATTR {
    const hn::Half<Tag<uint16_t>> narrow;
    return hn::PromoteTo(Tag<int32_t>(),
                         k == 0 ? hn::LowerHalf(narrow, v) : hn::UpperHalf(narrow, v));
  };
  alignas(16) static constexpr std::array<int8_t, 16> kFourth{-1, -1, -1, -1, -1, -1, -1, -1,
                                                              6,  7,  6,  7,  6,  7,  6,  7};
  int32_t sum = 0;
  int64_t i = 0;
  const auto add_one = [&] {
    sum += row[i];
    out[i] = above[i] + static_cast<Sum>(sum);
  };
  for (; i < count && reinterpret_cast<uintptr_t>(out + i) % kVectorBytes != 0; ++i) add_one();
  Ints carry = splat(sum);
  for (; i + kSpan <= count; i += kSpan) {
    auto sums = hn::PromoteTo(d, hn::LoadU(hn::Rebind<uint8_t, Tag<uint16_t>>(), row + i));
    sums = hn::Add(sums, as<uint16_t>(hn::ShiftLeft<16>(as<uint64_t>(sums))));
    sums = hn::Add(sums, as<uint16_t>(hn::ShiftLeft<32>(as<uint64_t>(sums))));
    sums = hn::Add(sums, as<uint16_t>(shuffle(as<uint8_t>(sums), load_repeated(kFourth.data()))));
    const Ints first = half(sums, 0);
    const Ints second = kBlocks == 2 ? hn::Add(half(sums, 1), last_lane(first)) : half(sums, 1);
    prefetch(out + i, 1024);
    if constexpr (sizeof(Sum) == 8) prefetch(out + i, 1024 + 64);
    add_and_store(hn::Add(first, carry), above + i, out + i);
    add_and_store(hn::Add(second, carry), above + i + kLanes, out + i + kLanes);
    carry = hn::Add(carry, last_lane(second));
  }
  sum = hn::GetLane(carry);
  for (; i < count; ++i) add_one();
}

/// The first row is made from the columns, and they are found again from the last.
template <class Sum>
void integrate_gray_bytes(const IntegralRows& rows) {
  const int64_t count = rows.in.shape.width;
  auto* const columns = reinterpret_cast<Sum*>(rows.columns);
  const auto in = [&](int64_t y) { return reinterpret_cast<const uint8_t*>(rows.in.at(y)); };
  const auto start = [&](int64_t y) {
    return std::fill_n(reinterpret_cast<Sum*>(rows.out->at(y)), 1, Sum{0});
  };
  Sum* above = start(0);
  sum_whole_numbers<1>(in(0), count, columns, above, false);
  for (int64_t y = 1; y < rows.in.shape.height; ++y) {
    Sum* const out = start(y);
    sum_gray_bytes(in(y), count, above, out);
    above = out;
  }
  int64_t i = 0;
  for (; i + kStep<Sum> <= count; i += kStep<Sum>) {
    store(hn::Sub(load<Sum>(above + i), load<Sum>(above + i - 1)), columns + i);
  }
  for (; i < count; ++i) columns[i] = above[i] - above[i - 1];
}

/// Floats are added one by one, so `kRows` rows are taken together to keep the adders busy.
template <int kChannels, int kRows>
void sum_floats(const IntegralRows& rows, int64_t top) {
  const int64_t count = rows.in.shape.width * kChannels;
  auto* const columns = reinterpret_cast<double*>(rows.columns);
  std::array<const float*, kRows> in;
  std::array<double*, kRows> out;
  for (int y = 0; y < kRows; ++y) {
    in[y] = reinterpret_cast<const float*>(rows.in.at(top + y));
    out[y] = std::fill_n(reinterpret_cast<double*>(rows.out->at(top + y)), kChannels, 0.0);
  }
  std::array<std::array<double, kChannels>, kRows> sums{};
  // Vectors add down the columns of a span, and its sums along the rows are then made in place.
  constexpr int64_t kSpan = int64_t{8} * kChannels;
  const auto add_along = [&](int64_t i) HWY_ATTR {
    for (int c = 0; c < kChannels; ++c) {
      for (int y = 0; y < kRows; ++y) out[y][i + c] = sums[y][c] += out[y][i + c];
    }
  };
  int64_t i = 0;
  for (; i + kSpan <= count; i += kSpan) {
    for (int64_t at = i; at < i + kSpan; at += kStep<double>) {
      Vector<double> column = load<double>(columns + at);
      for (int y = 0; y < kRows; ++y) {
        column = hn::Add(column, load_as_sums<double>(in[y] + at));
        store(column, out[y] + at);
        prefetch(in[y] + at, 512);
        prefetch(out[y] + at, 1024);
      }
      store(column, columns + at);
    }
    for (int64_t at = i; at < i + kSpan; at += kChannels) add_along(at);
  }
  for (; i < count; i += kChannels) {
    for (int64_t at = i; at < i + kChannels; ++at) {
      for (int y = 0; y < kRows; ++y) out[y][at] = columns[at] += in[y][at];
    }
    add_along(i);
  }
  for (int y = 0; y < kRows; ++y) {
    // A NaN lasts to the end of its row.
    const auto is_nan = [](double sum) { return std::isnan(sum); };
    if (std::none_of(out[y] + count - kChannels, out[y] + count, is_nan)) continue;
    std::transform(out[y], out[y] + count, out[y], with_plain_nan<double>);
  }
}

template <class T, class Sum>
void integrate_as(const IntegralRows& rows) {
  const Shape& shape = rows.in.shape;
  const int64_t count = shape.width * shape.channels;
  auto* const columns = reinterpret_cast<Sum*>(rows.columns);
  const auto row = [&](int64_t y) { return reinterpret_cast<const T*>(rows.in.at(y)); };
  if (rows.out == nullptr) {
    for (int64_t y = 0; y < shape.height; ++y) add_row(row(y), count, columns);
    return;
  }
  if constexpr (std::is_same_v<T, uint8_t>) {
    // A streamed row cannot be read back cheaply, and a row's sum must fit an int32.
    if (shape.channels == 1 && !rows.streams && count <= INT32_MAX / UINT8_MAX) {
      integrate_gray_bytes<Sum>(rows);
      return;
    }
  }
  with_channels(shape.channels, [&](auto channels) {
    if constexpr (std::is_same_v<T, float>) {
      for (int64_t y = 1; y < shape.height; y += 2) sum_floats<channels, 2>(rows, y - 1);
      if (shape.height % 2 == 1) sum_floats<channels, 1>(rows, shape.height - 1);
    } else {
      for (int64_t y = 0; y < shape.height; ++y) {
        Sum* const out = std::fill_n(reinterpret_cast<Sum*>(rows.out->at(y)), +channels, Sum{0});
        sum_whole_numbers<channels>(row(y), count, columns, out, rows.streams);
      }
    }
  });
  if (rows.streams) hwy::FlushStream();
}

void integrate(const IntegralRows& rows) {
  const DType dtype = rows.in.shape.dtype;
  if (dtype == DType::kFloat32) {
    integrate_as<float, double>(rows);
    return;
  }
  with_sum_type<double>(rows.sum, [&]<class Sum>(Sum) {
    (dtype == DType::kUint8 ? integrate_as<uint8_t, Sum> : integrate_as<uint16_t, Sum>)(rows);
  });
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

void integrate_rows(const IntegralRows& rows) { PIXLANE_KERNEL(integrate)(rows); }

}  // namespace pixlane::detail
#endif
