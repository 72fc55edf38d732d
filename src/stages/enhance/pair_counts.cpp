#include "stages/enhance/pair_counts.h"

#include <array>
#include <cstring>

#include "core/bytes.h"

namespace pixlane::detail {
namespace {

constexpr int64_t kRun = 16;

/// Whether a run has one level, as blank paper has.
bool is_flat(const uint8_t* run) {
  const auto first = word_at<uint64_t>(run);
  return first == word_at<uint64_t>(run + 8) && first == *run * (UINT64_MAX / 255);
}

void count_pairs(uint32_t* table, const auto*... runs) {
#pragma GCC unroll 8
  for (int64_t i = 0; i < kRun; i += 2) (++table[word_at<uint16_t>(runs + i)], ...);
}

}  // namespace

PairCounts::PairCounts(std::span<uint32_t> counts)
    : counts_(counts),
      channels_(std::ssize(counts) / 256),
      memory_(bytes_for(channels_)),
      table_(reinterpret_cast<uint32_t*>(memory_.data())) {
  std::memset(table_, 0, bytes_for(channels_));
}

void PairCounts::add(const ImageView& in) { channels_ == 1 ? add_gray(in) : add_rgb(in); }

void PairCounts::add_rgb(const ImageView& in) {
  uint32_t* const table = table_;
  const int64_t half = in.shape.width / 4 * 6;
  for (int64_t y = 0; y < in.shape.height; ++y) {
    const auto* const row = reinterpret_cast<const uint8_t*>(in.at(y));
    for (const uint8_t* left = row; left < row + half; left += 6) {
#pragma GCC unroll 3
      for (int64_t k = 0; k < 3; ++k) {
        ++(table + (k << 16))[word_at<uint16_t>(left + 2 * k)];
        ++(table + (k << 16))[word_at<uint16_t>(left + half + 2 * k)];
      }
    }
    for (int64_t i = 2 * half; i < 3 * in.shape.width; ++i) ++counts_[i % 3 * 256 + row[i]];
  }
}

void PairCounts::add_gray(const ImageView& in) {
  uint32_t* const table = table_;
  uint32_t* const counts = counts_.data();
  const int64_t half = in.shape.width / (2 * kRun) * kRun;
  for (int64_t y = 0; y < in.shape.height; ++y) {
    const auto* const row = reinterpret_cast<const uint8_t*>(in.at(y));
    // A count must wait for an equal pair's, so the row's two halves take turns.
    for (const uint8_t* left = row; left < row + half; left += kRun) {
      const uint8_t* const right = left + half;
      if (!is_flat(left) && !is_flat(right)) {
        count_pairs(table, left, right);
        continue;
      }
      for (const uint8_t* run : {left, right}) {
        if (is_flat(run)) {
          counts[*run] += kRun;
        } else {
          count_pairs(table, run);
        }
      }
    }
    for (int64_t x = 2 * half; x < in.shape.width; ++x) ++counts[row[x]];
  }
}

void PairCounts::finish() {
  const uint32_t* row = table_;
  for (int64_t k = 0; k < channels_; ++k) {
    // A pair's first value is the low byte of its place in the table.
    const std::span first = counts_.subspan(2 * k % channels_ * 256, 256);
    const std::span second = counts_.subspan((2 * k + 1) % channels_ * 256, 256);
    std::array<uint32_t, 256> columns{};
    for (size_t level = 0; level < 256; ++level, row += 256) {
      uint32_t sum = 0;
      for (size_t other = 0; other < 256; ++other) {
        sum += row[other];
        columns[other] += row[other];
      }
      second[level] += sum;
    }
    for (size_t level = 0; level < 256; ++level) first[level] += columns[level];
  }
}

}  // namespace pixlane::detail
