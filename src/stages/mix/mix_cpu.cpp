// The CPU kernel of `Mix`.
#include "core/dispatch.h"
#include "stages/mix/mix.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stages/mix/mix_cpu.cpp"
#include <hwy/foreach_target.h>

#include "core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

template <class T>
void mix_as(const Mix& mix, const std::byte* own, const std::byte* other, int64_t count,
            std::byte* out) {
  const Floats share = splat(mix.share);
  const Floats other_share = splat(mix.other_share);
  for_each_step<kLanes>(count, [=](int64_t i) HWY_ATTR {
    const size_t at = i * sizeof(T);
    store_as<T>(hn::Add(hn::Mul(load_as_floats<T>(other + at), other_share),
                        hn::Mul(load_as_floats<T>(own + at), share)),
                out + at);
  });
}

void mix_rows(const Mix& mix, const ImageView& own, const ImageView& other,
              const MutableImageView& out) {
  if (out.shape.width < kLanes) {
    mix.reference(own, other, out);
    return;
  }
  const auto kernel = with_type(out.shape.dtype, []<class T>(T) { return &mix_as<T>; });
  kernel(mix, own.data, other.data, out.shape.width, out.data);
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail {

void Mix::on_cpu(const ImageView& own, const ImageView& other, const MutableImageView& out) const {
  PIXLANE_KERNEL(mix_rows)(*this, own, other, out);
}

}  // namespace pixlane::detail
#endif
