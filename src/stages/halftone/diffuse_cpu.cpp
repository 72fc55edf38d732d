// Error diffusion as a wavefront. Each lane of a vector has a row, `kRowLag` pixels behind the one
// above, and threads take bands of such rows in turn, each a little behind the last.
//
// The arithmetic is in integers. In raster order a pixel needs only the pixels up to two to its
// right in the rows above, which is why a lag of three is enough.
#include <atomic>
#include <thread>

#include "core/dispatch.h"
#include "core/threads.h"
#include "stages/halftone/carry.h"
#include "stages/halftone/rules.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/halftone/diffuse_cpu.cpp"
#include <hwy/foreach_target.h>

#include "stages/halftone/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

/// The errors of each step, and of the `kStepsBack` before the chunk: each lane's own, and those of
/// the lanes one and two above it.
using History = std::array<Steps<kStepsBack + kChunk>, 3>;

struct Wavefront {
  Steps<2 * kChunk> values;   ///< Two bytes of each row in turn.
  Steps<kChunk / 2> results;  ///< Likewise.
  std::array<History, 3> errors;
};

struct Chunk {
  const Diffuser& diffuser;
  const Carry& carry;
  int64_t first;  ///< The top lane's pixel at the first step.
  int64_t width;
};

template <int kFactor>
HWY_INLINE Shorts plus_times(Shorts sum, Shorts term) {
  if constexpr (kFactor == 0) return sum;
  return hn::Add(sum, kFactor == 1 ? term : hn::Mul(term, splat<int16_t>(kFactor)));
}

/// The weighted sum of the errors that reach each lane's pixel. `last` is the last step's own.
template <size_t kMethod>
HWY_INLINE Shorts reaching(const History& errors, int64_t at, Shorts last) {
  static constexpr Shares kOf = kShares[kMethod];
  Shorts sum = plus_times<kOf.before[1]>(splat<int16_t>(0), errors[0].at(at - 2));
  [&]<int... kAlong>(std::integer_sequence<int, kAlong...>) HWY_ATTR {
    ((sum = plus_times<kOf.above[1][kAlong]>(sum,
                                             errors[2].at(at - int64_t{2} * kRowLag - 2 + kAlong))),
     ...);
    ((sum = plus_times<kOf.above[0][kAlong]>(sum, errors[1].at(at - kRowLag - 2 + kAlong))), ...);
  }(std::make_integer_sequence<int, 5>());
  return plus_times<kOf.before[0]>(held(sum), last);
}

HWY_INLINE Shorts pillow_dots(Shorts value, Shorts& error) {
  const Shorts towards_zero = hn::And(hn::ShiftRight<15>(error), splat<int16_t>(15));
  const Shorts sum = hn::Add(value, hn::ShiftRight<4>(hn::Add(error, towards_zero)));
  const Shorts dot = hn::IfThenElseZero(hn::Gt(sum, splat<int16_t>(128)), splat<int16_t>(255));
  error = hn::Sub(hn::Min(hn::Max(sum, splat<int16_t>(0)), splat<int16_t>(255)), dot);
  return dot;
}

/// As `goes_up`, but -1 for yes. `error` is the share of it that reaches the pixel.
HWY_INLINE Shorts go_up(Shorts fraction, Shorts tilt, Shorts& error) {
  const Shorts threshold =
      hn::IfThenElse(hn::Eq(fraction, splat<int16_t>(0)), splat<int16_t>(INT16_MAX),
                     hn::Sub(hn::Sub(splat<int16_t>(kLevelStep / 2 - 1), tilt), fraction));
  const Shorts up = hn::VecFromMask(Tag<int16_t>(), hn::Gt(error, threshold));
  error = hn::Sub(hn::Add(error, fraction), hn::And(up, splat<int16_t>(kLevelStep)));
  return up;
}

HWY_INLINE Shorts gray_dots(Quantiser quantiser, Shorts position, Shorts& error) {
  const Shorts fraction = hn::And(hn::ShiftLeftSame(position, kLevelBits - quantiser.bits),
                                  splat<int16_t>(kLevelStep - 1));
  const Shorts level = as<int16_t>(hn::ShiftRightSame(as<uint16_t>(position), quantiser.bits));
  return hn::Mul(hn::Sub(level, go_up(fraction, splat<int16_t>(0), error)),
                 splat(static_cast<int16_t>(quantiser.gain)));
}

HWY_INLINE Shorts start_dots(Shorts start, Shorts& error) {
  const Shorts fraction = hn::And(start, splat<int16_t>(kLevelStep - 1));
  const Shorts noise = as<int16_t>(hn::ShiftRight<kLevelBits>(as<uint16_t>(start)));
  const Shorts tilt = hn::Sub(hn::ShiftLeft<3>(noise), splat<int16_t>(252));
  return hn::Sub(hn::Min(fraction, splat<int16_t>(1)), go_up(fraction, tilt, error));
}

HWY_INLINE Shorts channel_of(Ints first, Ints second, int channel) {
  return pack(hn::And(hn::ShiftRightSame(first, 10 * channel), splat(1023)),
              hn::And(hn::ShiftRightSame(second, 10 * channel), splat(1023)));
}

/// `low` and `high` are the halves of each colour's word.
HWY_INLINE Shorts colour_dots(const Diffuser& diffuser, Shorts low, Shorts high,
                              Four<Shorts>& errors) {
  const Tag<int16_t> d;
  const auto lower = [&](Shorts a, Shorts b)
                         HWY_ATTR { return as<int32_t>(hn::InterleaveLower(d, a, b)); };
  const auto upper = [&](Shorts a, Shorts b)
                         HWY_ATTR { return as<int32_t>(hn::InterleaveUpper(d, a, b)); };
  Four<Shorts> level{};
  for (int c = 0; c < 3; ++c) {
    level[c] = hn::Add(errors[c], channel_of(lower(low, high), upper(low, high), c));
  }
  const Four<Ints> pairs{{lower(level[0], level[1]), lower(level[2], level[2]),
                          upper(level[0], level[1]), upper(level[2], level[2])}};
  const int32_t* const palette = diffuser.entries();
  Four<Ints> best{{splat(INT32_MAX), splat(INT32_MAX)}};
  for (int64_t i = 0; i < diffuser.diffusion.colours; ++i) {
    const int32_t* const entry = palette + 4 * i;
    for (int64_t half = 0; half < 2; ++half) {
      const Ints near = hn::Add(dot_pairs(pairs[2 * half], splat(entry[1])),
                                dot_pairs(pairs[2 * half + 1], splat(entry[2])));
      const Ints distance = hn::And(hn::Sub(splat(entry[3]), near), splat(~255));
      best[half] = hn::Min(best[half], hn::Or(distance, splat(static_cast<int32_t>(i))));
    }
  }
  for (int half = 0; half < 2; ++half) {
    best[half] = hn::And(best[half], splat(255));
    best[half + 2] = hn::GatherIndex(Tag<int32_t>(), palette, hn::ShiftLeft<2>(best[half]));
  }
  const auto pure = hn::TestBit(high, splat<int16_t>(kPureColour >> 16));
  const Shorts most = splat<int16_t>(kMostColourError);
  for (int c = 0; c < 3; ++c) {
    const Shorts error =
        hn::IfThenElse(pure, errors[c], hn::Sub(level[c], channel_of(best[2], best[3], c)));
    errors[c] = hn::Min(hn::Max(error, hn::Neg(most)), most);
  }
  return hn::IfThenElse(pure, low, pack(best[0], best[1]));
}

template <int kRule>
HWY_INLINE Shorts dots_at(const Diffuser& diffuser, Quantiser quantiser, const Wavefront& front,
                          int64_t step, Four<Shorts>& errors) {
  if constexpr (kRule == kRulePillow) {
    const auto pair = as<uint16_t>(front.values.at(step / 2));
    const auto value =
        step % 2 == 0 ? hn::And(pair, splat<uint16_t>(255)) : hn::ShiftRight<8>(pair);
    return pillow_dots(as<int16_t>(value), errors[0]);
  } else if constexpr (kRule == kRuleGray) {
    return gray_dots(quantiser, front.values.at(step), errors[0]);
  } else if constexpr (kRule == kRuleStart) {
    return start_dots(front.values.at(step), errors[0]);
  } else {
    return colour_dots(diffuser, front.values.at(2 * step), front.values.at(2 * step + 1), errors);
  }
}

template <size_t kMethod, int kRule>
void take_steps(const Chunk& chunk, Wavefront& front) {
  constexpr int kChannels = kRule == kRuleColour ? 3 : 1;
  const Shorts reciprocal = splat(static_cast<int16_t>(reciprocal_of(kShares[kMethod].whole)));
  const Quantiser quantiser = chunk.diffuser.diffusion.quantiser;
  const Carry carry = chunk.carry;
  const int64_t first = chunk.first;
  const Shorts before = splat(saturate<int16_t>(-first - 1));
  const Shorts end = splat(saturate<int16_t>(chunk.width - first));
  Shorts x = hn::Mul(hn::Iota(Tag<int16_t>(), 0), splat<int16_t>(-kRowLag));
  Four<Shorts> errors{};
  for (int c = 0; c < kChannels; ++c) errors[c] = front.errors[c][0].at(kStepsBack - 1);

  const auto take = [&](int64_t step) HWY_ATTR __attribute__((always_inline)) {
    const int64_t at = kStepsBack + step;
    for (int c = 0; c < kChannels; ++c) {
      errors[c] = reaching<kMethod>(front.errors[c], at, errors[c]);
      if (kRule != kRulePillow) errors[c] = hn::MulFixedPoint15(errors[c], reciprocal);
    }
    const Shorts dots = dots_at<kRule>(chunk.diffuser, quantiser, front, step, errors);
    const auto inside = hn::And(hn::Gt(x, before), hn::Lt(x, end));
    x = hn::Add(x, splat<int16_t>(1));
    for (int c = 0; c < kChannels; ++c) {
      errors[c] = hn::IfThenElseZero(inside, errors[c]);
      const Shorts above = lanes_down(errors[c], carry.row(c, 0)[first + step + kRowLag]);
      front.errors[c][0].set(at, errors[c]);
      front.errors[c][1].set(at, above);
      if (kMethod == 0) continue;
      front.errors[c][2].set(
          at, lanes_down(above, carry.row(c, 1)[first + step + int64_t{2} * kRowLag]));
    }
    return dots;
  };
  for (int64_t pair = 0; pair < kChunk / 2; ++pair) {
    const Shorts even = take(2 * pair);
    front.results.set(pair, hn::Or(even, hn::ShiftLeft<8>(take(2 * pair + 1))));
  }
}

using TakeSteps = void (*)(const Chunk&, Wavefront&);

TakeSteps steps_for(const Diffuser& diffuser) {
  const int rule = diffuser.diffusion.rule;
  if (rule == kRulePillow) return take_steps<0, kRulePillow>;
  if (rule == kRuleStart) return take_steps<0, kRuleStart>;
  return [&]<size_t... kMethod>(std::index_sequence<kMethod...>) {
    return (rule == kRuleGray ? std::array{&take_steps<kMethod, kRuleGray>...}
                              : std::array{&take_steps<kMethod, kRuleColour>...})[diffuser.method];
  }(std::make_index_sequence<kShares.size()>());
}

/// Leaves the errors of the band's last two rows for the next band, and the last steps' for the
/// next chunk.
void pass_on(const Chunk& chunk, int64_t rows, Wavefront& front) {
  const int64_t rows_kept = chunk.diffuser.method == 0 ? 1 : 2;
  for (int c = 0; c < chunk.diffuser.channels(); ++c) {
    History& errors = front.errors[c];
    for (int64_t up = 0; up < rows_kept; ++up) {
      int16_t* const to = chunk.carry.row(c, up) + chunk.first - kRowLag * (rows - 1 - up);
      for (int64_t step = 0; step < kChunk; ++step) {
        to[step] = errors[up].lanes[kStepsBack + step][rows - 1];
      }
    }
    for (int64_t up = 0; up <= rows_kept; ++up) {
      for (int64_t i = 0; i < kStepsBack; ++i) errors[up].set(i, errors[up].at(kChunk + i));
    }
  }
}

/// How many of a band's chunks are done.
struct alignas(64) Progress {
  std::atomic<int64_t> chunks{0};
};

/// `above` is null if that band is known to be done.
void diffuse_band(const Diffuser& diffuser, const Carry& carry, const ImageView& in,
                  const MutableImageView& out, const Progress* above, Progress& own) {
  // Waiting for several chunks at once keeps two threads off each other's cache lines.
  constexpr int64_t kLead = 8;
  const TakeSteps take = steps_for(diffuser);
  Wavefront front;  // NOLINT(cppcoreguidelines-pro-type-member-init): the rest is written first.
  for (int c = 0; c < diffuser.channels(); ++c) {
    for (auto& errors : front.errors[c]) std::fill_n(errors.lanes.begin(), kStepsBack, Lanes{});
  }
  const int64_t width = in.shape.width;
  const int64_t chunks = divide_up(kStepsBack + width + kRowLag * (in.shape.height - 1), kChunk);
  for (int64_t i = 0, ready = 0; i < chunks; ++i) {
    if (above != nullptr && ready < i + 2) {
      for (int tries = 0; (ready = above->chunks.load(std::memory_order_acquire)) < i + kLead;) {
        if (++tries % 1024 == 0) std::this_thread::yield();
      }
    }
    const Chunk chunk{diffuser, carry, i * kChunk - kStepsBack, width};
    rows_to_lanes(in, chunk.first, front.values.lanes.data());
    take(chunk, front);
    lanes_to_rows(front.results.lanes.data(), chunk.first, out);
    pass_on(chunk, in.shape.height, front);
    own.chunks.store(i + 1 < chunks ? i + 1 : INT64_MAX, std::memory_order_release);
  }
}

void diffuse_rows(const Diffuser& diffuser, const Carry& carry, const ImageView& in,
                  const MutableImageView& out, int threads) {
  // Each thread must be well behind the last, so narrow images have room for few.
  constexpr int64_t kPixelsPerThread = 1024;
  const int64_t height = in.shape.height;
  const int64_t bands = divide_up(height, kRows);
  const int64_t workers =
      std::clamp<int64_t>(std::min(in.shape.width / kPixelsPerThread, bands), 1, threads);
  std::vector<Progress> progress(bands);
  std::atomic<int64_t> next{0};
  // A band that is taken is always finished, so that none waits for ever.
  parallel_for(workers, static_cast<int>(workers), [&](int64_t /*worker*/) {
    for (int64_t band = next++; band < bands; band = next++) {
      const int64_t top = band * kRows;
      const int64_t rows = std::min(kRows, height - top);
      diffuse_band(diffuser, carry, rows_of(in, top, rows), rows_of(out, top, rows),
                   band > 0 ? &progress[band - 1] : nullptr, progress[band]);
    }
  });
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

int64_t Diffuser::carry_bytes(int64_t width) const { return Carry::bytes(channels(), width); }

void Diffuser::run(const ImageView& in, int64_t top, const MutableImageView& out, std::byte* carry,
                   int threads) const {
  if (top == 0) std::fill_n(carry, carry_bytes(in.shape.width), std::byte{0});
  const Carry rows(carry, in.shape.width);
  if (serpentine) {
    diffuse_serpentine(*this, rows, in, top, out);
  } else {
    PIXLANE_KERNEL(diffuse_rows)(*this, rows, in, out, threads);
  }
}

}  // namespace pixlane::detail
#endif
