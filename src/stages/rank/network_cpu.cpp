#include "stages/rank/network_cpu.h"

#include <array>
#include <initializer_list>
#include <utility>

#include "core/dispatch.h"
#include "stages/rank/median_job.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/rank/network_cpu.cpp"
#include <hwy/foreach_target.h>

#include "core/wide-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

// Floats are int32_t here, and their keys are signed: those of keys.h with the top bit flipped.

HWY_INLINE Wide<int32_t> flip_if_negative(Wide<int32_t> v) {
  return hn::Xor(v, hn::And(hn::BroadcastSignBit(v), wide_splat(INT32_MAX)));
}

/// The sum wraps.
HWY_INLINE Wide<int32_t> plus(Wide<int32_t> v, uint32_t term) {
  return as<int32_t>(hn::Add(as<uint32_t>(v), wide_splat(term)));
}

template <class T>
HWY_INLINE Wide<T> load_keys(const std::byte* from) {
  if constexpr (std::is_same_v<T, int32_t>) {
    return plus(flip_if_negative(load<T, kWideBytes>(from)), 0U - kNegativeNans);
  } else {
    return load<T, kWideBytes>(from);
  }
}

template <class T>
HWY_INLINE void store_keys(Wide<T> keys, std::byte* to) {
  if constexpr (std::is_same_v<T, int32_t>) keys = flip_if_negative(plus(keys, kNegativeNans));
  store(keys, to);
}

// The portable target takes too long to compile these, so it runs programs for every size.
#if HWY_TARGET != HWY_EMU128

/// Each input has one reader, which loads it.
template <class T, int kSide, bool kIsPlain, bool kIsInput>
HWY_INLINE Wide<T> read(const Wide<T>* wires, int wire, const NetworkTile& tile, int64_t x) {
  if constexpr (kIsInput) {
    const std::byte* const from = tile.in[wire / kSide] + (x + wire % kSide * tile.pixel_bytes);
    return kIsPlain ? load<T, kWideBytes>(from) : load_keys<T>(from);
  } else {
    return wires[wire];
  }
}

/// Whether a float is negative in the vectors at byte `x` of the first `kRows` rows.
template <int kRows>
HWY_INLINE bool any_negative(const NetworkTile& tile, int64_t x) {
  Wide<int32_t> all = wide_splat(0);
#pragma GCC unroll 16
  for (int y = 0; y < kRows; ++y) all = hn::Or(all, load<int32_t, kWideBytes>(tile.in[y] + x));
  return !hn::AllFalse(WideTag<int32_t>(), hn::Lt(all, wide_splat(0)));
}

template <class V>
HWY_INLINE bool swap(V a, V b, V& low, V& high) {
  low = hn::Min(a, b);
  high = hn::Max(a, b);
  return true;
}

/// The compiler keeps the wires in registers, and drops those that are not used. It goes on from
/// byte `x`. If `kIsPlain`, floats are their own keys, and it returns where it met a negative one.
template <class T, int kSide, bool kIsPlain, size_t... kI>
HWY_NOINLINE int64_t run_unrolled(const NetworkTile tile, int64_t x,
                                  std::index_sequence<kI...> /*swaps*/) {
  constexpr int kRows = compiled_rows(kSide);
  constexpr int kInputs = (kRows + kSide - 1) * kSide;
  constexpr const auto& kNet = kCompiled<kSide>;
  // Rows that are not wanted land on the last that is, before it does.
  std::array<std::byte*, kRows> out;
  for (int y = 0; y < kRows; ++y) {
    out[y] = tile.out + HWY_MIN(y, tile.out_rows - 1) * tile.out_pitch;
  }
  const int64_t last = tile.out_bytes - kWideBytes;
  const int64_t reach = (kSide - 1) * tile.pixel_bytes;
  for (int64_t at = 0; kIsPlain && at < reach; at += kWideBytes) {
    if (any_negative<kRows + kSide - 1>(tile, at)) return x;
  }
  // After the first vector, stores are aligned.
  const int64_t skew = bytes_to_aligned<kWideBytes>(tile.out);
  for (;; x = HWY_MIN(((x - skew) | (kWideBytes - 1)) + 1 + skew, last)) {
    if constexpr (kSide == 3) {
#pragma GCC unroll 8
      for (int y = 0; y < kRows; ++y) {
        prefetch(tile.in[y + 2] + x, 256);
        prefetch(out[y] + x, 256);
      }
    }
    if (kIsPlain && any_negative<kRows + kSide - 1>(tile, x + reach)) return x;
    Wide<T> wires[kInputs + 2 * sizeof...(kI)];  // NOLINT(modernize-avoid-c-arrays)
    // Clang allows no fold expression as long as this list.
    [[maybe_unused]] const std::initializer_list<bool> done{swap(
        read<T, kSide, kIsPlain, (kNet.swaps[kI].a < kInputs)>(wires, kNet.swaps[kI].a, tile, x),
        read<T, kSide, kIsPlain, (kNet.swaps[kI].b < kInputs)>(wires, kNet.swaps[kI].b, tile, x),
        wires[kNet.swaps[kI].low], wires[kNet.swaps[kI].high])...};
#pragma GCC unroll 8
    for (int y = kRows - 1; y >= 0; --y) {
      const Wide<T> median = wires[kNet.medians[y]];
      kIsPlain ? store(median, out[y] + x) : store_keys<T>(median, out[y] + x);
    }
    if (x == last) return tile.out_bytes;
  }
}

template <class T, int kSide>
void run_compiled(const NetworkTile& tile) {
  constexpr std::make_index_sequence<std::size(kCompiled<kSide>.swaps)> kSwaps;
  int64_t x = 0;  // NOLINT(misc-const-correctness): one form of this function changes it.
  // Only in the smallest network do the keys take as long as the swaps.
  if constexpr (std::is_same_v<T, int32_t> && kSide == 3)
    x = run_unrolled<T, kSide, true>(tile, x, kSwaps);
  if (x < tile.out_bytes) run_unrolled<T, kSide, false>(tile, x, kSwaps);
}

template <int kSide>
NetworkKernel compiled_for(DType dtype) {
  if (dtype == DType::kUint8) return run_compiled<uint8_t, kSide>;
  return dtype == DType::kUint16 ? run_compiled<uint16_t, kSide> : run_compiled<int32_t, kSide>;
}

#endif

NetworkKernel find_compiled([[maybe_unused]] int side, [[maybe_unused]] DType dtype) {
#if HWY_TARGET != HWY_EMU128
  if (side == 3) return compiled_for<3>(dtype);
  if (side == 5) return compiled_for<5>(dtype);
  if (side == 7) return compiled_for<7>(dtype);
  if (side == 9 && dtype == DType::kUint8) return run_compiled<uint8_t, 9>;
#endif
  return nullptr;
}

/// Half-width vectors are forwarded from store to load sooner, and that is what steps wait for.
template <class T>
HWY_INLINE void run_step(NetworkProgram::Step step, std::byte* slots) {
  for (int64_t i = 0; i < kSlotBytes; i += kVectorBytes) {
    const Vector<T> a = load<T>(slots + i + step.a);
    const Vector<T> b = load<T>(slots + i + step.b);
    store(hn::Min(a, b), slots + i + step.low);
    store(hn::Max(a, b), slots + i + step.high);
  }
}

template <class T>
void run_as(const NetworkProgram& program, const NetworkTile& tile, std::byte* slots) {
  const int64_t width = program.width;
  const int64_t rows = std::ssize(program.inputs) / width;
  const int64_t pixel_bytes = tile.pixel_bytes;
  for_each_step<kSlotBytes>(tile.out_bytes, [&, slots](int64_t x) HWY_ATTR {
    const uint16_t* input = program.inputs.data();
    for (int64_t y = 0; y < rows; ++y) {
      const std::byte* from = tile.in[y] + x;
      for (const uint16_t* const end = input + width; input < end; ++input, from += pixel_bytes) {
        std::byte* const to = slots + *input;
        for (int64_t i = 0; i < kSlotBytes; i += kWideBytes) {
          store(load_keys<T>(from + i), to + i);
        }
      }
    }
    for (const NetworkProgram::Step step : program.steps) run_step<T>(step, slots);
    for (int64_t y = 0; y < tile.out_rows; ++y) {
      for (int64_t i = 0; i < kSlotBytes; i += kWideBytes) {
        store_keys<T>(load<T, kWideBytes>(slots + i + program.medians[y]),
                      tile.out + y * tile.out_pitch + x + i);
      }
    }
  });
}

void run_any(const NetworkProgram& program, DType dtype, const NetworkTile& tile,
             std::byte* scratch) {
  const auto wide = dtype == DType::kUint16 ? run_as<uint16_t> : run_as<int32_t>;
  (dtype == DType::kUint8 ? run_as<uint8_t> : wide)(program, tile, scratch);
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

NetworkKernel compiled_network(int side, DType dtype) {
  return PIXLANE_KERNEL(find_compiled)(side, dtype);
}

void run_program(const NetworkProgram& program, DType dtype, const NetworkTile& tile,
                 std::byte* scratch) {
  PIXLANE_KERNEL(run_any)(program, dtype, tile, scratch);
}

}  // namespace pixlane::detail
#endif
