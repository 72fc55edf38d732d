// The horizontal pass. It is made once for each source row, into a ring of rows that the vertical
// pass reads. It has five forms here, whose tables are in tables.h, and one in permuted.h.
//
// The narrow form is for integer filters of up to 8 taps. One shuffle lines up the taps of four
// values. Where OpenCV skips pixels, the pixels that it uses are gathered first.
//
// The blending form is for OpenCV's linear filter. The pixel form is for its longer ones, where
// they skip pixels.
//
// The wide form is for longer filters. It transposes tiles, so that each lane is a row and no lane
// is idle.
//
// The picked form is for float filters of up to 4 taps. For each tap, loads and shuffles pick four
// values from the source.
//
// Integer sums fit int32: they are at most 255 times the sum of the weights' magnitudes, which is
// under 1.8 * 2^22.
#include <array>
#include <bit>
#include <span>

#include "core/dispatch.h"
#include "core/numbers.h"
#include "stages/resample/tables.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/resample/horizontal_cpu.cpp"
#include <hwy/foreach_target.h>

#include "stages/resample/passes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

/// The rows in the first and last blocks of two vectors, from row `first` of a batch.
template <class Byte>
HWY_INLINE std::array<Byte*, 4> block_rows(const std::array<Byte*, kBatchRows>& rows,
                                           int64_t first) {
  return {rows[first], rows[first + kBlocks - 1], rows[first + kBlocks],
          rows[first + 2 * kBlocks - 1]};
}

/// Stores a run of 16 sums for each block's row, in the form that the vertical pass takes.
template <Arithmetic kArithmetic>
HWY_INLINE void store_run(const Four<Ints>& sums, int64_t at, std::byte* first, std::byte* second) {
  const auto put = [&](auto v, int64_t byte)
                       HWY_ATTR { store_blocks(v, first + byte, second + byte); };
  if constexpr (kArithmetic == Arithmetic::kPillow || kArithmetic == Arithmetic::kTorchvision) {
    put(pack(sums[0], sums[1], sums[2], sums[3]), at);
  } else if constexpr (kArithmetic == Arithmetic::kOpencvLinear) {
    put(pack(sums[0], sums[1]), 2 * at);
    put(pack(sums[2], sums[3]), 2 * at + 16);
  } else {
    for (int64_t i = 0; i < 4; ++i) put(sums[i], 4 * at + 16 * i);
  }
}

/// Two vectors share each load of the table. Each of their blocks is another row.
template <Arithmetic kArithmetic, int kPairs>
void narrow(const CpuTables& tables, const RowBatch& batch, std::byte* /*scratch*/) {
  using Sum = PairSum<kArithmetic>;
  const int shift = tables.plan.columns.shift;
  const int64_t pair_bytes = 2 * int64_t{tables.plan.request.input.channels};
  const int64_t values = tables.row_values;
  for (int64_t row = 0; row < batch.count; row += 2 * kBlocks) {
    const auto in = block_rows(batch.in, row);
    const int32_t* offsets = tables.narrow.offsets.data();
    const int32_t* table = tables.narrow.groups.data();
    Lookahead<2 * kBlocks> ahead(batch, row, divide_up(values, kRunValues));
    for (int64_t at = 0; at < values; at += kRunValues) {
      ahead.step();
      Four<Ints> upper{};
      Four<Ints> lower{};
#pragma GCC unroll 4
      for (int group = 0; group < 4; ++group) {
        const Bytes order = load_repeated(table);
        table += 4;
        Sum upper_sum(shift);
        Sum lower_sum(shift);
        int64_t from = *offsets++;
#pragma GCC unroll 4
        for (int pair = 0; pair < kPairs; ++pair) {
          const auto weights = Sum::each_lane(table);
          upper_sum.add(shuffle(load_blocks(in[0] + from, in[1] + from), order), weights);
          lower_sum.add(shuffle(load_blocks(in[2] + from, in[3] + from), order), weights);
          table += 4 * Sum::kParts;
          from += pair_bytes;
        }
        upper[group] = upper_sum.result();
        lower[group] = lower_sum.result();
      }
      store_run<kArithmetic>(upper, at, batch.out[row], batch.out[row + kBlocks - 1]);
      store_run<kArithmetic>(lower, at, batch.out[row + kBlocks], batch.out[row + 2 * kBlocks - 1]);
    }
  }
}

/// Both blocks of a vector are of one row, and four rows share each load of the table.
template <int64_t kLoads>
void blend(const CpuTables& tables, const RowBatch& batch, std::byte* /*scratch*/) {
  constexpr int64_t kRows = 4;
  const int64_t values = tables.row_values;
  for (int64_t row = 0; row < batch.count; row += kRows) {
    const std::array in{batch.in[row], batch.in[row + 1], batch.in[row + 2], batch.in[row + 3]};
    const std::array out{batch.out[row], batch.out[row + 1], batch.out[row + 2],
                         batch.out[row + 3]};
    const int32_t* offsets = tables.blend.offsets.data();
    const uint8_t* run = tables.blend.runs.data();
    Lookahead<kRows> ahead(batch, row, divide_up(values, kRunValues));
    for (int64_t at = 0; at < 2 * values; at += 32, run += 32 * (kLoads + 2)) {
      ahead.step();
      for (int64_t part = 0; part < 32; part += kVectorBytes, offsets += kBlocks * kLoads) {
        Four<Bytes> table{};
        for (int64_t i = 0; i < kLoads + 2; ++i) {
          table[i] = held(load<uint8_t>(run + 32 * i + part));
        }
        const std::array<int64_t, 4> from{offsets[0], offsets[kLoads * (kBlocks - 1)],
                                          offsets[kLoads - 1], offsets[kLoads * kBlocks - 1]};
#pragma GCC unroll 4
        for (int64_t i = 0; i < kRows; ++i) {
          // NOLINTNEXTLINE(misc-const-correctness): some forms of this function change it.
          Bytes taps = shuffle(load_blocks(in[i] + from[0], in[i] + from[1]), table[0]);
          if constexpr (kLoads == 2) {
            taps = hn::Or(taps, shuffle(load_blocks(in[i] + from[2], in[i] + from[3]), table[1]));
          }
          store(hn::Add(dot_byte_pairs(taps, table[kLoads]),
                        hn::ShiftRight<4>(dot_byte_pairs(taps, table[kLoads + 1]))),
                out[i] + at + part);
        }
      }
    }
  }
}

/// A block holds one pixel of one row, and a lane one channel. With three channels, the next store
/// covers the spare lane. `kLoads` is 1 or 2.
template <int64_t kLoads>
void by_pixels(const CpuTables& tables, const RowBatch& batch, std::byte* /*scratch*/) {
  const int64_t channels = tables.plan.request.input.channels;
  const Bytes two_pixels_on = splat(static_cast<uint8_t>(2 * channels));
  for (int64_t row = 0; row < batch.count; row += 2 * kBlocks) {
    const auto in = block_rows(batch.in, row);
    const auto out = block_rows(batch.out, row);
    Lookahead<2 * kBlocks> ahead(batch, row, std::ssize(tables.pixels));
    int64_t to = 0;
    for (const PixelStep& step : std::span(tables.pixels)) {
      ahead.step();
      const Bytes first = load_repeated(step.order.data());
      const Bytes second = hn::Add(first, two_pixels_on);
      Four<Ints> pairs{};
      for (int64_t i = 0; i < 2 * kLoads; ++i) pairs[i] = held(splat(step.pairs[i]));
      const int64_t offset = step.offset;
#pragma GCC unroll 2
      for (int64_t i = 0; i < 4; i += 2) {
        const auto four_taps = [&](int64_t load) HWY_ATTR {
          const int64_t from = offset + 4 * channels * load;
          const Bytes taps = load_blocks(in[i] + from, in[i + 1] + from);
          return hn::Add(dot_pairs(shuffle(taps, first), pairs[2 * load]),
                         dot_pairs(shuffle(taps, second), pairs[2 * load + 1]));
        };
        store_blocks(kLoads == 1 ? four_taps(0) : hn::Add(four_taps(0), four_taps(1)), out[i] + to,
                     out[i + 1] + to);
      }
      to += 4 * channels;
    }
  }
}

/// `kLanes` rows of a batch. Lane i of a transposed vector is row i.
template <class Byte>
struct LaneRows {
  std::array<Byte*, kLanes> rows;

  LaneRows(const std::array<Byte*, kBatchRows>& batch, int64_t first) {
    for (int64_t i = 0; i < kLanes; ++i) rows[i] = batch[first + i];
  }
  /// The rows in the two blocks of vector `i` of the four that a transpose takes or gives.
  [[nodiscard]] HWY_INLINE Byte* first(int64_t i) const { return rows[i]; }
  [[nodiscard]] HWY_INLINE Byte* second(int64_t i) const { return rows[i + kLanes - 4]; }
};

/// Loads each chunk of a tile from every row, shuffles it by `order` unless `kInOrder`, transposes
/// its 32-bit lanes and hands them to `widen`.
template <bool kInOrder, class Widen>
HWY_INLINE void transpose_tile(const CpuTables& tables, const WideTable::Tile& tile,
                               const LaneRows<const std::byte> in, Bytes order, Widen&& widen) {
  const int64_t step = tables.wide.chunk_bytes;
  const int64_t end = tile.first_byte + tile.chunks * step;
  const int64_t last_safe = tables.readable_bytes - 16;
  const auto chunk = [&](int64_t from, const auto& arrange) HWY_ATTR {
    Four<Ints> rows{};
    for (int64_t i = 0; i < 4; ++i) {
      rows[i] = as<int32_t>(arrange(load_blocks(in.first(i) + from, in.second(i) + from)));
    }
    widen(transpose(rows));
  };
  int64_t at = tile.first_byte;
  for (const int64_t safe_end = HWY_MIN(end, last_safe + 1); at < safe_end; at += step) {
    chunk(at, [&](Bytes v) HWY_ATTR { return kInOrder ? v : shuffle(v, order); });
  }
  // At the end of a row, load early and shuffle further. What lies past the end has no weight.
  for (; at < end; at += step) {
    const auto early = splat(static_cast<uint8_t>(at - last_safe));
    const Bytes later = hn::Min(hn::Add(order, early), splat<uint8_t>(15));
    chunk(last_safe, [&](Bytes v) HWY_ATTR { return shuffle(v, later); });
  }
}

/// Transposes a tile's sums back, and stores them from value `at` of each row.
template <Arithmetic kArithmetic>
HWY_INLINE void store_tile(const std::byte* sums, int64_t count, int64_t at,
                           const LaneRows<std::byte>& out) {
  for (const int64_t end = at + count; at < end; at += kRunValues) {
    Four<Four<Ints>> quads{};
    for (int64_t quad = 0; quad < 4; ++quad) {
      Four<Ints> values{};
      for (int64_t i = 0; i < 4; ++i, sums += kVectorBytes) values[i] = load<int32_t>(sums);
      quads[quad] = transpose(values);
    }
    for (int64_t i = 0; i < 4; ++i) {
      store_run<kArithmetic>({{quads[0][i], quads[1][i], quads[2][i], quads[3][i]}}, at,
                             out.first(i), out.second(i));
    }
  }
}

/// What the wide kernel does for integers: vectors hold pairs of taps.
template <Arithmetic kKind, int kChannelCount>
struct WideIntegers {
  static constexpr Arithmetic kArithmetic = kKind;
  static constexpr int kChannels = kChannelCount;
  using Sum = PairSum<kKind>;

  /// Puts two pairs of taps in each 32-bit lane, one in the even bytes and one in the odd.
  static constexpr std::array<uint8_t, 16> kOrder = [] {
    std::array<uint8_t, 16> order{};
    for (int byte = 0; byte < (kChannels == 3 ? 12 : 16); ++byte) {
      const int pair = byte / 4 * 2 + byte % 2;
      order[byte] = static_cast<uint8_t>((pair / kChannels * 2 + byte % 4 / 2) * kChannels +
                                         pair % kChannels);
    }
    return order;
  }();

  HWY_INLINE static void load_tile(const CpuTables& tables, const WideTable::Tile& tile,
                                   const LaneRows<const std::byte>& in, std::byte* to) {
    transpose_tile<false>(tables, tile, in, load_repeated(kOrder.data()),
                          [&](const Four<Ints>& lanes) HWY_ATTR {
                            for (int64_t i = 0; i < (kChannels == 3 ? 3 : 4); ++i) {
                              const auto both = as<uint16_t>(lanes[i]);
                              store(hn::And(both, splat<uint16_t>(255)), to);
                              store(hn::ShiftRight<8>(both), to + kVectorBytes);
                              to += 2 * kVectorBytes;
                            }
                          });
  }

  HWY_INLINE static void filter(const ResamplePlan& plan, const std::byte* from, int64_t steps,
                                const int32_t*& table, std::byte* to) {
    const Sum start(plan.columns.shift);
    Four<Sum> sums{{start, start, start, start}};
    do {
      const auto weights = Sum::all_lanes(table);
      for (int c = 0; c < kChannels; ++c) {
        sums[c].add(held(load<uint8_t>(from + c * kVectorBytes)), weights);
      }
      table += Sum::kParts;
      from += kChannels * kVectorBytes;
    } while (--steps > 0);
    for (int c = 0; c < kChannels; ++c) store(sums[c].result(), to + c * kVectorBytes);
  }
};

template <class In>
HWY_INLINE bool rounds_between(const ResamplePlan& plan) {
  return std::is_same_v<In, uint16_t> && plan.rounds_between;
}

/// What it does for floats: vectors hold single taps, and no tap is padding, so a NaN spreads no
/// further than it must.
template <class In, int kChannelCount>
struct WideFloats {
  static constexpr Arithmetic kArithmetic = Arithmetic::kFloat;
  static constexpr int kChannels = kChannelCount;

  HWY_INLINE static void load_tile(const CpuTables& tables, const WideTable::Tile& tile,
                                   const LaneRows<const std::byte>& in, std::byte* to) {
    const Bytes in_order = hn::And(hn::Iota(Tag<uint8_t>(), 0), splat<uint8_t>(15));
    transpose_tile<true>(tables, tile, in, in_order, [&](const Four<Ints>& lanes) HWY_ATTR {
      for (int64_t i = 0; i < 4; ++i) {
        for (size_t part = 0; part < 4 / sizeof(In); ++part, to += kVectorBytes) {
          if constexpr (std::is_same_v<In, float>) {
            store(lanes[i], to);
          } else {
            const Ints bits = hn::ShiftRightSame(lanes[i], static_cast<int>(8 * sizeof(In) * part));
            const Ints value = hn::And(bits, splat<int32_t>(hwy::LimitsMax<In>()));
            store(hn::ConvertTo(Tag<float>(), value), to);
          }
        }
      }
    });
  }

  HWY_INLINE static void filter(const ResamplePlan& plan, const std::byte* from, int64_t steps,
                                const int32_t*& table, std::byte* to) {
    const Floats zero = splat(0.0F);
    Four<Floats> sums{{zero, zero, zero, zero}};
    do {
      const Floats weight = as<float>(splat(*table++));
      for (int c = 0; c < kChannels; ++c) {
        sums[c] = hn::Add(sums[c], hn::Mul(weight, load<float>(from + c * kVectorBytes)));
      }
      from += kChannels * kVectorBytes;
    } while (--steps > 0);
    for (int c = 0; c < kChannels; ++c) {
      store(between(rounds_between<In>(plan), sums[c]), to + c * kVectorBytes);
    }
  }
};

/// The same for RGB or RGBA bytes. Each is used about once, so storing it as a float would not pay.
template <int kChannelCount>
struct WidePixels {
  static constexpr Arithmetic kArithmetic = Arithmetic::kFloat;
  static constexpr int kChannels = kChannelCount;

  /// The order that gives each lane a pixel; and those that leave only its second or third byte.
  alignas(16) static constexpr auto kOrders = [] {
    std::array<std::array<uint8_t, 16>, 3> orders{};
    for (int i = 0; i < 16; ++i) {
      orders[0][i] = i / 4 * kChannels + i % 4 % kChannels;
      for (int c = 1; c < 3; ++c) orders[c][i] = i % 4 == 0 ? i + c : 0x80;
    }
    return orders;
  }();

  HWY_INLINE static void load_tile(const CpuTables& tables, const WideTable::Tile& tile,
                                   const LaneRows<const std::byte>& in, std::byte* to) {
    transpose_tile<kChannels == 4>(tables, tile, in, load_repeated(kOrders[0].data()),
                                   [&](const Four<Ints>& lanes) HWY_ATTR {
                                     for (int64_t i = 0; i < 4; ++i, to += kVectorBytes) {
                                       store(lanes[i], to);
                                     }
                                   });
  }

  HWY_INLINE static void filter(const ResamplePlan& /*plan*/, const std::byte* from, int64_t steps,
                                const int32_t*& table, std::byte* to) {
    const Floats zero = splat(0.0F);
    Four<Floats> sums{{zero, zero, zero, zero}};
    do {
      const Floats weight = as<float>(splat(*table++));
      const Bytes pixel = held(load<uint8_t>(from));
      const Four<Ints> values{{hn::And(as<int32_t>(pixel), splat(255)),
                               as<int32_t>(shuffle(pixel, load_repeated(kOrders[1].data()))),
                               as<int32_t>(shuffle(pixel, load_repeated(kOrders[2].data()))),
                               as<int32_t>(hn::ShiftRight<24>(as<uint32_t>(pixel)))}};
      for (int c = 0; c < kChannels; ++c) {
        sums[c] = hn::Add(sums[c], hn::Mul(weight, hn::ConvertTo(Tag<float>(), values[c])));
      }
      from += kVectorBytes;
    } while (--steps > 0);
    for (int c = 0; c < kChannels; ++c) store(sums[c], to + c * kVectorBytes);
  }
};

template <class Method>
void wide(const CpuTables& tables, const RowBatch& batch, std::byte* scratch) {
  constexpr int64_t kChannels = Method::kChannels;
  const WideTable& table = tables.wide;
  const int64_t width = std::ssize(table.outputs);
  std::byte* const sums = scratch + table.tile_vectors * kVectorBytes;
  for (int64_t row = 0; row < batch.count; row += kLanes) {
    const LaneRows in(batch.in, row);
    const LaneRows out(batch.out, row);
    const int32_t* weights = table.weights.data();
    const WideTable::Output* output = table.outputs.data();
    Lookahead<kLanes> ahead(batch, row, width);
    int64_t left = 0;
    for (const WideTable::Tile& tile : table.tiles) {
      Method::load_tile(tables, tile, in, scratch);
      const int64_t count = HWY_MIN(table.tile_outputs, width - left);
      for (int64_t x = 0; x < count; ++x, ++output) {
        ahead.step();
        Method::filter(tables.plan, scratch + output->first_vector * kVectorBytes, output->steps,
                       weights, sums + x * kChannels * kVectorBytes);
      }
      store_tile<Method::kArithmetic>(sums, count * kChannels, left * kChannels, out);
      left += count;
    }
  }
}

/// A block holds a group of one row, so nothing is transposed.
template <class In, int kLoads, int kTaps>
void picking(const CpuTables& tables, const RowBatch& batch, std::byte* /*scratch*/) {
  const int64_t group_bytes = 4 * tables.picked.group_values;
  const int64_t end = 4 * tables.row_values;
  const bool rounds = rounds_between<In>(tables.plan);
  for (int64_t row = 0; row < batch.count; row += 2 * kBlocks) {
    const auto in = block_rows(batch.in, row);
    const auto out = block_rows(batch.out, row);
    const int32_t* offsets = tables.picked.offsets.data();
    const int32_t* step = tables.picked.steps.data();
    Lookahead<2 * kBlocks> ahead(batch, row, divide_up(end, group_bytes));
    for (int64_t to = 0; to < end; to += group_bytes) {
      ahead.step();
      Floats upper = splat(0.0F);
      Floats lower = upper;
#pragma GCC unroll 4
      for (int64_t tap = 0; tap < kTaps;
           ++tap, offsets += kLoads, step += int64_t{4} * (kLoads + 1)) {
        const auto weighted = [&](const std::byte* first, const std::byte* second) HWY_ATTR {
          Bytes bits = splat<uint8_t>(0);
          for (int64_t i = 0; i < kLoads; ++i) {
            bits = hn::Or(bits, shuffle(load_blocks(first + offsets[i], second + offsets[i]),
                                        load_repeated(step + 4 * i)));
          }
          return hn::Mul(
              as<float>(load_repeated(step + int64_t{4} * kLoads)),
              sizeof(In) == 4 ? as<float>(bits) : hn::ConvertTo(Tag<float>(), as<int32_t>(bits)));
        };
        upper = hn::Add(upper, weighted(in[0], in[1]));
        lower = hn::Add(lower, weighted(in[2], in[3]));
      }
      if (rounds) [[unlikely]] {
        upper = between(true, upper);
        lower = between(true, lower);
      }
      store_blocks(upper, out[0] + to, out[1] + to);
      store_blocks(lower, out[2] + to, out[3] + to);
    }
  }
}

template <class In, int kTaps>
HorizontalKernel picking_kernel(int64_t loads) {
  if (loads == 1) return picking<In, 1, kTaps>;
  return loads == 2 ? picking<In, 2, kTaps> : picking<In, 4, kTaps>;
}

template <Arithmetic kArithmetic>
HorizontalKernel integer_kernel(const CpuTables& tables) {
  switch (tables.narrow.pairs) {
    case 1: return narrow<kArithmetic, 1>;
    case 2: return narrow<kArithmetic, 2>;
    case 3: return narrow<kArithmetic, 3>;
    case 4: return narrow<kArithmetic, 4>;
    default:
      return with_channels(tables.plan.request.input.channels, [](auto channels) {
        return HorizontalKernel{wide<WideIntegers<kArithmetic, channels()>>};
      });
  }
}

HorizontalKernel horizontal_kernel(const CpuTables& tables) {
  const Shape& input = tables.plan.request.input;
  if (tables.blend.loads > 0) return tables.blend.loads == 1 ? blend<1> : blend<2>;
  if (!tables.pixels.empty()) {
    return tables.plan.columns.max_count <= 4 ? by_pixels<1> : by_pixels<2>;
  }
  if (tables.wide.has_pixels) {
    return input.channels == 3 ? wide<WidePixels<3>> : wide<WidePixels<4>>;
  }
  switch (tables.plan.arithmetic) {
    case Arithmetic::kPillow: return integer_kernel<Arithmetic::kPillow>(tables);
    case Arithmetic::kTorchvision: return integer_kernel<Arithmetic::kTorchvision>(tables);
    case Arithmetic::kOpencvLinear: return integer_kernel<Arithmetic::kOpencvLinear>(tables);
    case Arithmetic::kOpencvInteger:
    case Arithmetic::kOpencvBox: return integer_kernel<Arithmetic::kOpencvInteger>(tables);
    default:
      return with_type(input.dtype, [&]<class In>(In) {
        if (const PickedTable& picked = tables.picked; picked.loads > 0) {
          return (picked.taps == 2 ? picking_kernel<In, 2> : picking_kernel<In, 4>)(picked.loads);
        }
        return with_channels(input.channels, [](auto channels) {
          return HorizontalKernel{wide<WideFloats<In, channels()>>};
        });
      });
  }
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

HorizontalKernel horizontal_kernel(const CpuTables& tables) {
  if (tables.permuted.window_bytes > 0) return permuting_kernel(tables);
  return PIXLANE_KERNEL(horizontal_kernel)(tables);
}

}  // namespace pixlane::detail
#endif
