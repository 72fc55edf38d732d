// The median of windows whose counts are too large for the histograms, at a cost that grows with
// the window's side. A tile's values are replaced by their ranks, and a window is the set of those,
// as bits. It goes down one column and up the next.
#include <algorithm>
#include <bit>
#include <span>

#include "core/interrupt.h"
#include "core/numbers.h"
#include "stages/rank/keys.h"
#include "stages/rank/median.h"

namespace pixlane::detail {
namespace {

/// A set of ranks, which looks for each median from the word that held the last.
class RankSet {
 public:
  explicit RankSet(std::span<uint64_t> words) : words_(words) { std::ranges::fill(words, 0); }

  /// Adds, or with a `sign` of -1 removes, `count` ranks that are `step` apart.
  void change(const uint32_t* ranks, int64_t count, int64_t step, int64_t sign) {
    const int64_t first = 64 * word_;
    int64_t lower = 0;
    for (int64_t i = 0; i < count; ++i) {
      const int64_t rank = ranks[i * step];
      words_[rank / 64] ^= uint64_t{1} << rank % 64;
      lower += rank < first ? 1 : 0;
    }
    before_ += sign * lower;
  }

  /// The member that has `n` below it.
  int64_t find(int64_t n) {
    while (before_ > n) before_ -= std::popcount(words_[--word_]);
    while (before_ + std::popcount(words_[word_]) <= n) before_ += std::popcount(words_[word_++]);
    uint64_t bits = words_[word_];
    for (int64_t i = before_; i < n; ++i) bits &= bits - 1;
    return 64 * word_ + std::countr_zero(bits);
  }

 private:
  std::span<uint64_t> words_;
  int64_t word_ = 0;
  int64_t before_ = 0;  // The members in earlier words.
};

template <class T>
class ByRanks final : public MedianMethod {
 public:
  explicit ByRanks(const WindowStage& stage)
      : stage_(stage),
        height_(stage.window().height),
        width_(stage.window().width),
        most_values_((std::min(kTileRows, stage.output().height) + height_ - 1) *
                     (std::min(kTileColumns, stage.output().width) + width_ - 1)) {}

  [[nodiscard]] int64_t scratch_bytes() const override {
    return 12 * most_values_ + 8 * divide_up<int64_t>(most_values_, 64);
  }
  [[nodiscard]] int64_t tile_rows() const override { return kTileRows; }

  void run(const WindowStage::Rows& rows, int64_t top, const MutableImageView& out,
           std::byte* scratch) const override {
    for (int64_t y = 0; y < out.shape.height; y += kTileRows) {
      for (int64_t x = 0; x < out.shape.width; x += kTileColumns) {
        const MutableImageView tile =
            cut_view(out, {{y, x, std::min(kTileRows, out.shape.height - y),
                            std::min(kTileColumns, out.shape.width - x)}});
        for (int c = 0; c < out.shape.channels; ++c) make(rows, top + y, x, c, tile, scratch);
      }
    }
  }

 private:
  static constexpr int64_t kTileRows = 256;
  static constexpr int64_t kTileColumns = 512;

  void make(const WindowStage::Rows& rows, int64_t top, int64_t left, int channel,
            const MutableImageView& out, std::byte* scratch) const {
    const int64_t pitch = out.shape.width + width_ - 1;
    const int64_t count = (out.shape.height + height_ - 1) * pitch;
    // Each entry is a key above its place.
    auto* const entries = reinterpret_cast<uint64_t*>(scratch);
    const std::span words(entries + count, divide_up<int64_t>(count, 64));
    auto* const ranks = reinterpret_cast<uint32_t*>(words.data() + words.size());
    for (int64_t y = 0, place = 0; place < count; ++y) {
      const T* const row = reinterpret_cast<const T*>(rows[top + y]) + channel;
      for (int64_t x = left; x < left + pitch; ++x, ++place) {
        const uint64_t key = key_of(row[stage_.source_column(x) * out.shape.channels]);
        entries[place] = key << 32 | static_cast<uint64_t>(place);
      }
    }
    std::sort(entries, entries + count);
    for (int64_t rank = 0; rank < count; ++rank) ranks[entries[rank] & UINT32_MAX] = rank;

    RankSet window(words);
    for (int64_t y = 0; y < height_; ++y) window.change(ranks + y * pitch, width_ - 1, 1, 1);
    for (int64_t x = 0, y = 0; x < out.shape.width; ++x) {
      InterruptScope::poll();
      window.change(ranks + y * pitch + x + width_ - 1, height_, pitch, 1);
      const int64_t step = x % 2 == 0 ? 1 : -1;
      for (int64_t rest = out.shape.height - 1;; --rest, y += step) {
        const uint64_t median = entries[window.find(height_ * width_ / 2)];
        set_value(out, y, x, channel, value_of_key<T>(static_cast<uint32_t>(median >> 32)));
        if (rest == 0) break;
        const uint32_t* const upper = ranks + std::min(y, y + step) * pitch + x;
        window.change(upper, width_, 1, -step);
        window.change(upper + height_ * pitch, width_, 1, step);
      }
      window.change(ranks + y * pitch + x, height_, pitch, -1);
    }
  }

  const WindowStage& stage_;
  int64_t height_;
  int64_t width_;
  int64_t most_values_;
};

}  // namespace

std::unique_ptr<MedianMethod> median_by_ranks(const WindowStage& stage) {
  return with_type(stage.input().dtype, [&]<class T>(T) -> std::unique_ptr<MedianMethod> {
    return std::make_unique<ByRanks<T>>(stage);
  });
}

}  // namespace pixlane::detail
