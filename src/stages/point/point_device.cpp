// The point stages' jobs for a device.
#include <algorithm>
#include <bit>
#include <tuple>

#include "core/numbers.h"
#include "core/os/thread.h"
#include "stages/copy/copy_device.h"
#include "stages/point/kernels.h"
#include "stages/point/point.h"
#include "stages/point/point_job.h"
#include "stages/store.h"

namespace pixlane::detail {
namespace {

/// Adds a job whose kernel has a variant for each type and channel count of its input.
template <class Job>
void add_job(Jobs& jobs, const KernelFamily& family, Job job, ImageView in, ImageView out,
             int64_t item_pixels = 4, Table sink_table = {}) {
  join_rows(in, out);
  job.work = work_in_items(in, out, divide_up(out.shape.width, item_pixels));
  jobs.add(family.variant({size_of(in.shape.dtype), in.shape.channels}), job, in, out,
           {nullptr, std::move(sink_table)});
}

/// The bits of the result for each byte of each channel. Each thread remembers its last table, so
/// a batch sends few.
Table table_of(const TensorStage::Formula& formula, int channels, DType dtype) {
  struct Remembered {
    TensorStage::Formula formula;
    Shape shape;
    Table table;
  };
  auto& last = per_thread<Remembered>();
  const Shape shape{1, 256, channels, dtype, Layout::kChw};
  if (last.table && last.shape == shape && last.formula.same_bits(formula)) return last.table;

  std::array<uint8_t, 256> ramp{};
  std::ranges::generate(ramp, [next = uint8_t{0}]() mutable { return next++; });
  const ImageView bytes(ramp.data(), {1, 256, channels}, {256, 1, 0});
  std::vector<int32_t> words(size_t{256} * channels);
  // A 16-bit result is the low half of its word.
  const MutableImageView results(words.data(), shape, {0, 4, int64_t{4} * 256});
  TensorStage(bytes.shape, shape, formula).reference(bytes, results);
  last = {formula, shape, std::make_shared<const std::vector<int32_t>>(std::move(words))};
  return last.table;
}

}  // namespace

void ChannelStage::encode(Jobs& jobs, const DeviceViews& views) const {
  const int64_t in_size = size_of(input().dtype);
  const int64_t high_byte = in_size - size_of(output().dtype);
  ImageView in = views.in;
  ImageView out = views.out;
  join_rows(in, out);
  Gather gather(in, out);
  for (int c = 0; c < output().channels; ++c) {
    if (const int source = sources_[c]; source == kOpaque) {
      gather.job.fill[c] = UINT32_MAX;
      gather.job.filled_channels |= 1 << c;
    } else {
      gather.job.channel_bytes[c] = source * in_size + high_byte;
    }
  }
  gather.add_to(jobs);
}

void GrayStage::encode(Jobs& jobs, const DeviceViews& views) const {
  if (input().dtype == DType::kFloat32) jobs.require_exact_floats("gray of a float32 image");
  GrayJob job{};
  std::ranges::copy(weights_.fixed, job.fixed);
  std::ranges::copy(weights_.real, job.real);
  job.in_float = weights_.in_float ? 1 : 0;
  add_job(jobs, point_kernels().gray, job, views.in, views.out, 16 / output().pixel_bytes());
}

void AlphaStage::encode(Jobs& jobs, const DeviceViews& views) const {
  static_assert(static_cast<int>(Action::kUnpremultiply) == kJobUnpremultiply &&
                static_cast<int>(Action::kInkToRgb) == kJobInkToRgb);
  if (input().dtype == DType::kFloat32) {
    jobs.require_exact_floats("blurring an image with alpha, or resizing a uint16 or float32 one");
  }
  AlphaJob job{};
  job.action = static_cast<int32_t>(action_);
  job.out_value_bytes = static_cast<int32_t>(size_of(output().dtype));
  add_job(jobs, point_kernels().alpha, job, views.in, views.out);
}

bool TensorStage::Formula::same_bits(const Formula& other) const {
  const auto bits = [](const Formula& of) {
    using Words = std::array<uint32_t, kKernelChannels>;
    return std::tuple(std::bit_cast<uint32_t>(of.factor), of.divide, std::bit_cast<Words>(of.mean),
                      std::bit_cast<Words>(of.std));
  };
  return bits(*this) == bits(other);
}

Store TensorStage::store() const {
  Store store = Store::unchanged(input().dtype);
  Sink& sink = store.sink;
  sink.to_bytes = static_cast<int32_t>(size_of(output().dtype));
  // A look-up is quicker than two divisions, and right on a device that divides inexactly.
  if (input().dtype == DType::kUint8) {
    sink.conversion = kStoreFromTable;
    store.table = table_of(formula_, input().channels, output().dtype);
    return store;
  }
  sink.conversion = kStoreByFormula;
  sink.to_bfloat = output().dtype == DType::kBfloat16 ? 1 : 0;
  sink.divide = formula_.divide ? 1 : 0;
  sink.factor = formula_.factor;
  std::ranges::copy(formula_.mean, sink.mean);
  std::ranges::copy(formula_.std, sink.deviation);
  return store;
}

void TensorStage::encode(Jobs& jobs, const DeviceViews& views) const {
  const Store own = store();
  const auto add = [&](const ImageView& in, const ImageView& out, int first_channel) {
    TensorJob job{{}, own.sink_for(out, jobs)};
    job.sink.first_channel = first_channel;
    add_job(jobs, point_kernels().tensor, job, in, out, 4, own.table);
  };
  if (is_packed(views.in)) {
    add(views.in, views.out, 0);
    return;
  }
  for (int c = 0; c < input().channels; ++c) add(plane_of(views.in, c), plane_of(views.out, c), c);
}

}  // namespace pixlane::detail
