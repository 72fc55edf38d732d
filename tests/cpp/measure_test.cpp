// Sharpness, integral images and prefix sums, and results that are not images.
#include <sys/mman.h>
#include <unistd.h>

#include <cmath>

#include "codecs/npy.h"
#include "conformance.h"
#include "core/numbers.h"
#include "core/views.h"
#include "device/device.h"
#include "ops/registry.h"
#include "pipeline/dispatcher.h"
#include "stages/measure/measure_job.h"
#include "stages/measure/sums.h"

namespace pixlane::test {
namespace {

using namespace detail;

Shape vector_of(int64_t count, DType dtype) { return {1, count, 1, dtype, Layout::kVector}; }

/// Integers take all their bits. Floats have both signs and many sizes, so that order shows.
Image any_values(const Shape& shape, Dice& dice) {
  Image values(shape);
  if (shape.dtype == DType::kFloat32) {
    for (float& value : std::span(reinterpret_cast<float*>(values.data()), shape.bytes() / 4)) {
      value = std::ldexp(static_cast<float>(dice.between(-9'999'999, 9'999'999)),
                         static_cast<int>(dice.between(-40, 0)));
      if (dice.one_in(9)) value = -0.0F;
    }
    return values;
  }
  for (std::byte& byte : std::span(values.data(), shape.bytes())) {
    byte = static_cast<std::byte>(dice.between(0, 255));
  }
  return values;
}

/// The same, but one in four of the float ones has infinities, and a NaN with unusual bits.
Image awkward_values(const Shape& shape, Dice& dice) {
  Image values = any_values(shape, dice);
  if (shape.dtype != DType::kFloat32 || !dice.one_in(4)) return values;
  for (const uint32_t bits : {0x7F800000U, 0xFF800000U, 0xFFC12345U}) {
    set_value(values.mutable_view(), dice.between(0, shape.height - 1),
              dice.between(0, shape.width - 1), 0, bits);
  }
  return values;
}

auto build_of(const Step& step) {
  return [step](Dice& /*dice*/, Chain& chain) { lower(step, chain); };
}

/// Compares a scan in awkward memory with the reference's. One value in `spacing` is a head, or
/// for 0 there are no heads.
void compare_scan(Device* device, const Shape& shape, int64_t spacing, Dice& dice) {
  const Scan op{dice.one_in(2)};
  const GuardedImage values(shape, dice);
  const GuardedImage heads(vector_of(shape.width, DType::kUint8), dice);
  const GuardedImage out(shape, dice);
  copy(awkward_values(shape, dice), values.view());
  for (int64_t i = 0; spacing > 0 && i < shape.width; ++i) {
    set_value(heads.view(), 0, i, 0,
              static_cast<uint8_t>(dice.one_in(spacing) ? dice.between(1, 255) : 0));
  }
  const auto run = [&](Isa isa, const ImageView& from, const MutableImageView& to) {
    const IsaScope scope(isa);
    spacing > 0 ? scan(from, heads.view(), op, to) : scan(from, op, to);
  };
  Image expected(shape);
  run(Isa::kReference, values.view(), expected.mutable_view());
  if (device == nullptr) {
    run(std::get<Isa>(Conformance::GetParam()), values.view(), out.view());
  } else {
    if (shape.dtype == DType::kFloat32 && !device->info().exact_floats) return;
    const Cut turn{.rect = Rect::of(shape), .flip_x = dice.one_in(3)};
    const Image there = copy_to(device, cut_view(values.view(), turn));
    run(active_isa(), cut_view(there.view(), turn), out.view());
  }
  EXPECT_TRUE(same_pixels(out.view(), expected)) << name_of(device) << ", spacing " << spacing;
  EXPECT_TRUE(out.only_pixels_changed());
}

/// A long vector that takes little memory: all its windows but the last are the same pages.
class Repeated {
 public:
  static constexpr int64_t kWindowBytes = int64_t{1} << 22;

  explicit Repeated(const Shape& shape) : bytes_(round_up(shape.bytes(), kWindowBytes)) {
    view = {mmap(nullptr, bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), shape};
    const int file = memfd_create("window", 0);
    EXPECT_EQ(ftruncate(file, 2 * kWindowBytes), 0);
    for (int64_t at = 0; at < bytes_; at += kWindowBytes) {
      EXPECT_NE(mmap(view.data + at, kWindowBytes, PROT_READ | PROT_WRITE,
                     MAP_SHARED | MAP_FIXED | MAP_POPULATE, file,
                     at + kWindowBytes < bytes_ ? 0 : kWindowBytes),
                MAP_FAILED);
    }
    close(file);
  }
  ~Repeated() { munmap(view.data, bytes_); }
  Repeated(const Repeated&) = delete;
  Repeated& operator=(const Repeated&) = delete;

  MutableImageView view;

 private:
  int64_t bytes_;
};

constexpr std::array kScanTypes{DType::kInt32, DType::kInt64, DType::kFloat32};

TEST_P(Conformance, Sharpness) {
  for (int seed = 0; seed < (is_slow() ? 45 : 150) && !HasFailure(); ++seed) {
    Dice dice(seed);
    Shape shape = dice.shape();
    shape.height += 4;
    shape.width += dice.one_in(10) ? dice.pick({1020, 2040, 4100}) : 4;
    if (dice.one_in(2)) shape.channels = 1;
    Sharpness op{static_cast<SharpnessMethod>(seed % 5)};
    const auto tiles = [&](int64_t side) {
      return dice.between(1, std::min(side / 3, dice.pick<int64_t>({3, 999})));
    };
    if (dice.one_in(2)) op.grid = Size(tiles(shape.height), tiles(shape.width));
    compare(dice.one_in(2) ? noise(shape, dice) : awkward_values(shape, dice), seed, build_of(op));
  }
}

TEST_P(Conformance, SharpnessAtItsLargest) {
  // Squares of 1 to 3 pixels drive each term to its limit, or near.
  for (const int64_t side : {1, 2, 3}) {
    Image board({70, 2100});
    for (int64_t i = 0; i < board.shape().bytes(); ++i) {
      board.data()[i] =
          (i / 2100 / side + i % 2100 / side) % 2 == 0 ? std::byte{255} : std::byte{0};
    }
    for (int method = 0; method < 5; ++method) {
      compare(board, side, build_of(Sharpness{static_cast<SharpnessMethod>(method)}));
    }
  }
}

TEST_P(Conformance, Integrals) {
  for (int seed = 0; seed < (is_slow() ? 40 : 150) && !HasFailure(); ++seed) {
    Dice dice(seed);
    const Shape shape = dice.shape();
    Integral op;
    if (shape.dtype != DType::kFloat32) {
      op.dtype = dice.pick({DType::kInt32, DType::kUint32, DType::kInt64, DType::kFloat64});
    }
    compare(awkward_values(shape, dice), seed, build_of(op));
  }
}

TEST_P(Conformance, ScansOfImages) {
  for (int seed = 0; seed < 30 && !HasFailure(); ++seed) {
    Dice dice(seed);
    compare(awkward_values(dice.shape(), dice), seed, build_of(Scan{dice.one_in(2)}));
  }
}

TEST_P(Conformance, ScansOfVectors) {
  for (Device* device : devices) {
    for (int seed = 0; seed < (is_slow() ? 45 : 120) && !HasFailure(); ++seed) {
      SCOPED_TRACE(seed);
      Dice dice(seed);
      const int64_t count =
          dice.one_in(2) ? dice.side(5000) : dice.between(1, 3) * kScanBlock + dice.between(-1, 17);
      compare_scan(device, vector_of(count, kScanTypes[seed % 3]),
                   dice.pick({0, 0, 1, 3, 40, 3000, 20'000}), dice);
    }
  }
}

TEST_P(Conformance, LongScansOnAnyNumberOfThreads) {
  if (devices.front() != nullptr) GTEST_SKIP() << "threads are the CPU's";
  Dice dice(1);
  const int before = get_threads();
  for (const int threads : {1, 3}) {
    set_threads(threads);
    for (const int64_t spacing : {0, 50'000}) {
      compare_scan(nullptr, vector_of(70 * kScanBlock + 5, DType::kFloat32), spacing, dice);
    }
  }
  set_threads(before);
}

TEST_P(Conformance, MeasuresThatPassTheCaches) {
  if (devices.front() != nullptr) GTEST_SKIP() << "those caches are the CPU's";
  Dice dice(1);
  const Image pixels = noise({901, 751, 4}, dice);
  for (const Step& step : {Step(Integral{}), Step(Scan{})}) {
    const Pipeline pipeline({step});
    const Image expected = oracle(pipeline, pixels.view());
    ASSERT_GE(expected.shape().bytes(), kStreamedBytes);
    const IsaScope scope(std::get<Isa>(GetParam()));
    const Image sums = pipeline(pixels.view());
    EXPECT_EQ(std::memcmp(sums.data(), expected.data(), expected.shape().bytes()), 0);
  }
}

TEST_P(Conformance, EveryKernelOfMeasures) {
  Dice dice(1);
  for (const DType dtype : {DType::kUint8, DType::kUint16, DType::kFloat32}) {
    const Image gray = noise({35, 21, 1, dtype}, dice);
    const Image colour = noise({33, 35, 3, dtype}, dice);
    for (const Step& step : {Step(Sharpness{}), Step(Sharpness{SharpnessMethod::kRobust, 2})}) {
      compare_steps(gray, {step}, dice);
    }
    compare_steps(colour, {Integral{}}, dice);
    if (dtype == DType::kUint8) compare_steps(gray, {Integral{DType::kInt32}}, dice);
    if (dtype == DType::kUint16) compare_steps(gray, {Crop{1, 1, 9, 9}, Scan{}}, dice);
  }
  for (Device* device : devices) {
    for (const DType dtype : kScanTypes) {
      compare_scan(device, vector_of(kScanBlock + 1, dtype), 9000, dice);
    }
  }
  expect_loaded(measure_families());
}

TEST(Measures, FromCpp) {
  const Image spot = image_of({3, 3}, {0, 1, 0, 2, 9, 3, 0, 4, 0});
  EXPECT_EQ(sharpness_score(spot), 26 * 26);
  EXPECT_EQ(sharpness_score(spot, SharpnessMethod::kAbsDiff), 26);
  EXPECT_EQ(value_at<int32_t>(integral(spot, {.dtype = DType::kInt32}), 2, 3, 0), 15);

  const std::array<int32_t, 4> values{1, 2, 3, 4};
  const std::array<uint8_t, 4> heads{0, 0, 1, 0};
  std::array<int32_t, 4> sums{};
  const Shape shape = vector_of(4, DType::kInt32);
  scan({values.data(), shape}, {.exclusive = true}, {sums.data(), shape});
  EXPECT_THAT(sums, testing::ElementsAre(0, 1, 3, 6));
  scan({values.data(), shape}, {heads.data(), vector_of(4, DType::kUint8)}, {},
       {sums.data(), shape});
  EXPECT_THAT(sums, testing::ElementsAre(1, 3, 3, 7));
  EXPECT_EQ(scan({nullptr, vector_of(0, DType::kInt64)}).shape(), vector_of(0, DType::kInt64));
}

TEST(Measures, AScanPastTwoBillionValues) {
  constexpr int64_t kFar = int64_t{1} << 31;
  const Shape shape = vector_of(kFar + 100, DType::kInt32);
  const Repeated values(shape);
  const Repeated heads(vector_of(shape.width, DType::kUint8));
  const Repeated sums(shape);
  for (int64_t i = 0; i < Repeated::kWindowBytes / 4; ++i) set_value(values.view, 0, i, 0, 1);
  for (int64_t i = kFar; i < shape.width; ++i) set_value(values.view, 0, i, 0, 3);
  set_value<uint8_t>(heads.view, 0, kFar + 50, 0, 1);
  scan(values.view, heads.view, {}, sums.view);
  EXPECT_EQ(value_at<int32_t>(sums.view, 0, kFar + 49, 0), INT32_MIN + 150);
  EXPECT_EQ(value_at<int32_t>(sums.view, 0, kFar + 99, 0), 150);
}

TEST(Measures, VectorsAreReadFromFiles) {
  const TemporaryFolder folder;
  std::string header = npy_header(vector_of(2, DType::kInt32));
  const std::string values("\1\0\0\0\0\0\0\2", 8);
  folder.put("little.npy", header + values);
  folder.put("short.npy", header + "1234567");
  folder.put("big.npy", header.replace(header.find('<'), 1, ">") + values);
  folder.put("bool.npy", header.replace(header.find('>'), 3, "|b1") + values);
  folder.put("image.npy", npy_header({2, 4, 1, DType::kUint8, Layout::kHw}) + values);
  const Image little = read_vector(folder / "little.npy");
  EXPECT_EQ(little.shape(), vector_of(2, DType::kInt32));
  EXPECT_EQ(value_at<int32_t>(little, 0, 0, 0), 1);
  EXPECT_EQ(value_at<int32_t>(read_vector(folder / "big.npy"), 0, 1, 0), 2);
  EXPECT_EQ(read_vector(folder / "bool.npy").shape(), vector_of(2, DType::kUint8));
  EXPECT_THAT([&] { read_vector(folder / "short.npy"); },
              throws<DecodeError>("short.npy: the .npy file is truncated"));
  EXPECT_THAT([&] { read_vector(folder / "image.npy"); },
              throws<InvalidArgument>("(2, 4); it must have one axis"));
}

TEST_P(Conformance, CopiesOfWideValues) {
  for (int seed = 0; seed < 40 && !HasFailure(); ++seed) {
    Dice dice(seed);
    Shape shape = dice.shape(70);
    shape.dtype = dice.pick({DType::kInt32, DType::kInt64, DType::kFloat64});
    compare(any_values(shape, dice), seed, [](Dice& /*dice*/, Chain& /*chain*/) {});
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
