// Our JPEG decoder, on every instruction set, against libjpeg-turbo.
#include "codecs/jpeg/decoder.h"
#include "codecs/jpeg/lanes.h"
#include "codecs/jpeg/libjpeg.h"
#include "core/buffer.h"
#include "jpeg_cases.h"

namespace pixlane::test {
namespace {

using namespace detail;
using namespace std::string_literals;

/// Decodes by both, requires the same outcome, and returns whether our decoder made the pixels.
bool is_ours(std::string_view file, std::optional<JpegRequest> request = {}, bool partial = false) {
  const MemorySource source(as_bytes(file));
  const auto ours = kJpeg.open(source, {.partial = partial});
  const auto theirs = open_by_libjpeg(as_bytes(file), {.partial = partial});
  if (!request) request = {Rect::of(ours->shape())};
  const JpegOutcome outcome = outcome_of(*ours, *request);
  const JpegOutcome expected = outcome_of(*theirs, *request);
  EXPECT_EQ(outcome.refusal, expected.refusal);
  EXPECT_EQ(outcome.rest, expected.rest);
  EXPECT_TRUE(outcome.pixels == expected.pixels) << "the pixels differ";
  return outcome.are_pixels_ours;
}

jpeg::Picture picture_of(std::string_view file) {
  std::optional<jpeg::Picture> picture = jpeg::ordinary_picture(as_bytes(file));
  if (!picture) throw std::logic_error("the file is not ordinary");
  return *picture;
}

class Jpeg : public testing::TestWithParam<Isa> {
 protected:
  void SetUp() override {
    if (std::ranges::count(available_isas(), GetParam()) == 0) {
      GTEST_SKIP() << "this processor or build lacks " << name_of(GetParam());
    }
    scope_.emplace(GetParam());
  }

 private:
  std::optional<IsaScope> scope_;
};

INSTANTIATE_TEST_SUITE_P(On, Jpeg,
                         testing::Values(Isa::kReference, Isa::kPortable, Isa::kNeon, Isa::kSse4,
                                         Isa::kAvx2, Isa::kAvx512),
                         [](const auto& info) { return std::string(name_of(info.param)); });

TEST_P(Jpeg, RandomEncodingsTakeOurDecoderAndGiveLibjpegsBytes) {
  Dice dice(18);
  for (int i = 0; i < 600 && !HasFailure(); ++i) {
    SCOPED_TRACE(i);
    const Shape shape = i % 12 == 0 ? Shape{dice.between(200, 500), dice.between(200, 700), 3}
                                    : Shape{dice.side(300), dice.side(300), dice.pick({1, 3, 3})};
    const std::string file = jpeg_of(any_picture(shape, dice), any_settings(shape.channels, dice));
    EXPECT_TRUE(is_ours(file));
    for (int crop = 0; crop < 3; ++crop) EXPECT_TRUE(is_ours(file, any_request(shape, dice)));
  }
}

TEST_P(Jpeg, TheLongestSidesWork) {
  Dice dice(19);
  for (const Shape& shape : {Shape{3, 65500, 3}, Shape{65500, 5, 3}}) {
    const Image image = noise(shape, dice);
    for (const bool progressive : {false, true}) {
      EXPECT_TRUE(is_ours(jpeg_of(image, {.luma_factors = {2, 2}, .progressive = progressive})));
    }
  }
}

TEST_P(Jpeg, ThreadsChangeNothing) {
  Dice dice(20);
  const Shape shape{900, 1300, 3};
  for (int i = 0; i < 4; ++i) {
    JpegSettings settings{.luma_factors = {1 + i % 2, 1 + i % 2}, .progressive = i == 3};
    settings.restart_interval = i == 2 ? 7 : 0;
    const int64_t band = 90 + 60 * i;
    std::string file = jpeg_of(
        painted(shape, [&](int64_t y, int64_t x,
                           int64_t c) { return y / band % 2 == 0 ? x * c : dice.between(0, 99); }),
        settings);
    const jpeg::Picture picture = picture_of(file);
    EXPECT_EQ(jpeg::RegionDecoder(picture, Rect::of(shape), 2).useful_threads(), 2);
    EXPECT_TRUE(is_ours(file, JpegRequest{.needed = Rect::of(shape), .threads = 2}));
    EXPECT_TRUE(is_ours(file, JpegRequest{.needed = {49, 33, 799, 1250}, .threads = 8}));
    file.erase(file.size() * 2 / 3, 3000);
    EXPECT_FALSE(is_ours(file, JpegRequest{.needed = Rect::of(shape), .threads = 3}, i % 2 == 0));
  }
}

TEST_P(Jpeg, DamageGivesLibjpegsPixelsOrItsRefusal) {
  Dice dice(21);
  int handed_over = 0;
  for (int i = 0; i < 150 && !HasFailure(); ++i) {
    const Shape shape{dice.side(400), dice.side(400), dice.pick({1, 3, 3})};
    const std::string sound = jpeg_of(any_picture(shape, dice), any_settings(shape.channels, dice));
    const auto first = static_cast<int64_t>(sound.find("\xFF\xDA")) + 14;
    for (int j = 0; j < 12 && first < std::ssize(sound) - 2; ++j) {
      SCOPED_TRACE(100 * i + j);
      const std::string file = with_any_damage(sound, dice);
      handed_over += is_ours(file, std::nullopt, j % 2 == 0) ? 0 : 1;
      is_ours(file, any_request(shape, dice), j % 3 == 0);
    }
  }
  EXPECT_GT(handed_over, 700);
}

TEST_P(Jpeg, BlocksPastTheKernelsLimitsGiveLibjpegsBytes) {
  Dice dice(22);
  const Image image = noise({40, 100}, dice);
  std::array<int, 2> outcomes{};
  for (int factor = 1; factor < 256; factor += 1 + factor / 4) {
    // The coefficients were divided by 1, and will be multiplied by more.
    std::string file = jpeg_of(image, {.quality = 100});
    file.replace(file.find("\xFF\xDB") + 5, 64, 64, static_cast<char>(factor));
    ++outcomes[is_ours(file) ? 1 : 0];
  }
  EXPECT_THAT(outcomes, testing::Each(testing::Gt(3)));
}

TEST_P(Jpeg, BarsOfBlackAndWhiteAreOrdinary) {
  const Image lines = painted({2048, 1}, [](int64_t y, int64_t /*x*/, int64_t /*c*/) {
    return (y / 8 >> y % 8 & 1) * 255;
  });
  const Image bars = Pipeline({Resize{{2048, 70}, Filter::kNearest}})(lines.view());
  for (const int quality : {1, 30, 100}) {
    EXPECT_TRUE(is_ours(jpeg_of(bars, {.quality = quality})));
    EXPECT_TRUE(is_ours(jpeg_of(transpose(bars), {.quality = quality})));
  }
}

TEST_P(Jpeg, DamageJustBelowARegionIsMetWhereLibjpegMeetsIt) {
  Dice dice(25);
  for (const int channels : {1, 3}) {
    const Image image = noise({64, 48, channels}, dice);
    std::string file = jpeg_of(image, {.luma_factors = {2, 2}});
    file.erase(file.size() * 5 / 8, file.size() * 3 / 8 - 2);
    for (int64_t height = 1; height <= 64; ++height) is_ours(file, JpegRequest{{0, 0, height, 48}});
  }
}

TEST_P(Jpeg, EveryPairOfChromaGivesTheReferencesColour) {
  constexpr int64_t kPairs = 1 << 16;
  std::array<std::vector<uint8_t>, 3> planes;
  for (int64_t i = 0; i < kPairs + jpeg::kColourOverread; ++i) {
    planes[1].push_back(static_cast<uint8_t>(i));
    planes[2].push_back(static_cast<uint8_t>(i >> 8));
  }
  const Buffer scratch(jpeg::colour_scratch_bytes(kPairs));
  for (const uint8_t luma : {0, 128, 255}) {
    planes[0].assign(planes[1].size(), luma);
    const std::array<const uint8_t*, 2> chroma{planes[1].data(), planes[2].data()};
    const jpeg::ColourRow row{
        .width = kPairs, .luma = planes[0].data(), .near = chroma, .far = chroma};
    std::vector<uint8_t> made(3 * kPairs);
    std::vector<uint8_t> expected(3 * kPairs);
    jpeg::convert_row(row, made.data(), scratch.data());
    jpeg::convert_row_reference(row, expected.data());
    EXPECT_TRUE(made == expected);
  }
}

/// Every block is the same, so a lane that starts in the wrong block of an MCU stays there, as the
/// first half shows. The whole decode starts about 30 lanes, and two in three are in a wrong block.
TEST_P(Jpeg, LanesThatNeverFallIntoStepAreLeftOut) {
  const Image tiles = painted({640, 640, 3}, [](int64_t y, int64_t x, int64_t /*c*/) {
    return y % 8 * 19 + x % 8 * x % 8 * 11;
  });
  const std::string file = jpeg_of(tiles, {.quality = 95, .as_rgb = true});
  const jpeg::Picture picture = picture_of(file);
  jpeg::Lanes lanes(picture);
  lanes.fill_window({}, 20000);
  lanes.run({0, 0, 0, 0}, {1, 1, 1, 1});
  lanes.run_to_value(0, 5 * lanes.mcu_values());
  const int64_t second_block = lanes.retrace(0, 4 * lanes.mcu_values() + 63).bit;
  lanes.run({0, second_block, 0, 0}, {50000, 50000, 0, 0});
  for (const jpeg::Place& mark : lanes.trail(1).first(lanes.trail(1).size() - 1)) {
    lanes.retrace(0, lanes.mcu_values() - 1);
    ASSERT_TRUE(lanes.run_to_bit(0, mark.bit));
    ASSERT_NE((lanes.place(0).at - mark.at) % lanes.mcu_values(), 0);
  }
  EXPECT_TRUE(is_ours(file));
  EXPECT_TRUE(is_ours(file, JpegRequest{{301, 77, 200, 500}}));
}

TEST_P(Jpeg, SharedFilesTakeOurDecoderUnlessTheyAreRare) {
  std::vector<std::filesystem::path> files;
  for (const char* folder : {"formats/jpeg", "imagenet", "photos", "cameras"}) {
    std::ranges::copy(shared_files(folder), std::back_inserter(files));
  }
  if (files.empty()) GTEST_SKIP() << "the shared test data is absent";
  std::vector<std::string> rare;
  for (const auto& path : files) {
    InputFile input(path);
    const std::string_view file = as_text(input.all());
    const std::string name = path.stem();
    // libjpeg-turbo opens neither of these two.
    if (name == "mozjpeg_testorig12" || name == "suite_lossless_32x32x8_grayscale") continue;
    if (file.starts_with(kJpeg.signatures[0]) && !is_ours(file)) rare.push_back(name);
  }
  EXPECT_THAT(rare,
              testing::UnorderedElementsAre(
                  // Arithmetic coding, four components, other sampling, and no Huffman tables.
                  "mozjpeg_testimgari", "suite_progarith_32x32x8_ycbcr", "pillow_pil_sample_cmyk",
                  "suite_baseline_32x32x8_cmyk_interleaved", "suite_progressive_32x32x8_cmyk",
                  "zune_cymk", "zune_four_components", "kodak23_411", "zune_fox410",
                  "suite_baseline_32x32x8_ycbcr_2x2_2x1_1x2_interleaved", "zune_weird_sampling_2",
                  "zune_mjpeg_huffman"));
}

TEST(JpegHabits, ThatEncodersHaveAreOrdinary) {
  Dice dice(23);
  const Shape shape{100, 120, 3};
  const std::string file = jpeg_of(noise(shape, dice), {.restart_interval = 4});
  const size_t restart = file.find("\xFF\xD3");
  EXPECT_TRUE(is_ours(file + "a trailer, or another picture"));
  EXPECT_TRUE(is_ours(std::string(file).insert(restart, "\xFF\xFF")));
  EXPECT_TRUE(is_ours(std::string(file).insert(file.size() - 2, "\xFF\xFF")));
  EXPECT_TRUE(is_ours(std::string(file).insert(file.size() - 2, 9, '\0')));
}

TEST(JpegEnd, IsExaminedAsByLibjpeg) {
  Dice dice(26);
  for (const int64_t side : {8, 80}) {
    for (const bool progressive : {false, true}) {
      const std::string file = jpeg_of(noise({side, side}, dice), {.progressive = progressive});
      const std::string last_header = file.substr(file.rfind("\xFF\xDA"), 10);
      for (const std::string& added :
           {"junk"s, "\xFF\xD0"s, "\xFF\xFE\0\2"s, last_header, "\xFF\xD8"s, "\xFF\xFF\0\0\2"s}) {
        is_ours(std::string(file).insert(file.size() - 2, added));
      }
    }
  }
}

TEST(JpegMemory, AtItsLeastDoesNotGrowWithHeight) {
  for (const bool progressive : {false, true}) {
    std::vector<int64_t> least;
    for (const int64_t height : {1000, 3000}) {
      const Image image =
          painted({height, 600, 3}, [](int64_t y, int64_t x, int64_t /*c*/) { return x ^ y; });
      const std::string file = jpeg_of(image, {.progressive = progressive});
      const MemorySource source(as_bytes(file));
      const auto decoder = kJpeg.open(source, {.frugal = true});
      const JpegRequest request{{3, 5, height - 3, 500}, 7};
      least.push_back(decoder->holding(request.needed).least_bytes);
      decoder->hold_least();
      EXPECT_TRUE(outcome_of(*decoder, request).pixels ==
                  outcome_of(*open_by_libjpeg(as_bytes(file), {}), request).pixels);
    }
    EXPECT_GT(least[0], 0);
    EXPECT_EQ(least[0], least[1]);
  }
}

}  // namespace
}  // namespace pixlane::test
