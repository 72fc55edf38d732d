// The warps that warp_bytes.cl cannot do; see `WarpStage`. An item is a pixel.
#include "stages/warp/source_map.cl"

FUNCTION uint32_t value_at(const GLOBAL struct WarpJob* job, const GLOBAL uint8_t* in,
                           struct Work work, int y, int x, int channel) {
  const int64_t column = (int64_t)clamped(x, 0, job->in_width - 1) * job->channels + channel;
  return load_value(
      in + (work.in + clamped(y, 0, job->in_height - 1) * work.in_pitch + column * VALUE_BYTES),
      VALUE_BYTES);
}

/// Of two taps, these are the middle two.
FUNCTION float interpolate(const float* v, int taps, float t) {
  if (taps == 2) return v[1] + (v[2] - v[1]) * t;
  const float fall = v[0] - v[1];
  const float rise = v[3] - v[2];
  return v[1] + t * ((v[2] - v[0]) + t * ((fall + fall - rise) + t * (rise - fall)));
}

FUNCTION uint32_t filtered_value(const GLOBAL struct WarpJob* job, const GLOBAL uint8_t* in,
                                 struct Work work, struct Place at, float below, float right,
                                 int channel) {
  float rows[4];
#pragma unroll
  for (int down = 0; down < 4; ++down) {
    rows[down] = 0;
    if (job->taps == 2 && down % 3 == 0) continue;
    float row[4];
#pragma unroll
    for (int across = 0; across < 4; ++across) {
      row[across] = 0;
      if (job->taps == 2 && across % 3 == 0) continue;
      row[across] = number_of(value_at(job, in, work, at.y - 1 + down, at.x - 1 + across, channel),
                              VALUE_BYTES);
    }
    rows[down] = interpolate(row, job->taps, right);
  }
  const float value = interpolate(rows, job->taps, below);
  return VALUE_BYTES == 1 ? clamped((int)value, 0, 255) : value_of(value, VALUE_BYTES);
}

/// The pixel at or before the position, and how far past its centre that is.
FUNCTION bool locate_taps(const GLOBAL struct WarpJob* job, struct Place place, struct Place* at,
                          float* below, float* right) {
#ifdef HAS_DOUBLES
  double y;
  double x;
  if (!locate_exactly(job, place.y, place.x, &y, &x)) return false;
  at->y = y < 0.5 ? -1 : (int)(y - 0.5);
  at->x = x < 0.5 ? -1 : (int)(x - 0.5);
  *below = (float)(y - 0.5 - at->y);
  *right = (float)(x - 0.5 - at->x);
  return true;
#else
  return false;
#endif
}

KERNEL warp_values(LAUNCH_PARAMETERS) {
  FIND_TILE(WarpJob);
#pragma unroll 1
  for (int item = thread_index(); item < kTileItems; item += GROUP_SIZE) {
    const struct Place place = item_of(work, tile, item);
    if (place.y >= work.height || place.x >= work.width) continue;
    struct Place at = {0, 0};
    float below = 0;
    float right = 0;
    const bool inside = job->taps == 1 ? locate(job, control, work, place.y, place.x, 1, &at) != 0
                                       : locate_taps(job, place, &at, &below, &right);
    const int64_t to = out_offset(work, place, job->channels * VALUE_BYTES);
#pragma unroll 1
    for (int c = 0; c < job->channels; ++c) {
      uint32_t value = job->fill[c];
      if (inside) {
        value = job->taps == 1 ? value_at(job, in, work, at.y >> job->shift, at.x >> job->shift, c)
                               : filtered_value(job, in, work, at, below, right, c);
      }
      store_value(out + (to + c * VALUE_BYTES), value, VALUE_BYTES);
    }
  }
}
