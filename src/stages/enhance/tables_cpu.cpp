// The CPU kernels of the stages in tables.h.
#include <algorithm>
#include <array>

#include "core/dispatch.h"
#include "stages/enhance/tables.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/enhance/tables_cpu.cpp"
#include <hwy/foreach_target.h>

#include "stages/lines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

template <class T>
void by_bit_rule_as(const BitRule& rule, const MappedRows& rows) {
  const Wide<T> kept = wide_splat(static_cast<T>(rule.kept));
  const Wide<T> threshold = wide_splat(static_cast<T>(rule.threshold));
  const Wide<T> flipped = wide_splat(static_cast<T>(rule.flipped));
  map_values<T>(rows.in, rows.out, rows.period, [=](Wide<T> v) HWY_ATTR {
    return hn::Xor(hn::And(v, kept), hn::IfThenElseZero(hn::Eq(hn::Max(v, threshold), v), flipped));
  });
}

void by_bit_rule(const BitRule& rule, const MappedRows& rows) {
  const bool has_bytes = rows.in.shape.dtype == DType::kUint8;
  (has_bytes ? by_bit_rule_as<uint8_t> : by_bit_rule_as<uint16_t>)(rule, rows);
}

void by_table(const uint16_t* table, const MappedRows& rows) {
  if (rows.in.shape.dtype == DType::kUint8) {
    map_values<uint8_t>(rows.in, rows.out, rows.period, ByteTable(table));
    return;
  }
  const int64_t count = rows.in.shape.width * rows.in.shape.channels;
  for (int64_t y = 0; y < rows.in.shape.height; ++y) {
    const auto* const from = reinterpret_cast<const uint16_t*>(rows.in.at(y));
    auto* const to = reinterpret_cast<uint16_t*>(rows.out.at(y));
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i) to[i] = table[from[i]];
    for (int64_t i = rows.period - 1; i > 0 && i < count; i += rows.period) to[i] = from[i];
  }
}

void by_float_rule(float levels, float threshold, const MappedRows& rows) {
  const Wide<float> step = wide_splat(levels > 0 ? 1 / levels : 0);
  const Wide<float> one = wide_splat(1.0F);
  map_values<float>(rows.in, rows.out, rows.period, [=](Wide<float> v) HWY_ATTR {
    if (levels > 0) {
      const Wide<float> inside =
          hn::IfThenElseZero(hn::Gt(v, wide_splat(0.0F)), hn::Min(v, hn::Sub(one, step)));
      const Wide<int32_t> level =
          hn::ConvertTo(WideTag<int32_t>(), hn::Mul(inside, wide_splat(levels)));
      v = hn::IfThenElse(hn::Eq(v, v), hn::Mul(hn::ConvertTo(WideTag<float>(), level), step), v);
    }
    return hn::IfThenElse(hn::Ge(v, wide_splat(threshold)), hn::Sub(one, v), v);
  });
}

void by_linear_rule(const LinearRule& rule, const ImageView& in, const MutableImageView& out) {
  const Tag<uint8_t> d;
  const Bytes zero = splat<uint8_t>(0);
  const auto low_halves = [=](Bytes a, Bytes b)
                              HWY_ATTR { return as<uint16_t>(hn::InterleaveLower(d, a, b)); };
  const auto high_halves = [=](Bytes a, Bytes b)
                               HWY_ATTR { return as<uint16_t>(hn::InterleaveUpper(d, a, b)); };
  // Each pass over a row takes one vector of every period, so that its constants stay in registers.
  const std::span<const LinearRule::Lanes> exceptions = rule.exceptions;
  for (int64_t y = 0; y < in.shape.height; ++y) {
    for (size_t lane = 0; lane < LinearRule::kPeriod; lane += kVectorBytes) {
      const auto of = [=](const LinearRule::Lanes& lanes)
                          HWY_ATTR { return load<uint8_t>(&lanes[lane]); };
      const Bytes low = of(rule.low);
      const Four<Vector<uint16_t>> slope{{low_halves(of(rule.whole), zero),
                                          low_halves(of(rule.fraction[0]), of(rule.fraction[1])),
                                          high_halves(of(rule.whole), zero),
                                          high_halves(of(rule.fraction[0]), of(rule.fraction[1]))}};
      const auto times = [&](Vector<uint16_t> v, int64_t half) HWY_ATTR {
        return as<int16_t>(
            hn::Add(hn::Mul(v, slope[2 * half]), hn::MulHigh(v, slope[2 * half + 1])));
      };
      for_each_step<LinearRule::kPeriod>(in.shape.row_bytes(), [&, from = in.at(y) + lane,
                                                                to = out.at(y) +
                                                                     lane](int64_t i) HWY_ATTR {
        const Bytes v = load<uint8_t>(from + i);
        const Bytes above = hn::Sub(v, low);
        Bytes result = pack(times(low_halves(above, zero), 0), times(high_halves(above, zero), 1));
        for (const LinearRule::Lanes& lanes : exceptions) {
          result =
              hn::SaturatedSub(result, hn::IfThenElseZero(hn::Eq(v, of(lanes)), splat<uint8_t>(1)));
        }
        store(result, to + i);
      });
    }
  }
}

/// Three vectors hold a whole number of pixels, so each lane stays with one channel.
void find_extremes(const ImageView& in, Extremes& extremes) {
  constexpr int64_t kPeriod = 3 * kVectorBytes;
  const int64_t bytes = in.shape.row_bytes();
  Four<Bytes> low{{splat<uint8_t>(255), splat<uint8_t>(255), splat<uint8_t>(255)}};
  Four<Bytes> high{{splat<uint8_t>(0), splat<uint8_t>(0), splat<uint8_t>(0)}};
  std::array<std::byte, kPeriod> repeated{};
  for (int64_t y = 0; y < in.shape.height; ++y) {
    // A short row is repeated until it fills a period.
    for (int64_t i = 0; bytes < kPeriod && i < kPeriod; i += bytes) {
      std::copy_n(in.at(y), std::min(bytes, kPeriod - i), &repeated[i]);
    }
    const std::byte* const row = bytes < kPeriod ? repeated.data() : in.at(y);
    for_each_step<kPeriod>(std::max(bytes, kPeriod), [&](int64_t i) HWY_ATTR {
#pragma GCC unroll 3
      for (int64_t k = 0; k < 3; ++k) {
        const Bytes v = load<uint8_t>(row + i + k * kVectorBytes);
        low[k] = hn::Min(low[k], v);
        high[k] = hn::Max(high[k], v);
      }
    });
  }
  std::array<uint8_t, kPeriod> lows{};
  std::array<uint8_t, kPeriod> highs{};
  for (int64_t k = 0; k < 3; ++k) {
    store(low[k], &lows[k * kVectorBytes]);
    store(high[k], &highs[k * kVectorBytes]);
  }
  for (int64_t first = 0; first < kPeriod; first += in.shape.channels) {
    for (int c = 0; c < in.shape.channels; ++c) {
      extremes.low[c] = std::min(extremes.low[c], lows[first + c]);
      extremes.high[c] = std::max(extremes.high[c], highs[first + c]);
    }
  }
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

// NOLINTNEXTLINE(misc-const-correctness): the kernel changes them.
void widen_extremes(const ImageView& in, Extremes& extremes) {
  PIXLANE_KERNEL(find_extremes)(in, extremes);
}

void apply_linear_rule(const LinearRule& rule, const ImageView& in, const MutableImageView& out) {
  PIXLANE_KERNEL(by_linear_rule)(rule, in, out);
}

void apply_bit_rule(const BitRule& rule, const MappedRows& rows) {
  PIXLANE_KERNEL(by_bit_rule)(rule, rows);
}

void look_up_alike(const uint16_t* table, const MappedRows& rows) {
  PIXLANE_KERNEL(by_table)(table, rows);
}

void map_floats(float levels, float threshold, const MappedRows& rows) {
  PIXLANE_KERNEL(by_float_rule)(levels, threshold, rows);
}

}  // namespace pixlane::detail
#endif
