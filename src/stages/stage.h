// A stage is one kind of pixel work. Operators lower to stages, and executors run them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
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

/// How a stage reads its input, which decides how an executor may run it.
enum class Access : uint8_t {
  /// Later strips never need earlier input rows, and threads may make bands side by side.
  kInOrder,
  /// As `kInOrder`, but the stage is so quick that it should follow a decoder on one thread. The
  /// decoded image is then not held for other threads.
  kInOrderWithDecoder,
  /// Rows depend on the rows made before them. The stage is run from the top with one workspace,
  /// and shares each strip among threads itself.
  kSerial,
  /// A `Survey` must see the whole input first. The stage then reads it again, in order.
  kSurvey,
  /// The stage reads rows in any order, so its whole input is made first.
  kRandom,
};

/// What a stage asks of an executor. The sizes are final once `prepare_for_cpu` has been called.
struct Needs {
  Access access = Access::kInOrder;
  /// The size of each thread's `Workspace::scratch`.
  int64_t scratch_bytes = 0;
  /// The most that its tables and its survey take. Tables no larger than a row need not count.
  int64_t held_bytes = 0;
  /// The fewest rows that it likes to make at once.
  int64_t strip_rows = 16;
  /// Its work beyond reading and writing, as bytes moved. This decides how many threads it gets.
  int64_t extra_work_bytes = 0;
  /// The pixels of an image that it makes on the way to its output, if there is one.
  int64_t inner_pixels = 0;
  /// Whether its device kernel can also do the work of a following stage that `is_store`.
  bool takes_store = false;
  /// Whether `Stage::store` describes all that the stage does.
  bool is_store = false;
};

/// What one run learns from a stage's whole input, such as a mean or a histogram.
class Survey {
 public:
  Survey() = default;
  virtual ~Survey() = default;
  Survey(const Survey&) = delete;
  Survey& operator=(const Survey&) = delete;

  /// Reads the rows [top, bottom) in order, a strip at a time, with a halo if it needs one. Each
  /// row is added once, and threads may call this together.
  virtual void add(RowSource& in, int64_t top, int64_t bottom) = 0;
  /// Is called once, when every row has been added.
  virtual void finish() {}
};

/// What one thread keeps for one stage from strip to strip.
struct Workspace {
  std::byte* scratch = nullptr;  ///< It has `Needs::scratch_bytes`, aligned to 64 bytes.
  /// The stage may note here which rows the scratch holds. Both start at 0.
  int64_t held_begin = 0;
  int64_t held_end = 0;
  int threads = 1;                 ///< How many threads a serial stage may use.
  const Survey* survey = nullptr;  ///< The stage's finished survey, if it has one.

  /// `Kind` is the class that the stage's `start_survey` makes.
  template <class Kind>
  [[nodiscard]] const Kind& survey_as() const {
    return static_cast<const Kind&>(*survey);
  }
};

/// An operator makes a stage, and the planner narrows it once. It is constant while it runs, so
/// threads share it. `run` does not validate, and unless the stage is serial it neither allocates
/// nor starts threads.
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

  [[nodiscard]] virtual Needs needs() const { return {}; }
  [[nodiscard]] bool reads_in_order() const { return needs().access != Access::kRandom; }
  [[nodiscard]] bool surveys() const { return needs().access == Access::kSurvey; }
  [[nodiscard]] int64_t held_bytes() const { return needs().held_bytes; }
  /// The most input rows that it asks for at once while it makes or surveys `count` rows.
  [[nodiscard]] virtual int64_t rows_asked(int64_t count) const { return count; }
  /// The most input rows from the first to the last that it asks for while it makes `count` rows.
  [[nodiscard]] virtual int64_t rows_reached(int64_t count) const { return rows_asked(count); }
  /// Whether the kernels take views with these strides. Every stage takes two packed ones.
  [[nodiscard]] virtual bool accepts(const ImageView& in, const ImageView& out) const {
    return is_packed(in) && is_packed(out);
  }

  /// The oracle: plain scalar code for the whole image. The views are native, with any strides.
  virtual void reference(const ImageView& in, const MutableImageView& out) const = 0;

  /// Builds the tables that only the CPU needs. It is called once, before the next two.
  virtual void prepare_for_cpu() {}
  /// Returns an empty survey, if the stage surveys. The stage must outlive it.
  [[nodiscard]] virtual std::unique_ptr<Survey> start_survey() const { return nullptr; }
  /// The CPU kernel: fills `out` with the output's rows from `top` on. It touches no byte outside
  /// the rows of either side.
  virtual void run(RowSource& in, int64_t top, const MutableImageView& out,
                   Workspace& workspace) const = 0;

  [[nodiscard]] virtual int64_t device_scratch_bytes() const { return 0; }
  /// Adds the jobs that do the stage's work on a device.
  virtual void encode(Jobs& jobs, const DeviceViews& views) const = 0;
  /// What the stage does to each value, if it `is_store`.
  [[nodiscard]] virtual Store store() const;

 private:
  /// The work of `narrow`, while the shapes are still the full ones.
  virtual Cut plan(const Cut& wanted) = 0;

  Shape input_;
  Shape output_;
  std::string_view origin_;
};

}  // namespace pixlane::detail
