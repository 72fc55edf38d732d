#include "stages/copy/copy_device.h"

#include <cstdlib>
#include <cstring>
#include <utility>

#include "core/numbers.h"
#include "stages/copy/copy.h"
#include "stages/copy/kernels.h"
#include "stages/copy/pad.h"
#include "stages/store.h"

namespace pixlane::detail {
namespace {

void add_rows(Jobs& jobs, ImageView in, ImageView out, bool mirror) {
  constexpr int64_t kItemBytes = 16;
  /// Longer rows are cut up, so that the kernel can count their bytes in 32 bits.
  constexpr int64_t kWidest = int64_t{1} << 25;
  if (!mirror) join_rows(in, out);
  const Shape& shape = out.shape;
  for (int64_t left = 0; left < shape.width; left += kWidest) {
    const int64_t width = std::min(kWidest, shape.width - left);
    const ImageView from =
        cut_view(in, {{0, mirror ? shape.width - left - width : left, shape.height, width}});
    const ImageView to = cut_view(out, {{0, left, shape.height, width}});
    const int64_t bytes = to.shape.row_bytes();
    const int64_t pitch = shape.height > 1 ? to.strides.row_bytes : 0;
    const bool aligned = (address_of(to).offset | pitch) % kItemBytes == 0;
    const RowsJob job{work_in_items(from, to, divide_up(bytes, kItemBytes) + (aligned ? 0 : 1)),
                      static_cast<int32_t>(bytes)};
    jobs.add(copy_kernels().copy_rows.variant({mirror ? shape.pixel_bytes() : 0}), job, from, to);
  }
}

bool is_transposed(const ImageView& view) {
  return view.shape.height > 1 &&
         std::abs(view.strides.row_bytes) < std::abs(view.strides.pixel_bytes);
}

void add_tiles(Jobs& jobs, const ImageView& in, const ImageView& out) {
  const TilesJob job{work_in_tiles(in, out, kCopyTileSide, kCopyTileSide),
                     in.strides.pixel_bytes,
                     in.strides.channel_bytes,
                     out.strides.pixel_bytes,
                     out.strides.channel_bytes,
                     out.shape.channels,
                     is_transposed(in) ? 1 : 0,
                     is_transposed(out) ? 1 : 0};
  jobs.add(copy_kernels().copy_tiles.variant({size_of(out.shape.dtype)}), job, in, out);
}

/// Adds a job for transpose.cl, if the columns of `in` are the rows of a packed image that suits
/// it.
bool try_transposing(Jobs& jobs, const ImageView& in, const ImageView& out) {
  const auto [source, result] = as_transpose(in, out);
  const int64_t pixel_bytes = out.shape.pixel_bytes();
  if (!is_packed(source) || !is_packed(result) || pixel_bytes > 4) return false;
  const TransposeJob job{work_in_tiles(source, result, kSquareSide, kSquareSide)};
  jobs.add(copy_kernels().transpose.variant({pixel_bytes}), job, source, result);
  return true;
}

/// A packed view as one channel, with a pixel for each value.
ImageView as_values(ImageView view) {
  view.shape.width *= std::exchange(view.shape.channels, 1);
  view.strides.pixel_bytes = size_of(view.shape.dtype);
  return view;
}

void add_copy_of_many_channels(Jobs& jobs, const ImageView& in, const ImageView& out) {
  if (is_packed(in) && is_packed(out)) {
    add_copy(jobs, as_values(in), as_values(out));
    return;
  }
  for (int first = 0; first < out.shape.channels; first += kKernelChannels) {
    const int count = std::min(kKernelChannels, out.shape.channels - first);
    add_copy(jobs, channels_in(in, first, count), channels_in(out, first, count));
  }
}

Extension axis_of(int64_t start, int64_t full_length, int64_t first_kept = 0) {
  return {static_cast<int32_t>(start), static_cast<int32_t>(full_length),
          static_cast<int32_t>(first_kept)};
}

}  // namespace

void add_copy(Jobs& jobs, const ImageView& in, const ImageView& out) {
  if (out.shape.channels > kKernelChannels) {
    add_copy_of_many_channels(jobs, in, out);
    return;
  }
  if (const int64_t width = out.shape.width;
      width > kMaxSide) {  // Only rows of values are so long.
    for (int64_t left = 0; left < width; left += kMaxSide) {
      const Cut part{{0, left, out.shape.height, std::min(kMaxSide, width - left)}};
      add_copy(jobs, cut_view(in, part), cut_view(out, part));
    }
    return;
  }
  const ImageView mirrored = cut_view(in, {.rect = Rect::of(in.shape), .flip_x = true});
  if (size_of(out.shape.dtype) == 8 && !(is_packed(in) && is_packed(out))) {
    for (int c = 0; c < out.shape.channels; ++c) {
      add_copy(jobs, halves_of(in, c), halves_of(out, c));
    }
  } else if (is_packed(out) && (is_packed(in) || is_packed(mirrored))) {
    add_rows(jobs, is_packed(in) ? in : mirrored, out, !is_packed(in));
  } else if (is_transposed(in) || !Store::suits(out)) {
    if (!try_transposing(jobs, in, out)) add_tiles(jobs, in, out);
  } else if (is_packed(out)) {
    Gather(in, out).add_to(jobs);
  } else {
    for (int c = 0; c < out.shape.channels; ++c) add_copy(jobs, plane_of(in, c), plane_of(out, c));
  }
}

Gather::Gather(const ImageView& from, const ImageView& to) : in(from), out(to) {
  job.work = work_in_quads(in, out);
  job.in_step = in.strides.pixel_bytes;
  for (int c = 0; c < out.shape.channels; ++c) job.channel_bytes[c] = c * in.strides.channel_bytes;
  job.rows = axis_of(0, in.shape.height);
  job.columns = axis_of(0, in.shape.width);
}

void Gather::add_to(Jobs& jobs) const {
  jobs.add(copy_kernels().gather.variant({size_of(out.shape.dtype), out.shape.channels}), job, in,
           out, {columns, rows});
}

void Gathers::add(const ImageView& in, const ImageView& out,
                  FunctionRef<void(Gather&, int)> adapt) {
  const int channels = out.shape.channels;
  for (int first = 0; first < channels; first += kKernelChannels) {
    const int count = std::min(kKernelChannels, channels - first);
    ImageView to = channels_in(out, first, count);
    if (count < channels) {
      ImageView packed(scratch_.data, interleaved(to.shape));
      packed.memory = scratch_.memory;
      scratch_.data += to.shape.bytes();
      copies_.emplace_back(packed, to);
      to = packed;
    }
    Gather gather(channels_in(in, first, count), to);
    adapt(gather, first);
    gather.add_to(jobs_);
  }
}

void Gathers::finish() {
  if (!copies_.empty()) jobs_.next_phase();
  for (const auto& [from, to] : copies_) add_copy(jobs_, from, to);
}

void CopyStage::encode(Jobs& jobs, const DeviceViews& views) const {
  add_copy(jobs, cut_view(views.in, cut_), views.out);
}

int64_t PadStage::device_scratch_bytes() const { return Gathers::scratch_bytes(output()); }

/// The inside is a plain copy, and the four sides around it are gathered.
void PadStage::encode(Jobs& jobs, const DeviceViews& views) const {
  static_assert(static_cast<int>(Border::kReplicate) == kJobReplicate &&
                static_cast<int>(Border::kReflect) == kJobReflect &&
                static_cast<int>(Border::kReflect101) == kJobReflect101);
  const Shape& shape = output();
  const int64_t top = std::clamp<int64_t>(-rows_.start, 0, shape.height);
  const int64_t bottom = std::clamp(rows_.full_length - rows_.start, top, shape.height);
  const Rect inside{top, left_, bottom - top, right_ - left_};
  if (inside.height > 0 && inside.width > 0) {
    const Rect source{source_of(rows_, top), source_of(columns_, left_), inside.height,
                      inside.width};
    add_copy(jobs, cut_view(views.in, {source}), cut_view(views.out, {inside}));
  }
  Gathers gathers(jobs, views.scratch);
  for (const Rect& side :
       {Rect{0, 0, top, shape.width}, Rect{bottom, 0, shape.height - bottom, shape.width},
        Rect{top, 0, inside.height, left_},
        Rect{top, right_, inside.height, shape.width - right_}}) {
    if (side.height == 0 || side.width == 0) continue;
    gathers.add(views.in, cut_view(views.out, {side}), [&](Gather& gather, int first) {
      gather.job.border = static_cast<int32_t>(border_);
      gather.job.rows = axis_of(rows_.start + side.top, rows_.full_length, rows_.first_kept);
      gather.job.columns =
          axis_of(columns_.start + side.left, columns_.full_length, columns_.first_kept);
      const int64_t size = size_of(shape.dtype);
      for (int c = 0; c < gather.out.shape.channels; ++c) {
        std::memcpy(&gather.job.fill[c], &fill_[(first + c) * size], size);
      }
    });
  }
  gathers.finish();
}

}  // namespace pixlane::detail
