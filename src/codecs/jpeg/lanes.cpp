#include "codecs/jpeg/lanes.h"

#include <algorithm>
#include <limits>

namespace pixlane::detail::jpeg {
namespace {

constexpr int64_t kNever = std::numeric_limits<int64_t>::max();
/// In a shorter scan, chroma has too few symbols to repay the 2 µs that its pairs take to list.
constexpr size_t kLeastBytesForChromaPairs = 12'000;
/// How far a stride can move a lane, unless it passes a gap out of step.
constexpr int64_t kStrideValues = int64_t{kStrideSteps + 1} * kBlockValues;
/// A lane is full from here on: each step of a stride may skip to the end of the next MCU.
constexpr int64_t kFullAt =
    (kLaneBlocks - int64_t{kStrideSteps} * (kMostMcuBlocks + 2)) * kBlockValues - kStrideValues -
    kClearedValues;

}  // namespace

Lanes::Lanes(const Picture& picture)
    : scan_(picture.scans[0]),
      mcu_values_(picture.mcu_blocks() * kBlockValues),
      buffer_(sizeof(LaneMemory)),
      memory_(*reinterpret_cast<LaneMemory*>(buffer_.data())),
      tables_laid_(mcu_values_) {
  constexpr int64_t kPartSteps = kPartTables * kTableSteps;
  for (int p = 0; p < std::ssize(scan_.parts); ++p) {
    const Scan::Part& part = scan_.parts[p];
    const bool has_pairs = part.first_alike == 0 || scan_.data.size() >= kLeastBytesForChromaPairs;
    if (part.first_alike == p) {
      fill_step_tables(part.dc, part.ac, has_pairs,
                       std::span(memory_.steps).subspan(p * kPartSteps).first<kPartSteps>());
    }
    const Component& component = picture.components[p];
    const auto table = [&](StepTable which) {
      return static_cast<uint8_t>(part.first_alike * kPartTables + which);
    };
    for (int64_t b = 0; b < component.mcu_blocks(); ++b) {
      const int64_t start = (component.first_block + b) * kBlockValues;
      uint8_t* const after = &memory_.table_after[start];
      std::fill_n(after, kBlockValues - 1, table(kAcSingles));
      if (has_pairs) std::fill_n(after, kBlockValues - 1 - kFarthestFirst, table(kAcPairs));
      memory_.table_after[(start + mcu_values_ - 1) % mcu_values_] = table(kDcPairs);
    }
  }
  for (auto& trail : trails_) trail.reserve(256);
}

void Lanes::fill_window(const Cursor& from, int64_t bytes) {
  window_.fill(scan_.data, from, scan_.restart_interval > 0, bytes, memory_.data.data());
}

void Lanes::run(const std::array<int64_t, kLaneCount>& starts,
                const std::array<int64_t, kLaneCount>& ends) {
  for (int lane = 0; lane < kLaneCount; ++lane) {
    memory_.places[lane] = {starts[lane], mcu_values_ - 1};
    cleared_[lane] = 0;
    next_gaps_[lane] = window_.gaps().data();
    trails_[lane].clear();
  }
  for (;;) {
    bool has_room = true;
    bool is_done = true;
    for (int lane = 0; lane < kLaneCount; ++lane) {
      has_room &= begin_stride(lane);
      is_done &= place(lane).bit >= ends[lane];
    }
    if (is_done || !has_room) return;
    kernels_.stride(*this, memory_);
  }
}

void Lanes::run_alone(int lane, Place until) {
  while (place(lane).bit < until.bit && place(lane).at < until.at && !has_ended(lane) &&
         begin_stride(lane)) {
    kernels_.stride_alone(*this, memory_, lane, until);
  }
}

bool Lanes::run_to_bit(int lane, int64_t bit) {
  run_alone(lane, {bit, kNever});
  return place(lane).bit >= bit && !has_ended(lane);
}

void Lanes::run_to_value(int lane, int64_t at) { run_alone(lane, {kNever, at}); }

Place Lanes::retrace(int lane, int64_t at) {
  memory_.places[lane] = *--std::ranges::upper_bound(trails_[lane], at, {}, &Place::at);
  kernels_.stride_alone(*this, memory_, lane, {kNever, at});
  return place(lane);
}

inline bool Lanes::begin_stride(int lane) {
  // One load of both would wait for the kernel's two stores to reach the cache.
  Place& mark = trails_[lane].emplace_back();
  mark.bit = place(lane).bit;
  mark.at = place(lane).at;
  if (place(lane).at + kStrideValues > cleared_[lane]) clear_ahead(lane);
  return place(lane).at < kFullAt;
}

void Lanes::clear_ahead(int lane) {
  int64_t& cleared = cleared_[lane];
  for (; cleared < place(lane).at + kStrideValues; cleared += kClearedValues) {
    kernels_.clear(values(lane) + cleared);
  }
  // The order of tables repeats with each MCU.
  uint8_t* const tables = memory_.table_after.data();
  while (tables_laid_ < cleared) {
    const int64_t count = std::min(tables_laid_, std::ssize(memory_.table_after) - tables_laid_);
    std::copy_n(tables, count, tables + tables_laid_);
    tables_laid_ += count;
  }
}

uint64_t Lanes::next_bits(int lane) const {
  const auto bit = static_cast<uint64_t>(place(lane).bit);
  return big_endian_word(&memory_.data[bit / 8]) << bit % 8;
}

bool Lanes::pass_gap(int lane) {
  auto& [bit, at] = memory_.places[lane];
  const Window::Gap*& gap = next_gaps_[lane];
  if (!has_reached(*gap, bit)) gap = &window_.gap_from(bit);
  if (bit + 8 <= gap->bit || gap->bit == window_.end_bit()) return false;
  if (bit > gap->bit || (at + 1) % mcu_values_ != 0) {
    // The marker puts the lane in step.
    at = round_up(at + 1 + kBlockValues, mcu_values_) - 1;
    clear_ahead(lane);
  }
  bit = gap++->bit + 8 * kGapBytes;
  return true;
}

void Lanes::step_slowly(int lane) {
  if (has_ended(lane)) return;
  auto& [bit, at] = memory_.places[lane];
  int16_t* const out = values(lane);
  const int tag = next_bits(lane) >> 48 == 0xFFFF && pass_gap(lane) ? kRestartTag : kDcTag;
  const uint64_t bits = next_bits(lane);
  const Scan::Part& part = scan_.parts[memory_.table_after[at] / kPartTables];
  const bool is_dc = memory_.table_after[at] % kPartTables == kDcPairs;
  const Codeword codeword = (is_dc ? part.dc : part.ac).find(static_cast<int>(bits >> 48));
  Step step;
  if (codeword.length > 0) {
    step = step_for(is_dc, static_cast<int>(bits >> (64 - codeword.length)), codeword,
                    (bits << codeword.length) >> 63 != 0);
  }
  if (step.bits > 0) {
    at += step.advance;
    out[at] = static_cast<int16_t>((bits >> (64 - step.bits)) + step.bias + tag - kDcTag);
    at |= step.block_end;
    bit += step.bits;
  } else if (bit + kLongestCode > window_.end_bit()) {
    if (has_reached(window_.gaps().back(), bit) && bits >> 48 == 0xFFFF &&
        (at + 1) % mcu_values_ == 0) {
      out[++at] = kEndTag;
    }
    bit = window_.end_bit() + 1;
  } else {
    at = (at | (kBlockValues - 1)) + 1;
    ++bit;
  }
}

}  // namespace pixlane::detail::jpeg
