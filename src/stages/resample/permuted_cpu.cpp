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

using Line = PermutedColumns::Line;
using Window = PermutedColumns::Window;

/// Four rows share each load of the table.
constexpr int64_t kRows = 4;
using SourceRows = std::array<const std::byte*, kRows>;

template <int64_t kDigits>
class DigitSums {
 public:
  HWY_INLINE explicit DigitSums(int32_t start) : low_(splat<64>(start)) {}

  HWY_INLINE void add(Wide<uint8_t> taps, const Four<Wide<uint8_t>>& digits) {
    add_dot_quads(low_, taps, digits[0]);
    if constexpr (kDigits > 1) add_dot_quads(middle_, taps, digits[1]);
    if constexpr (kDigits > 2) add_dot_quads(high_, taps, digits[2]);
  }

  [[nodiscard]] HWY_INLINE Wide<int32_t> total() const {
    if constexpr (kDigits == 1) return low_;
    const auto upper = kDigits == 2 ? middle_ : hn::Add(hn::ShiftLeft<8>(high_), middle_);
    return hn::Add(hn::ShiftLeft<8>(upper), low_);
  }

 private:
  Wide<int32_t> low_;
  Wide<int32_t> middle_ = splat<64>(0);
  Wide<int32_t> high_ = splat<64>(0);
};

HWY_INLINE Wide<uint8_t> order_in(const Window& window, Wide<uint8_t> order) {
  return hn::Add(order, as<uint8_t>(splat<64>(window.moved)));
}

/// Makes each group of each four rows. `Method` reads one group's part of the table, and stores a
/// whole vector of values, of which the next group overwrites the spare ones.
template <class Method>
void by_groups(const CpuTables& tables, const RowBatch& batch, std::byte* /*scratch*/) {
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
template <int64_t kWindowBytes, int64_t kDigits, bool kToBytes>
class IntegerGroups {
 public:
  HWY_INLINE explicit IntegerGroups(const CpuTables& tables)
      : line_(tables.permuted.lines.data()),
        window_(tables.permuted.windows.data()),
        windows_(tables.permuted.group_windows),
        shares_(tables.permuted.shares),
        start_(kToBytes ? (1 << (tables.plan.columns.shift - 1)) / static_cast<int32_t>(shares_)
                        : 0),
        shift_(splat<64, int32_t>(tables.plan.columns.shift)) {}

  template <class Address>
  HWY_INLINE void next(const SourceRows& in, const Address& out) {
    const auto order = load<uint8_t, 64>(line_++);
    DigitSums<kDigits> first(start_);
    DigitSums<kDigits> second(start_);
    DigitSums<kDigits> third(start_);
    DigitSums<kDigits> fourth(start_);
    const Window* const end = window_ + windows_;
    do {
      Four<Wide<uint8_t>> digits{};
      for (int64_t d = 0; d < kDigits; ++d) digits[d] = load<uint8_t, 64>(line_++);
      const auto moved = order_in(*window_, order);
      const auto taps = [&](int64_t i) HWY_ATTR {
        return ByteWindow<kWindowBytes>(in[i] + window_->offset).pick(moved);
      };
      first.add(taps(0), digits);
      second.add(taps(1), digits);
      third.add(taps(2), digits);
      fourth.add(taps(3), digits);
    } while (++window_ != end);
    Four<Wide<int32_t>> sums{{first.total(), second.total(), third.total(), fourth.total()}};
    if (shares_ > 1) add_blocks<0x4E>(sums);
    if (shares_ > 2) add_blocks<0xB1>(sums);
    if constexpr (kToBytes) {
      for (int64_t i = 0; i < kRows; ++i) sums[i] = hn::Shr(sums[i], shift_);
      store_each_block(pack_in_order(sums[0], sums[1], sums[2], sums[3]), out);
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

  const Line* line_;
  const Window* window_;
  int64_t windows_;
  int64_t shares_;
  int32_t start_;  // Each share starts with its part of the half that rounds.
  Wide<int32_t> shift_;
};

/// For OpenCV's linear filter, which has 32 values in a vector.
template <int64_t kWindowBytes>
class BlendGroups {
 public:
  HWY_INLINE explicit BlendGroups(const CpuTables& tables)
      : line_(tables.permuted.lines.data()), window_(tables.permuted.windows.data()) {}

  template <class Address>
  HWY_INLINE void next(const SourceRows& in, const Address& out) {
    const auto order = order_in(*window_, load<uint8_t, 64>(line_));
    const auto low = held(load<uint8_t, 64>(line_ + 1));
    const auto high = held(load<uint8_t, 64>(line_ + 2));
    const int64_t offset = window_++->offset;
    line_ += 3;
#pragma GCC unroll 4
    for (int64_t i = 0; i < kRows; ++i) {
      const auto taps = ByteWindow<kWindowBytes>(in[i] + offset).pick(order);
      store(hn::Add(dot_byte_pairs(taps, high), hn::ShiftRight<4>(dot_byte_pairs(taps, low))),
            out(i));
    }
  }

 private:
  const Line* line_;
  const Window* window_;
};

/// `kConverts` is for a source of uint8 or uint16.
template <int64_t kWindowBytes, bool kConverts>
class FloatGroups {
 public:
  HWY_INLINE explicit FloatGroups(const CpuTables& tables)
      : line_(tables.permuted.lines.data()),
        window_(tables.permuted.windows.data()),
        mask_(tables.permuted.masks.data()),
        taps_(tables.plan.columns.max_count),
        window_taps_(tables.permuted.lane_taps),
        rounds_(kConverts && tables.plan.rounds_between),
        pixel_on_(splat<64>(static_cast<uint8_t>(tables.plan.request.input.pixel_bytes()))) {}

  template <class Address>
  HWY_INLINE void next(const SourceRows& in, const Address& out) {
    const auto first_order = load<uint8_t, 64>(line_++);
    const auto zero = splat<64>(0.0F);
    Four<Wide<float>> sums{{zero, zero, zero, zero}};
    for (int64_t left = taps_; left > 0; left -= window_taps_) {
      auto order = order_in(*window_, first_order);
      const int64_t offset = window_++->offset;
      using Source = ByteWindow<kWindowBytes>;
      const Four<Source> sources{{Source(in[0] + offset), Source(in[1] + offset),
                                  Source(in[2] + offset), Source(in[3] + offset)}};
      const Line* const end = line_ + HWY_MIN(left, window_taps_);
      do {
        const auto weights = held(load<float, 64>(line_));
        const __mmask64 mask = *mask_++;
#pragma GCC unroll 4
        for (int64_t i = 0; i < kRows; ++i) {
          const auto bits = sources[i].pick(order, mask);
          const auto values = kConverts ? to_floats(as<int32_t>(bits)) : as<float>(bits);
          sums[i] = hn::Add(sums[i], hn::Mul(weights, values));
        }
        order = hn::Add(order, pixel_on_);
      } while (++line_ != end);
    }
#pragma GCC unroll 4
    for (int64_t i = 0; i < kRows; ++i) store(between(rounds_, sums[i]), out(i));
  }

 private:
  const Line* line_;
  const Window* window_;
  const uint64_t* mask_;
  int64_t taps_;
  int64_t window_taps_;
  bool rounds_;
  Wide<uint8_t> pixel_on_;
};

template <int64_t kWindowBytes, bool kToBytes>
HorizontalKernel integer_kernel(int64_t digits) {
  if (digits == 1) return by_groups<IntegerGroups<kWindowBytes, 1, kToBytes>>;
  if (digits == 2) return by_groups<IntegerGroups<kWindowBytes, 2, kToBytes>>;
  return by_groups<IntegerGroups<kWindowBytes, 3, kToBytes>>;
}

template <int64_t kWindowBytes>
HorizontalKernel kernel_with_window(const CpuTables& tables) {
  switch (tables.plan.arithmetic) {
    case Arithmetic::kPillow:
    case Arithmetic::kTorchvision:
      return integer_kernel<kWindowBytes, true>(tables.permuted.digits);
    case Arithmetic::kOpencvLinear: return by_groups<BlendGroups<kWindowBytes>>;
    case Arithmetic::kFloat:
      return tables.plan.request.input.dtype == DType::kFloat32
                 ? by_groups<FloatGroups<kWindowBytes, false>>
                 : by_groups<FloatGroups<kWindowBytes, true>>;
    default: return integer_kernel<kWindowBytes, false>(tables.permuted.digits);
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
  const auto shifts = splat<64, int32_t>(shift);
  const auto row = [&](int64_t k) { return rows[HWY_MIN(4 * quads - 4 + k, last)]; };
  const SourceRows last_rows{row(0), row(1), row(2), row(3)};

  fill_row<uint8_t>(tables.row_values, out, [=](int64_t i, std::byte* to) HWY_ATTR {
    const WideTag<uint8_t> d8;
    const WideTag<uint16_t> d16;
    DigitSums<kDigits> first(1 << (shift - 1));
    DigitSums<kDigits> second = first;
    DigitSums<kDigits> third = first;
    DigitSums<kDigits> fourth = first;
    const auto add = [&](Rows from, int64_t quad) HWY_ATTR {
      Four<Wide<uint8_t>> digits{};
      for (int64_t d = 0; d < kDigits; ++d) {
        digits[d] = as<uint8_t>(splat<64>(table[quad * kDigits + d]));
      }
      Four<Wide<uint8_t>> v{};
      for (int64_t k = 0; k < 4; ++k) v[k] = held(load<uint8_t, 64>(from[k] + i));
      const auto upper_left = as<uint16_t>(hn::InterleaveLower(d8, v[0], v[1]));
      const auto lower_left = as<uint16_t>(hn::InterleaveLower(d8, v[2], v[3]));
      const auto upper_right = as<uint16_t>(hn::InterleaveUpper(d8, v[0], v[1]));
      const auto lower_right = as<uint16_t>(hn::InterleaveUpper(d8, v[2], v[3]));
      first.add(as<uint8_t>(hn::InterleaveLower(d16, upper_left, lower_left)), digits);
      second.add(as<uint8_t>(hn::InterleaveUpper(d16, upper_left, lower_left)), digits);
      third.add(as<uint8_t>(hn::InterleaveLower(d16, upper_right, lower_right)), digits);
      fourth.add(as<uint8_t>(hn::InterleaveUpper(d16, upper_right, lower_right)), digits);
    };
    for (int64_t quad = 0; quad < quads - 1; ++quad) add(rows + 4 * quad, quad);
    add(last_rows.data(), quads - 1);
    store(pack(hn::Shr(first.total(), shifts), hn::Shr(second.total(), shifts),
               hn::Shr(third.total(), shifts), hn::Shr(fourth.total(), shifts)),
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
