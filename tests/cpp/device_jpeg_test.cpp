// Decoding JPEG on devices, against the CPU; and how a batch is shared between the two.
#include "conformance.h"
#include "device/device.h"
#include "devices.h"
#include "exec/decode_share.h"
#include "jpeg_cases.h"
#include "pipeline/sample_driver.h"

namespace pixlane::test {
namespace {

using namespace detail;
using namespace std::string_literals;

/// Requires the CPU's pixels or its error, and returns whether the device made the pixels.
bool is_decoded_on(Device* device, std::string_view file, std::optional<Rect> region = {}) {
  std::vector<Step> steps{Decode{.mode = Mode::kNative, .orient = false}};
  if (region) steps.emplace_back(Crop{region->top, region->left, region->height, region->width});
  bool is_devices = false;
  const auto outcome_on = [&](Device* where) -> std::string {
    try {
      Image pixels;
      SampleDriver driver(steps, {.device = where, .threads = 1, .side = DecodeSide::kDevice});
      is_devices = driver.run_and_finish({as_bytes(file)},
                                         [&](const ResultInfo&) { return Placement{&pixels}; });
      return {reinterpret_cast<const char*>(pixels.data()),
              static_cast<size_t>(pixels.shape().bytes())};
    } catch (const DecodeError& error) {
      return error.what();
    }
  };
  const std::string expected = outcome_on(nullptr);
  EXPECT_TRUE(outcome_on(device) == expected) << "the outcomes differ";
  return is_devices;
}

JpegSettings any_baseline(int channels, Dice& dice) {
  JpegSettings settings = any_settings(channels, dice);
  settings.progressive = false;
  settings.scans.clear();
  return settings;
}

/// Changes a byte of the scan or of the tables, or else does as `with_any_damage` does.
std::string with_any_change(std::string file, Dice& dice) {
  if (dice.one_in(2)) return with_any_damage(std::move(file), dice);
  const auto first = static_cast<int64_t>(file.find(dice.one_in(3) ? "\xFF\xC4" : "\xFF\xDA"));
  char& byte = file[dice.between(first + 4, std::ssize(file) - 3)];
  byte = static_cast<char>(byte ^ 1 << dice.between(0, 7));
  return file;
}

class DeviceJpeg : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const Present present = devices_of(GetParam());
    if (present.devices.empty()) GTEST_SKIP() << present.reason;
    device = present.devices.front();
  }

  Device* device = nullptr;
};

INSTANTIATE_TEST_SUITE_P(Every, DeviceJpeg, testing::Values("cuda", "opencl"),
                         [](const auto& info) { return info.param; });

TEST_P(DeviceJpeg, RandomEncodingsGiveTheCpusBytes) {
  Dice dice(18);
  int left = 0;
  for (int i = 0; i < 300 && !HasFailure(); ++i) {
    SCOPED_TRACE(i);
    const Shape shape = i % 12 == 0 ? Shape{dice.between(200, 500), dice.between(200, 700), 3}
                                    : Shape{dice.side(300), dice.side(300), dice.pick({1, 3, 3})};
    const std::string file = jpeg_of(any_picture(shape, dice), any_baseline(shape.channels, dice));
    const bool is_whole_decoded = is_decoded_on(device, file);
    left += is_whole_decoded ? 0 : 1;
    EXPECT_TRUE(is_decoded_on(device, file, any_request(shape, dice).needed) || !is_whole_decoded);
  }
  // Noise at the highest quality seldom ends a block early, and so may never fall into step.
  EXPECT_LT(left, 15);
  RecordProperty("left", left);
}

TEST_P(DeviceJpeg, DamageGivesTheCpusPixelsOrItsError) {
  Dice dice(21);
  std::array<int, 2> sides{};
  for (int i = 0; i < 100 && !HasFailure(); ++i) {
    const Shape shape{dice.side(200), dice.side(200), dice.pick({1, 3, 3})};
    const std::string sound = jpeg_of(any_picture(shape, dice), any_baseline(shape.channels, dice));
    for (int j = 0; j < 8; ++j) {
      SCOPED_TRACE(100 * i + j);
      const auto region =
          j % 2 == 0 ? std::optional(any_request(shape, dice).needed) : std::nullopt;
      ++sides[is_decoded_on(device, with_any_change(sound, dice), region) ? 1 : 0];
    }
  }
  EXPECT_THAT(sides, testing::Each(testing::Gt(100)));
}

TEST_P(DeviceJpeg, DamageJustBelowARegionIsMetWhereTheCpuMeetsIt) {
  Dice dice(25);
  for (const int channels : {1, 3}) {
    std::string file = jpeg_of(noise({64, 48, channels}, dice), {.luma_factors = {2, 2}});
    file.erase(file.size() * 5 / 8, file.size() * 3 / 8 - 2);
    for (int64_t height = 1; height <= 64; ++height) {
      const bool is_decoded = is_decoded_on(device, file, Rect{0, 0, height, 48});
      EXPECT_TRUE(is_decoded ? height < 64 : height > 8);
    }
  }
}

TEST_P(DeviceJpeg, TakesEncodersHabitsAndTheLongestSides) {
  Dice dice(23);
  const std::string file = jpeg_of(noise({100, 120, 3}, dice), {.restart_interval = 4});
  EXPECT_TRUE(is_decoded_on(device, file + "a trailer, with \xFF\xD0 and \xFF\xD5 in it"));
  EXPECT_TRUE(is_decoded_on(device, std::string(file).insert(file.find("\xFF\xD3"), "\xFF\xFF")));
  EXPECT_TRUE(is_decoded_on(device, std::string(file).insert(file.size() - 2, "\xFF\xFF")));
  EXPECT_TRUE(is_decoded_on(device, std::string(file).insert(file.size() - 2, 9, '\0')));
  for (const Shape& shape : {Shape{3, 65500, 3}, Shape{65500, 5, 3}}) {
    EXPECT_TRUE(is_decoded_on(device, jpeg_of(noise(shape, dice), {.luma_factors = {2, 2}})));
  }
  // Its three components have the same tables, so nothing shows where an MCU starts.
  EXPECT_TRUE(is_decoded_on(device, jpeg_of(noise({300, 400, 3}, dice), {.as_rgb = true})));
}

/// A wrong guess never falls into step in these, since their bits repeat.
TEST_P(DeviceJpeg, TakesWideFlatAreas) {
  Dice dice(29);
  for (const int channels : {1, 3}) {
    const Pipeline on_white(
        {Pad{.top = 20, .bottom = 700, .left = 900, .right = 800, .fill = 255}});
    const Image image = on_white(noise({90, 110, channels}, dice));
    for (const JpegSettings& settings :
         {JpegSettings{.luma_factors = {1, 1}}, JpegSettings{.luma_factors = {2, 1}},
          JpegSettings{.luma_factors = {2, 2}}}) {
      EXPECT_TRUE(is_decoded_on(device, jpeg_of(image, settings)));
    }
  }
}

/// A thread then joins the totals of several earlier tiles.
TEST_P(DeviceJpeg, TakesMoreTilesThanSlots) {
  Dice dice(27);
  const std::string file = jpeg_of(noise({1400, 1300, 3}, dice), {.quality = 90});
  ASSERT_GT(file.size(), size_t{1} << 20);
  EXPECT_TRUE(is_decoded_on(device, file, Rect{1300, 1200, 100, 100}));
}

TEST_P(DeviceJpeg, LeavesTheRestToTheCpu) {
  Dice dice(22);
  const Image image = noise({40, 100, 3}, dice);
  EXPECT_FALSE(is_decoded_on(device, jpeg_of(image, {.progressive = true})));
  EXPECT_FALSE(is_decoded_on(device, jpeg_of(image, {.scans = {{{0, 2}}, {{1}}}})));
  EXPECT_FALSE(is_decoded_on(device, jpeg_of(image, {.luma_factors = {4, 1}})));
  // These coefficients were divided by 1, and will be multiplied by so much that they overflow.
  std::string file = jpeg_of(image, {.quality = 100});
  file.replace(file.find("\xFF\xDB") + 5, 64, 64, '\xFF');
  EXPECT_FALSE(is_decoded_on(device, file));
  // Data that imitates the gap of a restart marker, in place of one.
  file = jpeg_of(image, {.restart_interval = 9});
  file.replace(file.find("\xFF\xD0"), 2, "\xFF\0\xFF\0\xFF\0\xFF\0\xFF\0\xFF\0\xFE"s);
  EXPECT_FALSE(is_decoded_on(device, file));
}

TEST_P(Conformance, EveryKernelOfJpeg) {
  if (devices.front() == nullptr) return;
  Dice dice(1);
  const Image image = noise({19, 37, 3}, dice);
  for (Device* device : devices) {
    EXPECT_TRUE(
        is_decoded_on(device, jpeg_of(image, {.luma_factors = {2, 2}}), Rect{3, 17, 16, 19}));
    EXPECT_TRUE(is_decoded_on(device, jpeg_of(image, {.restart_interval = 2})));
  }
  expect_loaded(jpeg_families());
}

/// It is small enough for Oclgrind, which finds stray accesses and races.
TEST_P(DeviceJpeg, NoChangeLeadsAKernelAstray) {
  device->use_exact_blocks();
  Dice dice(28);
  for (int i = 0; i < 16 && !HasFailure(); ++i) {
    SCOPED_TRACE(i);
    const Shape shape{dice.between(20, 50), dice.between(20, 50), dice.pick({1, 3})};
    std::string file = jpeg_of(noise(shape, dice), any_baseline(shape.channels, dice));
    for (int change = 0; change <= i % 4; ++change) file = with_any_change(file, dice);
    is_decoded_on(device, file);
  }
}

/// How many of a batch's files go to a device, which takes so many seconds for each.
int devices_share(double device_seconds, int files, int threads) {
  constexpr int64_t kBytes = 100'000;
  DecodeRates rates;
  rates.note_cpu(1000 * 5e-4, 1000 * kBytes);
  rates.note_device(1000 * device_seconds, 1000 * kBytes);
  DecodeShare share(rates, threads);
  int count = 0;
  for (; count < files && share.suits_device(kBytes, files - count, {}); ++count) {
    share.note_added(kBytes);
  }
  return count;
}

TEST(DecodeShare, GivesEachSideWhatItCanFinishInTheSameTime) {
  EXPECT_NEAR(devices_share(5e-4 / 4, 256, 4), 128, 3);
  EXPECT_NEAR(devices_share(5e-4, 256, 3), 64, 3);
  EXPECT_GT(devices_share(2e-6, 256, 4), 245);
  EXPECT_EQ(devices_share(1, 256, 4), 0);
}

TEST(DecodeShare, GivesALoneFileToTheQuickerSide) {
  const DecodeRates rates;
  EXPECT_FALSE(DecodeShare(rates, 4).suits_device(10'000, 1, {}));
  EXPECT_TRUE(DecodeShare(rates, 4).suits_device(4'000'000, 1, {}));
}

}  // namespace
}  // namespace pixlane::test
