#include "stages/mix/mix.h"

#include "core/numbers.h"
#include "device/launches.h"
#include "stages/kernels.h"
#include "stages/mix/mix_job.h"

namespace pixlane::detail {
namespace {

const KernelFamily& mix_kernel() {
  // Never destroyed: other threads may still be at work when the process ends.
  static const auto* const kFamily = new KernelFamily{"mix_values", "stages/mix/mix.cl", {}};
  return *kFamily;
}

}  // namespace

Families mix_families() { return {&mix_kernel()}; }

void Mix::reference(const ImageView& own, const ImageView& other,
                    const MutableImageView& out) const {
  with_type(out.shape.dtype, [&]<class T>(T) {
    for (int64_t x = 0; x < out.shape.width; ++x) {
      const auto first = static_cast<float>(value_at<T>(other, 0, x, 0));
      const auto second = static_cast<float>(value_at<T>(own, 0, x, 0));
      set_value(out, 0, x, 0, round_as<T>(first * other_share + second * share));
    }
  });
}

void Mix::encode(Jobs& jobs, const ImageView& own, const ImageView& other,
                 const ImageView& out) const {
  if (out.shape.dtype == DType::kFloat32) jobs.require_exact_floats("mixing float32 images");
  const MixJob job{work_in_quads(own, out), static_cast<int32_t>(size_of(out.shape.dtype)), share,
                   other_share};
  jobs.add(mix_kernel().variant({}), job, own, out, {}, &other);
}

}  // namespace pixlane::detail
