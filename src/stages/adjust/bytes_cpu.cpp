// The CPU kernel of the colour adjustments, for bytes.
//
// Pillow's hue equals the exact quotient, except for 64 values where its floats fall just short of
// a whole number. The kernels look those up in the bitmap `HUES_THAT_FALL_SHORT`.
#include <algorithm>
#include <array>

#include "core/dispatch.h"
#include "stages/adjust/adjust.h"
#include "stages/adjust/adjust_job.h"
#include "stages/copy/planes.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/adjust/bytes_cpu.cpp"
#include <hwy/foreach_target.h>

#include "stages/lines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

using Kind = Adjustment::Kind;
using Step = AdjustProgram::Step;

// Vectors widen by halves within each block, which is the order that `pack` undoes.

template <int kHalf, class T, class V>
HWY_INLINE Vector<T> zip(V low, V high) {
  const hn::DFromV<V> d;
  return as<T>(kHalf == 0 ? hn::InterleaveLower(d, low, high) : hn::InterleaveUpper(d, low, high));
}

template <int kHalf>
HWY_INLINE Shorts widen(Bytes v) {
  return zip<kHalf, int16_t>(v, splat<uint8_t>(0));
}

/// The lanes are read as unsigned.
template <int kHalf>
HWY_INLINE Floats widen(Shorts v) {
  return hn::ConvertTo(Tag<float>(), zip<kHalf, int32_t>(v, splat<int16_t>(0)));
}

/// As `shuffle` of 16 entries, for any index: only its low four bits and its top bit count.
HWY_INLINE Bytes look_up(const void* entries, Bytes index) {
  return shuffle(load_repeated(entries),
                 PIXLANE_NEON ? hn::And(index, splat<uint8_t>(0x8F)) : index);
}

/// Applies a function of floats to the lanes of `v...`, and truncates its results.
template <class Function, class... V>
HWY_INLINE Shorts through_floats(const Function& function, V... v) {
  return pack(truncated(function(widen<0>(v)...)), truncated(function(widen<1>(v)...)));
}

/// Any larger factor gives the same bytes, and this one keeps products within an int32.
HWY_INLINE Floats factor_of(const Step& step) { return splat(std::min(step.amount, 256.0F)); }

/// Calls `body(function)` with the function that does the step to a vector of any channels.
template <class Body>
HWY_INLINE void with_function(const Step& step, const AdjustProgram& program, const Body& body) {
  const Floats factor = factor_of(step);
  const Floats mean = splat(program.mean);
  const auto each = [](const auto& function) HWY_ATTR {
    return [function](Bytes v) HWY_ATTR {
      return pack(through_floats(function, widen<0>(v)), through_floats(function, widen<1>(v)));
    };
  };
  if (step.kind == Kind::kBrightness) {
    body(each([=](Floats v) HWY_ATTR { return hn::Mul(factor, v); }));
  } else if (step.kind == Kind::kContrast) {
    body(each([=](Floats v) HWY_ATTR { return hn::Add(mean, hn::Mul(factor, hn::Sub(v, mean))); }));
  } else {
    body(ByteTable(program.table));
  }
}

/// As in `GrayStage`, with green's weight halved between two pairs.
template <int kHalf>
HWY_INLINE Shorts gray_of(Bytes r, Bytes g, Bytes b) {
  const auto sum = [](Ints red_green, Ints green_blue) HWY_ATTR {
    return hn::ShiftRight<16>(
        hn::Add(hn::Add(dot_pairs(red_green, splat(19595 | 19235 << 16)), splat(1 << 15)),
                dot_pairs(green_blue, splat(19235 | 7471 << 16))));
  };
  const Shorts red = widen<kHalf>(r);
  const Shorts green = widen<kHalf>(g);
  const Shorts blue = widen<kHalf>(b);
  return pack(sum(zip<0, int32_t>(red, green), zip<0, int32_t>(green, blue)),
              sum(zip<1, int32_t>(red, green), zip<1, int32_t>(green, blue)));
}

void saturate_planes(const Step& step, Planes<uint8_t>& planes) {
  const Floats factor = factor_of(step);
  const auto blend = [=](Floats v, Floats gray)
                         HWY_ATTR { return hn::Add(gray, hn::Mul(factor, hn::Sub(v, gray))); };
  auto& values = planes.values;
  for (int64_t i = 0, count = planes.count; i < count; i += kVectorBytes) {
    const Four<Bytes> rgb{
        {load<uint8_t>(&values[0][i]), load<uint8_t>(&values[1][i]), load<uint8_t>(&values[2][i])}};
    const Shorts low = gray_of<0>(rgb[0], rgb[1], rgb[2]);
    const Shorts high = gray_of<1>(rgb[0], rgb[1], rgb[2]);
#pragma GCC unroll 3
    for (int c = 0; c < 3; ++c) {
      store(pack(through_floats(blend, widen<0>(rgb[c]), low),
                 through_floats(blend, widen<1>(rgb[c]), high)),
            &values[c][i]);
    }
  }
}

/// Rounded down, for unsigned lanes.
HWY_INLINE Shorts over_255(Shorts v) {
  return as<int16_t>(hn::ShiftRight<7>(hn::MulHigh(as<uint16_t>(v), splat<uint16_t>(0x8081))));
}

/// Products wrap, so that they serve unsigned lanes too.
HWY_INLINE Shorts times(Shorts a, Shorts b) {
  return as<int16_t>(hn::Mul(as<uint16_t>(a), as<uint16_t>(b)));
}

/// The hue that lies `sector` thirds of a turn, and `ahead - behind` over `range` sixths, from red.
/// `whole` says where nothing was rounded off.
template <int kHalf>
HWY_INLINE Shorts hue_of(Bytes sector, Bytes ahead, Bytes behind, Bytes range, Shorts& whole) {
  // The quotients here and below are whole, or too far from it for float32 to be in doubt.
  const Shorts twice = hn::Add(widen<kHalf>(range), widen<kHalf>(range));
  const Shorts lean = hn::Sub(hn::Add(twice, widen<kHalf>(ahead)), widen<kHalf>(behind));
  const Shorts scaled = times(lean, splat<int16_t>(85));
  const Shorts part =
      through_floats([](Floats a, Floats b) HWY_ATTR { return hn::Div(a, b); }, scaled, twice);
  whole = hn::VecFromMask(Tag<int16_t>(), hn::Eq(times(part, twice), scaled));
  const Shorts hue =
      hn::Add(part, times(hn::Sub(widen<kHalf>(sector), splat<int16_t>(1)), splat<int16_t>(85)));
  return hn::Add(hue, hn::And(hn::ShiftRight<15>(hue), splat<int16_t>(255)));
}

/// The sixth of the turn that the hue is in, and the lowest and middle channels there.
template <int kHalf>
HWY_INLINE Four<Shorts> shades_of(Bytes hue, Bytes range, Bytes high) {
  const Shorts full = splat<int16_t>(255);
  const Shorts value = widen<kHalf>(high);
  const Shorts saturation =
      through_floats([](Floats a, Floats b) HWY_ATTR { return hn::Div(a, b); },
                     times(widen<kHalf>(range), full), hn::Max(value, splat<int16_t>(1)));
  const Shorts sixths = times(widen<kHalf>(hue), splat<int16_t>(6));
  const Shorts sector = over_255(sixths);
  const Shorts along = hn::Sub(sixths, times(sector, full));
  // The middle channel rises in even sectors, and falls in odd ones.
  const Shorts by =
      hn::IfThenElse(hn::TestBit(sector, splat<int16_t>(1)), along, hn::Sub(full, along));
  const Shorts middle = through_floats(
      [](Floats v, Floats loss) HWY_ATTR {
        return hn::Div(hn::Add(hn::Mul(v, hn::Sub(splat(65025.0F), loss)), splat(32512.0F)),
                       splat(65025.0F));
      },
      value, times(saturation, by));
  const auto low =
      hn::Add(as<uint16_t>(times(value, hn::Sub(full, saturation))), splat<uint16_t>(127));
  return {{sector, over_255(as<int16_t>(low)), middle}};
}

void turn_planes(const Step& step, Planes<uint8_t>& planes) {
  alignas(16) static constexpr std::array<uint32_t, 8> kFallShort HUES_THAT_FALL_SHORT;
  alignas(16) static constexpr std::array<uint8_t, 16> kBits{1, 2, 4, 8, 16, 32, 64, 128};
  // For each channel and sector: 1 where the channel is the highest, and 2 where it is the middle.
  alignas(16) static constexpr std::array<std::array<uint8_t, 16>, 3> kRanks{
      {{1, 2, 0, 0, 2, 1, 1}, {2, 1, 1, 2, 0, 0, 2}, {0, 0, 2, 1, 1, 2, 0}}};
  const Bytes turn = splat(static_cast<uint8_t>(step.amount));
  const Bytes one = splat<uint8_t>(1);
  auto& values = planes.values;
  for (int64_t i = 0, count = planes.count; i < count; i += kVectorBytes) {
    const Bytes r = load<uint8_t>(&values[0][i]);
    const Bytes g = load<uint8_t>(&values[1][i]);
    const Bytes b = load<uint8_t>(&values[2][i]);
    const Bytes high = hn::Max(hn::Max(r, g), b);
    const Bytes range = hn::Sub(high, hn::Min(hn::Min(r, g), b));
    const auto by_highest = [&](Bytes if_red, Bytes if_green, Bytes if_blue) HWY_ATTR {
      return hn::IfThenElse(hn::Eq(r, high), if_red,
                            hn::IfThenElse(hn::Eq(g, high), if_green, if_blue));
    };
    const Bytes third = by_highest(splat<uint8_t>(0), one, splat<uint8_t>(2));
    const Bytes ahead = by_highest(g, b, r);
    const Bytes behind = by_highest(b, r, g);
    Four<Shorts> whole{};
    Bytes hue = pack(hue_of<0>(third, ahead, behind, hn::Max(range, one), whole[0]),
                     hue_of<1>(third, ahead, behind, hn::Max(range, one), whole[1]));
    const Bytes byte = hn::ShiftRight<3>(hue);
    const Bytes bits = hn::Or(look_up(kFallShort.data(), hn::Add(byte, splat<uint8_t>(0x70))),
                              look_up(&kFallShort[4], hn::Sub(byte, splat<uint8_t>(16))));
    const auto falls_short =
        hn::TestBit(bits, shuffle(load_repeated(kBits.data()), hn::And(hue, splat<uint8_t>(7))));
    const Bytes is_whole = pack(hn::Neg(whole[0]), hn::Neg(whole[1]));
    hue = hn::Add(hn::Sub(hue, hn::IfThenElseZero(falls_short, is_whole)), turn);

    const Four<Shorts> first = shades_of<0>(hue, range, high);
    const Four<Shorts> second = shades_of<1>(hue, range, high);
    const Bytes sector = pack(first[0], second[0]);
    const Bytes low = pack(first[1], second[1]);
    const Bytes middle = pack(first[2], second[2]);
#pragma GCC unroll 3
    for (size_t c = 0; c < 3; ++c) {
      const Bytes rank = shuffle(load_repeated(kRanks[c].data()), sector);
      store(hn::IfThenElse(hn::Eq(rank, one), high,
                           hn::IfThenElse(hn::Eq(rank, splat<uint8_t>(0)), low, middle)),
            &values[c][i]);
    }
  }
}

void adjust_planes(const AdjustProgram& program, int colours, Planes<uint8_t>& planes) {
  for (const Step& step : program.steps) {
    if (step.kind == Kind::kSaturation) {
      saturate_planes(step, planes);
    } else if (step.kind == Kind::kHue) {
      turn_planes(step, planes);
    } else {
      with_function(step, program, [&](const auto& function) HWY_ATTR {
        for (auto& plane : std::span(planes.values).first(colours)) {
          for (int64_t i = 0, count = planes.count; i < count; i += kVectorBytes) {
            store(function(load<uint8_t>(&plane[i])), &plane[i]);
          }
        }
      });
    }
  }
}

int64_t sum_planes(int colours, Planes<uint8_t>& planes) {
  auto& values = planes.values;
  for (auto& plane : values) store(splat<uint8_t>(0), &plane[planes.count]);
  Ints sums = splat(0);
  for (int64_t i = 0; i < planes.count; i += kVectorBytes) {
    const Bytes r = load<uint8_t>(&values[0][i]);
    const Bytes g = load<uint8_t>(&values[1][i]);
    const Bytes b = load<uint8_t>(&values[2][i]);
    const Shorts pairs = colours == 1 ? hn::Add(widen<0>(r), widen<1>(r))
                                      : hn::Add(gray_of<0>(r, g, b), gray_of<1>(r, g, b));
    sums = hn::Add(sums, dot_pairs(pairs, splat<int16_t>(1)));
  }
  return hn::GetLane(hn::SumOfLanes(Tag<int32_t>(), sums));
}

int64_t adjust(const AdjustProgram& program, const ImageView& in, const MutableImageView* out) {
  const int64_t bytes = in.shape.row_bytes();
  const auto is_alike_for_all = [](const Step& step) {
    return step.kind != Kind::kSaturation && step.kind != Kind::kHue;
  };
  if (out != nullptr && program.steps.size() == 1 && is_alike_for_all(program.steps[0]) &&
      in.shape.channels % 2 == 1 && bytes >= kVectorBytes) {
    with_function(program.steps[0], program, [&](const auto& function) HWY_ATTR {
      for (int64_t y = 0; y < in.shape.height; ++y) {
        for_each_step<kVectorBytes>(
            bytes, [&function, from = in.at(y), to = out->at(y)](int64_t i)
                       HWY_ATTR { store(function(load<uint8_t>(from + i)), to + i); });
      }
    });
    return 0;
  }
  const int colours = in.shape.channels < 3 ? 1 : 3;
  int64_t sum = 0;
  Planes<uint8_t> planes;
  planes.pass(in, out, [&]() HWY_ATTR {
    adjust_planes(program, colours, planes);
    if (out == nullptr) sum += sum_planes(colours, planes);
  });
  return sum;
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

int64_t adjust_bytes(const AdjustProgram& program, const ImageView& in,
                     const MutableImageView* out) {
  return PIXLANE_KERNEL(adjust)(program, in, out);
}

}  // namespace pixlane::detail
#endif
