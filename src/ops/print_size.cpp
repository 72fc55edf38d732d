#include <algorithm>
#include <cmath>

#include "core/numbers.h"
#include "ops/bands.h"
#include "ops/chain.h"
#include "ops/checks.h"
#include "ops/lengths.h"
#include "ops/levels.h"
#include "pixlane/ops/geometry.h"
#include "pixlane/ops/halftone.h"

namespace pixlane {

using namespace detail;

namespace {

/// In pixels.
struct Sheet {
  std::optional<Size> page;
  Size room{kMaxSide, kMaxSide};  ///< What the picture may take.
};

Sheet sheet_of(const PrintSize& op) {
  if (op.dpi) check_between("dpi", *op.dpi, 1, 1e6);
  Sheet sheet;
  if (!op.paper.empty()) {
    const Size page = pixels_of_paper(op.paper, op.dpi);
    if (page.height < 1 || page.width < 1) fail("paper is '{}', which is under a pixel", op.paper);
    const int64_t margin = op.margin.empty() ? 0 : pixels_of_length("margin", op.margin, op.dpi);
    sheet = {page, {page.height - 2 * margin, page.width - 2 * margin}};
    if (sheet.room.height < 1 || sheet.room.width < 1) {
      fail("margin is '{}', which leaves nothing of the paper", op.margin);
    }
  } else if (op.width.empty() && op.height.empty()) {
    fail("give paper, width or height");
  } else if (!op.margin.empty()) {
    fail("margin needs paper");
  }
  const auto limit = [&](std::string_view name, const std::string& length, int64_t& room) {
    if (length.empty()) return;
    const int64_t pixels = pixels_of_length(name, length, op.dpi);
    if (pixels < 1) fail("{} is '{}', which is under a pixel", name, length);
    if (pixels > room) fail("{} is '{}', which is more than the paper has room for", name, length);
    room = pixels;
  };
  limit("width", op.width, sheet.room.width);
  limit("height", op.height, sheet.room.height);
  return sheet;
}

}  // namespace

void PrintSize::check() const { sheet_of(*this); }

void PrintSize::lower(Chain& chain) const {
  const auto [page, room] = sheet_of(*this);
  const Shape input = chain.shape();
  const auto scaled = [](int64_t length, int64_t to, int64_t from) {
    return std::max<int64_t>((2 * length * to + from) / (2 * from), 1);
  };
  // A fax's pixels may be twice as tall as they are wide.
  const int64_t rows = std::clamp<int64_t>(
      std::llround(static_cast<double>(input.height) * chain.metadata().pixel_aspect()), 1,
      kMaxSide);
  const Size size = rows * room.width >= input.width * room.height
                        ? Size(room.height, scaled(input.width, room.height, rows))
                        : Size(scaled(rows, room.width, input.width), room.width);
  Resize{size, Filter::kBicubic}.lower(chain);
  if (dpi) chain.set_dpi(dpi);
  if (!page) return;
  const int64_t top = (page->height - size.height) / 2;
  const int64_t left = (page->width - size.width) / 2;
  check_light(chain);
  const double white = white_in(chain);
  Pad{top,
      page->height - size.height - top,
      left,
      page->width - size.width - left,
      Border::kConstant,
      white}
      .lower(chain);
}

}  // namespace pixlane
