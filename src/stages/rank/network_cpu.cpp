#include "stages/rank/network_cpu.h"

#include <array>
#include <utility>

#include "core/dispatch.h"
#include "stages/rank/median_job.h"
#include "stages/rank/network.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/rank/network_cpu.cpp"
#include <hwy/foreach_target.h>

#include "core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

// Floats are int32_t here, and their keys are signed: those of keys.h with the top bit flipped.

HWY_INLINE Ints flip_if_negative(Ints v) {
  return hn::Xor(v, as<int32_t>(hn::ShiftRight<1>(as<uint32_t>(hn::BroadcastSignBit(v)))));
}

template <class T>
HWY_INLINE Vector<T> load_keys(const std::byte* from) {
  if constexpr (std::is_same_v<T, int32_t>) {
    const auto flipped = as<uint32_t>(flip_if_negative(load<T>(from)));
    return as<T>(hn::Sub(flipped, splat<uint32_t>(kNegativeNans)));
  } else {
    return load<T>(from);
  }
}

template <class T>
HWY_INLINE void store_keys(Vector<T> keys, std::byte* to) {
  if constexpr (std::is_same_v<T, int32_t>) {
    keys = flip_if_negative(as<T>(hn::Add(as<uint32_t>(keys), splat<uint32_t>(kNegativeNans))));
  }
  store(keys, to);
}

// The portable target takes too long to compile these, so it runs programs for every size.
#if HWY_TARGET != HWY_EMU128

template <int kSide>
constexpr auto constant_network() {
  constexpr int kRows = compiled_rows(kSide);
  struct {
    std::array<Swap, Network(kSide, kSide, kRows).swaps().size()> swaps;
    std::array<int, kRows> medians;
  } constant{};
  const Network network(kSide, kSide, kRows);
  std::ranges::copy(network.swaps(), constant.swaps.begin());
  std::ranges::copy(network.medians(), constant.medians.begin());
  return constant;
}

template <int kSide>
constexpr auto kNetwork = constant_network<kSide>();

/// One vector of each row. The compiler keeps the wires in registers, and drops those not used.
template <class T, int kSide>
struct Unrolled {
  static constexpr int kInputs = (compiled_rows(kSide) + kSide - 1) * kSide;
  static constexpr int kSwaps = kNetwork<kSide>.swaps.size();

  /// Each input has one reader, which loads it.
  template <int kWire>
  HWY_INLINE Vector<T> read(const Vector<T>* wires) const {
    if constexpr (kWire < kInputs) {
      return load_keys<T>(tile.in[kWire / kSide] + (x + kWire % kSide * tile.pixel_bytes));
    } else {
      return wires[kWire];
    }
  }

  template <int kFirst, int kCount>
  HWY_INLINE void swaps(Vector<T>* wires) const {
    if constexpr (kCount > 1) {
      swaps<kFirst, kCount / 2>(wires);
      swaps<kFirst + kCount / 2, kCount - kCount / 2>(wires);
    } else {
      constexpr Swap kSwap = kNetwork<kSide>.swaps[kFirst];
      const Vector<T> a = read<kSwap.a>(wires);
      const Vector<T> b = read<kSwap.b>(wires);
      wires[kSwap.low] = hn::Min(a, b);
      wires[kSwap.high] = hn::Max(a, b);
    }
  }

  const NetworkTile& tile;
  int64_t x;
};

template <class T, int kSide>
void run_compiled(const NetworkTile& given) {
  using Step = Unrolled<T, kSide>;
  const NetworkTile tile = given;
  for_each_step<kVectorBytes>(tile.out_bytes, [&](int64_t x) HWY_ATTR {
    Vector<T> wires[Step::kInputs + 2 * Step::kSwaps];  // NOLINT(modernize-avoid-c-arrays)
    Step{tile, x}.template swaps<0, Step::kSwaps>(wires);
    // Rows that are not wanted land on the last that is, before it does.
#pragma GCC unroll 8
    for (int y = compiled_rows(kSide) - 1; y >= 0; --y) {
      store_keys<T>(wires[kNetwork<kSide>.medians[y]],
                    tile.out + HWY_MIN(y, tile.out_rows - 1) * tile.out_pitch + x);
    }
  });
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
#endif
  return nullptr;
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
        for (int64_t i = 0; i < kSlotBytes; i += kVectorBytes) store(load_keys<T>(from + i), to + i);
      }
    }
    for (const NetworkProgram::Step step : program.steps) {
      for (int64_t i = 0; i < kSlotBytes; i += kVectorBytes) {
        const Vector<T> a = load<T>(slots + i + step.a);
        const Vector<T> b = load<T>(slots + i + step.b);
        store(hn::Min(a, b), slots + i + step.low);
        store(hn::Max(a, b), slots + i + step.high);
      }
    }
    for (int64_t y = 0; y < tile.out_rows; ++y) {
      for (int64_t i = 0; i < kSlotBytes; i += kVectorBytes) {
        store_keys<T>(load<T>(slots + i + program.medians[y]),
                      tile.out + y * tile.out_pitch + x + i);
      }
    }
  });
}

void run_steps(const NetworkProgram& program, DType dtype, const NetworkTile& tile,
               std::byte* scratch) {
  if (dtype == DType::kUint8) return run_as<uint8_t>(program, tile, scratch);
  (dtype == DType::kUint16 ? run_as<uint16_t> : run_as<int32_t>)(program, tile, scratch);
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
  PIXLANE_KERNEL(run_steps)(program, dtype, tile, scratch);
}

}  // namespace pixlane::detail
#endif
