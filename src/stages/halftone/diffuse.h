// Error diffusion.
#pragma once

#include <array>

#include "device/launches.h"
#include "stages/halftone/halftone_job.h"
#include "stages/stage.h"

namespace pixlane::detail {

/// In the order of `HalftoneMethod`. Atkinson's lose a quarter of each error on purpose.
inline constexpr auto kShares = std::to_array<Shares>({
    {{7, 0}, {{0, 1, 5, 3, 0}, {0, 0, 0, 0, 0}}, 16},
    {{7, 5}, {{3, 5, 7, 5, 3}, {1, 3, 5, 3, 1}}, 48},
    {{8, 4}, {{2, 4, 8, 4, 2}, {1, 2, 4, 2, 1}}, 42},
    {{1, 1}, {{0, 1, 1, 1, 0}, {0, 0, 1, 0, 0}}, 8},
    {{5, 3}, {{2, 4, 5, 4, 2}, {0, 2, 3, 2, 0}}, 32},
});

struct Diffuser {
  /// `method` indexes `kShares`. `palette` is for colours, and is as `colour_dot` takes it.
  Diffuser(size_t method, int rule, Quantiser quantiser, bool serpentine, Table palette = {});

  [[nodiscard]] int channels() const { return diffusion.rule == kRuleColour ? 3 : 1; }
  [[nodiscard]] const int32_t* entries() const { return palette ? palette->data() : nullptr; }

  void reference(const ImageView& in, const MutableImageView& out) const;

  /// What the CPU keeps of earlier rows.
  [[nodiscard]] int64_t carry_bytes(int64_t width) const;
  /// `in` is the image's rows from `top` on, and follows those of the last call with `carry`.
  void run(const ImageView& in, int64_t top, const MutableImageView& out, std::byte* carry,
           int threads) const;

  /// What a device keeps of the errors in an image of `shape`.
  [[nodiscard]] Shape errors_shape(const Shape& shape) const;
  /// `out` and `errors` are in one buffer.
  void encode(Jobs& jobs, const ImageView& in, const ImageView& out, const ImageView& errors) const;

  size_t method;
  Diffusion diffusion;
  bool serpentine;
  Table palette;
};

class DiffuseStage final : public Stage {
 public:
  DiffuseStage(const Shape& input, Diffuser diffuser);

  /// Errors come from above, and from both sides.
  [[nodiscard]] Cut absorbable(const Cut& wanted) const override {
    return {{0, 0, wanted.rect.bottom(), output().width}};
  }
  void reference(const ImageView& in, const MutableImageView& out) const override {
    diffuser_.reference(in, out);
  }

  /// A strip has enough bands for several threads.
  [[nodiscard]] Needs needs() const override {
    return {.access = Access::kSerial,
            .scratch_bytes = diffuser_.carry_bytes(output().width),
            .strip_rows = 256};
  }
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& workspace) const override {
    diffuser_.run(in.rows(top, out.shape.height), top, out, workspace.scratch, workspace.threads);
  }

  [[nodiscard]] int64_t device_scratch_bytes() const override;
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  Cut plan(const Cut& wanted) override { return wanted; }
  Diffuser diffuser_;
};

}  // namespace pixlane::detail
