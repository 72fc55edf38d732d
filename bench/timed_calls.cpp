// Times an operator as a C++ program calls it. bench/sweep.py loads this module.
#include <chrono>

#include "pixlane/pixlane.h"

/// Returns the seconds for one call of a recipe's only step. `axes` are the height, the width and
/// the channels, and `strides` their steps in bytes.
extern "C" __attribute__((visibility("default"))) double seconds_for_a_call(
    const char* recipe, const void* pixels, const int64_t* axes, const int64_t* strides,
    int64_t value_bytes, int64_t calls) {
  using namespace pixlane;
  set_threads(1);
  const Step step = Pipeline::from_json(recipe).steps().back();
  const DType whole = value_bytes == 1 ? DType::kUint8 : DType::kUint16;
  const ImageView image(
      pixels,
      {axes[0], axes[1], static_cast<int>(axes[2]), value_bytes == 4 ? DType::kFloat32 : whole},
      {strides[0], strides[1], strides[2]});
  const auto start = std::chrono::steady_clock::now();
  for (int64_t i = 0; i < calls; ++i) detail::apply(image, step, {});
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  return taken.count() / static_cast<double>(calls);
}
