// The CPU kernels of convolutions. Each makes two rows at once, which share their loads, and keeps
// four vectors of sums for each row in registers.
//
// weights.h chooses the cheapest form whose worst error over all images is under half a level. For
// integer images that is int16 if possible, and otherwise whole numbers held in doubles.
#include "stages/convolve/convolve_cpu.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/dispatch.h"
#include "core/views.h"
#include "stages/convolve/convolve_job.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/convolve/convolve_cpu.cpp"
#include <hwy/foreach_target.h>

#include "core/wide-inl.h"
#include "stages/lines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

using Rows = RowPairFilter::Rows;

/// Fills `count` values of T in each row with `run(i, rows...)`, which writes `kStep` of them. The
/// image's values have `kValueBytes`.
template <class T, int64_t kStep, int64_t kValueBytes = 1, size_t kRows = 2, class Run>
HWY_INLINE void fill_rows(int64_t count, const OutputRows& out, const Run& run) {
  static_assert(kStep <= kRunValues);
  alignas(64) std::array<T, kRows * kStep> spare;
  const bool is_short = count < kStep;
  std::array<T*, kRows> to;
  for (size_t y = 0; y < kRows; ++y) {
    to[y] = is_short ? &spare[y * kStep] : reinterpret_cast<T*>(out.rows[y]);
  }
  const auto soon = out.soon;
  for_each_step<kStep>(is_short ? kStep : count, [&](int64_t i) HWY_ATTR {
    for (int64_t line = 0; line < kStep * kValueBytes; line += 64) {
      for (const std::byte* const row : soon) prefetch(row, i * kValueBytes + line);
    }
    if constexpr (kRows == 2) {
      run(i, to[0] + i, to[1] + i);
    } else {
      run(i, std::array{to[0] + i, to[1] + i, to[2] + i, to[3] + i});
    }
  });
  for (size_t y = 0; y < kRows && is_short; ++y) {
    std::copy_n(to[y], count, reinterpret_cast<T*>(out.rows[y]));
  }
}

/// `Pass::result` for sums that began at its start.
template <class D = Tag<int32_t>>
class Rounding {
 public:
  using Sums = hn::Vec<D>;

  HWY_INLINE explicit Rounding(const Pass& pass)
      : shift_(hn::Set(D(), pass.shift)), bits_(pass.shift), ties_to_even_(pass.ties_to_even) {}

  [[nodiscard]] HWY_INLINE Four<Sums> each(Four<Sums> sums) const {
    for (int v = 0; ties_to_even_ && v < 4; ++v) {
      sums[v] = hn::Sub(sums[v], hn::And(shifted(sums[v]), hn::Set(D(), 1)));
    }
    return {{shifted(sums[0]), shifted(sums[1]), shifted(sums[2]), shifted(sums[3])}};
  }

  /// In each block, the results of `sums[0]` and `sums[1]`, and those of the other two.
  template <class Halves>
  HWY_INLINE void operator()(const Four<Sums>& sums, Halves& low, Halves& high) const {
    const Four<Sums> results = each(sums);
    low = pack(results[0], results[1]);
    high = pack(results[2], results[3]);
  }

 private:
  [[nodiscard]] HWY_INLINE Sums shifted(Sums v) const {
    return PIXLANE_X86_256 ? hn::Shr(v, shift_) : hn::ShiftRightSame(v, bits_);
  }

  Sums shift_;
  int bits_;
  bool ties_to_even_;
};

/// Each value of `a` beside that of `b`, as int16, in the order that `Rounding` undoes.
HWY_INLINE Four<Wide<uint8_t>> paired(const std::byte* a, const std::byte* b) {
  const WideTag<uint8_t> d;
  const auto left =
      hn::InterleaveLower(d, load<uint8_t, kWideBytes>(a), load<uint8_t, kWideBytes>(b));
  const auto right =
      hn::InterleaveUpper(d, load<uint8_t, kWideBytes>(a), load<uint8_t, kWideBytes>(b));
  return {{hn::InterleaveLower(d, left, hn::Zero(d)), hn::InterleaveUpper(d, left, hn::Zero(d)),
           hn::InterleaveLower(d, right, hn::Zero(d)), hn::InterleaveUpper(d, right, hn::Zero(d))}};
}

using WideRounding = Rounding<WideTag<int32_t>>;
using WideSums = Four<Wide<int32_t>>;

template <class Out>
HWY_INLINE void store_sums(const WideRounding& round, const WideSums& sums, Out* to) {
  Wide<int16_t> low;
  Wide<int16_t> high;
  round(sums, low, high);
  if constexpr (sizeof(Out) == 1) {
    store(pack(low, high), to);
  } else {
    store_blocks_in_turn(low, high, to);
  }
}

/// One column. Bytes of two rows are paired, and each pair has weights for both results.
template <class Out>
HWY_FLATTEN void down_bytes(const RowPairFilter& filter, Rows rows, int64_t count,
                            const OutputRows& out) {
  const auto start = wide_splat(static_cast<int32_t>(filter.pass->start));
  const WideRounding round(*filter.pass);
  const int64_t height = filter.pass->height;
  const int32_t* const table = filter.pairs.data();
  fill_rows<Out, kWideBytes>(count, out, [&](int64_t i, Out* to_upper, Out* to_lower) HWY_ATTR {
    WideSums upper{{start, start, start, start}};
    WideSums lower = upper;
    for (int64_t y = 0; y <= height; y += 2) {
      const auto pairs = paired(rows[y] + i, rows[y + 1] + i);
      const auto for_upper = wide_splat(table[y]);
      const auto for_lower = wide_splat(table[y + 1]);
      for (int v = 0; v < 4; ++v) {
        accumulate(upper[v], dot_pairs(pairs[v], for_upper));
        accumulate(lower[v], dot_pairs(pairs[v], for_lower));
      }
    }
    store_sums(round, upper, to_upper);
    store_sums(round, lower, to_lower);
  });
}

/// A first pass that drops no bits, so that its sums may wrap in int16 on their way.
HWY_FLATTEN void down_bytes_exactly(const RowPairFilter& filter, Rows rows, int64_t count,
                                    const OutputRows& out) {
  constexpr int64_t kHalf = kVectorBytes / 2;
  const Shorts start = splat(static_cast<int16_t>(filter.pass->start));
  const int64_t height = filter.pass->height;
  const int32_t* const table = filter.pairs.data();
  fill_rows<int16_t, kVectorBytes>(
      count, out, [&](int64_t i, int16_t* upper, int16_t* lower) HWY_ATTR {
        Four<Shorts> sums{{start, start, start, start}};
        const auto value = [&](int64_t y, int64_t half) HWY_ATTR {
          const auto* const from = reinterpret_cast<const uint8_t*>(rows[y]) + i + half * kHalf;
          return hn::PromoteTo(Tag<int16_t>(),
                               hn::LoadU(hn::Rebind<uint8_t, Tag<int16_t>>(), from));
        };
        Four<Shorts> values{{value(0, 0), value(0, 1)}};
        for (int64_t y = 0; y < height; ++y) {
          const Shorts weight = as<int16_t>(splat(table[y]));
          for (int half = 0; half < 2; ++half) {
            accumulate(sums[half], hn::Mul(values[half], weight));
            values[half] = value(y + 1, half);
            accumulate(sums[2 + half], hn::Mul(values[half], weight));
          }
        }
        for (int64_t half = 0; half < 2; ++half) {
          store(sums[half], upper + half * kHalf);
          store(sums[2 + half], lower + half * kHalf);
        }
      });
}

/// One row. Bytes of neighbouring pixels are paired, and an odd last one with itself.
HWY_FLATTEN void along_bytes(const RowPairFilter& filter, Rows rows, int64_t count,
                             const OutputRows& out) {
  const auto start = wide_splat(static_cast<int32_t>(filter.pass->start));
  const WideRounding round(*filter.pass);
  const int64_t step = filter.channels;
  const int64_t last = (filter.pass->width - 1) * step;
  const int32_t* const table = filter.pairs.data();
  const auto make = [&](const std::byte* from, uint8_t* to) HWY_ATTR {
    WideSums sums{{start, start, start, start}};
    const int32_t* weights = table;
    for (int64_t x = 0; x <= last; x += 2 * step) {
      const auto pairs = paired(from + x, from + HWY_MIN(x + step, last));
      const auto pair = wide_splat(*weights++);
      for (int v = 0; v < 4; ++v) accumulate(sums[v], dot_pairs(pairs[v], pair));
    }
    store_sums(round, sums, to);
  };
  fill_rows<uint8_t, kWideBytes>(count, out,
                                 [&](int64_t i, uint8_t* upper, uint8_t* lower) HWY_ATTR {
                                   make(rows[0] + i, upper);
                                   make(rows[1] + i, lower);
                                 });
}

/// Row 2k becomes P(k), which pairs the values of rows 2k and 2k + 1, and row 2k + 1 becomes
/// P(k) - P(k + 1).
void pair_rows(Rows from, int64_t count, std::byte* to, int64_t pitch) {
  const std::byte* const above = from[0];
  const std::byte* const below = from[1];
  for (int64_t i = 0; i < count; i += kLanes, to += kVectorBytes) {
    const Shorts pairs = as<int16_t>(hn::Or(load_as_ints<uint8_t>(above + i),
                                            hn::ShiftLeft<16>(load_as_ints<uint8_t>(below + i))));
    store(hn::Sub(load<int16_t>(to - 2 * pitch), pairs), to - pitch);
    store(pairs, to);
  }
}

/// Both ways, from `pair_rows`. Two pairs of results take three products where they would take
/// four, as in Winograd's F(2, 2): with weights W and X for P(k) and P(k + 1), they share
/// (W + X) P(k + 1), and add W (P(k) - P(k + 1)) and -X (P(k + 1) - P(k + 2)).
HWY_FLATTEN void from_pairs(const RowPairFilter& filter, Rows rows, int64_t count,
                            const OutputRows& out) {
  const Ints start = splat(static_cast<int32_t>(filter.pass->start));
  const Rounding<> round(*filter.pass);
  const int64_t height = filter.pass->height;
  const int64_t step = filter.channels;
  const int64_t reach = filter.pass->width * step;
  const int32_t* const table = filter.pairs.data();
  fill_rows<uint8_t, kVectorBytes, 1, 4>(
      count, out, [&](int64_t i, const std::array<uint8_t*, 4>& to) HWY_ATTR {
        const int32_t* weights = table;
        // The shared terms, and then each pair's own.
        Four<Ints> shared_upper{{start, start, start, start}};
        Four<Ints> shared_lower = shared_upper;
        for (int64_t part = 0; part < 3; ++part) {
          Four<Ints> upper = shared_upper;
          Four<Ints> lower = shared_lower;
          const Rows first = rows + (part == 0 ? 2 : 2 * part - 1);
          for (int64_t y = 0; y + part / 2 * 2 <= height; y += 4) {
            const int32_t* from = reinterpret_cast<const int32_t*>(first[y]) + i;
            for (const int32_t* const end = from + reach; from < end; from += step, weights += 2) {
              const Ints for_upper = splat(weights[0]);
              const Ints for_lower = splat(weights[1]);
              for (int64_t v = 0; v < 4; ++v) {
                const Ints pairs = held(load<int32_t>(from + v * kLanes));
                accumulate(upper[v], dot_pairs(pairs, for_upper));
                accumulate(lower[v], dot_pairs(pairs, for_lower));
              }
            }
          }
          if (part == 0) {
            shared_upper = upper;
            shared_lower = lower;
            continue;
          }
          upper = round.each(upper);
          lower = round.each(lower);
          store(pack_in_order(upper[0], upper[1], upper[2], upper[3]), to[2 * part - 2]);
          store(pack_in_order(lower[0], lower[1], lower[2], lower[3]), to[2 * part - 1]);
        }
      });
}

/// Values of neighbouring pixels are paired. An odd last one has a partner without weight.
HWY_FLATTEN void from_shorts(const RowPairFilter& filter, Rows rows, int64_t count,
                             const OutputRows& out) {
  const Tag<int16_t> d;
  const Ints start = splat(static_cast<int32_t>(filter.pass->start));
  const Rounding<> round(*filter.pass);
  const int64_t step = filter.channels;
  const std::span table(filter.pairs);
  const auto* const upper_line = reinterpret_cast<const int16_t*>(rows[0]);
  const auto* const lower_line = reinterpret_cast<const int16_t*>(rows[1]);
  const auto add = [&](Four<Ints>& sums, const int16_t* from, Ints weights) HWY_ATTR {
    for (int64_t half = 0; half < 2; ++half) {
      const Shorts a = held(load<int16_t>(from + half * 2 * kLanes));
      const Shorts b = held(load<int16_t>(from + half * 2 * kLanes + step));
      accumulate(sums[2 * half], dot_pairs(hn::InterleaveLower(d, a, b), weights));
      accumulate(sums[2 * half + 1], dot_pairs(hn::InterleaveUpper(d, a, b), weights));
    }
  };
  const auto finish = [&](const Four<Ints>& sums, uint8_t* to) HWY_ATTR {
    Shorts low;
    Shorts high;
    round(sums, low, high);
    store(pack_in_order(low, high), to);
  };
  fill_rows<uint8_t, kVectorBytes>(count, out,
                                   [&](int64_t i, uint8_t* to_upper, uint8_t* to_lower) HWY_ATTR {
                                     Four<Ints> upper{{start, start, start, start}};
                                     Four<Ints> lower = upper;
                                     for (const int32_t pair : table) {
                                       add(upper, upper_line + i, splat(pair));
                                       add(lower, lower_line + i, splat(pair));
                                       i += 2 * step;
                                     }
                                     finish(upper, to_upper);
                                     finish(lower, to_lower);
                                   });
}

template <class Real, class In>
HWY_INLINE Wide<Real> load_real(const In* from) {
  const WideTag<Real> d;
  if constexpr (std::is_same_v<In, Real>) {
    return hn::LoadU(d, from);
  } else {
    return hn::PromoteTo(d, hn::PromoteTo(hn::Rebind<int32_t, WideTag<Real>>(),
                                          hn::LoadU(hn::Rebind<In, WideTag<Real>>(), from)));
  }
}

template <class T>
void to_doubles(Rows from, int64_t count, std::byte* to, int64_t /*pitch*/) {
  const auto* const row = reinterpret_cast<const T*>(from[0]);
  for (int64_t i = 0; i < count; i += kWideBytes / 8) {
    store(load_real<double>(row + i), to + 8 * i);
  }
}

/// Doubles are rounded to even.
template <class Real, class Out>
HWY_INLINE void store_real(Wide<Real> v, Out* to) {
  const WideTag<Real> d;
  if constexpr (std::is_same_v<Real, float>) {
    hn::StoreU(v, d, to);
  } else if constexpr (std::is_same_v<Out, double>) {
    hn::StoreU(hn::Round(v), d, to);
  } else {
    const hn::Rebind<Out, WideTag<Real>> narrow;
    v = hn::Round(hn::Min(hn::Max(v, hn::Zero(d)), hn::Set(d, hwy::LimitsMax<Out>())));
    hn::StoreU(hn::DemoteTo(narrow, hn::DemoteTo(hn::Rebind<int32_t, WideTag<Real>>(), v)), narrow,
               to);
  }
}

/// What is known of the weights, which spares short kernels some loops.
enum class Form : uint8_t { kRow, kColumn, kFiveRows, kAny };

/// Down a column of weights, each row that is loaded serves the upper result with one weight and
/// the lower with the one before.
template <Form kForm, class Real, class In = Real, class Out = Real>
// NOLINTNEXTLINE(readability-function-cognitive-complexity): its state must stay in registers.
HWY_FLATTEN void in_reals(const RowPairFilter& filter, Rows rows, int64_t count,
                          const OutputRows& out) {
  using Reals = Wide<Real>;
  constexpr int64_t kEach = kWideBytes / sizeof(Real);
  int64_t height = kForm == Form::kRow ? 1 : filter.pass->height;
  if (kForm == Form::kFiveRows) height = 5;
  const int64_t step = kForm == Form::kColumn ? 1 : filter.channels;
  const int64_t reach = kForm == Form::kColumn ? 1 : filter.pass->width * step;
  const int64_t block = kForm == Form::kAny ? int64_t{kBlockRows} : height;
  const Real* table = nullptr;
  if constexpr (std::is_same_v<Real, float>) {
    table = filter.floats.data();
  } else {
    table = filter.doubles.data();
  }
  const auto value = [](const std::byte* row, int64_t x, int64_t v) HWY_ATTR {
    return held(load_real<Real>(reinterpret_cast<const In*>(row) + x + v * kEach));
  };
  const auto add = [](Reals& sum, Reals weight, Reals values) HWY_ATTR {
    // Doubles hold their sums exactly, so it does not matter whether a target fuses.
    sum = held(sizeof(Real) == 8 ? hn::MulAdd(weight, values, sum)
                                 : hn::Add(sum, hn::Mul(weight, values)));
  };
  fill_rows<Out, 4 * kEach, HWY_MIN(sizeof(In), sizeof(Out))>(
      count, out, [&](int64_t i, Out* to_upper, Out* to_lower) HWY_ATTR {
        const Reals zero = wide_splat<Real>(0);
        Four<Reals> upper{{zero, zero, zero, zero}};
        Four<Reals> lower = upper;
        const Real* weights = table;
        for (int64_t top = 0; top < height; top += block) {
          const int64_t bottom = HWY_MIN(top + block, height);
          for (int64_t x = i; x < i + reach; x += step) {
            Reals weight = wide_splat(*weights++);
            for (int v = 0; v < 4; ++v) add(upper[v], weight, value(rows[top], x, v));
#pragma GCC unroll 4
            for (int64_t y = top + 1; y < bottom; ++y) {
              const Reals next = wide_splat(*weights++);
              for (int v = 0; v < 4; ++v) {
                const Reals values = value(rows[y], x, v);
                add(lower[v], weight, values);
                add(upper[v], next, values);
              }
              weight = next;
            }
            for (int v = 0; v < 4; ++v) add(lower[v], weight, value(rows[bottom], x, v));
          }
        }
        for (int64_t v = 0; v < 4; ++v) store_real<Real>(upper[v], to_upper + v * kEach);
        for (int64_t v = 0; v < 4; ++v) store_real<Real>(lower[v], to_lower + v * kEach);
      });
}

template <class T>
void choose_doubles(Turn turn, RowPairFilter& filter) {
  if (turn == Turn::kFirst) {
    filter.kernel = in_reals<Form::kColumn, double, T, double>;
  } else if (turn == Turn::kOnly && filter.pass->width == 1) {
    filter.kernel = in_reals<Form::kColumn, double, T, T>;
  } else {
    filter.kernel = filter.pass->height == 1 ? in_reals<Form::kRow, double, double, T>
                                             : in_reals<Form::kAny, double, double, T>;
    filter.widen = turn == Turn::kOnly ? to_doubles<T> : nullptr;
    filter.wide_bytes = sizeof(double);
  }
}

void choose_kernel(Summing summing, DType dtype, Turn turn, RowPairFilter& filter) {
  const Pass& pass = *filter.pass;
  if (summing == Summing::kFloat) {
    filter.kernel = pass.width == 1 ? in_reals<Form::kColumn, float> : in_reals<Form::kAny, float>;
    if (pass.height == 1) filter.kernel = in_reals<Form::kRow, float>;
    if (pass.height == 5 && pass.width > 1) filter.kernel = in_reals<Form::kFiveRows, float>;
  } else if (summing == Summing::kWide) {
    (dtype == DType::kUint8 ? choose_doubles<uint8_t> : choose_doubles<uint16_t>)(turn, filter);
  } else if (turn == Turn::kFirst) {
    filter.kernel = pass.shift == 0 ? down_bytes_exactly : down_bytes<int16_t>;
  } else if (turn == Turn::kSecond) {
    filter.kernel = from_shorts;
  } else if (pass.height == 1 || pass.width == 1) {
    filter.kernel = pass.height == 1 ? along_bytes : down_bytes<uint8_t>;
  } else {
    filter.kernel = from_pairs;
    filter.widen = pair_rows;
    filter.wide_bytes = 2 * sizeof(int16_t);
    filter.rows_made = 4;
  }
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {
namespace {

std::vector<int32_t> paired_weights(const Pass& pass, Turn turn) {
  const auto at = [&](int64_t y, int64_t x) {
    return static_cast<uint32_t>(y >= 0 && y < pass.height && x < pass.width ? pass.at(y, x) : 0);
  };
  std::vector<int32_t> pairs;
  const auto add = [&](uint32_t low, uint32_t high) {
    pairs.push_back(static_cast<int32_t>((low & 0xFFFF) | high << 16));
  };
  if (turn == Turn::kFirst && pass.shift == 0) {
    for (int64_t y = 0; y < pass.height; ++y) add(at(y, 0), at(y, 0));
    return pairs;
  }
  if (turn != Turn::kFirst && pass.height == 1) {
    for (int64_t x = 0; x < pass.width; x += 2) add(at(0, x), at(0, x + 1));
    return pairs;
  }
  // Each pair of rows has weights for the upper result and the lower.
  const auto add_rows = [&](int64_t first, int64_t spacing, const auto& weight) {
    for (int64_t y = first; y <= pass.height; y += spacing) {
      for (int64_t x = 0; x < pass.width; ++x) {
        add(weight(y, x), weight(y + 1, x));
        add(weight(y - 1, x), weight(y, x));
      }
    }
  };
  if (pass.width == 1) {
    add_rows(0, 2, at);
  } else {
    add_rows(0, 4, [&](int64_t y, int64_t x) { return at(y, x) + at(y + 2, x); });
    add_rows(0, 4, at);
    add_rows(2, 4, [&](int64_t y, int64_t x) { return -at(y, x); });
  }
  return pairs;
}

}  // namespace

RowPairFilter row_pair_filter(Summing summing, const Pass& pass, const Shape& image, Turn turn) {
  RowPairFilter filter;
  filter.pass = &pass;
  filter.channels = image.channels;
  PIXLANE_KERNEL(choose_kernel)(summing, image.dtype, turn, filter);
  if (summing == Summing::kShort) {
    filter.pairs = paired_weights(pass, turn);
    return filter;
  }
  for (int64_t top = 0; top < pass.height; top += kBlockRows) {
    for (int64_t x = 0; x < pass.width; ++x) {
      for (int64_t y = top; y < std::min(top + kBlockRows, pass.height); ++y) {
        summing == Summing::kFloat
            ? filter.floats.push_back(std::bit_cast<float>(pass.at(y, x)))
            : filter.doubles.push_back(std::ldexp(pass.at(y, x), -pass.shift));
      }
    }
  }
  return filter;
}

}  // namespace pixlane::detail
#endif
