// The order of the candidates and of the floating-point operations decides ties, so both are those
// of each model's own processor.
#include "ops/tiling.h"

#include <algorithm>
#include <cmath>

#include "core/numbers.h"
#include "ops/checks.h"
#include "ops/size_rules.h"
#include "pixlane/ops/geometry.h"

namespace pixlane {

using namespace detail;

namespace {

constexpr int64_t kMostTiles = 1024;

double quotient(int64_t a, int64_t b) { return static_cast<double>(a) / static_cast<double>(b); }

int64_t area_of(const Size& size) { return size.height * size.width; }

/// Those with the fewest tiles come first, and of those the ones with the fewest columns.
std::vector<Size> grids_between(int64_t fewest, int64_t most) {
  std::vector<Size> grids;
  for (int64_t count = fewest; count <= most; ++count) {
    for (int64_t columns = 1; columns <= count; ++columns) {
      if (count % columns == 0) grids.emplace_back(count / columns, columns);
    }
  }
  return grids;
}

/// Row by row. Those at the ends may be smaller.
std::vector<Rect> tiles_over(const Size& canvas, const Size& tile) {
  const int64_t count = divide_up(canvas.height, tile.height) * divide_up(canvas.width, tile.width);
  if (count > kMostTiles) {
    fail<LimitError>("the image would have {} tiles; the limit is {}", count, kMostTiles);
  }
  std::vector<Rect> tiles;
  for (int64_t top = 0; top < canvas.height; top += tile.height) {
    for (int64_t left = 0; left < canvas.width; left += tile.width) {
      tiles.push_back({top, left, std::min(tile.height, canvas.height - top),
                       std::min(tile.width, canvas.width - left)});
    }
  }
  return tiles;
}

Resize resize_for(const Tiles& op, const Size& size) {
  return {{size.height, size.width}, op.filter, op.compat};
}

std::vector<Step> thumbnail_steps(const Tiles& op) {
  return {resize_for(op, op.thumbnail.value_or(op.size))};
}

Tiling pan_and_scan(const Tiles& op, const Size& image) {
  Tiling tiling{.to_thumbnail = std::vector<Step>(), .thumbnail_is_first = true};
  const auto [shorter, longer] = std::minmax(image.height, image.width);
  const double ratio = quotient(longer, shorter);
  const auto nearest = static_cast<int64_t>(std::floor(ratio + 0.5));
  const int64_t count =
      std::min(std::max<int64_t>(std::min(longer / op.size.height, nearest), 2), op.max_tiles);
  const int64_t length = divide_up(longer, count);
  if (ratio < op.min_ratio || std::min(length, shorter) < op.size.height) return tiling;
  const bool is_upright = image.width < image.height;
  tiling.grid = is_upright ? Size(count, 1) : Size(1, count);
  tiling.tiles = tiles_over(image, is_upright ? Size(length, shorter) : Size(shorter, length));
  if (std::ssize(tiling.tiles) != count) fail("the image is too small for {} tiles", count);
  return tiling;
}

/// The canvas that shows the most of the image's own pixels, and then the smallest.
Size best_canvas(const Tiles& op, const Size& image) {
  Size best;
  int64_t most_shown = -1;
  for (size_t i = 0; i < op.canvases.size(); i += 2) {
    const Size canvas(static_cast<int64_t>(op.canvases[i]),
                      static_cast<int64_t>(op.canvases[i + 1]));
    const double scale =
        std::min(quotient(canvas.width, image.width), quotient(canvas.height, image.height));
    const auto scaled = [&](int64_t side) {
      return static_cast<int64_t>(static_cast<double>(side) * scale);
    };
    const int64_t shown = std::min(scaled(image.height) * scaled(image.width), area_of(image));
    if (shown < most_shown || (shown == most_shown && area_of(canvas) >= area_of(best))) continue;
    most_shown = shown;
    best = canvas;
  }
  return best;
}

Tiling as_llava_next(const Tiles& op, const Size& image) {
  const Size canvas = best_canvas(op, image);
  const double across = quotient(canvas.width, image.width);
  const double down = quotient(canvas.height, image.height);
  const auto scaled = [](int64_t side, double scale, int64_t most) {
    return std::min(static_cast<int64_t>(std::ceil(static_cast<double>(side) * scale)), most);
  };
  const Size fitted = across < down
                          ? Size(scaled(image.height, across, canvas.height), canvas.width)
                          : Size(canvas.height, scaled(image.width, down, canvas.width));
  return {
      .to_canvas = {resize_for(op, fitted), CenterCrop{canvas, Rounding::kTruncate}},
      .tiles = tiles_over(canvas, op.size),
      .to_thumbnail = thumbnail_steps(op),
      .thumbnail_is_first = true,
      .grid = {divide_up(canvas.height, op.size.height), divide_up(canvas.width, op.size.width)}};
}

/// The grid of the nearest shape. Of several, a larger one wins if the image fills half of it.
Size internvl_grid(const Tiles& op, const Size& image) {
  const double ratio = quotient(image.width, image.height);
  Size best(1, 1);
  double least = INFINITY;
  for (const Size& grid : grids_between(op.min_tiles, op.max_tiles)) {
    const double off = std::abs(ratio - quotient(grid.width, grid.height));
    const bool fills_half = 2 * area_of(image) > area_of(op.size) * area_of(grid);
    if (off < least || (off == least && fills_half)) best = grid;
    least = std::min(least, off);
  }
  return best;
}

/// The grid that enlarges the least, or if none does that the one that shrinks the least.
Size cohere2_grid(const Tiles& op, const Size& image) {
  return std::ranges::min(grids_between(1, op.max_tiles), {}, [&](const Size& grid) {
    const double scale = std::min(quotient(grid.width * op.size.height, image.width),
                                  quotient(grid.height * op.size.height, image.height));
    return scale >= 1 ? std::pair(0, scale) : std::pair(1, -scale);
  });
}

/// The share of an image's pixels that is left once each of its parts has been fitted to a tile.
double share_kept(const Size& image, const Size& grid, int64_t tile) {
  const auto part = [](int64_t length, int64_t parts, int64_t i) {
    return length / parts + (i + 1 == parts ? length % parts : 0);
  };
  double kept = 0;
  for (int64_t row = 0; row < grid.height; ++row) {
    for (int64_t column = 0; column < grid.width; ++column) {
      const auto [shorter, longer] = std::minmax(
          {part(image.height, grid.height, row), part(image.width, grid.width, column)});
      const auto side = static_cast<double>(tile);
      kept += longer > tile ? side * (quotient(shorter, longer) * side)
                            : static_cast<double>(shorter * longer);
    }
  }
  return kept / static_cast<double>(area_of(image));
}

/// Ovis2 scores each grid with its rows and columns exchanged.
Size ovis2_grid(const Tiles& op, const Size& image) {
  return std::ranges::min(grids_between(1, op.max_tiles), {}, [&](const Size& grid) {
    const double kept = share_kept(image, {grid.width, grid.height}, op.size.height);
    const auto count = static_cast<double>(area_of(grid));
    return kept > 0.9 ? std::tuple(0, count, -kept) : std::tuple(1, -kept, count);
  });
}

Tiling stretched_over(const Tiles& op, const Size& grid) {
  if (area_of(grid) == 0) fail("the image is too narrow to be tiled");
  const Size canvas(grid.height * op.size.height, grid.width * op.size.width);
  const bool is_idefics3 = op.rule == TileRule::kIdefics3;
  const bool is_whole = area_of(grid) == 1;
  return {.to_canvas = {resize_for(op, canvas)},
          .tiles = tiles_over(canvas, op.size),
          .to_thumbnail = is_whole ? std::nullopt : std::optional(thumbnail_steps(op)),
          .thumbnail_is_first = op.rule == TileRule::kOvis2,
          .thumbnail_is_of_canvas = is_idefics3,
          .grid = is_idefics3 && is_whole ? Size(0, 0) : grid};
}

}  // namespace

Tiling detail::tiling_of(const Tiles& op, const Size& image) {
  switch (op.rule) {
    case TileRule::kPanAndScan: return pan_and_scan(op, image);
    case TileRule::kLlavaNext: return as_llava_next(op, image);
    case TileRule::kInternVl: return stretched_over(op, internvl_grid(op, image));
    case TileRule::kCohere2: return stretched_over(op, cohere2_grid(op, image));
    case TileRule::kOvis2: return stretched_over(op, ovis2_grid(op, image));
    case TileRule::kIdefics3: break;
  }
  return stretched_over(op, idefics3_grid(image, op.size.height));
}

void Tiles::check() const {
  resize_for(*this, size).check();
  resize_for(*this, thumbnail.value_or(size)).check();
  check_count("max_tiles", max_tiles, 1, kMostTiles);
  check_count("min_tiles", min_tiles, 1, rule == TileRule::kInternVl ? max_tiles : 1);
  const bool needs_square = rule == TileRule::kPanAndScan || rule == TileRule::kIdefics3;
  if (needs_square && size.height != size.width) fail("rule '{}' takes one size", word(rule));
  if (rule != TileRule::kPanAndScan && min_ratio != 1) fail("min_ratio is for rule 'pan_and_scan'");
  if (rule == TileRule::kPanAndScan && thumbnail) fail("rule 'pan_and_scan' takes no thumbnail");
  if ((rule == TileRule::kLlavaNext) == canvases.empty() || canvases.size() % 2 != 0) {
    fail("rule 'llava_next', and no other, takes canvases: a height and a width for each");
  }
  for (const double side : canvases) {
    if (side != std::floor(side)) fail("canvases has {}; its sides must be whole numbers", side);
    check_between("a side in canvases", side, 1, 1 << 24);
  }
}

}  // namespace pixlane
