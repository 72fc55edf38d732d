#include "codecs/codec.h"
#include "codecs/exif.h"
#include "support.h"

namespace pixlane::test {
namespace {

using namespace detail;
using namespace std::string_literals;

/// Random regions, alone and under resizes that skip rows, must equal the same from the whole.
void compare_regions(const Source& source, Dice& dice, int regions) {
  const Decode decode{.mode = dice.pick({Mode::kRgb, Mode::kRgb, Mode::kGray, Mode::kRgba})};
  const Image whole = oracle(Pipeline({decode}), source);
  for (int i = 0; i < regions; ++i) {
    const Shape& shape = whole.shape();
    const int64_t height = std::min(dice.side(400), shape.height);
    const int64_t width = std::min(dice.side(400), shape.width);
    const auto place = [&](int64_t spare) {
      return dice.one_in(5) ? spare : dice.between(0, spare);
    };
    std::vector<Step> steps{
        decode, Crop{place(shape.height - height), place(shape.width - width), height, width}};
    if (dice.one_in(4)) {
      steps.emplace_back(Flip{dice.pick({Direction::kHorizontal, Direction::kVertical})});
    }
    if (dice.one_in(3)) {
      steps.emplace_back(Resize{{dice.side(30), dice.side(30)},
                                dice.pick({Filter::kNearest, Filter::kBilinear}),
                                dice.pick({Compat::kPillow, Compat::kOpencv})});
    }
    if (dice.one_in(5)) {
      steps.emplace_back(Pad{20, 20, 1, 1, static_cast<Border>(dice.between(0, 3))});
    }
    const Pipeline pipeline(steps, {.seed = 0});
    ASSERT_TRUE(same_pixels(pipeline(source), pipeline(whole.view()))) << pipeline.to_json();
  }
}

TEST(Regions, OfOurOwnFiles) {
  Dice dice(5);
  for (int i = 0; i < 60 && !HasFailure(); ++i) {
    const Image image = noise({dice.side(), dice.side(), dice.pick({1, 3})}, dice);
    const auto bytes = encoded(
        *dice.pick({&kJpeg, &kJpeg, &kJpeg, &kPng, &kWebp, &kTiff, &kBmp, &kPnm, &kNpy}), image);
    compare_regions(std::span(bytes), dice, 30);
  }
}

TEST(Regions, OfEverySubsamplingAndOrientation) {
  auto files = shared_files("formats/jpeg");
  if (files.empty()) GTEST_SKIP() << "the shared test data is absent";
  for (const std::string kind : {"png", "webp", "tiff", "bmp", "pnm", "gif"}) {
    std::ranges::copy(shared_files("formats/" + kind), std::back_inserter(files));
  }
  Dice dice(6);
  for (const auto& file : files) {
    // The one is refused, and the other has no 8-bit form.
    if (file.stem() == "mozjpeg_testorig12" || file.stem() == "imagetiff_int16") continue;
    SCOPED_TRACE(file.native());
    const FileInfo header = info(file);
    const int64_t pixels = header.height * header.width;
    if (pixels < 8'000'000) compare_regions(file, dice, pixels > 500'000 ? 12 : 100);
  }
}

TEST(Truncation, IsSeenAtEveryLengthEvenBelowTheRegion) {
  Dice dice(7);
  const Image image = noise({40, 24, 3}, dice);
  const Pipeline corner({Crop{0, 0, 2, 2}});
  for (const auto& [codec, end_marker] : {std::pair{&kJpeg, 2U}, std::pair{&kPng, 12U}}) {
    const auto bytes = encoded(*codec, image);
    for (size_t length = 1; length < bytes.size() - end_marker; ++length) {
      ASSERT_THAT([&] { corner(std::span(bytes).first(length)); }, throws<DecodeError>("truncated"))
          << codec->name << " of " << length << " bytes";
    }
    EXPECT_TRUE(same_pixels(read(std::span(bytes).first(bytes.size() - end_marker)),
                            read(std::span(bytes))));
  }
}

TEST(Exif, ReadsBothByteOrdersAndSurvivesDamage) {
  const std::string big = "Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0"s;
  const std::string little = "II*\0\x08\0\0\0\x01\0\x12\x01\x04\0\x01\0\0\0\x08\0\0\0"s;
  EXPECT_EQ(exif_orientation(as_bytes(big)), 6);
  EXPECT_EQ(exif_orientation(as_bytes(little)), 8);
  for (size_t length = 0; length < little.size(); ++length) {
    EXPECT_EQ(exif_orientation(as_bytes(little.substr(0, length))), 1);
  }
  EXPECT_EQ(exif_orientation(as_bytes("MM\0*\xFF\xFF\xFF\xFF"s)), 1);
}

}  // namespace
}  // namespace pixlane::test
