// The kernels of local_enhance. Every window takes the same path, so its side costs nothing.
//
// As in the box blur, running sums are kept down the columns.
#include "core/dispatch.h"
#include "stages/enhance/local.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/enhance/local_cpu.cpp"
#include <hwy/foreach_target.h>

#include "stages/lines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

using Longs = Vector<uint64_t>;

/// A value, and its square's low and high 16 bits. A byte's has no high ones.
template <class T>
HWY_INLINE Four<Words> terms_of(const T* from) {
  const Ints values = load_as_ints<T>(from);
  if constexpr (sizeof(T) == 1) {
    return {{as<uint32_t>(values), as<uint32_t>(dot_pairs(values, values))}};
  } else {
    const auto halves = as<uint16_t>(values);
    return {{as<uint32_t>(values), as<uint32_t>(hn::Mul(halves, halves)),
             as<uint32_t>(hn::MulHigh(halves, halves))}};
  }
}

template <class T>
void moments_as(const ImageView& in, Moments& moments) {
  // This many terms below 2^16 add up within 32 bits.
  constexpr int64_t kPiece = 1 << 16;
  std::array<uint64_t, 3> sums{};
  for (int64_t y = 0; y < in.shape.height; ++y) {
    const auto* const row = reinterpret_cast<const T*>(in.at(y));
    int64_t x = 0;
    if constexpr (sizeof(T) == 1) {
      while (x + kVectorBytes <= in.shape.width) {
        Longs values = splat<uint64_t>(0);
        Ints squares = splat(0);
        for (const int64_t end = HWY_MIN(x + kPiece, in.shape.width); x + kVectorBytes <= end;
             x += kVectorBytes) {
          const Bytes bytes = load<uint8_t>(row + x);
          const auto evens = hn::And(as<uint16_t>(bytes), splat<uint16_t>(255));
          const auto odds = hn::ShiftRight<8>(as<uint16_t>(bytes));
          values = hn::Add(values, hn::SumsOf8(bytes));
          squares = hn::Add(squares, hn::Add(dot_pairs(evens, evens), dot_pairs(odds, odds)));
        }
        sums[0] += hn::GetLane(hn::SumOfLanes(Tag<uint64_t>(), values));
        sums[1] += hn::GetLane(hn::SumOfLanes(Tag<uint32_t>(), as<uint32_t>(squares)));
      }
    }
    while (x + kLanes <= in.shape.width) {
      Four<Words> own{{splat(0U), splat(0U), splat(0U)}};
      for (const int64_t end = HWY_MIN(x + kPiece, in.shape.width); x + kLanes <= end;
           x += kLanes) {
        const Four<Words> terms = terms_of(row + x);
        for (int64_t k = 0; k <= int64_t{sizeof(T)}; ++k) own[k] = hn::Add(own[k], terms[k]);
      }
      for (int64_t k = 0; k <= int64_t{sizeof(T)}; ++k) {
        sums[k] += hn::GetLane(hn::SumOfLanes(Tag<uint32_t>(), own[k]));
      }
    }
    for (; x < in.shape.width; ++x) {
      sums[0] += row[x];
      sums[1] += uint64_t{row[x]} * row[x];
    }
  }
  const uint64_t squares = sums[1] + (sums[2] << 16);
  moments.sum += sums[0];
  moments.squares_high += squares >> 32;
  moments.squares_low += squares & UINT32_MAX;
}

void sum_moments(const ImageView& in, Moments& sums) {
  in.shape.dtype == DType::kUint8 ? moments_as<uint8_t>(in, sums) : moments_as<uint16_t>(in, sums);
}

template <class T>
HWY_FLATTEN void move_as(const std::byte* entering_row, const std::byte* leaving_row, int64_t count,
                         int64_t place, const LocalLines& lines) {
  const auto* const entering = reinterpret_cast<const T*>(entering_row);
  const auto* const leaving = reinterpret_cast<const T*>(leaving_row);
  const bool slides = leaving != nullptr;
  const auto move = [slides, columns = lines.columns, line = lines.line + place,
                     pitch = lines.pitch](int64_t i, const T* in, const T* out) HWY_ATTR {
    const Four<Words> more = terms_of(in);
    const Four<Words> less = terms_of(out);
    for (int64_t k = 0; k <= int64_t{sizeof(T)}; ++k) {
      Words sum = hn::Add(load<uint32_t>(columns + k * pitch + i), more[k]);
      if (slides) {
        store(sum, line + k * pitch + i);
        sum = hn::Sub(sum, less[k]);
      }
      store(sum, columns + k * pitch + i);
    }
  };
  const T* const behind = slides ? leaving : entering;
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    prefetch(entering + i, 1024);
    move(i, entering + i, behind + i);
  }
  std::array<T, 2 * kLanes> ends{};
  std::copy(entering + i, entering + count, ends.begin());
  std::copy(behind + i, behind + count, &ends[kLanes]);
  move(i, ends.data(), &ends[kLanes]);
}

void move(DType dtype, const std::byte* entering, const std::byte* leaving, int64_t count,
          int64_t place, const LocalLines& lines) {
  (dtype == DType::kUint8 ? move_as<uint8_t> : move_as<uint16_t>)(entering, leaving, count, place,
                                                                  lines);
}

template <class T>
// NOLINTNEXTLINE(readability-function-cognitive-complexity): its state must stay in registers.
HWY_FLATTEN void enhance_as(const LocalChoice& choice, const LocalLines& lines, const ImageView& in,
                            std::byte* out) {
  const auto& bounds = choice.bounds;
  const bool takes_none = bounds[0] > HWY_MIN(bounds[1], int64_t{UINT32_MAX});
  const Words least_sum = splat(static_cast<uint32_t>(bounds[0]));
  const Words sum_range =
      splat(static_cast<uint32_t>(HWY_MIN(bounds[1], int64_t{UINT32_MAX}) - bounds[0]));
  const Longs least = splat<uint64_t>(takes_none ? bounds[3] + 1 : bounds[2]);
  const Longs most = splat<uint64_t>(bounds[3]);
  const Words area = splat(static_cast<uint32_t>(choice.side * choice.side));
  Slider values(lines.line, choice.side);
  Slider lows(lines.line + lines.pitch, choice.side);
  Slider highs(lines.line + int64_t{sizeof(T)} * lines.pitch, choice.side);

  // For the even lanes: the top bit is set if the spread is out of bounds.
  const auto outside = [&](Words sum, Words low, Words high) HWY_ATTR {
    // NOLINTNEXTLINE(misc-const-correctness): some forms of this function change it.
    Longs spread = hn::Sub(hn::MulEven(low, area), hn::MulEven(sum, sum));
    if constexpr (sizeof(T) == 2) {
      spread = hn::Add(spread, hn::ShiftLeft<16>(hn::MulEven(high, area)));
    }
    return as<uint32_t>(hn::Or(hn::Sub(spread, least), hn::Sub(most, spread)));
  };
  const auto odd = [](Words v)
                       HWY_ATTR { return as<uint32_t>(hn::ShiftRight<32>(as<uint64_t>(v))); };
  const auto is_dark = [&](Words sum) HWY_ATTR {
    const Words above = hn::Sub(sum, least_sum);
    return hn::Eq(hn::Min(above, sum_range), above);
  };
  // Positive where a pixel is chosen, and otherwise 0 or negative.
  const auto chosen = [&](int64_t x, Words sum) HWY_ATTR {
    const Words low = lows.at(x);
    const Words high = sizeof(T) == 2 ? highs.at(x) : low;
    const Words signs =
        hn::OddEven(outside(odd(sum), odd(low), odd(high)), odd(outside(sum, low, high)));
    return as<int32_t>(hn::IfThenElseZero(is_dark(sum), hn::Or(signs, splat(1U))));
  };
  const ByteTable table(choice.gained.data());
  const uint16_t* const gained = choice.gained.data();
  in_runs(reinterpret_cast<const T*>(in.data), in.shape.width, reinterpret_cast<T*>(out),
          [&](int64_t x, const T* from, T* to) HWY_ATTR {
            Four<Words> sums;
            for (int64_t v = 0; v < 4; ++v) sums[v] = values.at(x + v * kLanes);
            if (hn::AllFalse(Tag<uint32_t>(), hn::Or(hn::Or(is_dark(sums[0]), is_dark(sums[1])),
                                                     hn::Or(is_dark(sums[2]), is_dark(sums[3]))))) {
              lows.skip(x);
              if constexpr (sizeof(T) == 2) highs.skip(x);
              std::memcpy(to, from, kVectorBytes * sizeof(T));
              return;
            }
            lows.catch_up();
            if constexpr (sizeof(T) == 2) highs.catch_up();
            Four<Ints> four;
            for (int64_t v = 0; v < 4; ++v) four[v] = chosen(x + v * kLanes, sums[v]);
            const Bytes marks = pack_in_order(four[0], four[1], four[2], four[3]);
            const auto is_kept = hn::Eq(marks, splat<uint8_t>(0));
            if constexpr (sizeof(T) == 1) {
              const Bytes bytes = load<uint8_t>(from);
              store(hn::AllTrue(Tag<uint8_t>(), is_kept)
                        ? bytes
                        : hn::IfThenElse(is_kept, bytes, table(bytes)),
                    to);
            } else {
              std::copy_n(from, kVectorBytes, to);
              if (hn::AllTrue(Tag<uint8_t>(), is_kept)) return;
              std::array<uint8_t, kVectorBytes> each;
              store(marks, each.data());
              for (int64_t i = 0; i < kVectorBytes; ++i) {
                const T brighter = gained[from[i]];
                to[i] = each[i] != 0 ? brighter : from[i];
              }
            }
          });
}

void enhance(const LocalChoice& choice, const LocalLines& lines, const ImageView& in,
             std::byte* out) {
  (in.shape.dtype == DType::kUint8 ? enhance_as<uint8_t> : enhance_as<uint16_t>)(choice, lines, in,
                                                                                 out);
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

// NOLINTNEXTLINE(misc-const-correctness): the kernel adds to them.
void add_moments(const ImageView& in, Moments& moments) {
  PIXLANE_KERNEL(sum_moments)(in, moments);
}

void move_local_sums(DType dtype, const std::byte* entering, const std::byte* leaving,
                     int64_t count, int64_t place, const LocalLines& lines) {
  PIXLANE_KERNEL(move)(dtype, entering, leaving, count, place, lines);
}

void enhance_row(const LocalChoice& choice, const LocalLines& lines, const ImageView& in,
                 std::byte* out) {
  PIXLANE_KERNEL(enhance)(choice, lines, in, out);
}

}  // namespace pixlane::detail
#endif
