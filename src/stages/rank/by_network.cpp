// The median of small windows on the CPU: which network to run, and on what.
//
// A network makes 4 or 8 rows at once, which share their sorted rows and the merges of those. The
// networks for squares of 3, 5 and 7, and of 9 for bytes, are built at compile time. For other
// small windows the same builder makes a short program.
#include <algorithm>
#include <array>
#include <cstring>

#include "core/numbers.h"
#include "core/recent.h"
#include "stages/rank/median.h"
#include "stages/rank/network.h"
#include "stages/rank/network_cpu.h"

namespace pixlane::detail {
namespace {

/// 4 and 16 were no quicker for windows of 9 and 11.
constexpr int kProgramRows = 8;
/// No larger window's program is worth building.
constexpr int kLargestArea = 15 * 15;
/// What offsets of 16 bits can reach.
constexpr int64_t kMostSlotBytes = 65536;

/// For each row. With more, histograms were quicker on a photograph.
int64_t most_steps(DType dtype) { return dtype == DType::kUint16 ? 300 : 180; }

/// Drops the swaps that lead nowhere. Going backwards, a wire holds a slot from its last reader
/// until it is made. Slot 0 takes what nothing reads.
NetworkProgram program_of(int height, int width) {
  const Network network(height, width, kProgramRows);
  NetworkProgram program;
  program.width = width;
  program.scratch_bytes = kSlotBytes;
  std::vector<uint16_t> slots(network.wires());
  std::vector<uint16_t> free;
  const auto hold = [&](int wire) {
    if (slots[wire] != 0) return slots[wire];
    if (free.empty()) {
      free.push_back(static_cast<uint16_t>(program.scratch_bytes));
      program.scratch_bytes += kSlotBytes;
    }
    slots[wire] = free.back();
    free.pop_back();
    return slots[wire];
  };
  for (const int wire : network.medians()) program.medians.push_back(hold(wire));
  for (int64_t i = std::ssize(network.swaps()) - 1; i >= 0; --i) {
    const Swap& swap = network.swaps()[i];
    const uint16_t low = slots[swap.low];
    const uint16_t high = slots[swap.high];
    if (low == 0 && high == 0) continue;
    if (low != 0) free.push_back(low);
    if (high != 0) free.push_back(high);
    program.steps.push_back({hold(swap.a), hold(swap.b), low, high});
  }
  std::ranges::reverse(program.steps);
  program.inputs.assign(slots.begin(), slots.begin() + network.inputs());
  return program;
}

/// A program costs as much as a small image's pixels, so each thread remembers its last few.
std::shared_ptr<const NetworkProgram> remembered_program(int height, int width) {
  return recent<NetworkProgram>(Size(height, width), [&] {
    return std::make_shared<const NetworkProgram>(program_of(height, width));
  });
}

class ByNetwork final : public MedianMethod {
 public:
  /// There is a kernel or a program.
  ByNetwork(const WindowStage& stage, NetworkKernel kernel,
            std::shared_ptr<const NetworkProgram> program)
      : stage_(stage),
        kernel_(kernel),
        program_(std::move(program)),
        rows_(kernel != nullptr ? compiled_rows(stage.window().width) : kProgramRows),
        in_rows_(rows_ + stage.window().height - 1),
        pixel_bytes_(stage.input().pixel_bytes()),
        halo_(stage.window().width - 1),
        edge_pitch_(round_up(2 * halo_ * pixel_bytes_, kSlotBytes) + kSlotBytes) {
    const Extension& columns = stage.window().columns;
    inner_begin_ = std::max(-columns.start, 0);
    inner_end_ = std::min(columns.full_length - columns.start - halo_, stage.output().width);
    if ((inner_end_ - inner_begin_) * pixel_bytes_ < kSlotBytes) inner_begin_ = inner_end_ = 0;
  }

  [[nodiscard]] int64_t scratch_bytes() const override {
    return slots_offset() + (program_ ? program_->scratch_bytes : 0);
  }
  [[nodiscard]] int64_t tile_rows() const override { return rows_; }

  void run(const WindowStage::Rows& rows, int64_t top, const MutableImageView& out,
           std::byte* scratch) const override {
    for (int64_t y = 0; y < out.shape.height; y += rows_) {
      const MutableImageView part = rows_of(out, y, std::min(rows_, out.shape.height - y));
      const int64_t last = part.shape.height + stage_.window().height - 2;
      Pointers in;
      for (int64_t i = 0; i < in_rows_; ++i) in[i] = rows[top + y + std::min(i, last)];
      run_edge(in, 0, inner_begin_, part, scratch);
      run_inside(in, part, scratch);
      run_edge(in, inner_end_, out.shape.width, part, scratch);
    }
  }

 private:
  using Pointers = std::array<const std::byte*, kLargestArea + kProgramRows>;

  /// The scratch starts with rows for an edge's input, and then its output.
  [[nodiscard]] int64_t slots_offset() const { return (in_rows_ + rows_) * edge_pitch_; }

  void run_tile(const NetworkTile& tile, std::byte* scratch) const {
    kernel_ != nullptr
        ? kernel_(tile)
        : run_program(*program_, stage_.input().dtype, tile, scratch + slots_offset());
  }

  void run_inside(const Pointers& rows, const MutableImageView& out, std::byte* scratch) const {
    if (inner_begin_ == inner_end_) return;
    const int64_t offset = stage_.source_column(inner_begin_) * pixel_bytes_;
    Pointers in;
    for (int64_t i = 0; i < in_rows_; ++i) in[i] = rows[i] + offset;
    run_tile({in.data(), out.at(0, inner_begin_), out.strides.row_bytes, out.shape.height,
              (inner_end_ - inner_begin_) * pixel_bytes_, pixel_bytes_},
             scratch);
  }

  /// These are fewer columns than the halo and a slot together. Lanes past them work on whatever
  /// the scratch holds.
  void run_edge(const Pointers& rows, int64_t begin, int64_t end, const MutableImageView& out,
                std::byte* scratch) const {
    if (begin == end) return;
    Pointers in;
    for (int64_t i = 0; i < in_rows_; ++i) {
      stage_.extend(rows[i], begin, end - begin + halo_, scratch + i * edge_pitch_);
      in[i] = scratch + i * edge_pitch_;
    }
    std::byte* const made = scratch + in_rows_ * edge_pitch_;
    const int64_t bytes = (end - begin) * pixel_bytes_;
    run_tile(
        {in.data(), made, edge_pitch_, out.shape.height, std::max(bytes, kSlotBytes), pixel_bytes_},
        scratch);
    for (int64_t y = 0; y < out.shape.height; ++y) {
      std::memcpy(out.at(y, begin), made + y * edge_pitch_, bytes);
    }
  }

  const WindowStage& stage_;
  NetworkKernel kernel_;
  std::shared_ptr<const NetworkProgram> program_;
  int64_t rows_;
  int64_t in_rows_;
  int64_t pixel_bytes_;
  int64_t halo_;
  int64_t edge_pitch_;
  /// The columns whose windows need no border, if they fill a slot.
  int64_t inner_begin_;
  int64_t inner_end_;
};

}  // namespace

std::unique_ptr<MedianMethod> median_by_network(const WindowStage& stage) {
  const int height = stage.window().height;
  const int width = stage.window().width;
  const DType dtype = stage.input().dtype;
  if (const NetworkKernel kernel = height == width ? compiled_network(width, dtype) : nullptr) {
    return std::make_unique<ByNetwork>(stage, kernel, nullptr);
  }
  if (height * width > kLargestArea) return nullptr;
  auto program = remembered_program(height, width);
  if (program->scratch_bytes > kMostSlotBytes) return nullptr;
  if (std::ssize(program->steps) > kProgramRows * most_steps(dtype)) return nullptr;
  return std::make_unique<ByNetwork>(stage, nullptr, std::move(program));
}

}  // namespace pixlane::detail
