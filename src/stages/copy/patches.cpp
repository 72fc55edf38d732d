#include "stages/copy/patches.h"

#include <algorithm>
#include <cstring>

#include "device/launches.h"
#include "stages/copy/copy_job.h"
#include "stages/copy/kernels.h"

namespace pixlane::detail {
namespace {

/// A patch's rows are too short for a call to pay. A copy of a fixed size is one vector move.
void copy_run(const std::byte* from, int64_t bytes, std::byte* to) {
  constexpr int64_t kMove = 16;
  if (bytes < kMove) {
    std::copy_n(from, bytes, to);
    return;
  }
  for (int64_t at = 0; at < bytes; at += kMove) {
    const int64_t start = std::min(at, bytes - kMove);
    std::memcpy(to + start, from + start, kMove);
  }
}

}  // namespace

PatchStage::PatchStage(const Shape& input, int64_t side, int64_t block, int64_t frames)
    : Stage(input, {input.height / side * (input.width / side), frames * side * side,
                    input.channels, input.dtype}),
      side_(side),
      block_(block),
      frames_(frames) {}

void PatchStage::reference(const ImageView& in, const MutableImageView& out) const {
  for (int64_t patch = 0; patch < out.shape.height; ++patch) {
    const auto [row, column] = place_of_patch(patch, input().width / side_, block_);
    for (int64_t i = 0; i < out.shape.width; ++i) {
      for (int c = 0; c < out.shape.channels; ++c) {
        std::copy_n(in.at(row * side_ + i / side_ % side_, column * side_ + i % side_, c),
                    size_of(in.shape.dtype), out.at(patch, i, c));
      }
    }
  }
}

void PatchStage::run(RowSource& in, int64_t top, const MutableImageView& out,
                     Workspace& /*workspace*/) const {
  const int64_t run_bytes = side_ * input().pixel_bytes();
  const int64_t frame_bytes = side_ * run_bytes;
  const auto band_of = [&](int64_t patch) {
    return in.rows(patch / in_a_band() * side_ * block_, side_ * block_);
  };
  ImageView band = band_of(top);
  for (int64_t i = 0; i < out.shape.height; ++i) {
    const auto [row, column] = place_of_patch(top + i, input().width / side_, block_);
    if (i > 0 && (top + i) % in_a_band() == 0) band = band_of(top + i);
    const std::byte* const from = band.at(row % block_ * side_, column * side_);
    std::byte* const to = out.at(i);
    for (int64_t y = 0; y < side_; ++y) {
      copy_run(from + y * band.strides.row_bytes, run_bytes, to + y * run_bytes);
    }
    for (int64_t frame = 1; frame < frames_; ++frame) {
      std::copy_n(to, frame_bytes, to + frame * frame_bytes);
    }
  }
}

void PatchStage::encode(Jobs& jobs, const DeviceViews& views) const {
  const CutPatchesJob job{work_in_items(views.in, views.out, output().width),
                          static_cast<int32_t>(side_),
                          static_cast<int32_t>(block_),
                          static_cast<int32_t>(input().width / side_),
                          input().channels,
                          static_cast<int32_t>(size_of(input().dtype))};
  jobs.add(copy_kernels().patches.variant({}), job, views.in, views.out);
}

}  // namespace pixlane::detail
