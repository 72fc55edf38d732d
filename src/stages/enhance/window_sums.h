// The sums of the values, and of their squares, in the window around each pixel of one channel.
#pragma once

#include <vector>

#include "core/function_ref.h"
#include "stages/enhance/enhance_job.h"
#include "stages/margins.h"
#include "stages/window.h"

namespace pixlane::detail {

/// Lines of uint32 sums, `pitch` apart: of the values, and of their squares' low and high 16 bits.
/// Bytes need no third. Each has room for one more before it, and 32 after.
struct LocalLines {
  uint32_t* columns;  ///< Down the input's columns, without the window's last row.
  uint32_t* line;     ///< The same with that row, and with margins.
  int64_t pitch;
};

struct WindowSums {
  uint64_t values = 0;
  uint64_t squares = 0;
};

/// The input is uint8 or uint16, and the window's sides are odd.
class WindowSumsStage : public WindowStage {
 public:
  using WindowStage::WindowStage;

  void prepare_for_cpu() final;

 protected:
  /// For the references: calls `body(y, x, value, sums)` for each pixel of the output.
  void for_each_window(const ImageView& in,
                       FunctionRef<void(int64_t, int64_t, uint32_t, const WindowSums&)> body) const;

  [[nodiscard]] int64_t scratch_bytes() const { return 2 * kinds() * pitch() * 4; }
  /// Does the work of `run`, by calling `make_row(lines, row, to)` for each row. `row` has the
  /// input's pixels in the output's places. The sums go on from the strip before if they can.
  void slide_down(
      RowSource& in, int64_t top, const MutableImageView& out, Workspace& workspace,
      FunctionRef<void(const LocalLines&, const ImageView&, std::byte*)> make_row) const;

  /// One int64 for each extended column of each row.
  [[nodiscard]] Shape column_sums_shape() const;
  /// Adds the job that fills `sums`. `terms` is as in `ColumnSumsJob`.
  void add_column_sums(Jobs& jobs, const ImageView& in, const ImageView& sums, int terms) const;
  /// The input's pixels in the output's places.
  [[nodiscard]] ImageView middles_of(const ImageView& in) const;

 private:
  [[nodiscard]] int64_t kinds() const { return 1 + size_of(input().dtype); }
  [[nodiscard]] int64_t pitch() const;

  Margins margins_;
  std::vector<std::byte> zeros_;
};

/// The CPU kernel. Adds `entering` to `count` columns, and unless `leaving` is null stores them at
/// `place` in the line and then subtracts that row.
void move_local_sums(DType dtype, const std::byte* entering, const std::byte* leaving,
                     int64_t count, int64_t place, const LocalLines& lines);

}  // namespace pixlane::detail
