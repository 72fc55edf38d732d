#include "stages/halftone/search.h"

#include "core/interrupt.h"
#include "core/once.h"
#include "stages/copy/copy.h"
#include "stages/halftone/gaussians.h"
#include "stages/halftone/kernels.h"
#include "stages/halftone/schedule.h"
#include "stages/halftone/screen.h"
#include "stages/halftone/search_rules.h"
#include "stages/scratch.h"

namespace pixlane::detail {
namespace {

constexpr int kMargin = kSwapReach + 1;
/// Vectors read and write this far past a row, at most.
constexpr int kOverrun = 2 * kMaskSide;

/// A row's right margin is the next row's left one. Rows do not fall in the same sets of a cache.
int pitch_of(const Shape& shape) {
  return round_up(static_cast<int>(shape.width) + kMargin, 32) | 32;
}

int64_t cells_of(const Shape& shape) {
  return (shape.height + int64_t{2} * kMargin) * pitch_of(shape) + kOverrun;
}

/// The eye's blur applied twice, in one dimension.
double eye_twice(int distance) {
  const HalfKernel eye = eye_blur();
  double sum = 0;
  for (int i = distance - kBlurReach; i <= kBlurReach; ++i) {
    sum += eye[std::abs(i)] * eye[std::abs(i - distance)];
  }
  return sum;
}

const Blurs& search_blurs() {
  return made_once([] {
    Blurs blurs{};
    for (int i = 0; i <= kBlurReach; ++i) blurs.window[i] = static_cast<float>(ssim_window()[i]);
    for (int i = 0; i <= kDotReach; ++i) {
      blurs.effect[i] = static_cast<float>(eye_twice(i) / eye_twice(0));
    }
    return blurs;
  });
}

Search search_of(Quantiser quantiser, int levels, double structure_weight, uint32_t seed) {
  const double own = made_once([] { return eye_twice(0) * eye_twice(0); });
  // With more levels SSIM has less to lose. This keeps the balance against error diffusion's.
  const double weight = structure_weight * std::cbrt(levels - 1);
  const int16_t* const centre = &dot_effects()[dot_effects().size() / 2];
  return {search_blurs(),
          quantiser,
          1 / static_cast<float>((levels - 1) << quantiser.bits),
          1 / static_cast<float>(levels - 1),
          static_cast<float>(weight / 2 * int{kOwnEffect} / own / (levels - 1)),
          seed,
          kOwnEffect - centre[1],
          kOwnEffect - centre[kEffectsSide + 1],
          search_schedule().phases};
}

/// What a device keeps in its scratch.
struct DevicePlanes {
  DevicePlanes(ImageView scratch, const Shape& shape)
      : starts(take_from(scratch, {shape.height, shape.width, 1, DType::kUint16})),
        slopes(take_from(scratch, {shape.height, shape.width, 3, DType::kFloat32, Layout::kChw})),
        gains(take_from(scratch, starts.shape)),
        dots(take_from(scratch, dots_shape(shape))) {}

  ImageView starts;
  ImageView slopes;
  ImageView gains;  // Before them, the first diffusion's errors.
  ImageView dots;
};

}  // namespace

SearchState::SearchState(std::byte* room, const Shape& shape)
    : height(static_cast<int>(shape.height)),
      width(static_cast<int>(shape.width)),
      pitch(pitch_of(shape)),
      gains(reinterpret_cast<int16_t*>(room) + int64_t{kMargin} * pitch),
      dots(reinterpret_cast<uint8_t*>(gains + cells_of(shape)) - int64_t{kMargin} * pitch) {}

int64_t SearchState::bytes(const Shape& shape) { return 3 * cells_of(shape); }

void SearchState::clear_margin() const {
  const auto clear = [&](int64_t from, int64_t to) {
    std::fill(gains + from, gains + to, int16_t{0});
    std::fill(dots + from, dots + to, uint8_t{kDotFixed});
  };
  const int64_t row = pitch;
  clear(-kMargin * row, 0);
  for (int64_t y = 0; y < height; ++y) clear(y * row + width, (y + 1) * row);
  clear(height * row, (height + kMargin) * row + kOverrun);
}

MutableImageView SearchState::dots_view() const {
  MutableImageView view(dots, dots_shape({height, width}));
  view.strides.row_bytes = pitch;
  return view;
}

const Effects& dot_effects() {
  return made_once([] {
    Effects effects{};
    const auto along = [](int at) {
      const int distance = std::abs(at - kEffectsSide / 2);
      return distance <= kDotReach ? double{search_blurs().effect[distance]} : 0;
    };
    for (int i = 0; i < kEffectsSide * kEffectsSide; ++i) {
      effects[i] = static_cast<int16_t>(
          round_even(int{kOwnEffect} * along(i / kEffectsSide) * along(i % kEffectsSide)));
    }
    return effects;
  });
}

SearchStage::SearchStage(const Shape& input, Quantiser quantiser, int levels,
                         double structure_weight, int sweeps, uint32_t seed)
    : Stage(input, dots_shape(input)),
      search_(search_of(quantiser, levels, structure_weight, seed)),
      sweeps_(sweeps),
      starter_(0, kRuleStart, quantiser, false) {}

Shape SearchStage::strip_shape() const {
  return {std::min(kStripRows, input().height), input().width, 1, DType::kUint16};
}

Needs SearchStage::needs() const {
  const auto carry_bytes = round_up<int64_t>(starter_.carry_bytes(input().width), 16);
  return {.access = Access::kSerial,
          .scratch_bytes = room_for(input()) + room_for(strip_shape()) + carry_bytes +
                           SearchState::bytes(input()),
          // The cap only prevents overflow. Far less work than that earns every thread.
          .extra_work_bytes = 100 * std::min(output().bytes(), int64_t{1} << 40)};
}

void SearchStage::run(RowSource& in, int64_t top, const MutableImageView& out,
                      Workspace& workspace) const {
  const int64_t height = input().height;
  MutableImageView scratch(workspace.scratch, {});
  const MutableImageView positions = take_from(scratch, input());
  const MutableImageView starts = take_from(scratch, strip_shape());
  std::byte* const carry = scratch.data;
  const SearchState state(carry + round_up<int64_t>(starter_.carry_bytes(input().width), 16),
                          input());
  if (workspace.held_end == 0) {
    state.clear_margin();
    for (int64_t y = 0; y < height; y += kStripRows) {
      InterruptScope::poll();
      const int64_t rows = std::min(kStripRows, height - y);
      copy_pixels(in.rows(y, rows), rows_of(positions, y, rows));
      make_starts(search_, rows_of(positions, y, rows), y, starts);
      starter_.run(rows_of(starts, 0, rows), y, rows_of(state.dots_view(), y, rows), carry,
                   workspace.threads);
    }
    make_gains(search_, positions, state, workspace.threads);
    for (int sweep = 0; sweep < sweeps_; ++sweep) {
      sweep_dots(search_, sweep, state, workspace.threads);
    }
    workspace.held_end = height;
  }
  read_dots(search_.quantiser, rows_of(positions, top, out.shape.height),
            rows_of(state.dots_view(), top, out.shape.height), out);
}

int64_t SearchStage::device_scratch_bytes() const {
  return 17 * room_for(output());  // The bytes of a pixel in `DevicePlanes`.
}

void SearchStage::encode(Jobs& jobs, const DeviceViews& views) const {
  static const Table* const effects =
      new Table(table_of({dot_effects().begin(), dot_effects().end()}));
  const HalftoneKernels& kernels = halftone_kernels();
  const DevicePlanes planes(views.scratch, input());
  const auto offset = [&](const ImageView& plane) { return plane.data - planes.dots.data; };
  SearchJob job{work_in_tiles(views.in, planes.dots, kBlurSide, kBlurSide),
                search_,
                offset(planes.starts),
                offset(planes.slopes),
                offset(planes.gains),
                0,
                0,
                0};
  const auto add = [&](const KernelFamily& family) {
    jobs.add(family.variant({}), job, views.in, planes.dots, {search_schedule().sites, *effects});
    jobs.next_phase();
  };
  add(kernels.search_start);
  starter_.encode(jobs, planes.starts, planes.dots, planes.gains);
  add(kernels.search_gains);
  for (int turn = 0; turn < 4 * sweeps_; ++turn) {
    job.sweep = turn / 4;
    job.odd_rows = turn / 2 % 2;
    job.odd_columns = turn % 2;
    const int origin = origin_of(search_.seed, job.sweep);
    const auto tiles = [](int64_t length, int before, int odd) {
      return static_cast<uint32_t>((divide_up<int64_t>(length + before, kMaskSide) + 1 - odd) / 2);
    };
    job.work.tiles_across = tiles(input().width, origin % kMaskSide, job.odd_columns);
    job.work.tiles =
        job.work.tiles_across * tiles(input().height, origin / kMaskSide, job.odd_rows);
    if (job.work.tiles > 0) add(kernels.search_sweep);
  }
  job.work = work_in_quads(views.in, views.out);
  jobs.add(kernels.search_end.variant({}), job, views.in, views.out, {}, &planes.dots);
}

}  // namespace pixlane::detail
