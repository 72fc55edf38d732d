// The stages of a resize. Both make any rectangle of the result, mirrored or not, for the price of
// that rectangle: they use part of the whole result's tables, so the bytes are the same.
#pragma once

#include <memory>
#include <vector>

#include "stages/resample/plan.h"
#include "stages/stage.h"

namespace pixlane::detail {

struct CpuTables;

class ResizingStage : public Stage {
 public:
  explicit ResizingStage(const ResampleRequest& request)
      : Stage(request.packed_input(),
              Cut{{0, 0, request.height, request.width}}.shape(request.input)),
        request_(request) {}

  [[nodiscard]] Cut absorbable(const Cut& wanted) const final {
    return {wanted.rect, wanted.flip_x};
  }

 private:
  Cut plan(const Cut& wanted) final {
    request_.wanted = wanted;
    return {build(request_)};
  }
  /// Builds the tables, and returns the input that they reach.
  virtual Rect build(const ResampleRequest& request) = 0;

  ResampleRequest request_;
};

/// Every filter but nearest.
class ResampleStage final : public ResizingStage {
 public:
  using ResizingStage::ResizingStage;

  void reference(const ImageView& in, const MutableImageView& out) const override;
  void prepare_for_cpu() override;
  [[nodiscard]] Needs needs() const override { return needs_; }
  [[nodiscard]] int64_t rows_asked(int64_t count) const override;
  [[nodiscard]] int64_t rows_reached(int64_t count) const override;
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& workspace) const override;
  [[nodiscard]] int64_t device_scratch_bytes() const override;
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  /// The scratch starts with a ring of rows that the horizontal pass has made. These are offsets.
  struct ScratchLayout {
    int64_t ring_rows = 0;
    int64_t ring_pitch = 0;
    int64_t row_pointers = 0;
    int64_t staged_rows = 0;
    int64_t kernel = 0;
    int64_t sums = 0;
    int64_t sum_rows = 0;  // 0 unless the stage accumulates.
    int64_t end = 0;
  };

  Rect build(const ResampleRequest& request) override;
  /// The longest run of the input that is asked for by choice.
  [[nodiscard]] int64_t longest_run() const;
  /// Whether the next batch of a source in memory is worth prefetching.
  [[nodiscard]] bool reads_ahead() const;
  /// Adds the next batch of rows to the ring.
  void extend_ring(RowSource& in, Workspace& workspace) const;
  /// `run` when there is no horizontal pass, and so no ring.
  void run_vertically(RowSource& in, int64_t top, const MutableImageView& out,
                      const std::byte** rows) const;
  /// `run` when the taps reach too many rows to hold: each is added to the outputs that it serves.
  void run_accumulating(RowSource& in, int64_t top, const MutableImageView& out,
                        Workspace& workspace) const;

  std::shared_ptr<const ResamplePlan> plan_;
  std::shared_ptr<const CpuTables> tables_;
  bool halves_ = false;  // The CPU then needs no tables.
  ScratchLayout scratch_;
  Needs needs_{.takes_store = true};
};

/// It takes any number of channels.
class NearestStage final : public ResizingStage {
 public:
  using ResizingStage::ResizingStage;
  /// Picks the given rows and columns instead. Neither list may go backwards.
  NearestStage(const Shape& input, std::vector<int64_t> rows, std::vector<int64_t> columns)
      : ResizingStage({input, std::ssize(rows), std::ssize(columns)}),
        picked_rows_(std::move(rows)),
        picked_columns_(std::move(columns)) {}

  void reference(const ImageView& in, const MutableImageView& out) const override;
  [[nodiscard]] Needs needs() const override {
    return {.held_bytes = 8 * (std::ssize(rows_) + std::ssize(column_offsets_) +
                               std::ssize(picked_rows_) + std::ssize(picked_columns_))};
  }
  [[nodiscard]] int64_t rows_asked(int64_t /*count*/) const override { return 1; }
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& workspace) const override;
  [[nodiscard]] int64_t device_scratch_bytes() const override;
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  Rect build(const ResampleRequest& request) override;

  std::vector<int64_t> picked_rows_;
  std::vector<int64_t> picked_columns_;
  std::vector<int64_t> rows_;
  std::vector<int64_t> column_offsets_;  // In bytes.
};

/// A resize without antialiasing may skip most of its input. If this one does, returns a stage that
/// picks the pixels that it reads, and changes `request` to read those. Otherwise returns null.
std::unique_ptr<Stage> pack_input(ResampleRequest& request);

}  // namespace pixlane::detail
