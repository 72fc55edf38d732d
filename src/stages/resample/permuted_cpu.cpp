// The kernels that permuted.h describes. They exist only for AVX-512.
//
// The sum of one digit's products may wrap, but the whole sum fits int32, as in the other forms.
#include <array>

#include "core/dispatch.h"
#include "core/numbers.h"
#include "stages/resample/tables.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/resample/permuted_cpu.cpp"
#include <hwy/foreach_target.h>

#include "core/vbmi-inl.h"
#include "stages/resample/passes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

#if PIXLANE_X86_512

/// Four rows share each load of the table.
constexpr int64_t kRows = 4;
using SourceRows = std::array<const std::byte*, kRows>;

template <int64_t kDigits>
class DigitSums {
 public:
  HWY_INLINE DigitSums() : low_(wide_splat(0)), middle_(low_), high_(low_) {}

  HWY_INLINE void add(Wide<uint8_t> taps, Wide<uint8_t> low, Wide<uint8_t> middle,
                      Wide<uint8_t> high) {
    add_dot_quads(low_, taps, low);
    if constexpr (kDigits > 1) add_dot_quads(middle_, taps, middle);
    if constexpr (kDigits > 2) add_dot_quads(high_, taps, high);
  }

  [[nodiscard]] HWY_INLINE Wide<int32_t> total() const {
    if constexpr (kDigits == 1) return low_;
    const auto upper = kDigits == 2 ? middle_ : hn::Add(hn::ShiftLeft<8>(high_), middle_);
    return hn::Add(hn::ShiftLeft<8>(upper), low_);
  }

 private:
  Wide<int32_t> low_;
  Wide<int32_t> middle_;
  Wide<int32_t> high_;
};

/// Rounds away `shift` bits, and packs. With one bit more, the sums still fit int16.
HWY_INLINE Wide<uint8_t> rounded_bytes(const Four<Wide<int32_t>>& sums, int shift) {
  const auto shifts = wide_splat<int32_t>(shift - 1);
  const auto half = [&](int64_t i) HWY_ATTR {
    const auto twice = pack(hn::Shr(sums[i], shifts), hn::Shr(sums[i + 1], shifts));
    return hn::MulFixedPoint15(twice, wide_splat<int16_t>(1 << 14));
  };
  return pack(half(0), half(2));
}

/// Walks through the table, a group at a time.
template <int64_t kWindowBytes>
class Steps {
 public:
  using Sources = Four<ByteWindow<kWindowBytes>>;

  HWY_INLINE explicit Steps(const CpuTables& tables)
      : line_(tables.permuted.lines.data()),
        window_(tables.permuted.windows.data()),
        group_steps_(tables.permuted.group_steps),
        window_steps_(tables.permuted.window_steps),
        step_on_(wide_splat(static_cast<uint8_t>(tables.permuted.step_taps *
                                                 tables.plan.request.input.pixel_bytes()))) {}

  HWY_INLINE Wide<uint8_t> next_line() { return held(load<uint8_t, 64>(line_++)); }

  /// Calls `step(sources, order)` for each step of the next group. It must take that step's lines.
  template <bool kOneStep, class Step>
  HWY_INLINE void next_group(const SourceRows& in, const Step& step) {
    const auto* const first_order = line_++;
    int64_t left = group_steps_;
    do {
      auto order =
          hn::Add(held(load<uint8_t, 64>(first_order)), as<uint8_t>(wide_splat(window_->moved)));
      const auto source = [&](int64_t i) HWY_ATTR {
        return ByteWindow<kWindowBytes>(in[i] + window_->offset);
      };
      const Sources sources{{source(0), source(1), source(2), source(3)}};
      ++window_;
      const int64_t end = HWY_MAX(left - window_steps_, 0);
      do {
        step(sources, order);
        if constexpr (kOneStep) return;
        order = hn::Add(order, step_on_);
      } while (--left > end);
    } while (left > 0);
  }

 private:
  const PermutedColumns::Line* line_;
  const PermutedColumns::Window* window_;
  int64_t group_steps_;
  int64_t window_steps_;
  Wide<uint8_t> step_on_;
};

/// Makes each group of each four rows. `Method` reads one group's part of the table, and stores a
/// whole vector of values, of which the next group overwrites the spare ones.
template <class Method>
HWY_FLATTEN void by_groups(const CpuTables& tables, const RowBatch& batch, std::byte* /*scratch*/) {
  const PermutedColumns& table = tables.permuted;
  const int64_t value_bytes = value_bytes_between(tables.plan.arithmetic);
  const int64_t group_bytes = table.group_pixels * tables.plan.request.input.channels * value_bytes;
  const int64_t end = tables.row_values * value_bytes;
  for (int64_t row = 0; row < batch.count; row += kRows) {
    const SourceRows in{batch.in[row], batch.in[row + 1], batch.in[row + 2], batch.in[row + 3]};
    const std::array out{batch.out[row], batch.out[row + 1], batch.out[row + 2],
                         batch.out[row + 3]};
    Method method(tables);
    Lookahead<kRows> ahead(batch, row, divide_up(end, group_bytes));
    for (int64_t at = 0; at < end; at += group_bytes) {
      ahead.step();
      method.next(in, [&](int64_t i) { return out[i] + at; });
    }
  }
}

/// `kToBytes` is for Pillow's and torchvision's arithmetic. Otherwise the sums are stored exactly.
template <int64_t kWindowBytes, int64_t kDigits, bool kToBytes, bool kOneStep>
class IntegerGroups {
 public:
  HWY_INLINE explicit IntegerGroups(const CpuTables& tables)
      : steps_(tables), shares_(tables.permuted.shares), shift_(tables.plan.columns.shift) {}

  template <class Address>
  HWY_INLINE void next(const SourceRows& in, const Address& out) {
    DigitSums<kDigits> first;
    DigitSums<kDigits> second;
    DigitSums<kDigits> third;
    DigitSums<kDigits> fourth;
    const auto step = [&](const auto& sources, Wide<uint8_t> order) HWY_ATTR {
      const auto low = steps_.next_line();
      const auto middle = kDigits > 1 ? steps_.next_line() : low;
      const auto high = kDigits > 2 ? steps_.next_line() : low;
      first.add(sources[0].pick(order), low, middle, high);
      second.add(sources[1].pick(order), low, middle, high);
      third.add(sources[2].pick(order), low, middle, high);
      fourth.add(sources[3].pick(order), low, middle, high);
    };
    steps_.template next_group<kOneStep>(in, step);
    Four<Wide<int32_t>> sums{{first.total(), second.total(), third.total(), fourth.total()}};
    if (!kOneStep && shares_ > 1) add_blocks<0x4E>(sums);
    if (!kOneStep && shares_ > 2) add_blocks<0xB1>(sums);
    if constexpr (kToBytes) {
      store_each_block(unmixed(rounded_bytes(sums, shift_)), out);
    } else {
      for (int64_t i = 0; i < kRows; ++i) store(sums[i], out(i));
    }
  }

 private:
  /// Adds to each block the one that `kOrder` names.
  template <int kOrder>
  HWY_INLINE static void add_blocks(Four<Wide<int32_t>>& sums) {
    for (int64_t i = 0; i < kRows; ++i) {
      const __m512i others = _mm512_maskz_shuffle_i32x4(0xFFFF, sums[i].raw, sums[i].raw, kOrder);
      sums[i] = hn::Add(sums[i], Wide<int32_t>{others});
    }
  }

  Steps<kWindowBytes> steps_;
  int64_t shares_;
  const int& shift_;  // Loading it for each group leaves a register free.
};

/// For OpenCV's linear filter, which has 32 values in a vector.
template <int64_t kWindowBytes>
class BlendGroups {
 public:
  HWY_INLINE explicit BlendGroups(const CpuTables& tables) : steps_(tables) {}

  template <class Address>
  HWY_INLINE void next(const SourceRows& in, const Address& out) {
    steps_.template next_group<true>(in, [&](const auto& sources, Wide<uint8_t> order) HWY_ATTR {
      const auto low = steps_.next_line();
      const auto high = steps_.next_line();
#pragma GCC unroll 4
      for (int64_t i = 0; i < kRows; ++i) {
        const auto taps = sources[i].pick(order);
        store(hn::Add(dot_byte_pairs(taps, high), hn::ShiftRight<4>(dot_byte_pairs(taps, low))),
              out(i));
      }
    });
  }

 private:
  Steps<kWindowBytes> steps_;
};

/// `kConverts` is for a source of uint8 or uint16.
template <int64_t kWindowBytes, bool kConverts>
class FloatGroups {
 public:
  HWY_INLINE explicit FloatGroups(const CpuTables& tables)
      : steps_(tables),
        mask_(tables.permuted.masks.data()),
        rounds_(kConverts && tables.plan.rounds_between) {}

  template <class Address>
  HWY_INLINE void next(const SourceRows& in, const Address& out) {
    const auto zero = wide_splat(0.0F);
    Four<Wide<float>> sums{{zero, zero, zero, zero}};
    steps_.template next_group<false>(in, [&](const auto& sources, Wide<uint8_t> order) HWY_ATTR {
      const auto weights = as<float>(steps_.next_line());
      const __mmask64 mask = *mask_++;
#pragma GCC unroll 4
      for (int64_t i = 0; i < kRows; ++i) {
        const auto bits = sources[i].pick(order, mask);
        const auto values = kConverts ? to_floats(as<int32_t>(bits)) : as<float>(bits);
        sums[i] = hn::Add(sums[i], hn::Mul(weights, values));
      }
    });
#pragma GCC unroll 4
    for (int64_t i = 0; i < kRows; ++i) store(between(rounds_, sums[i]), out(i));
  }

 private:
  Steps<kWindowBytes> steps_;
  const uint64_t* mask_;
  bool rounds_;
};

template <int64_t kWindowBytes, bool kToBytes>
HorizontalKernel integer_kernel(const PermutedColumns& table) {
  const auto with_digits = [&]<int64_t kDigits>(std::integral_constant<int64_t, kDigits>) {
    return table.group_steps == 1 && table.shares == 1
               ? by_groups<IntegerGroups<kWindowBytes, kDigits, kToBytes, true>>
               : by_groups<IntegerGroups<kWindowBytes, kDigits, kToBytes, false>>;
  };
  if (table.digits == 1) return with_digits(std::integral_constant<int64_t, 1>());
  return table.digits == 2 ? with_digits(std::integral_constant<int64_t, 2>())
                           : with_digits(std::integral_constant<int64_t, 3>());
}

template <int64_t kWindowBytes>
HorizontalKernel kernel_with_window(const CpuTables& tables) {
  switch (tables.plan.arithmetic) {
    case Arithmetic::kPillow:
    case Arithmetic::kTorchvision: return integer_kernel<kWindowBytes, true>(tables.permuted);
    case Arithmetic::kOpencvLinear: return by_groups<BlendGroups<kWindowBytes>>;
    case Arithmetic::kFloat:
      return tables.plan.request.input.dtype == DType::kFloat32
                 ? by_groups<FloatGroups<kWindowBytes, false>>
                 : by_groups<FloatGroups<kWindowBytes, true>>;
    default: return integer_kernel<kWindowBytes, false>(tables.permuted);
  }
}

HorizontalKernel permuting_kernel(const CpuTables& tables) {
  return tables.permuted.window_bytes == 64 ? kernel_with_window<64>(tables)
                                            : kernel_with_window<128>(tables);
}

/// The last row stands in for the missing ones of the last four, which have no weight. `kQuads` is
/// 0 for any number.
template <int64_t kDigits, int64_t kQuads>
HWY_INLINE void weigh_quads(const CpuTables& tables, int64_t y, Rows rows, std::byte* out) {
  const int64_t last = tables.plan.rows.count[y] - 1;
  const int64_t quads = kQuads > 0 ? kQuads : last / 4 + 1;
  const uint32_t* const table = &tables.row_digits.quads[y * tables.row_digits.stride];
  const int shift = tables.plan.rows.shift;
  const auto row = [&](int64_t k) { return rows[HWY_MIN(4 * quads - 4 + k, last)]; };
  const SourceRows last_rows{row(0), row(1), row(2), row(3)};

  fill_row<uint8_t>(tables.row_values, out, [=](int64_t i, std::byte* to) HWY_ATTR {
    const WideTag<uint8_t> d8;
    const WideTag<uint16_t> d16;
    DigitSums<kDigits> first;
    DigitSums<kDigits> second;
    DigitSums<kDigits> third;
    DigitSums<kDigits> fourth;
    const auto add = [&](Rows from, int64_t quad) HWY_ATTR {
      const auto digit = [&](int64_t d) HWY_ATTR {
        return as<uint8_t>(wide_splat(table[quad * kDigits + d]));
      };
      const auto low = digit(0);
      const auto middle = digit(1);
      const auto high = digit(kDigits - 1);
      const auto values = [&](int64_t k) HWY_ATTR { return held(load<uint8_t, 64>(from[k] + i)); };
      const Four<Wide<uint8_t>> v{{values(0), values(1), values(2), values(3)}};
      const auto upper_left = as<uint16_t>(hn::InterleaveLower(d8, v[0], v[1]));
      const auto lower_left = as<uint16_t>(hn::InterleaveLower(d8, v[2], v[3]));
      const auto upper_right = as<uint16_t>(hn::InterleaveUpper(d8, v[0], v[1]));
      const auto lower_right = as<uint16_t>(hn::InterleaveUpper(d8, v[2], v[3]));
      first.add(as<uint8_t>(hn::InterleaveLower(d16, upper_left, lower_left)), low, middle, high);
      second.add(as<uint8_t>(hn::InterleaveUpper(d16, upper_left, lower_left)), low, middle, high);
      third.add(as<uint8_t>(hn::InterleaveLower(d16, upper_right, lower_right)), low, middle, high);
      fourth.add(as<uint8_t>(hn::InterleaveUpper(d16, upper_right, lower_right)), low, middle,
                 high);
    };
    for (int64_t quad = 0; quad < quads - 1; ++quad) add(rows + 4 * quad, quad);
    add(last_rows.data(), quads - 1);
    store(rounded_bytes({{first.total(), second.total(), third.total(), fourth.total()}}, shift),
          to);
  });
}

template <int64_t kDigits>
HWY_FLATTEN void from_quads(const CpuTables& tables, int64_t y, Rows rows, std::byte* out) {
  switch ((tables.plan.rows.count[y] + 3) / 4) {
    case 1: weigh_quads<kDigits, 1>(tables, y, rows, out); break;
    case 2: weigh_quads<kDigits, 2>(tables, y, rows, out); break;
    default: weigh_quads<kDigits, 0>(tables, y, rows, out);
  }
}

VerticalKernel digit_kernel(const CpuTables& tables) {
  return tables.row_digits.digits == 2 ? from_quads<2> : from_quads<3>;
}

#else

HorizontalKernel permuting_kernel(const CpuTables& /*tables*/) { return nullptr; }
VerticalKernel digit_kernel(const CpuTables& /*tables*/) { return nullptr; }

#endif

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

HorizontalKernel permuting_kernel(const CpuTables& tables) {
  return PIXLANE_KERNEL(permuting_kernel)(tables);
}

VerticalKernel digit_kernel(const CpuTables& tables) {
  return PIXLANE_KERNEL(digit_kernel)(tables);
}

}  // namespace pixlane::detail
#endif
