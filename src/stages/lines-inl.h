// What the kernels that work along a line of values share.

// Highway includes this file once for each target, so it has a toggle for a guard.
#if defined(PIXLANE_STAGES_LINES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PIXLANE_STAGES_LINES_INL_H
#undef PIXLANE_STAGES_LINES_INL_H
#else
#define PIXLANE_STAGES_LINES_INL_H
#endif

#include <algorithm>
#include <array>

#include "core/isa.h"
#include "core/vbmi-inl.h"
#include "core/views.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {

using Words = Vector<uint32_t>;

/// Fills `count` values with `run(i, from, to)`, which makes `kRun` of them from the i-th.
/// The runs come in order, and the last may be of a copy. `in` may be null if they do not read it.
template <class T, int64_t kRun = kVectorBytes, class Run>
HWY_INLINE void in_runs(const T* in, int64_t count, T* out, const Run& run) {
  alignas(64) std::array<T, 2 * kRun> spare{};
  const int64_t whole = count - count % kRun;
  if (in == nullptr) in = out;
  std::copy_n(in + whole, count - whole, spare.begin());
  for (int64_t i = 0; i < count; i += kRun) {
    prefetch(out + i, 1024);
    run(i, i < whole ? in + i : spare.data(), i < whole ? out + i : &spare[kRun]);
  }
  std::copy_n(&spare[kRun], count - whole, out + whole);
}

/// Does the work of `map_values` for one row.
template <class T, class Function>
HWY_INLINE void map_row(const std::byte* from, int64_t bytes, std::byte* to, int period,
                        const Function& mapped) {
  if (bytes < 64) {
    alignas(64) std::array<std::byte, 64> spare{};
    std::copy_n(from, bytes, spare.begin());
    for (int64_t i = 0; i < bytes; i += kWideBytes) {
      store(mapped(load<T, kWideBytes>(&spare[i])), &spare[i]);
    }
    std::copy_n(spare.begin(), bytes, to);
    return;
  }
  const auto line = [&](int64_t first) HWY_ATTR {
    for (int64_t i = first; i < first + 64; i += kWideBytes) {
      store(mapped(load<T, kWideBytes>(from + i)), to + i);
    }
  };
  // The stores fill whole cache lines, unless that would split a period.
  const int64_t gap = bytes_to_aligned<64>(to);
  int64_t at = gap % (std::max(period, 1) * int64_t{sizeof(T)}) == 0 ? gap : 0;
  if (at > 0) line(0);
  for (; at < bytes - 64; at += 64) {
    if constexpr (kWideBytes < 64) prefetch(to + at, 1024);
    line(at);
  }
  line(bytes - 64);
}

/// Stores `function` of each wide vector of a packed view's values. If `period` is 2 or 4, the last
/// of every so many values is kept instead. The views do not overlap.
template <class T, class Function>
HWY_INLINE void map_values(const ImageView& in, const MutableImageView& out, int period,
                           const Function& function) {
  const int64_t row_bytes = in.shape.row_bytes();
  const bool joins = in.strides.row_bytes == row_bytes && out.strides.row_bytes == row_bytes;
  const int64_t bytes = (joins ? in.shape.height : 1) * row_bytes;
  const auto each_row = [&](const auto& mapped) HWY_ATTR {
    for (int64_t y = 0; y < (joins ? 1 : in.shape.height); ++y) {
      map_row<T>(in.at(y), bytes, out.at(y), period, mapped);
    }
  };
  if (period == 0) {
    each_row(function);
    return;
  }
  using Bits = hwy::MakeUnsigned<T>;
  const auto last = wide_splat(static_cast<Bits>(period - 1));
  const auto is_kept =
      hn::RebindMask(WideTag<T>(), hn::Eq(hn::And(hn::Iota(WideTag<Bits>(), 0), last), last));
  each_row([&](Wide<T> v) HWY_ATTR { return hn::IfThenElse(is_kept, v, function(v)); });
}

/// Stores four vectors of uint8 or uint16 values, in order.
template <class T>
HWY_INLINE void store_run(const Four<Ints>& values, T* to) {
  if constexpr (sizeof(T) == 1) {
    store(pack_in_order(values[0], values[1], values[2], values[3]), to);
  } else {
    for (int64_t v = 0; v < 4; ++v) store_as<T>(values[v], to + v * kLanes);
  }
}

/// The nearest integers, with ties to even, to floats from -2^22 to 2^22.
HWY_INLINE Ints nearest(Floats v) {
  const Floats magic = splat(0x1.8p23F);
  return hn::Sub(as<int32_t>(hn::Add(v, magic)), as<int32_t>(magic));
}

/// Looks bytes up in 256 entries. A permute of VBMI looks up 128, and a shuffle 16. For shuffles,
/// each row that is kept here is the change from the row before, and a byte takes all the rows up
/// to its own, in its own half of the table.
class ByteTable {
 public:
  template <class Entry>
  HWY_INLINE explicit ByteTable(const Entry* entries)
      : permutes_(PIXLANE_X86_512 && active_isa() == Isa::kAvx512Vbmi) {
    for (size_t i = 0; i < 256; ++i) entries_[i] = static_cast<uint8_t>(entries[i]);
    for (size_t i = 0; i < 256; ++i) {
      changes_[i] = entries_[i] ^ (i % 128 < 16 ? 0 : entries_[i - 16]);
    }
  }

  template <class V>
  HWY_INLINE V operator()(V v) const {
    constexpr int64_t kBytes = sizeof(V);
    const auto is_high = hn::TestBit(v, splat<kBytes, uint8_t>(128));
    if (kBytes == 64 && permutes_) {
#if PIXLANE_X86_512
      if constexpr (kBytes == 64) {
        return hn::IfThenElse(is_high, ByteWindow<128>(&entries_[128]).pick(v),
                              ByteWindow<128>(entries_.data()).pick(v));
      }
#endif
    }
    V index = hn::And(v, splat<kBytes, uint8_t>(127));
    V low = splat<kBytes, uint8_t>(0);
    V high = low;
#pragma GCC unroll 8
    for (size_t row = 0; row < 128; row += 16, index = hn::Sub(index, splat<kBytes, uint8_t>(16))) {
      // Only the low four bits and the top bit may count.
      const V order = PIXLANE_NEON ? hn::And(index, splat<kBytes, uint8_t>(0x8F)) : index;
      low = hn::Xor(low, shuffle(load_repeated<kBytes>(&changes_[row]), order));
      high = hn::Xor(high, shuffle(load_repeated<kBytes>(&changes_[128 + row]), order));
    }
    return hn::IfThenElse(is_high, high, low);
  }

 private:
  alignas(64) std::array<uint8_t, 256> entries_;
  alignas(64) std::array<uint8_t, 256> changes_;
  bool permutes_;
};

/// The sums of a window that slides along a line of one channel, at a cost that does not depend on
/// its width. Sums wrap. It reads the value before the line, and some after it, but no sum of the
/// line's own windows depends on them.
class Slider {
 public:
  HWY_INLINE Slider(const uint32_t* line, int64_t width)
      : leaving_(line - 1), entering_(line + width - 1) {
    uint32_t sum = 0;
    for (int64_t i = 0; i < width; ++i) sum += leaving_[i];
    carry_ = splat(sum);
    skipped_ = splat(0U);
  }

  /// The sums of the `kLanes` windows from `x` on. Each call goes on from the last.
  HWY_INLINE Words at(int64_t x) {
    const Tag<uint32_t> d;
    Words sums = hn::Sub(load<uint32_t>(entering_ + x), load<uint32_t>(leaving_ + x));
    sums = hn::Add(sums, hn::ShiftLeftLanes<1>(d, sums));
    sums = hn::Add(sums, hn::ShiftLeftLanes<2>(d, sums));
    // NOLINTNEXTLINE(misc-const-correctness): some forms of this function change it.
    Words total = hn::Broadcast<3>(sums);
#if PIXLANE_X86_256
    const Words other = hn::SwapAdjacentBlocks(total);
    sums = hn::Add(sums, hn::ConcatUpperLower(d, other, hn::Zero(d)));
    total = hn::Add(total, other);
#endif
    sums = hn::Add(sums, carry_);
    carry_ = hn::Add(carry_, total);
    return sums;
  }

  /// Goes on past four vectors of windows from `x`. `catch_up` must come before the next `at`.
  HWY_INLINE void skip(int64_t x) {
    for (int64_t i = x; i < x + 4 * kLanes; i += kLanes) {
      skipped_ =
          hn::Add(skipped_, hn::Sub(load<uint32_t>(entering_ + i), load<uint32_t>(leaving_ + i)));
    }
  }

  HWY_INLINE void catch_up() {
    carry_ = hn::Add(carry_, hn::SumOfLanes(Tag<uint32_t>(), skipped_));
    skipped_ = splat(0U);
  }

 private:
  Words carry_;
  Words skipped_;
  const uint32_t* leaving_;
  const uint32_t* entering_;
};

}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
