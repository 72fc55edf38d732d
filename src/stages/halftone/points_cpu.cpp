// The kernels of the point stages around a halftone's method.
#include "core/dispatch.h"
#include "stages/halftone/halftone_job.h"
#include "stages/halftone/points.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/halftone/points_cpu.cpp"
#include <hwy/foreach_target.h>

#include "stages/lines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

/// Calls `run(from, to)` for each `kCount` of the `items` in every row. The last few are copies,
/// with zeros after them.
template <int64_t kCount, class Run>
HWY_INLINE void in_steps(const ImageView& in, const MutableImageView& out, int64_t items,
                         const Run& run) {
  const int64_t in_bytes = in.shape.row_bytes() / items;
  const int64_t out_bytes = out.shape.row_bytes() / items;
  const int64_t whole = items - items % kCount;
  alignas(64) std::array<std::byte, 4 * kCount> last{};
  alignas(64) std::array<std::byte, 4 * kCount> result{};
  for (int64_t y = 0; y < in.shape.height; ++y) {
    const std::byte* const from = in.at(y);
    std::byte* const to = out.at(y);
    std::copy(from + whole * in_bytes, from + items * in_bytes, last.begin());
    for (int64_t i = 0; i < items; i += kCount) {
      run(i < whole ? from + i * in_bytes : last.data(),
          i < whole ? to + i * out_bytes : result.data());
    }
    std::copy_n(result.begin(), (items - whole) * out_bytes, to + whole * out_bytes);
  }
}

template <class From, class To>
void put_on_paper(float scale, const OnPaperStage::Paper& paper, const ImageView& in,
                  const MutableImageView& out) {
  const int channels = in.shape.channels;
  const Floats one = splat(1.0F);
  const auto white = static_cast<int32_t>(hwy::LimitsMax<To>());
  const Floats paper_units = hn::LoadDup128(hn::DFromV<Floats>(), paper.units.data());
  const auto paper_levels =
      hn::LoadDup128(hn::DFromV<decltype(splat(white))>(), paper.levels.data());
  const auto values = [&](const std::byte* from) HWY_ATTR {
    const Floats scaled = hn::Mul(load_as_floats<From>(from), splat(scale));
    const Floats unit = hn::Min(hn::IfThenElseZero(hn::Gt(scaled, splat(0.0F)), scaled), one);
    Floats ink = hn::Sub(paper_units, unit);
    if (channels % 2 == 0) {
      ink = hn::Mul(ink, channels == 2 ? hn::DupOdd(unit) : hn::Broadcast<3>(unit));
    }
    return hn::Sub(paper_levels, nearest(hn::Mul(ink, splat(static_cast<float>(white)))));
  };
  in_steps<kVectorBytes>(in, out, in.shape.width * channels,
                         [&](const std::byte* from, std::byte* to) HWY_ATTR {
                           constexpr int64_t kStep = kLanes * sizeof(From);
                           store_run({{values(from), values(from + kStep), values(from + 2 * kStep),
                                       values(from + 3 * kStep)}},
                                     reinterpret_cast<To*>(to));
                         });
}

void on_paper_rows(float scale, const OnPaperStage::Paper& paper, const ImageView& in,
                   const MutableImageView& out) {
  const bool to_bytes = out.shape.dtype == DType::kUint8;
  if (in.shape.dtype == DType::kUint8) {
    put_on_paper<uint8_t, uint8_t>(scale, paper, in, out);
  } else if (in.shape.dtype == DType::kUint16) {
    (to_bytes ? put_on_paper<uint16_t, uint8_t> : put_on_paper<uint16_t, uint16_t>)(scale, paper,
                                                                                    in, out);
  } else {
    (to_bytes ? put_on_paper<float, uint8_t> : put_on_paper<float, uint16_t>)(scale, paper, in,
                                                                              out);
  }
}

/// `byte_of(b, values)` gives byte `b` of each result.
template <class ByteOf>
HWY_INLINE void look_up_bytes(const ImageView& in, const MutableImageView& out,
                              const ByteOf& byte_of) {
  const int64_t bytes = out.shape.pixel_bytes();
  in_steps<kVectorBytes>(
      in, out, in.shape.width, [&](const std::byte* from, std::byte* to) HWY_ATTR {
        auto* const result = reinterpret_cast<uint8_t*>(to);
        const Bytes values = load<uint8_t>(from);
        const Bytes first = byte_of(0, values);
        if (bytes == 1) {
          store(first, result);
        } else if (const Bytes second = byte_of(1, values); bytes == 2) {
          hn::StoreInterleaved2(first, second, Tag<uint8_t>(), result);
        } else {
          hn::StoreInterleaved3(first, second, byte_of(2, values), Tag<uint8_t>(), result);
        }
      });
}

void look_up_rows(const std::vector<int32_t>& table, const ImageView& in,
                  const MutableImageView& out) {
  if (in.shape.dtype == DType::kUint16) {
    // A gather is no faster than these loads.
    const auto look_up = [&]<class T>(T) {
      for (int64_t y = 0; y < in.shape.height; ++y) {
        const std::span row(reinterpret_cast<const uint16_t*>(in.at(y)), in.shape.width);
        std::ranges::transform(row, reinterpret_cast<T*>(out.at(y)),
                               [&](uint16_t value) { return static_cast<T>(table[value]); });
      }
    };
    out.shape.dtype == DType::kUint8 ? look_up(uint8_t{}) : look_up(uint16_t{});
    return;
  }
  std::array<std::array<uint8_t, 256>, 3> bytes{};
  for (size_t b = 0; b < bytes.size(); ++b) {
    for (size_t i = 0; i < table.size(); ++i) bytes[b][i] = static_cast<uint8_t>(table[i] >> 8 * b);
  }
  if (table.size() <= 16) {
    look_up_bytes(in, out, [&](size_t b, Bytes values) HWY_ATTR {
      return shuffle(load_repeated(bytes[b].data()), values);
    });
    return;
  }
  const std::array all{ByteTable(bytes[0].data()), ByteTable(bytes[1].data()),
                       ByteTable(bytes[2].data())};
  look_up_bytes(in, out, [&](size_t b, Bytes values) HWY_ATTR { return all[b](values); });
}

/// `colour_to_diffuse`, for `kLanes` of the pixels whose red, green and blue are in `planes`.
Ints colours_to_diffuse(const int32_t* nodes, int pure_count, const uint8_t* planes) {
  Four<Ints> keys{};
  Ints node = splat(0);
  Ints rgb = splat(0);
  for (int c = 0, stride = 1; c < 3; ++c, stride *= kGamutNodes) {
    const Ints value = load_as_ints<uint8_t>(planes + c * kVectorBytes);
    const Ints place = hn::ShiftRight<8>(hn::Add(dot_pairs(value, splat(4112)), splat(128)));
    const Ints cell = hn::Min(hn::ShiftRight<8>(place), splat(kGamutNodes - 2));
    keys[c] = hn::Or(hn::ShiftLeft<16>(hn::Sub(place, hn::ShiftLeft<8>(cell))), splat(stride));
    node = hn::Add(node, dot_pairs(cell, splat(stride)));
    rgb = hn::Or(rgb, hn::ShiftLeftSame(value, 8 * c));
  }
  const Ints most = hn::Max(hn::Max(keys[0], keys[1]), keys[2]);
  const Ints least = hn::Min(hn::Min(keys[0], keys[1]), keys[2]);
  const Ints total = hn::Add(hn::Add(keys[0], keys[1]), keys[2]);
  const Four<Ints> order{{most, hn::Sub(total, hn::Add(most, least)), least, splat(0)}};
  Four<Ints> sums{{splat(128), splat(128), splat(128), splat(0)}};
  Ints left = splat(256);
  for (int corner = 0; corner < 4; ++corner) {
    const Ints weight = hn::Sub(left, hn::ShiftRight<16>(order[corner]));
    const Ints colour = hn::GatherIndex(Tag<int32_t>(), nodes, node);
    for (int c = 0; c < 3; ++c) {
      const Ints part = hn::And(hn::ShiftRightSame(colour, 10 * c), splat(1023));
      sums[c] = hn::Add(sums[c], dot_pairs(weight, part));
    }
    left = hn::Sub(left, weight);
    node = hn::Add(node, hn::And(order[corner], splat(0xFFFF)));
  }
  Ints result = splat(0);
  for (int c = 0; c < 3; ++c) {
    result = hn::Or(result, hn::ShiftLeftSame(hn::ShiftRight<8>(sums[c]), 10 * c));
  }
  const int32_t* const pure = nodes + int64_t{kGamutNodes} * kGamutNodes * kGamutNodes;
  for (int i = 2 * pure_count - 2; i >= 0; i -= 2) {
    result = hn::IfThenElse(hn::Eq(rgb, splat(pure[i])), splat(kPureColour | pure[i + 1]), result);
  }
  return result;
}

void gamut_rows(const int32_t* nodes, int pure_count, const ImageView& in,
                const MutableImageView& out) {
  in_steps<kVectorBytes>(
      in, out, in.shape.width, [&](const std::byte* from, std::byte* to) HWY_ATTR {
        Four<Bytes> rgb{};
        hn::LoadInterleaved3(Tag<uint8_t>(), reinterpret_cast<const uint8_t*>(from), rgb[0], rgb[1],
                             rgb[2]);
        alignas(64) std::array<uint8_t, 3 * kVectorBytes> planes{};
        for (int64_t c = 0; c < 3; ++c) store(rgb[c], &planes[c * kVectorBytes]);
        for (int64_t i = 0; i < kVectorBytes; i += kLanes) {
          store(colours_to_diffuse(nodes, pure_count, &planes[i]), to + 4 * i);
        }
      });
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

void OnPaperStage::map(const ImageView& in, const MutableImageView& out) const {
  PIXLANE_KERNEL(on_paper_rows)(scale_, paper_, in, out);
}

void LookUpStage::map(const ImageView& in, const MutableImageView& out) const {
  PIXLANE_KERNEL(look_up_rows)(*table_, in, out);
}

void GamutStage::map(const ImageView& in, const MutableImageView& out) const {
  PIXLANE_KERNEL(gamut_rows)(table_->data(), pure_count_, in, out);
}

}  // namespace pixlane::detail
#endif
