#include "stages/warp/warp.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/numbers.h"
#include "stages/warp/kernels.h"
#include "stages/warp/warp_job.h"

namespace pixlane::detail {
namespace {

template <class T>
T clamped_value(const ImageView& in, int64_t y, int64_t x, int channel) {
  return value_at<T>(in, std::clamp<int64_t>(y, 0, in.shape.height - 1),
                     std::clamp<int64_t>(x, 0, in.shape.width - 1), channel);
}

uint8_t blend_bytes(const ImageView& in, SourceMap::Position<int32_t> at, int channel) {
  constexpr int32_t kOne = 1 << kBlendBits;
  const auto from_first_centre = [](int32_t position, int64_t length) {
    return std::clamp<int64_t>(position - kOne / 2, 0, (length - 1) * kOne);
  };
  const int64_t x = from_first_centre(at.x, in.shape.width);
  const int64_t y = from_first_centre(at.y, in.shape.height);
  const auto tap = [&](int down, int across) {
    return clamped_value<uint8_t>(in, y / kOne + down, x / kOne + across, channel);
  };
  const int64_t right = x % kOne;
  const int64_t below = y % kOne;
  const int64_t both = (right * below + kOne / 2) / kOne;
  return static_cast<uint8_t>(((kOne - right - below + both) * tap(0, 0) +
                               (right - both) * tap(0, 1) + (below - both) * tap(1, 0) +
                               both * tap(1, 1)) /
                              kOne);
}

/// Between the middle two of `taps` values. Both forms leave a flat run exactly as it is.
float interpolate(const std::array<float, 4>& v, int taps, float t) {
  if (taps == 2) return v[0] + (v[1] - v[0]) * t;
  const float fall = v[0] - v[1];
  const float rise = v[3] - v[2];
  return v[1] + t * ((v[2] - v[0]) + t * ((fall + fall - rise) + t * (rise - fall)));
}

template <class T>
T filter_value(const ImageView& in, SourceMap::Position<double> at, int taps, int channel) {
  const double left = std::floor(at.x - 0.5);
  const double top = std::floor(at.y - 0.5);
  std::array<float, 4> rows{};
  for (int down = 0; down < taps; ++down) {
    std::array<float, 4> row{};
    for (int across = 0; across < taps; ++across) {
      row[across] = clamped_value<T>(in, static_cast<int64_t>(top) + 1 - taps / 2 + down,
                                     static_cast<int64_t>(left) + 1 - taps / 2 + across, channel);
    }
    rows[down] = interpolate(row, taps, static_cast<float>(at.x - 0.5 - left));
  }
  const float value = interpolate(rows, taps, static_cast<float>(at.y - 0.5 - top));
  return round_as<T>(std::is_same_v<T, uint8_t> ? std::trunc(value) : value);
}

}  // namespace

Pixel WarpStage::pixel_at(const ImageView& in, int64_t y, int64_t x) const {
  Pixel pixel = request_.fill;
  const auto set_each = [&](const auto& value_of) {
    for (int c = 0; c < in.shape.channels; ++c) {
      const auto value = value_of(c);
      std::memcpy(&pixel[c * sizeof(value)], &value, sizeof(value));
    }
  };
  with_type(in.shape.dtype, [&]<class T>(T) {
    if (!request_.is_fixed_point()) {
      if (const auto at = map_.exactly(y, x)) {
        set_each([&](int c) { return filter_value<T>(in, *at, request_.taps(), c); });
      }
    } else if (const auto at = map_.in_fixed_point(y, x); at && request_.taps() == 1) {
      set_each([&](int c) { return value_at<T>(in, at->y >> map_.shift, at->x >> map_.shift, c); });
    } else if (at) {
      set_each([&](int c) { return blend_bytes(in, *at, c); });
    }
  });
  return pixel;
}

void WarpStage::reference(const ImageView& in, const MutableImageView& out) const {
  const int64_t size = size_of(out.shape.dtype);
  for (int64_t y = 0; y < out.shape.height; ++y) {
    for (int64_t x = 0; x < out.shape.width; ++x) {
      const Pixel pixel = pixel_at(in, y, x);
      for (int c = 0; c < out.shape.channels; ++c) {
        std::memcpy(out.at(y, x, c), &pixel[c * size], size);
      }
    }
  }
}

void WarpStage::run(RowSource& in, int64_t top, const MutableImageView& out,
                    Workspace& /*workspace*/) const {
  (request_.is_fixed_point() ? warp_in_fixed_point : warp_in_floats)(
      *this, in.rows(0, input().height), top, out);
}

void WarpStage::encode(Jobs& jobs, const DeviceViews& views) const {
  if (!map_.has_tables()) jobs.require_doubles("this warp");
  if (!request_.is_fixed_point() && input().dtype == DType::kFloat32) {
    jobs.require_exact_floats("filtering a float32 image");
  }
  const Shape& shape = output();
  WarpJob job{};
  std::ranges::copy(map_.matrix, job.matrix);
  job.top = static_cast<int32_t>(map_.top);
  job.left = static_cast<int32_t>(map_.left);
  job.shift = map_.shift;
  job.table_width = static_cast<int32_t>(map_.table_width);
  job.in_height = static_cast<int32_t>(map_.in_height);
  job.in_width = static_cast<int32_t>(map_.in_width);
  job.channels = shape.channels;
  job.taps = request_.taps();

  // Copying a pixel does not ask what its bytes mean.
  const bool as_bytes = request_.is_fixed_point() && shape.pixel_bytes() <= 4;
  const int64_t size = as_bytes ? shape.pixel_bytes() : size_of(shape.dtype);
  for (int64_t i = 0; i < shape.pixel_bytes() / size; ++i) {
    std::memcpy(&job.fill[i], &request_.fill[i * size], size);
  }
  job.work = as_bytes ? work_in_tiles(views.in, views.out, kSquareSide, kSquareSide)
                      : work_in_items(views.in, views.out, shape.width);
  jobs.add(as_bytes ? warp_kernels().warp_bytes.variant({job.taps - 1, size})
                    : warp_kernels().warp_values.variant({size}),
           job, views.in, views.out, {map_.columns, map_.rows});
}

}  // namespace pixlane::detail
