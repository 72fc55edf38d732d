// Other tests compare kernels with the reference in one build. This ties builds to each other:
// digests.txt has what GCC gave on x86-64, and the step that gave it.
#include <fmt/core.h>

#include <fstream>

#include "core/views.h"
#include "support.h"

namespace pixlane::test {
namespace {

/// A slope with noise. It depends on no compiler's order of evaluation.
Image slope(int channels, DType dtype) {
  Image image({61, 83, channels, dtype});
  Dice dice(1);
  for (int64_t y = 0; y < 61; ++y) {
    for (int64_t x = 0; x < 83; ++x) {
      for (int c = 0; c < channels; ++c) {
        const int64_t level = (x + y) * 250 + dice.between(0, 30000);
        const MutableImageView view = image.mutable_view();
        if (dtype == DType::kUint8) detail::set_value<uint8_t>(view, y, x, c, level >> 8);
        if (dtype == DType::kUint16) detail::set_value<uint16_t>(view, y, x, c, level);
        if (dtype == DType::kFloat32) {
          detail::set_value(view, y, x, c, static_cast<float>(level) / 65535);
        }
      }
    }
  }
  return image;
}

/// FNV-1a, over the results for each type and number of channels that the step takes.
std::string digest_of(const std::string& step) {
  const auto pipeline =
      Pipeline::from_json(R"({"pixlane": 1, "steps": [)" + step + "]}", {.seed = 0});
  uint64_t hash = 0xCBF29CE484222325;
  int taken = 0;
  for (const DType dtype : {DType::kUint8, DType::kUint16, DType::kFloat32}) {
    for (const int channels : {1, 3}) {
      try {
        const Image result = pipeline(slope(channels, dtype).view(), {.index = 3});
        for (const uint8_t byte : bytes_of(result)) hash = (hash ^ byte) * 0x100000001B3;
        ++taken;
      } catch (const InvalidArgument&) {  // NOLINT(bugprone-empty-catch): `taken` shows it.
      }
    }
  }
  return fmt::format("{}:{:016x}", taken, hash);
}

TEST(Digests, AreTheSameOnEveryProcessorAndCompiler) {
  std::ifstream file(PIXLANE_SOURCE_DIR "/tests/cpp/digests.txt");
  ASSERT_TRUE(file.is_open());
  for (std::string digest, step; file >> digest >> std::ws && std::getline(file, step);) {
    EXPECT_EQ(digest_of(step), digest) << step;
  }
}

}  // namespace
}  // namespace pixlane::test
