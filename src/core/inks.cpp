#include "core/inks.h"

#include <algorithm>
#include <set>

#include "core/fail.h"

namespace pixlane::detail {
namespace {

int32_t word_of(const std::vector<int>& entry, size_t index) {
  if (entry.size() != 1 && entry.size() != 3) {
    fail("entry {} of palette has {} numbers; it must be a gray, or red, green and blue", index + 1,
         entry.size());
  }
  for (const int value : entry) {
    if (value < 0 || value > UINT8_MAX) {
      fail("entry {} of palette has {}; values must be from 0 to 255", index + 1, value);
    }
  }
  return entry.size() == 1 ? entry[0] * 0x010101 : entry[0] | entry[1] << 8 | entry[2] << 16;
}

}  // namespace

Inks::Inks(int64_t levels, const Colours& palette) {
  if (levels < 2 || levels > kMostInks) fail("levels is {}; it must be from 2 to 256", levels);
  const int64_t count = std::ssize(palette.entries);
  if (count == 0) {
    for (int64_t i = 0; i < levels; ++i) {
      words.push_back(static_cast<int32_t>((510 * i / (levels - 1) + 1) / 2 * 0x010101));
    }
    return;
  }
  if (count > kMostInks) fail<LimitError>("palette has {} entries; the limit is 256", count);
  if (levels != 2 && levels != count) {
    fail("levels is {}, but palette has {} entries; give only one of them", levels, count);
  }
  for (const std::vector<int>& entry : palette.entries) {
    words.push_back(word_of(entry, words.size()));
    if (entry.size() == 3) channels = 3;
  }
  if (std::ranges::count(words, words.front()) == count) {
    fail("palette must have at least two different entries");
  }
  if (channels == 1 && count % 3 == 0 && std::ssize(std::set(words.begin(), words.end())) < count) {
    fail("palette has the same gray twice; if it is red, green and blue in turn, group each three");
  }
  if (std::ranges::all_of(words, [](int32_t word) { return (word & 0xFEFEFE) == 0; })) {
    fail("palette has only 0 and 1, which are both black; white is 255");
  }
}

}  // namespace pixlane::detail
