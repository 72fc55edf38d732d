// `clahe_value` for a row.
#include "core/dispatch.h"
#include "stages/enhance/clahe.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/enhance/clahe_cpu.cpp"
#include <hwy/foreach_target.h>

#include "stages/lines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

HWY_INLINE Floats floats_of(Ints v) { return hn::ConvertTo(Tag<float>(), v); }

/// The field of `kBits` bits that is number `kIndex` in each word.
template <int kBits, int kIndex>
HWY_INLINE Floats field(Ints words) {
  const auto shifted = as<int32_t>(hn::ShiftRight<kBits * kIndex>(as<uint32_t>(words)));
  return floats_of(kBits * (kIndex + 1) == 32 ? shifted
                                              : hn::And(shifted, splat((1 << kBits) - 1)));
}

/// Upper left, upper right, lower left and lower right.
template <class T>
HWY_INLINE Four<Floats> entries_of(const int32_t* words, Ints values, Ints first, Ints second) {
  const auto at = [words](Ints index)
                      HWY_ATTR { return hn::GatherIndex(Tag<int32_t>(), words, index); };
  if constexpr (sizeof(T) == 1) {
    const Ints four = at(hn::Add(first, values));
    return {{field<8, 0>(four), field<8, 1>(four), field<8, 2>(four), field<8, 3>(four)}};
  } else {
    // This is the node after. The quotient is within 1/2000 of one that is 1/514 from a tie.
    const Floats place = floats_of(hn::Mul(values, splat<int32_t>(kNodesPerLevel)));
    const Ints node = nearest(hn::Mul(hn::Add(place, splat(129.0F)), splat(1.0F / 257)));
    const Floats next = hn::Mul(floats_of(node), splat(257.0F));
    const Floats past = hn::Mul(hn::Sub(hn::Add(place, splat(257.0F)), next), splat(1.0F / 257));
    const auto between = [past](Floats low, Floats high)
                             HWY_ATTR { return hn::Add(low, hn::Mul(hn::Sub(high, low), past)); };
    Four<Floats> entries;
    for (int side = 0; side < 2; ++side) {
      const Ints index = hn::Add(side == 0 ? first : second, node);
      const Ints low = at(hn::Sub(index, splat(1)));
      const Ints high = at(index);
      entries[side] = between(field<16, 0>(low), field<16, 0>(high));
      entries[2 + side] = between(field<16, 1>(low), field<16, 1>(high));
    }
    return entries;
  }
}

template <class T>
HWY_FLATTEN void blend_as(const int32_t* words, const ClaheColumns& columns, float row_share,
                          const ImageView& in, T* out) {
  const Floats lower = splat(row_share);
  const Floats upper = splat(1 - row_share);
  const int32_t* const first = columns.first.data();
  const int32_t* const second = columns.second.data();
  const float* const share = columns.share.data();
  in_runs(reinterpret_cast<const T*>(in.data), in.shape.width, out,
          [=](int64_t i, const T* from, T* to) HWY_ATTR {
            Four<Ints> results;
            for (int64_t v = 0; v < 4; ++v) {
              const int64_t x = i + v * kLanes;
              const Four<Floats> entries =
                  entries_of<T>(words, load_as_ints<T>(from + v * kLanes), load<int32_t>(first + x),
                                load<int32_t>(second + x));
              const Floats right = load<float>(share + x);
              const Floats left = hn::Sub(splat(1.0F), right);
              const auto across = [&](int row) HWY_ATTR {
                return hn::Add(hn::Mul(entries[row], left), hn::Mul(entries[row + 1], right));
              };
              results[v] = nearest(hn::Add(hn::Mul(across(0), upper), hn::Mul(across(2), lower)));
            }
            store_run(results, to);
          });
}

void blend(const uint32_t* words, const ClaheColumns& columns, float row_share, const ImageView& in,
           std::byte* out) {
  const auto* const ints = reinterpret_cast<const int32_t*>(words);
  in.shape.dtype == DType::kUint8
      ? blend_as(ints, columns, row_share, in, reinterpret_cast<uint8_t*>(out))
      : blend_as(ints, columns, row_share, in, reinterpret_cast<uint16_t*>(out));
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

void blend_tiles(const uint32_t* words, const ClaheColumns& columns, float row_share,
                 const ImageView& in, std::byte* out) {
  PIXLANE_KERNEL(blend)(words, columns, row_share, in, out);
}

}  // namespace pixlane::detail
#endif
