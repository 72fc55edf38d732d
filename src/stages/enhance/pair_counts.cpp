#include "stages/enhance/pair_counts.h"

#include <array>
#include <cstring>

namespace pixlane::detail {

PairCounts::PairCounts(std::span<uint32_t> counts)
    : counts_(counts), memory_(kBytes), table_(reinterpret_cast<uint16_t*>(memory_.data())) {
  std::memset(table_, 0, kBytes);
}

void PairCounts::add(const ImageView& in) {
  constexpr int64_t kRun = 16;
  uint16_t* const table = table_;
  uint32_t* const counts = counts_.data();
  const int64_t width = in.shape.width;
  for (int64_t y = 0; y < in.shape.height; ++y) {
    const auto* from = reinterpret_cast<const uint8_t*>(in.at(y));
    const uint8_t* const end = from + width;
    for (; end - from >= kRun; from += kRun) {
      // On blank paper, each pair would have to wait for the count of the one before.
      std::array<uint64_t, 2> halves;
      std::memcpy(halves.data(), from, kRun);
      if (halves[0] == halves[1] && halves[0] == from[0] * (UINT64_MAX / 255)) {
        counts[from[0]] += kRun;
        continue;
      }
#pragma GCC unroll 8
      for (int64_t i = 0; i < kRun; i += 2) {
        uint16_t pair = 0;
        std::memcpy(&pair, from + i, sizeof(pair));
        if (++table[pair] == 0) [[unlikely]] {
          counts[pair & 255] += 1 << 16;
          counts[pair >> 8] += 1 << 16;
        }
      }
    }
    for (; from < end; ++from) ++counts[*from];
  }
}

void PairCounts::finish() {
  const uint16_t* row = table_;
  std::array<uint32_t, 256> columns{};
  for (size_t level = 0; level < 256; ++level, row += 256) {
    uint32_t sum = 0;
    for (size_t other = 0; other < 256; ++other) {
      sum += row[other];
      columns[other] += row[other];
    }
    counts_[level] += sum;
  }
  for (size_t level = 0; level < 256; ++level) counts_[level] += columns[level];
}

}  // namespace pixlane::detail
