#include "pipeline/self_check/functions.h"

#include <algorithm>
#include <cstring>

#include "core/fail.h"
#include "device/device.h"
#include "pipeline/dispatcher.h"
#include "pipeline/sample_driver.h"
#include "pixlane/pixlane.h"

namespace pixlane::detail {

int64_t any_side(Random& random) { return 1 + random.below(random.below(3) == 0 ? 300 : 40); }

Image any_image(const Shape& shape, Random& random) {
  Image image(shape);
  with_type(shape.dtype, [&]<class T>(T) {
    for (T& value : std::span(reinterpret_cast<T*>(image.data()), shape.bytes() / sizeof(T))) {
      const auto level = static_cast<uint16_t>(random.bits());
      value = static_cast<T>(level);
      if constexpr (std::is_same_v<T, float>) value /= 65535;
    }
  });
  return image;
}

bool same_bytes(const Image& on_device, const Image& expected) {
  const Image fetched = copy_to(nullptr, on_device);
  return fetched.shape() == expected.shape() &&
         std::equal(fetched.data(), fetched.data() + fetched.shape().bytes(), expected.data());
}

/// A file that the device leaves to the CPU is a failure, since that would hide a faulty kernel.
CheckResult check_jpeg_decoding(Device& device) {
  CheckResult row{"decoding of JPEG"};
  Random random({}, 0);
  for (int i = 0; i < 8; ++i) {
    const Shape shape{20 + 40 * i + any_side(random), 20 + 40 * i + any_side(random),
                      i % 4 == 3 ? 1 : 3};
    const WriteOptions options{.quality = 30 + 8 * i,
                               .subsampling = static_cast<Subsampling>(i % 4 % 3)};
    const std::vector<std::byte> file =
        kJpeg.encode(any_image(shape, random), {Channels::usual(shape.channels)}, options);
    const int64_t margin = int64_t{2} * i;
    const std::array<Step, 1> steps{Crop{i, margin, shape.height - margin, shape.width - margin}};
    ++row.cases;
    try {
      Image pixels;
      SampleDriver driver(steps, {.device = &device, .side = DecodeSide::kDevice});
      if (!driver.run_and_finish({ByteSpan(file)},
                                 [&](const ResultInfo&) { return Placement{&pixels}; })) {
        row.failure = "it could not decode " + describe(shape);
      } else if (!same_bytes(pixels, Pipeline({steps[0]})(ByteSpan(file)))) {
        row.failure = "different bytes for " + describe(shape);
      }
    } catch (const Error& error) {
      row.failure = error.what();
    }
  }
  return row;
}

/// They are long enough for several blocks.
CheckResult check_vector_scans(const Device& device) {
  CheckResult row{"scans of vectors"};
  Random random({}, 0);
  const std::string_view name = name_of(&device);
  for (int i = 0; i < 12; ++i) {
    const DType dtype = std::array{DType::kInt32, DType::kInt64, DType::kFloat32}[i % 3];
    if (dtype == DType::kFloat32 && !device.info().exact_floats) {
      ++row.refused;
      continue;
    }
    Image values({1, 1 + random.below(60'000), 1, dtype, Layout::kVector});
    Image heads({1, values.shape().width, 1, DType::kUint8, Layout::kVector});
    for (int64_t x = 0; x < values.shape().width; ++x) {
      // As floats, these are ordinary numbers.
      const uint64_t bits = (random.bits() & ~uint64_t{0x4000'0000}) | 0x3800'0000;
      std::memcpy(values.data() + x * size_of(dtype), &bits, size_of(dtype));
      heads.data()[x] = static_cast<std::byte>(random.below(5000) == 0);
    }
    const Scan op{i >= 6};
    const auto on = [&](std::string_view where) {
      return i % 2 == 0 ? scan(values, op, where) : scan(values, heads, op, where);
    };
    ++row.cases;
    try {
      if (!same_bytes(on(name), on("cpu"))) {
        row.failure = "different bytes for " + describe(values.shape());
      }
    } catch (const Error& error) {
      row.failure = error.what();
    }
  }
  return row;
}

CheckResult check_halftone_quality(const Device& device) {
  CheckResult row{"halftone_quality"};
  Random random({}, 0);
  for (int i = 0; i < 8; ++i) {
    if (!device.has_doubles()) {
      ++row.refused;
      continue;
    }
    const Shape shape{10 + any_side(random), 10 + any_side(random), 1 + i % 4,
                      static_cast<DType>(i / 4)};
    const Image pixels = any_image(shape, random);
    ImageView image = pixels;
    image.alpha = shape.channels % 2 == 0;
    const Image dots = halftone(image);
    ++row.cases;
    try {
      if (halftone_quality(image, dots, name_of(&device)) != halftone_quality(image, dots)) {
        row.failure = "different figures for " + describe(shape);
      }
    } catch (const Error& error) {
      row.failure = error.what();
    }
  }
  return row;
}

/// The graph has edges of no weight, and vertices that are out of reach.
CheckResult check_paths(const Device& device) {
  CheckResult row{"shortest paths"};
  Random random({}, 0);
  const std::string name(name_of(&device));
  for (int i = 0; i < 4; ++i) {
    const Image costs = any_image({any_side(random), any_side(random), 1, DType::kFloat32}, random);
    const int64_t count = 1 + random.below(5000);
    std::vector<float> data(3 * count);
    std::vector<int32_t> indices(3 * count);
    std::vector<int64_t> indptr(count + 1);
    for (float& weight : data) weight = static_cast<float>(random.below(50)) / 7;
    for (int32_t& to : indices) to = static_cast<int32_t>(random.below(count));
    for (int64_t vertex = 0; vertex <= count; ++vertex) indptr[vertex] = 3 * vertex;
    const Graph graph(data, indices, indptr);
    const std::array<int64_t, 3> sources{0, count / 2, count - 1};
    const std::array<std::array<int64_t, 2>, 1> corner{};
    const double limit = i % 2 == 0 ? 20 : PathOptions{}.limit;
    ++row.cases;
    try {
      if (!same_bytes(shortest_paths(graph, sources, {limit, false, name}).distances,
                      shortest_paths(graph, sources, {limit}).distances) ||
          !same_bytes(geodesic_distance(costs, corner, {limit, name}),
                      geodesic_distance(costs, corner, {limit}))) {
        row.failure = fmt::format("different distances in case {}", i);
      }
    } catch (const Error& error) {
      row.failure = error.what();
    }
  }
  return row;
}

}  // namespace pixlane::detail
