// A round cuts a window of the scan into a part for each lane. Only the first lane knows where it
// is. The others guess that an MCU starts with their part, and soon fall into step by themselves.
// Each lane runs a little into the next one's part, and is joined to it where they are in step. If
// they never are, the earlier lane goes on alone, so the result does not depend on the guesses.
#include "codecs/jpeg/one_scan.h"

#include <algorithm>

#include "codecs/jpeg/lanes.h"

namespace pixlane::detail::jpeg {
namespace {

/// With their tables, so many blocks stay in a second cache of 512 kB. On a Zen 3, anything from
/// 1,200 to 3,200 took the same time.
constexpr int64_t kRoundBlocks = 2000;
/// How far a lane runs into the next part before it looks for the next lane's trail. Most have
/// fallen into step by then.
constexpr int64_t kOverlapMcus = 2;
constexpr int64_t kLeastOverlapBits = 256;

/// What passes from one round to the next.
struct Progress {
  int64_t mcu = 0;
  Cursor cursor;
  std::array<uint16_t, kMostComponents> dc{};
  double mcu_bits = 0;  ///< What the next MCUs are expected to take.
  bool has_ended_cleanly = false;
};

/// Whole MCUs in one lane.
struct Piece {
  int lane;
  int64_t first;  ///< In the lane.
  int64_t count;
};

class LaneRound final : public Round {
 public:
  LaneRound(const Picture& picture, const McuRegion& region, Progress& progress)
      : picture_(picture), region_(region), progress_(progress), lanes_(picture) {}

  void decode_next() override {
    first = progress_.mcu;
    run_lanes();
    join_lanes();
    const int64_t count = trim_pieces();
    const Piece& last = pieces_.back();
    const int64_t end_at = (last.first + last.count) * lanes_.mcu_values();
    if (first + count < region_.end) {
      move_cursor(last.lane, end_at - 1, count);
    } else {
      progress_.has_ended_cleanly = lanes_.values(last.lane)[end_at] == kEndTag &&
                                    lanes_.window().closing_marker() == kEndOfImage;
    }
    mcus.resize(count);
    for (const Piece& piece : pieces_) sum_dc_values(piece);
  }

 private:
  void run_lanes() {
    // The rounds that are left are made equally long, and the last has a little to spare.
    const int64_t wanted = region_.end - first;
    const int64_t rounds = divide_up(wanted * picture_.mcu_blocks(), kRoundBlocks);
    const double expected = progress_.mcu_bits * static_cast<double>(wanted) /
                            static_cast<double>(rounds) * (rounds == 1 ? 1.05 : 1);
    int64_t bits = std::min(static_cast<int64_t>(expected), 6 * kMostWindowBytes);
    // Even the least window must take the round past a quad, however long its blocks are.
    const int64_t least_bytes = (kQuad + 2) * (picture_.mcu_blocks() * kMostBlockBytes + kGapBytes);
    lanes_.fill_window(progress_.cursor, std::max(bits / 7, least_bytes));
    const Window& window = lanes_.window();
    const bool takes_rest =
        window.is_last() && region_.end == picture_.mcus_down() * region_.across;
    const int64_t all_bits = window.end_bit() + 1;
    bits = takes_rest && rounds == 1 ? all_bits : std::min(bits, all_bits);

    const int64_t overlap =
        std::min(bits / kLaneCount,
                 kLeastOverlapBits + static_cast<int64_t>(progress_.mcu_bits) * kOverlapMcus);
    std::array<int64_t, kLaneCount> starts{};
    std::array<int64_t, kLaneCount> ends{};
    for (int lane = 0; lane < kLaneCount; ++lane) {
      starts[lane] = (bits - overlap) * lane / kLaneCount;
      ends[lane] = (bits - overlap) * (lane + 1) / kLaneCount + overlap;
    }
    starts[0] = progress_.cursor.bit;
    lanes_.run(starts, ends);
  }

  /// Makes the pieces that follow one another, from the first lane on.
  void join_lanes() {
    const int64_t period = lanes_.mcu_values();
    pieces_.assign(1, {0, 1, 0});
    for (int next = 1; next < kLaneCount; ++next) {
      const int lane = pieces_.back().lane;
      const std::optional<Place> met = meet(lane, next);
      if (!met) continue;
      // The MCU in which they meet is completed in the later lane.
      const int64_t at = lanes_.place(lane).at;
      const int64_t begun = at % period + 1;
      std::copy_n(lanes_.values(lane) + at + 1 - begun, begun,
                  lanes_.values(next) + met->at + 1 - begun);
      pieces_.back().count = at / period - pieces_.back().first;
      pieces_.push_back({next, met->at / period, 0});
    }
    const int lane = pieces_.back().lane;
    // So that every round gets somewhere.
    lanes_.run_to_value(lane, (pieces_.back().first + kQuad + 1) * period);
    // A symbol that the window has cut short may have been taken for any other.
    const bool is_cut = lanes_.has_ended(lane) && !lanes_.window().is_last();
    pieces_.back().count = lanes_.place(lane).at / period - pieces_.back().first - (is_cut ? 1 : 0);
  }

  /// Takes `lane` on until it is in step with the trail of `next`. Returns that place in the trail.
  std::optional<Place> meet(int lane, int next) {
    const std::span trail = lanes_.trail(next);
    const Place& place = lanes_.place(lane);
    const int64_t period = lanes_.mcu_values();
    for (auto mark = std::ranges::lower_bound(trail, place.bit, {}, &Place::bit);
         mark != trail.end() && lanes_.run_to_bit(lane, mark->bit); ++mark) {
      if (place.bit == mark->bit && (place.at - mark->at) % period == 0) return *mark;
    }
    return std::nullopt;
  }

  /// Cuts the pieces back to a place where a round may end. Returns the number of their MCUs.
  int64_t trim_pieces() {
    int64_t count = 0;
    for (const Piece& piece : pieces_) count += piece.count;
    const int64_t kept = region_.boundary_before(std::min(first + count, region_.end)) - first;
    if (kept <= 0) throw Irregular();
    for (; count - pieces_.back().count >= kept; pieces_.pop_back()) count -= pieces_.back().count;
    pieces_.back().count -= count - kept;
    return kept;
  }

  /// Finds the bit at which the lane had finished the round's `count` MCUs.
  void move_cursor(int lane, int64_t at, int64_t count) {
    const Place end = lanes_.retrace(lane, at);
    if (end.at != at || end.bit > lanes_.window().gap_from(end.bit).bit) throw Irregular();
    progress_.cursor = lanes_.window().cursor_at(end.bit);
    progress_.mcu_bits = static_cast<double>(end.bit) / static_cast<double>(count);
  }

  /// Checks the tags of a piece's blocks and of the one after, and turns differences into values.
  void sum_dc_values(const Piece& piece) {
    const int64_t interval = picture_.scans[0].restart_interval;
    const int64_t period = lanes_.mcu_values();
    int16_t* mcu = lanes_.values(piece.lane) + piece.first * period;
    for (const int64_t end = progress_.mcu + piece.count; progress_.mcu < end;) {
      int64_t count = end - progress_.mcu;
      if (interval > 0) {
        const int64_t done = progress_.mcu % interval;
        count = std::min(count, interval - done);
        if (done == 0 && progress_.mcu > 0) {
          if (tag_of(*mcu) != kRestartTag) throw Irregular();
          *mcu -= kRestartTag - kDcTag;
          progress_.dc = {};
        }
      }
      for (size_t c = 0; c < picture_.components.size(); ++c) {
        sum_component(picture_.components[c], mcu, count, progress_.dc[c]);
      }
      for (int64_t i = 0; i < count; ++i, mcu += period) mcus[progress_.mcu++ - first] = mcu;
    }
    if (tag_of(*mcu) < kDcTag || tag_of(*mcu) > kEndTag) throw Irregular();
  }

  void sum_component(const Component& component, int16_t* mcu, int64_t count,
                     uint16_t& last) const {
    const int64_t period = lanes_.mcu_values();
    const int64_t values = int64_t{component.mcu_blocks()} * kBlockValues;
    int16_t* blocks = mcu + int64_t{component.first_block} * kBlockValues;
    uint16_t sum = last;
    int wrong = 0;
    for (int64_t i = 0; i < count; ++i, blocks += period) {
      for (int64_t at = 0; at < values; at += kBlockValues) {
        wrong |= blocks[at] ^ kDcTag;
        sum += blocks[at] - kDcTag;
        blocks[at] = static_cast<int16_t>(sum);
      }
    }
    if (tag_of(static_cast<int16_t>(wrong)) != tag_of(0)) throw Irregular();
    last = sum;
  }

  const Picture& picture_;
  const McuRegion& region_;
  Progress& progress_;
  Lanes lanes_;
  std::vector<Piece> pieces_;
};

class LaneDecoder final : public EntropyDecoder {
 public:
  LaneDecoder(const Picture& picture, const McuRegion& region)
      : picture_(picture), region_(region) {
    progress_.mcu_bits = 8 * static_cast<double>(picture.scans[0].data.size()) /
                         static_cast<double>(picture.mcus_down() * region.across);
  }

  std::unique_ptr<Round> new_round() override {
    return std::make_unique<LaneRound>(picture_, region_, progress_);
  }
  [[nodiscard]] int64_t most_round_mcus() const override {
    return kLaneCount * kLaneBlocks / picture_.mcu_blocks();
  }
  /// Trails, gaps and the list of MCUs take the rest.
  [[nodiscard]] int64_t held_bytes() const override { return sizeof(LaneMemory) + (1 << 20); }
  [[nodiscard]] bool has_ended_cleanly() const override { return progress_.has_ended_cleanly; }

 private:
  const Picture& picture_;
  McuRegion region_;
  Progress progress_;
};

}  // namespace

std::unique_ptr<EntropyDecoder> decode_in_lanes(const Picture& picture, const McuRegion& region) {
  return std::make_unique<LaneDecoder>(picture, region);
}

}  // namespace pixlane::detail::jpeg
