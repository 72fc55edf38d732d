#include "jpeg_cases.h"

#include <numeric>

namespace pixlane::test {
namespace {

/// Bands of any width, each refined in its own number of steps, or else sequential scans.
std::vector<ScanPlan> any_script(int channels, Dice& dice) {
  std::vector<int> all(channels);
  std::iota(all.begin(), all.end(), 0);
  if (channels == 3 && dice.one_in(4)) {
    return dice.one_in(2) ? std::vector<ScanPlan>{{{2}}, {{0}}, {{1}}}
                          : std::vector<ScanPlan>{{{0, 2}}, {{1}}};
  }
  std::vector<ScanPlan> script;
  const auto add = [&](const std::vector<int>& components, int first, int last) {
    auto low = static_cast<int>(dice.between(0, 3));
    script.push_back({components, first, last, 0, low});
    for (; low > 0; --low) script.push_back({components, first, last, low, low - 1});
  };
  const bool interleaves = dice.one_in(2);
  if (interleaves) add(all, 0, 0);
  for (const int c : all) {
    if (!interleaves) add({c}, 0, 0);
    const auto split = static_cast<int>(dice.between(1, 63));
    add({c}, split, 63);
    if (split > 1) add({c}, 1, split - 1);
  }
  return script;
}

}  // namespace

Image any_picture(const Shape& shape, Dice& dice) {
  const int64_t kind = dice.between(0, 3);
  if (kind == 0) return noise(shape, dice);
  const int64_t band = dice.between(1, 200);
  const auto level = dice.pick<int64_t>({0, 255, dice.between(0, 255)});
  return painted(shape, [&](int64_t y, int64_t x, int64_t c) {
    const int64_t here = kind == 3 ? y / band % 3 : kind;
    if (here == 0) return dice.between(0, 255);
    return here == 1 ? level : (x * (c + 1) + y * y / band) / 3;
  });
}

JpegSettings any_settings(int channels, Dice& dice) {
  const auto factor = [&](int most) { return static_cast<int>(dice.between(1, most)); };
  JpegSettings settings{.quality = dice.pick({1, 100, factor(100), factor(100)}),
                        .luma_factors = {factor(2), factor(2)},
                        .as_rgb = dice.one_in(8),
                        .optimised = dice.one_in(2),
                        .wide_tables = dice.one_in(2),
                        .restart_interval = dice.pick({0, 0, 0, 1, factor(9), factor(400)})};
  settings.restarts_by_rows = dice.one_in(5);
  if (dice.one_in(3)) settings.table_seed = factor(1000);
  if (dice.one_in(6)) settings.chroma_factors = {1, settings.luma_factors[1]};
  if (dice.one_in(3)) {
    settings.progressive = dice.one_in(2);
    if (!settings.progressive) settings.scans = any_script(channels, dice);
  }
  return settings;
}

JpegRequest any_request(const Shape& shape, Dice& dice) {
  const int64_t top = dice.between(0, shape.height - 1);
  const int64_t left = dice.between(0, shape.width - 1);
  const auto length = [&](int64_t most) { return dice.one_in(3) ? most : dice.between(1, most); };
  return {{top, left, length(shape.height - top), length(shape.width - left)},
          dice.pick<int64_t>({1, 8, shape.height}),
          dice.pick<int64_t>({0, 0, 0, 50})};
}

std::string with_any_damage(std::string file, Dice& dice) {
  using namespace std::string_literals;
  const int64_t end = std::ssize(file) - 2;
  const int64_t first = std::min(static_cast<int64_t>(file.find("\xFF\xDA")) + 14, end);
  const int64_t at =
      dice.one_in(4) ? std::max(first, end - dice.between(0, 3)) : dice.between(first, end);
  const int64_t removed = std::min(dice.between(0, 2), end - at);
  return file.replace(
      at, removed,
      dice.pick({""s, "\0"s, "Z"s, "\xFF\0\xFF\0\xFF\0"s, "\xFF\xD1"s, "\xFF\xFF"s, "\xFF\xD9"s}));
}

}  // namespace pixlane::test
