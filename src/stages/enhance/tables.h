// Stages that look each value up in a table.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "stages/enhance/counts.h"
#include "stages/enhance/histogram.h"

namespace pixlane::detail {

/// What each level of a type becomes.
using LevelTable = std::vector<uint16_t>;

/// A stage whose work ends with a table, into which a following table can be folded.
class EndsInTable {
 public:
  /// Returns how many of the first channels it changes.
  [[nodiscard]] virtual int colours() const = 0;
  virtual void follow_with(std::span<const uint16_t> next) = 0;

 protected:
  ~EndsInTable() = default;
};

/// A table that needs no look-up: the bits in `kept`, inverted from `threshold` up.
struct BitRule {
  uint16_t kept;
  uint16_t threshold;
  uint16_t flipped;  ///< White, or 0 if nothing is inverted.

  [[nodiscard]] uint16_t of(int level) const {
    return (level & kept) ^ (std::cmp_greater_equal(level, threshold) ? flipped : 0);
  }
};

/// One table for any number of channels. If it `keeps_last`, that channel does not change.
class TableStage final : public Stage, public EndsInTable {
 public:
  TableStage(const Shape& shape, bool keeps_last, LevelTable table)
      : Stage(shape, shape), keeps_last_(keeps_last), table_(std::move(table)) {}
  TableStage(const Shape& shape, bool keeps_last, const BitRule& rule)
      : Stage(shape, shape), keeps_last_(keeps_last), rule_(rule) {}
  /// Floats have no table. See `mapped_float`.
  TableStage(const Shape& shape, bool keeps_last, float levels, float threshold)
      : Stage(shape, shape), keeps_last_(keeps_last), levels_(levels), threshold_(threshold) {}

  [[nodiscard]] int colours() const override { return input().channels - (keeps_last_ ? 1 : 0); }
  void follow_with(std::span<const uint16_t> next) override;
  [[nodiscard]] Cut absorbable(const Cut& wanted) const override { return wanted; }
  [[nodiscard]] Needs needs() const override { return {.held_bytes = 8 * std::ssize(table_)}; }
  void reference(const ImageView& in, const MutableImageView& out) const override;
  void prepare_for_cpu() override;
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& workspace) const override;
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  Cut plan(const Cut& wanted) override { return wanted; }

  /// Returns the table, which for floats is empty.
  [[nodiscard]] LevelTable table() const;

  bool keeps_last_;
  LevelTable table_;  // It is empty if the stage was made with a rule.
  std::optional<BitRule> rule_;
  float levels_ = 0;
  float threshold_ = 0;
};

/// Pillow's equalize, for bytes, or autocontrast. Each colour's table comes from its own levels. A
/// second or a fourth channel is kept.
class SpreadLevelsStage final : public CountingStage, public EndsInTable {
 public:
  enum class Method : uint8_t { kEqualize, kAutocontrast };

  SpreadLevelsStage(const Shape& shape, Method method)
      : CountingStage(shape, shape), method_(method) {}

  [[nodiscard]] int colours() const override { return colours_of(input()); }
  void follow_with(std::span<const uint16_t> next) override;
  void reference(const ImageView& in, const MutableImageView& out) const override;
  [[nodiscard]] std::unique_ptr<Survey> start_survey() const override;
  void run(RowSource& in, int64_t top, const MutableImageView& out,
           Workspace& workspace) const override;
  [[nodiscard]] int64_t device_scratch_bytes() const override { return 2 * counts_shape().bytes(); }
  void encode(Jobs& jobs, const DeviceViews& views) const override;

 private:
  class FromCounts;
  class FromExtremes;

  [[nodiscard]] LevelTable tables_of(std::span<const int64_t> counts) const;
  [[nodiscard]] bool needs_only_extremes() const {
    return method_ == Method::kAutocontrast && input().dtype == DType::kUint8;
  }

  Method method_;
  LevelTable following_;  // It may be empty.
};

/// The least and the greatest byte of each channel.
struct Extremes {
  std::array<uint8_t, kKernelChannels> low{255, 255, 255, 255};
  std::array<uint8_t, kKernelChannels> high{};
};

/// Tables of bytes that need no look-up, as the vectors of a kernel hold them: entry i is for
/// channel i modulo their number. A byte becomes (byte - low) * (whole + fraction / 2^16), rounded
/// down, and then one less if it is among the exceptions.
struct LinearRule {
  static constexpr size_t kPeriod = 96;
  using Lanes = std::array<uint8_t, kPeriod>;

  Lanes low{};
  Lanes whole{};
  std::array<Lanes, 2> fraction{};  ///< Its low byte, and its high one.
  std::vector<Lanes> exceptions;    ///< 0 stands for none, since it never is one.
};

// The CPU kernels, for packed views. The first two take bytes.
/// A row must have `LinearRule::kPeriod` values at least.
void apply_linear_rule(const LinearRule& rule, const ImageView& in, const MutableImageView& out);
void widen_extremes(const ImageView& in, Extremes& extremes);

/// The views of a `TableStage`. The last channel is kept if `period`, their number, is not 0.
struct MappedRows {
  ImageView in;
  MutableImageView out;
  int period;  ///< 0, 2 or 4.
};
void apply_bit_rule(const BitRule& rule, const MappedRows& rows);
void look_up_alike(const uint16_t* table, const MappedRows& rows);
void map_floats(float levels, float threshold, const MappedRows& rows);

}  // namespace pixlane::detail
