#include "codecs/jpeg/many_scans.h"

#include <algorithm>
#include <deque>

#include "codecs/jpeg/scan_reader.h"
#include "core/buffer.h"

namespace pixlane::detail::jpeg {
namespace {

/// A round has at least one row of MCUs, and more while their blocks are fewer than this.
constexpr int64_t kRoundBlocks = 1536;
constexpr int64_t kBlockBytes = kBlockValues * sizeof(int16_t) + sizeof(uint64_t);

class ScansDecoder final : public EntropyDecoder {
 public:
  ScansDecoder(const Picture& picture, const McuRegion& region)
      : picture_(picture),
        across_(region.across),
        end_row_(region.end / across_),
        round_rows_(
            std::clamp<int64_t>(kRoundBlocks / (across_ * picture.mcu_blocks()), 1, end_row_)) {}

  std::unique_ptr<Round> new_round() override { return std::make_unique<RowsRound>(*this); }
  [[nodiscard]] int64_t most_round_mcus() const override { return round_rows_ * across_; }
  [[nodiscard]] int64_t held_bytes() const override {
    // A scan's tables, and the gaps in its window, take less than this.
    constexpr int64_t kReaderBytes = 96 << 10;
    return most_round_mcus() * (picture_.mcu_blocks() * kBlockBytes + int64_t{sizeof(void*)}) +
           std::ssize(picture_.scans) * kReaderBytes;
  }
  [[nodiscard]] bool has_ended_cleanly() const override {
    return std::ranges::all_of(readers_, &ScanReader::has_ended_cleanly);
  }

 private:
  class RowsRound final : public Round {
   public:
    explicit RowsRound(ScansDecoder& owner)
        : owner_(owner),
          buffer_(owner.most_round_mcus() * owner.picture_.mcu_blocks() * kBlockBytes) {}
    void decode_next() override { owner_.decode_into(*this, buffer_.data()); }

   private:
    ScansDecoder& owner_;
    Buffer buffer_;
  };

  void decode_into(Round& round, std::byte* memory) {
    if (readers_.empty()) {
      for (const Scan& scan : picture_.scans) readers_.emplace_back(picture_, scan);
    }
    const int64_t count = std::min(round_rows_, end_row_ - next_row_);
    const int64_t blocks = count * across_ * picture_.mcu_blocks();
    std::fill_n(memory, blocks * kBlockBytes, std::byte{0});
    auto* const values = reinterpret_cast<int16_t*>(memory);
    const McuRows rows{next_row_, count, values,
                       reinterpret_cast<uint64_t*>(values + blocks * kBlockValues)};
    for (ScanReader& reader : readers_) read_rows(reader, rows);
    next_row_ += count;

    round.first = rows.top * across_;
    round.mcus.resize(count * across_);
    for (int64_t i = 0; i < std::ssize(round.mcus); ++i) {
      round.mcus[i] = values + i * picture_.mcu_blocks() * kBlockValues;
    }
  }

  const Picture& picture_;
  int64_t across_;
  int64_t end_row_;
  int64_t round_rows_;
  int64_t next_row_ = 0;
  std::deque<ScanReader> readers_;
};

}  // namespace

std::unique_ptr<EntropyDecoder> decode_scan_by_scan(const Picture& picture,
                                                    const McuRegion& region) {
  return std::make_unique<ScansDecoder>(picture, region);
}

}  // namespace pixlane::detail::jpeg
