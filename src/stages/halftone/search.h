// Structure-aware halftoning. `search_rules.h` says what it lowers.
#pragma once

#include "stages/halftone/diffuse.h"

namespace pixlane::detail {

/// Gains and dots, with a margin of fixed pixels that holds all that a swap can reach.
struct SearchState {
  /// `room` has `bytes(shape)`.
  SearchState(std::byte* room, const Shape& shape);
  static int64_t bytes(const Shape& shape);

  /// Fills the margin. The rest is for the caller to fill.
  void clear_margin() const;
  [[nodiscard]] MutableImageView dots_view() const;

  int height;
  int width;
  int pitch;
  int16_t* gains;
  uint8_t* dots;
};

using Effects = std::array<int16_t, size_t{kEffectsSide} * kEffectsSide>;

/// As `change_at` takes them.
const Effects& dot_effects();

/// Takes positions. Each pixel ends on the level below its own, or the one above.
class SearchStage final : public Stage {
 public:
  SearchStage(const Shape& input, Quantiser quantiser, int levels, double structure_weight,
              int sweeps, uint32_t seed);

  [[nodiscard]] Cut absorbable(const Cut& /*wanted*/) const override { return Cut::of(output()); }
  void reference(const ImageView& in, const MutableImageView& out) const override;

  [[nodiscard]] Needs needs() const override;
  [[nodiscard]] int64_t rows_asked(int64_t /*count*/) const override { return kStripRows; }
  /// The first strip takes all of the input, and does the search.
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& workspace) const override;

  [[nodiscard]] int64_t device_scratch_bytes() const override;
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  static constexpr int64_t kStripRows = 256;

  Cut plan(const Cut& wanted) override { return wanted; }
  [[nodiscard]] Shape strip_shape() const;

  Search search_;
  int sweeps_;
  Diffuser starter_;
};

// The CPU's kernels.

/// `positions` are the image's rows from `top` on.
void make_starts(const Search& search, const ImageView& positions, int64_t top,
                 const MutableImageView& starts);
void make_gains(const Search& search, const ImageView& positions, const SearchState& state,
                int threads);
void sweep_dots(const Search& search, int sweep, const SearchState& state, int threads);
void read_dots(Quantiser quantiser, const ImageView& positions, const ImageView& dots,
               const MutableImageView& out);

}  // namespace pixlane::detail
