// The sums of SSIM and of squared tone errors in each tile. The halftone is the side input.
#include "device/reduce.cl"
#include "device/tiles.cl"
#include "stages/doubles.cl"

#ifdef HAS_DOUBLES
#include "stages/halftone/quality_rules.h"

#define SIDE (kBlurSide + 2 * kBlurReach)
#define OWN (kBlurSide * kBlurSide / GROUP_SIZE)

FUNCTION double unit_at(const GLOBAL struct QualityJob* job, int which, const GLOBAL uint8_t* row,
                        int x) {
  const int value = job->value_bytes[which] == 1 ? row[x] : ((const GLOBAL uint16_t*)row)[x];
  return value * job->to_unit[which];
}

KERNEL quality(LAUNCH_PARAMETERS) {
  FIND_TILE(QualityJob);
  LOCAL_ARRAY double values[SIDE * SIDE];
  LOCAL_ARRAY double across[SIDE * kBlurSide];
  LOCAL_ARRAY int64_t slots[2][SUM_SLOTS];
  const int top = tile.y * kBlurSide;
  const int left = tile.x * kBlurSide;

  double blurs[kTerms][OWN];
#pragma unroll
  for (int term = 0; term < kTerms; ++term) {
    const GLOBAL double* weights = term == kToneTerm ? job->eye : job->window;
    for (int i = thread_index(); i < SIDE * SIDE; i += GROUP_SIZE) {
      const int y = min(top + i / SIDE, work.height + 2 * kBlurReach - 1);
      const int x = min(left + i % SIDE, work.width + 2 * kBlurReach - 1);
      values[i] = term_of(term, unit_at(job, 0, in + work.in + y * work.in_pitch, x),
                          unit_at(job, 1, side + work.side + y * job->side_pitch, x));
    }
    group_barrier();
    for (int i = thread_index(); i < SIDE * kBlurSide; i += GROUP_SIZE) {
      across[i] =
          blurred_exactly(&values[i / kBlurSide * SIDE + i % kBlurSide + kBlurReach], 1, weights);
    }
    group_barrier();
#pragma unroll
    for (int k = 0; k < OWN; ++k) {
      const int at = k * GROUP_SIZE + thread_index() + kBlurReach * kBlurSide;
      blurs[term][k] = blurred_exactly(&across[at], kBlurSide, weights);
    }
  }

  int64_t ssim = 0;
  int64_t tone = 0;
#pragma unroll
  for (int k = 0; k < OWN; ++k) {
    const int i = k * GROUP_SIZE + thread_index();
    if (top + i / kBlurSide >= work.height || left + i % kBlurSide >= work.width) continue;
    ssim +=
        in_fixed_point(ssim_of(blurs[0][k], blurs[1][k], blurs[2][k], blurs[3][k], blurs[4][k]));
    tone += in_fixed_point(blurs[kToneTerm][k] * blurs[kToneTerm][k]);
  }
  ssim = group_sum(slots[0], ssim);
  tone = group_sum(slots[1], tone);
  if (thread_index() == 0 && top < work.height) {
    GLOBAL int64_t* sums =
        (GLOBAL int64_t*)(out + work.out) + 2 * (group_index() - work.first_group);
    sums[0] = ssim;
    sums[1] = tone;
  }
}
#else
KERNEL quality(LAUNCH_PARAMETERS) {}
#endif
