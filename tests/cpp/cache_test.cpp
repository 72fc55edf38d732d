// The disk cache of compiled kernels.
#include "device/cache.h"

#include <fstream>
#include <thread>

#include "core/os/file.h"
#include "support.h"

namespace pixlane::test {
namespace {

using namespace detail;
namespace fs = std::filesystem;

constexpr std::string_view kBinary("machine\0code\n", 13);

TEST(Cache, AnEntryIsFoundByItsKeyAlone) {
  const TemporaryFolder folder;
  CacheEntry(folder / "new/folder", "k", "key").write(kBinary);
  EXPECT_EQ(CacheEntry(folder / "new/folder", "k", "key").read(), kBinary);
  EXPECT_EQ(CacheEntry(folder / "new/folder", "k", "other key").read(), std::nullopt);
}

TEST(Cache, AnyDamageIsAMiss) {
  const TemporaryFolder folder;
  const CacheEntry entry(folder / "", "k", "key");
  entry.write(kBinary);
  const fs::path file = fs::directory_iterator(folder / "")->path();
  const std::string whole = read_text(file, 1000);
  const auto read_as = [&](const std::string& bytes) {
    std::ofstream(file) << bytes;
    return entry.read();
  };
  for (size_t i = 0; i < whole.size(); ++i) {
    std::string flipped = whole;
    flipped[i] ^= 1;
    EXPECT_EQ(read_as(flipped), std::nullopt) << i;
    EXPECT_EQ(read_as(whole.substr(0, i)), std::nullopt) << i;
  }
  EXPECT_EQ(read_as(whole + "x"), std::nullopt);
  entry.write(kBinary);
  EXPECT_EQ(entry.read(), kBinary);
}

TEST(Cache, ReadersSeeOneWritersWholeEntry) {
  const TemporaryFolder folder;
  const CacheEntry entry(folder / "", "k", "key");
  entry.write(std::string(100'000, 'a'));
  {
    std::vector<std::jthread> writers;
    writers.reserve(4);
    for (char letter = 'a'; letter < 'e'; ++letter) {
      writers.emplace_back([&, letter] {
        for (int round = 0; round < 10; ++round) {
          entry.write(std::string(100'000, letter));
          const std::string found = entry.read().value_or("missing");
          EXPECT_TRUE(found == std::string(100'000, found[0]));
        }
      });
    }
  }
  EXPECT_EQ(std::distance(fs::directory_iterator(folder / ""), {}), 1);
}

TEST(Cache, AFolderThatCannotBeMadeIsNoError) {
  const TemporaryFolder folder;
  folder.put("file", "");
  for (const fs::path& place : {folder / "file/cache", fs::path()}) {
    const CacheEntry entry(place, "k", "key");
    entry.write(kBinary);
    EXPECT_EQ(entry.read(), std::nullopt);
  }
}

}  // namespace
}  // namespace pixlane::test
