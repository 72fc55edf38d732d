// A stage is one kind of pixel work. Operators lower to stages, and executors run them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "core/row_source.h"
#include "core/views.h"

namespace pixlane::detail {

class Jobs;
class Stage;
struct Store;

/// Where a stage works on a device. The views are native, and ones that the stage `accepts`.
struct DeviceViews {
  ImageView in;
  ImageView out;
  ImageView scratch;  ///< The start of `Stage::device_scratch_bytes()`, aligned to 16 bytes.
  /// If not null, the next stage, which is a store. `out` is then that stage's output.
  const Stage* store = nullptr;
};

/// What one thread keeps for one stage from strip to strip.
struct Workspace {
  std::byte* scratch = nullptr;  ///< `Stage::scratch_bytes()`, aligned to 64 bytes.
  /// For the stage's own use: which rows the scratch holds. Both start at 0.
  int64_t held_begin = 0;
  int64_t held_end = 0;
  int threads = 1;  ///< How many a serial stage may use.
};

/// A stage is made by an operator, narrowed once by the planner, and is constant while it runs, so
/// that threads share it. Running it on the CPU does not validate, and unless the stage is serial
/// it neither allocates nor starts threads.
class Stage {
 public:
  Stage(const Shape& input, const Shape& output) : input_(input), output_(output) {}
  virtual ~Stage() = default;
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;

  [[nodiscard]] const Shape& input() const { return input_; }
  [[nodiscard]] const Shape& output() const { return output_; }
  /// The step that the stage came from, for messages. It may be empty.
  [[nodiscard]] std::string_view origin() const { return origin_; }
  void set_origin(std::string_view step) { origin_ = step; }

  /// The part of `wanted` that the stage can produce at no cost: the rectangle, or one around it,
  /// and perhaps more.
  [[nodiscard]] virtual Cut absorbable(const Cut& wanted) const { return {wanted.rect}; }

  /// Makes the stage produce only the absorbable cut `wanted` of its output, and builds its tables.
  /// Returns the cut of its input that it now takes. Both shapes change to match.
  Cut narrow(const Cut& wanted) {
    const Cut needed = plan(wanted);
    input_ = needed.shape(input_);
    output_ = wanted.shape(output_);
    return needed;
  }

  /// Whether later strips never need earlier input rows. If not, the whole input is made first.
  [[nodiscard]] virtual bool reads_in_order() const { return true; }
  /// Whether its rows depend on those that it has made before. It is then run with one workspace,
  /// on every row from the top, and shares out each strip among threads itself.
  [[nodiscard]] virtual bool is_serial() const { return false; }
  /// Whether it would rather follow a decoder on one thread than have the decoded image held for
  /// several.
  [[nodiscard]] virtual bool spares_memory() const { return is_serial(); }
  /// Whether the kernels take views with these strides. Every stage takes two packed ones.
  [[nodiscard]] virtual bool accepts(const ImageView& in, const ImageView& out) const {
    return is_packed(in) && is_packed(out);
  }

  /// The oracle: plain scalar code for the whole image. The views are native, with any strides.
  virtual void reference(const ImageView& in, const MutableImageView& out) const = 0;

  /// Builds the tables that only the CPU needs. It comes once, before those below.
  virtual void prepare_for_cpu() {}
  [[nodiscard]] virtual int64_t scratch_bytes() const { return 0; }
  /// The most that its tables will take, a survey's included. Those no larger than a row need not
  /// count.
  [[nodiscard]] virtual int64_t held_bytes() const { return 0; }
  /// The most rows that it asks for at once while it makes or surveys `count`.
  [[nodiscard]] virtual int64_t rows_asked(int64_t count) const { return count; }
  /// Its work as so many bytes moved, which decides how many threads it is worth.
  [[nodiscard]] virtual int64_t work_bytes() const { return input_.bytes() + output_.bytes(); }
  /// How many rows the stage likes to make at once, if it is the last.
  [[nodiscard]] virtual int64_t fewest_strip_rows() const { return 16; }
  /// Whether the stage must see all of its input before it can run.
  [[nodiscard]] virtual bool surveys() const { return false; }
  /// Shows such a stage the rows [top, bottom). It reads them in order and a strip at a time, with
  /// a halo if it needs one. Each row is shown once, and threads may call this together.
  virtual void survey(RowSource& /*in*/, int64_t /*top*/, int64_t /*bottom*/) {}
  /// Comes once, when every row has been shown.
  virtual void end_survey() {}
  /// The CPU kernel: fills `out` with the output's rows from `top` on. It touches no byte outside
  /// the rows of either side.
  virtual void run(RowSource& in, int64_t top, const MutableImageView& out,
                   Workspace& workspace) const = 0;

  [[nodiscard]] virtual int64_t device_scratch_bytes() const { return 0; }
  /// Adds the jobs that do the stage's work on a device.
  virtual void encode(Jobs& jobs, const DeviceViews& views) const = 0;
  /// Whether the stage's device kernel ends in the sink, and so can do a following store's work.
  [[nodiscard]] virtual bool takes_store() const { return false; }
  /// Whether all that the stage does is `store()`.
  [[nodiscard]] virtual bool is_store() const { return false; }
  [[nodiscard]] virtual Store store() const;

 private:
  /// The work of `narrow`, while the shapes are still the full ones.
  virtual Cut plan(const Cut& wanted) = 0;

  Shape input_;
  Shape output_;
  std::string_view origin_;
};

}  // namespace pixlane::detail
