// What the encoders do with metadata that the chain would have converted before it reached them.
#include "codecs/codec.h"
#include "codecs/colour_spaces.h"
#include "support.h"

namespace pixlane::test {
namespace {

using namespace detail;

Metadata written_and_read(const Codec& codec, const Metadata& metadata) {
  const std::array<uint8_t, 12> pixels{};
  const std::vector<std::byte> file =
      codec.encode({pixels.data(), {2, 2, channels_of(metadata.channels.model)}}, metadata, {});
  const MemorySource source(file);
  return codec.open(source, {})->metadata();
}

TEST(Encoders, KeepAProfile) {
  Metadata metadata{Channels::usual(3)};
  metadata.profile = profile_from_code_points(ColourModel::kRgb, 12, 13);
  ASSERT_FALSE(metadata.profile.empty());
  for (const Codec* codec : {&kJpeg, &kPng, &kWebp, &kBmp}) {
    EXPECT_EQ(written_and_read(*codec, metadata).profile, metadata.profile) << codec->name;
  }
}

TEST(Encoders, WithoutGrayGiveAGrayProfileItsRgbForm) {
  Metadata metadata{Channels::usual(1)};
  metadata.profile = profile_from_gamma(ColourModel::kGray, 1.75, {});
  for (const Codec* codec : {&kWebp, &kBmp}) {
    EXPECT_EQ(written_and_read(*codec, metadata).profile,
              profile_from_gamma(ColourModel::kRgb, 1.75, {}))
        << codec->name;
  }
}

TEST(Encoders, KeepThePixelsShapeWhereTheResolutionHasNoUnit) {
  const Metadata metadata{.channels = Channels::usual(3), .resolution = {2, 1}, .unit = 1};
  for (const Codec* codec : {&kJpeg, &kPng}) {
    const Metadata found = written_and_read(*codec, metadata);
    EXPECT_EQ(found.resolution, metadata.resolution) << codec->name;
    EXPECT_EQ(found.unit, 1) << codec->name;
  }
}

}  // namespace
}  // namespace pixlane::test
