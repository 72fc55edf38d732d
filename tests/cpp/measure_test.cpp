// Sharpness, integral images and prefix sums, and results that are not images.
#include "conformance.h"
#include "core/views.h"
#include "io/npy.h"

namespace pixlane::test {
namespace {

using namespace detail;

TEST_P(Conformance, CopiesOfWideValues) {
  for (int seed = 0; seed < 40 && !HasFailure(); ++seed) {
    Dice dice(seed);
    Shape shape = dice.shape(70);
    shape.dtype = dice.pick({DType::kInt32, DType::kInt64, DType::kFloat64});
    Image values(shape);
    for (std::byte& byte : std::span(values.data(), shape.bytes())) {
      byte = static_cast<std::byte>(dice.between(0, 255));
    }
    compare(values, seed, [](Dice& /*dice*/, Chain& /*chain*/) {});
  }
}

TEST(Results, HaveTheirOwnAxes) {
  const Shape vector{1, 256, 1, DType::kInt64, Layout::kVector};
  const Shape scalar{1, 1, 1, DType::kFloat64, Layout::kScalar};
  EXPECT_THAT(npy_header(vector),
              testing::HasSubstr("'<i8', 'fortran_order': False, 'shape': (256,)"));
  EXPECT_THAT(npy_header(vector, 3), testing::HasSubstr("'shape': (3, 256)"));
  EXPECT_THAT(npy_header(scalar), testing::HasSubstr("'<f8', 'fortran_order': False, 'shape': ()"));
  EXPECT_THAT(npy_header(scalar, 3), testing::HasSubstr("'shape': (3,)"));
  const Image row({1, 256, 1, DType::kInt64, Layout::kHw});
  EXPECT_THAT([&] { check_output(row, vector); },
              throws<InvalidArgument>("out is (1, 256) int64, but the result is (256,) int64"));
  EXPECT_THAT([] { flip(Image({1, 9, 1, DType::kFloat32, Layout::kVector})); },
              throws<InvalidArgument>("(9,) float32; it must have rows and columns"));
}

}  // namespace
}  // namespace pixlane::test
