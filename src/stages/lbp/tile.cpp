#include "stages/lbp/tile.h"

#include <algorithm>

#include "core/numbers.h"

namespace pixlane::detail {
namespace {

constexpr int64_t kPixels = LbpTile::kRows * LbpTile::kColumns;
constexpr int64_t kSlack = 128;

/// A tile is one block with its halo. Past this reach the halo is mostly unused, so the centres and
/// each sample's corners have a block of their own, and a tile's size does not grow any further.
constexpr int kFarthestHalo = 48;

struct Blocks {
  Blocks(const Circle& circle, int64_t tile_rows, int64_t tile_columns)
      : count(circle.reach > kFarthestHalo ? circle.points + 1 : 1),
        margin(count == 1 ? 2 * circle.reach : 1),
        rows(tile_rows + margin),
        columns(tile_columns + margin),
        pitch(round_up<int64_t>(columns, 32)) {}

  [[nodiscard]] int64_t values() const { return count * rows * pitch; }
  /// A corner that has no weight may lie in the row after the last.
  [[nodiscard]] int64_t room() const {
    return round_up<int64_t>(values() + 2 * pitch + kSlack, 64);
  }

  int64_t count;
  int64_t margin;
  int64_t rows;
  int64_t columns;
  int64_t pitch;
};

}  // namespace

int64_t LbpTile::scratch_bytes(const Circle& circle, const Shape& input) {
  const Blocks blocks(circle, std::min(input.height, kRows), std::min(input.width, kColumns));
  return blocks.room() * (input.pixel_bytes() + 5) + 12 * kPixels + kSlack;
}

LbpTile::LbpTile(const WindowStage& stage, const WindowStage::Rows& source, const Rect& part,
                 const Circle& of, int compared, std::byte* scratch)
    : circle(of), comparison(compared), dtype(stage.input().dtype), rect(part), pixels(scratch) {
  const Blocks blocks(circle, part.height, part.width);
  const int64_t bytes = size_of(dtype);
  values = blocks.values();
  pitch = blocks.pitch;
  words = pixels + blocks.room() * bytes;
  limits = reinterpret_cast<uint8_t*>(words + 4 * blocks.room());
  planes = limits + blocks.room();
  results = reinterpret_cast<std::byte*>(planes + 4 * kPixels);

  const Window& window = stage.window();
  const int64_t middle = window.height / 2;
  rect.top += window.rows.start + middle;
  rect.left += window.columns.start + middle;
  const auto load = [&](int64_t block, int64_t dy, int64_t dx, int64_t down, int64_t right) {
    for (int64_t y = 0; y < part.height + down; ++y) {
      stage.extend(source[part.top + middle + dy + y], part.left + middle + dx, part.width + right,
                   pixels + (block * blocks.rows + y) * pitch * bytes);
    }
    return block * blocks.rows * pitch;
  };
  if (blocks.count == 1) {
    load(0, -circle.reach, -circle.reach, blocks.margin, blocks.margin);
    centre = circle.reach * (pitch + 1);
  } else {
    load(0, 0, 0, 0, 0);
  }
  for (int i = 0; i < circle.points; ++i) {
    const LbpSample& sample = circle.samples[i];
    anchors[i] = static_cast<int32_t>(
        blocks.count == 1 ? centre + sample.top * pitch + sample.left
                          : load(i + 1, sample.top, sample.left, sample.down, sample.right));
  }
}

ImageView LbpTile::codes(LbpMethod method) const {
  ImageView view(results, {kRows, kColumns, 1, code_type(circle.points, method)});
  if (method == LbpMethod::kVar) {
    find_variances(*this);
  } else {
    find_patterns(*this);
    if (method == LbpMethod::kDefault && circle.points <= 8) {
      view.data = reinterpret_cast<const std::byte*>(planes);
    } else {
      find_codes(*this, method);
    }
  }
  return cut_view(view, {{0, 0, rect.height, rect.width}});
}

}  // namespace pixlane::detail
