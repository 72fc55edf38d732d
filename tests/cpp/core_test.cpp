#include <algorithm>

#include "core/buffer.h"
#include "core/os/machine.h"
#include "core/random.h"
#include "core/text.h"
#include "core/views.h"
#include "support.h"

namespace pixlane::test {
namespace {

using namespace detail;

TEST(Cut, ComposesLikeTheViewsItMakes) {
  Dice dice(3);
  const Image image = noise({9, 13, 2}, dice);
  const auto any_cut = [&](const Shape& shape) {
    const int64_t height = dice.between(1, shape.height);
    const int64_t width = dice.between(1, shape.width);
    return Cut{{dice.between(0, shape.height - height), dice.between(0, shape.width - width),
                height, width},
               dice.one_in(2),
               dice.one_in(2),
               dice.one_in(2)};
  };
  for (int i = 0; i < 500; ++i) {
    const Cut first = any_cut(image.shape());
    const Cut second = any_cut(first.shape(image.shape()));
    ASSERT_TRUE(same_pixels(cut_view(image.view(), first.then(second)),
                            cut_view(cut_view(image.view(), first), second)));
  }
}

TEST(Views, HalvesOfOneCanvasDoNotOverlap) {
  const Image canvas({10, 20, 3});
  const auto part = [&](int64_t top, int64_t left) {
    return cut_view(canvas.view(), {{top, left, 5, 10}});
  };
  EXPECT_FALSE(overlap(part(0, 0), part(0, 10)));
  EXPECT_FALSE(overlap(part(0, 0), part(5, 0)));
  EXPECT_FALSE(overlap(part(2, 10), part(0, 0)));
  EXPECT_TRUE(overlap(part(0, 0), part(4, 9)));
  EXPECT_TRUE(overlap(part(4, 9), part(0, 0)));
}

TEST(Shape, RefusesSizesThatOverflow) {
  EXPECT_EQ((Shape{70'000, 70'000, 3}.bytes()), 14'700'000'000);
  EXPECT_THROW(Image({int64_t{1} << 40, int64_t{1} << 40}), LimitError);
  EXPECT_THROW(Image({int64_t{1} << 28, int64_t{1} << 28}), LimitError);
  EXPECT_THROW(Image({-1, 1}), InvalidArgument);
}

TEST(Buffer, IsAlignedAndReused) {
  for (const int64_t bytes : {1, 100, 40'000, 3'000'000}) {
    const Buffer buffer(bytes);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(buffer.data()) % 64, 0U);
    EXPECT_GE(buffer.capacity(), bytes);
  }
  Buffer(7'000'000).data()[5] = std::byte{42};  // Fresh pages would be zero.
  EXPECT_EQ(Buffer(6'900'000).data()[5], std::byte{42});
}

TEST(Buffer, ThePoolIsBounded) {
  {
    std::vector<Buffer> buffers;
    buffers.reserve(20);
    for (int i = 0; i < 20; ++i) buffers.emplace_back(kMaxIdleBytes / 8);
  }
  EXPECT_LE(idle_pool_bytes(), kMaxIdleBytes);
  EXPECT_GE(idle_pool_bytes(), kMaxIdleBytes / 2);
}

// From NumPy: Philox(counter=[0, 2, 3, 4], key=[5, 6]).random_raw(4), which counts before it draws.
TEST(Random, IsPhilox) {
  EXPECT_THAT(philox({1, 2, 3, 4}, {5, 6}),
              testing::ElementsAre(0xA39B5519339FE354U, 0xACEB1228EFC25196U, 0xA0A2E3C25AA5F4FCU,
                                   0x8D0CFA9332720DFU));
}

TEST(Random, EachPartOfTheKeyMatters) {
  std::vector<uint64_t> draws{Random({}, 0).bits(),           Random({}, 1).bits(),
                              Random({.seed = 1}, 0).bits(),  Random({.stream = 1}, 0).bits(),
                              Random({.epoch = 1}, 0).bits(), Random({.index = 1}, 0).bits()};
  Random one({}, 0);
  one.bits();
  for (int i = 0; i < 20; ++i) draws.push_back(one.bits());
  std::ranges::sort(draws);
  EXPECT_EQ(std::ranges::adjacent_find(draws), draws.end());
}

TEST(Cgroup, ReadsTheTightestQuotaOfVersion2) {
  const TemporaryFolder root;
  root.put("proc/self/cgroup", "0::/jobs/mine\n");
  root.put("sys/fs/cgroup/jobs/mine/cpu.max", "max 100000\n");
  EXPECT_EQ(cgroup_quota(root / ""), std::nullopt);
  root.put("sys/fs/cgroup/cpu.max", "6400000 100000\n");
  root.put("sys/fs/cgroup/jobs/cpu.max", "200000 100000\n");
  EXPECT_EQ(cgroup_quota(root / ""), 2);
  root.put("sys/fs/cgroup/jobs/mine/cpu.max", "50000 100000\n");
  EXPECT_EQ(cgroup_quota(root / ""), 1);
}

TEST(Cgroup, ReadsVersion1AsAContainerSeesIt) {
  const TemporaryFolder root;
  root.put("proc/self/cgroup", "5:cpuset:/docker/abc\n4:cpu,cpuacct:/docker/abc\nnonsense\n");
  root.put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  root.put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(cgroup_quota(root / ""), std::nullopt);
  root.put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "250000\n");
  EXPECT_EQ(cgroup_quota(root / ""), 3);
}

TEST(Cgroup, ReadsTheMemoryLimit) {
  const TemporaryFolder root;
  root.put("proc/self/cgroup", "0::/job\n");
  root.put("sys/fs/cgroup/job/memory.max", "max\n");
  EXPECT_EQ(cgroup_memory(root / ""), std::nullopt);
  root.put("sys/fs/cgroup/memory.max", "8589934592\n");
  EXPECT_EQ(cgroup_memory(root / ""), int64_t{8} << 30);
}

TEST(Text, SuggestsOnlyWhatIsClose) {
  const std::vector<std::string_view> names{"resize", "center_crop", "grayscale", "crop"};
  EXPECT_EQ(closest("reszie", names), "resize");
  EXPECT_EQ(closest("CentreCrop", names), "center_crop");
  EXPECT_EQ(closest("gray", names), "grayscale");
  EXPECT_EQ(closest("sharpen", names), "");
  EXPECT_EQ(suggest("zzz", names), "choose from resize, center_crop, grayscale or crop");
}

}  // namespace
}  // namespace pixlane::test
