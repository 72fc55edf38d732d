// The CPU kernel that unstuffs. About one byte in 200 is 0xFF, so most vectors are copied whole.
#include "codecs/jpeg/unstuff.h"
#include "core/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codecs/jpeg/unstuff_cpu.cpp"
#include <hwy/foreach_target.h>

#include "core/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::HWY_NAMESPACE {
namespace {

void unstuff(const uint8_t*& stored, const uint8_t* from_end, uint8_t*& unstuffed,
             const uint8_t* to_end) {
  const uint8_t* from = stored;
  uint8_t* to = unstuffed;
  while (to < to_end && from < from_end) {
    if (from_end - from >= kVectorBytes) {
      const Bytes bytes = load<uint8_t>(from);
      store(bytes, to);
      const intptr_t plain = hn::FindFirstTrue(Tag<uint8_t>(), hn::Eq(bytes, splat<uint8_t>(0xFF)));
      if (plain < 0) {
        from += kVectorBytes;
        to += kVectorBytes;
        continue;
      }
      from += plain;
      to += plain;
    }
    const bool is_stuffed = *from == 0xFF;
    if (is_stuffed && (from + 1 == from_end || from[1] != 0)) break;
    *to++ = *from;
    from += is_stuffed ? 2 : 1;
  }
  stored = from;
  unstuffed = to;
}

}  // namespace
}  // namespace pixlane::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail::jpeg {

void unstuff(const uint8_t*& from, const uint8_t* from_end, uint8_t*& to, const uint8_t* to_end) {
  PIXLANE_KERNEL(unstuff)(from, from_end, to, to_end);
}

}  // namespace pixlane::detail::jpeg
#endif
