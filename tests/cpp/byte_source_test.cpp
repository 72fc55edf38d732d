// Files that are read in parts must decode exactly as the same bytes do in memory.
#include <fmt/format.h>

#include "codecs/codec.h"
#include "core/hash.h"
#include "support.h"

namespace pixlane::test {
namespace {

using namespace detail;

/// Bytes that can be had only through `read_at`, as those of a large file are.
class CountingSource final : public ByteSource {
 public:
  /// `lost_bytes` are counted in the size, as if the file had shrunk since it was opened.
  explicit CountingSource(ByteSpan bytes, int64_t lost_bytes = 0)
      : bytes_(bytes), lost_bytes_(lost_bytes) {}

  [[nodiscard]] int64_t size() const override { return bytes_.size() + lost_bytes_; }
  [[nodiscard]] int64_t read_at(int64_t offset, std::span<std::byte> to) const override {
    ++reads;
    bytes_read += std::ssize(to);
    return bytes_.read_at(offset, to);
  }
  [[nodiscard]] ByteSpan in_memory() const override { return {}; }

  mutable int64_t reads = 0;
  mutable int64_t bytes_read = 0;

 private:
  MemorySource bytes_;
  int64_t lost_bytes_;
};

/// Describes the header, the pixels and the rest of a file, or the error that it gives.
std::string outcome_of(const Codec& codec, const ByteSource& file, bool partial) try {
  const auto decoder = codec.open(file, {.partial = partial, .native = true, .alpha = true});
  const FileInfo header = decoder->info();
  const size_t profile_bytes = decoder->metadata().profile.size();
  Image image(decoder->shape());
  decoder->start(Rect::of(image.shape()));
  decoder->read(0, image.mutable_view());
  decoder->finish();
  const std::string pixels(reinterpret_cast<const char*>(image.data()), image.shape().bytes());
  return fmt::format("{} {} {} {} {} {} {}", describe(image.shape()), header.depth, header.colour,
                     header.orientation, profile_bytes, hash_of(pixels),
                     partial ? "" : decoder->examine_rest());
} catch (const DecodeError& error) {
  // libtiff words its complaint differently for a file that it has mapped.
  return &codec == &kTiff ? "refused" : error.what();
}

void expect_same_in_parts(ByteSpan bytes) {
  const Codec& codec = codec_for_content(bytes);
  for (const size_t length : {bytes.size(), bytes.size() - 1, bytes.size() * 2 / 3}) {
    if (length < 20) continue;
    for (const bool partial : {false, true}) {
      EXPECT_EQ(outcome_of(codec, CountingSource(bytes.first(length)), partial),
                outcome_of(codec, MemorySource(bytes.first(length)), partial))
          << codec.name << " of " << length << " bytes, partial " << partial;
    }
  }
}

constexpr std::array kWritten{&kJpeg, &kPng, &kWebp, &kTiff, &kBmp, &kPnm, &kNpy};

TEST(ByteSource, OurOwnFilesReadAlikeInParts) {
  Dice dice(1);
  const Image image = noise({300, 211, 3}, dice);
  for (const Codec* codec : kWritten) expect_same_in_parts(encoded(*codec, image));
}

TEST(ByteSource, PublicFilesReadAlikeInParts) {
  if (shared_files("formats/png").empty()) GTEST_SKIP() << "the shared test data is absent";
  for (const std::string kind : {"jpeg", "png", "webp", "tiff", "bmp", "pnm", "gif"}) {
    for (const auto& path : shared_files("formats/" + kind)) {
      SCOPED_TRACE(path.native());
      InputFile file(path);
      if (file.length() < 400'000) expect_same_in_parts(file.all());
    }
  }
}

TEST(ByteSource, AFileThatShrinksIsRefused) {
  Dice dice(2);
  const Image image = noise({300, 211, 3}, dice);
  for (const Codec* codec : kWritten) {
    const auto bytes = encoded(*codec, image);
    const size_t lost = bytes.size() / 2;
    const CountingSource file(ByteSpan(bytes).first(bytes.size() - lost),
                              static_cast<int64_t>(lost));
    EXPECT_THAT(outcome_of(*codec, file, false), testing::ContainsRegex("truncated|refused"));
  }
}

TEST(ByteReader, ReadsAheadInEitherDirectionButNotAfterAJump) {
  constexpr int64_t kRows = 1000;
  constexpr int64_t kPitch = 1001;
  std::vector<std::byte> bytes(kRows * kPitch);
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<std::byte>(i % 251);
  for (const int64_t step : {1, -1, 10}) {
    const CountingSource file(bytes);
    ByteReader reader(file);
    for (int64_t y = step < 0 ? kRows - 1 : 0; y >= 0 && y < kRows; y += step) {
      ASSERT_TRUE(std::ranges::equal(reader.view(y * kPitch, kPitch),
                                     ByteSpan(bytes).subspan(y * kPitch, kPitch)));
    }
    EXPECT_LE(file.reads, step == 10 ? 100 : 12);
    EXPECT_LE(file.bytes_read, step == 10 ? 100 * kPitch : 1100 * kPitch);
    EXPECT_EQ(reader.view(file.size() - 3, 9).size(), 3);
    EXPECT_TRUE(reader.view(file.size() + 1, 9).empty());
  }
}

}  // namespace
}  // namespace pixlane::test
