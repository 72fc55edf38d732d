// One direction of a float32 box, as float_box.h describes it. An item is the windows that start in
// one block. Its thread leaves their tails in the output, and then adds their heads.
#include "device/tiles.cl"
#include "stages/convolve/convolve_job.h"
#include "stages/window.cl"

FUNCTION float value_at(const GLOBAL uint8_t* line, int64_t step, const GLOBAL struct MeansJob* job,
                        int i) {
  const int position = position_in(job->axis, job->border, i);
  return position < 0 ? 0.0F : *(const GLOBAL float*)(line + position * step);
}

KERNEL means(LAUNCH_PARAMETERS) {
  FIND_TILE(MeansJob);
  const int channels = job->channels;
  const int64_t in_step = channels > 0 ? 4 * channels : work.in_pitch;
  const int64_t out_step = channels > 0 ? 4 * channels : work.out_pitch;
#pragma unroll 1
  for (int item = thread_index(); item < kTileItems; item += GROUP_SIZE) {
    struct Place place = item_of(work, tile, item);
    if (place.y >= work.height || place.x >= work.width) continue;
    const int start = (channels > 0 ? place.x / channels : place.y) * job->side - job->phase;
    if (channels > 0) {
      place.x %= channels;
    } else {
      place.y = 0;
    }
    const GLOBAL uint8_t* from = in + in_offset(work, place, 4);
    GLOBAL uint8_t* to = out + out_offset(work, place, 4);
    const int end = start + job->side;
    float sum = 0;
#pragma unroll 2
    for (int i = end - 1; i >= max(start, 0); --i) {
      sum += value_at(from, in_step, job, i);
      if (i < job->windows) *(GLOBAL float*)(to + i * out_step) = sum;
    }
    sum = 0;
#pragma unroll 2
    for (int i = start; i < min(end, job->windows); ++i) {
      if (i > start) sum += value_at(from, in_step, job, i + job->side - 1);
      if (i < 0) continue;
      GLOBAL float* result = (GLOBAL float*)(to + i * out_step);
      *result = (*result + sum) * job->scale;
    }
  }
}
