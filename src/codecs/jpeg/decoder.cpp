#include "codecs/jpeg/decoder.h"

#include <algorithm>
#include <atomic>

#include "codecs/jpeg/many_scans.h"
#include "codecs/jpeg/one_scan.h"
#include "core/interrupt.h"
#include "core/isa.h"
#include "core/threads.h"
#include "core/turns.h"

namespace pixlane::detail::jpeg {
namespace {

/// One thread transforms about so many blocks at a time, so that their samples are still in the
/// first cache when they are converted.
constexpr int64_t kBandBlocks = 256;
/// A shorter scan is decoded in less time than the lanes' tables take to fill.
constexpr size_t kLeastLaneBytes = 700;
/// With fewer blocks for each, a thread takes longer to wake than it saves.
constexpr int64_t kBlocksPerThread = 8000;
/// Threads take turns at entropy decoding, which is a third of the work or more.
constexpr int kMostThreads = 3;

Rect widened(const Picture& picture, const Rect& needed) {
  const int64_t odd = picture.halves_columns() ? needed.left % 2 : 0;
  return {needed.top, needed.left - odd, needed.height, needed.width + odd};
}

std::unique_ptr<EntropyDecoder> entropy_decoder(const Picture& picture, McuRegion region) {
  if (!picture.has_one_scan()) region.end = picture.mcus_down() * region.across;
  return picture.has_one_scan() && picture.scans[0].data.size() >= kLeastLaneBytes &&
                 active_isa() != Isa::kReference
             ? decode_in_lanes(picture, region)
             : decode_scan_by_scan(picture, region);
}

}  // namespace

RegionDecoder::RegionDecoder(const Picture& picture, const Rect& needed, int threads)
    : picture_(picture),
      delivered_(widened(picture, needed)),
      region_(mcus_for(picture, delivered_)),
      threads_(threads),
      entropy_(entropy_decoder(picture, region_)) {}

int64_t RegionDecoder::band_rows() const {
  return std::max<int64_t>(kBandBlocks / ((region_.right - region_.left) * picture_.mcu_blocks()),
                           1);
}

int64_t RegionDecoder::waiting_rows() const {
  return picture_.row_group / picture_.mcu_height() - (picture_.halves_rows() ? 0 : 1);
}

int64_t RegionDecoder::held_bytes() const {
  return entropy_->held_bytes() +
         Planes::held_bytes(picture_, delivered_, band_rows() + waiting_rows());
}

int64_t RegionDecoder::first_mcu_for(int64_t y) const {
  return picture_.first_mcu_row_for(y) * region_.across;
}

int64_t RegionDecoder::rows_before(int64_t mcu) const {
  const int64_t rows = mcu / region_.across * picture_.mcu_height();
  if (rows >= picture_.height) return picture_.height;
  return rows - rows % picture_.row_group - picture_.rows_ahead();
}

int RegionDecoder::useful_threads() const {
  const int64_t blocks = (region_.end - first_mcu_for(delivered_.top)) / region_.across *
                         (region_.right - region_.left) * picture_.mcu_blocks();
  const int64_t most =
      std::min<int64_t>(picture_.has_one_scan() ? kMostThreads : 2, blocks / kBlocksPerThread);
  return most < 2 ? 1 : std::min(static_cast<int>(most), usable_threads(threads_));
}

void RegionDecoder::read(int64_t top, const MutableImageView& out) {
  if (const int threads = out.shape.height == delivered_.height ? useful_threads() : 1;
      threads > 1) {
    read_together(out, threads);
    return;
  }
  if (!worker_) {
    planes_ = std::make_unique<Planes>(picture_, delivered_, band_rows() + waiting_rows());
    worker_ = std::make_unique<Worker>(Worker{entropy_->new_round(), Planes::Scratch(*planes_)});
  }
  const int64_t first = delivered_.top + top;
  for (int64_t y = first, end = first + out.shape.height; y < end;) {
    while (rows_before(transformed_) <= y) transform_for(y);
    for (const int64_t ready = std::min(rows_before(transformed_), end); y < ready; ++y) {
      planes_->convert(y, out.at(y - first), worker_->scratch);
    }
  }
}

void RegionDecoder::transform_for(int64_t y) {
  Round& round = *worker_->round;
  const int64_t from = std::max(transformed_, first_mcu_for(y));
  const int64_t to = std::min((from / region_.across + band_rows()) * region_.across, region_.end);
  for (transformed_ = from; transformed_ < to;) {
    while (decoded_ <= transformed_) decode_round(round);
    const int64_t end = std::min(to, decoded_);
    planes_->transform(round, transformed_, end, worker_->scratch);
    transformed_ = end;
  }
}

void RegionDecoder::decode_round(Round& round) {
  InterruptScope::poll();
  round.decode_next();
  decoded_ = round.end();
}

// Each thread takes whole rounds from bits to pixels, so that they stay in its own cache. Only the
// entropy decoding is done by one at a time. Rounds also end in order, which bounds the ring.
void RegionDecoder::read_together(const MutableImageView& out, int threads) {
  const Planes planes(
      picture_, delivered_,
      divide_up(threads * entropy_->most_round_mcus(), region_.across) + 1 + waiting_rows());
  const int64_t first = first_mcu_for(delivered_.top);
  std::atomic<int64_t> tickets{0};
  Turns decoding;
  Turns transforming;
  Turns converting;
  parallel_for(threads, threads, [&](int64_t /*thread*/) {
    Worker worker{entropy_->new_round(), Planes::Scratch(planes)};
    Round& round = *worker.round;
    for (;;) {
      const int64_t ticket = tickets++;
      decoding.wait_for(ticket);
      const bool is_done = decoded_ >= region_.end;
      if (!is_done) decode_round(round);
      decoding.pass();
      if (is_done) return;

      planes.transform(round, std::max(round.first, first), std::min(round.end(), region_.end),
                       worker.scratch);
      transforming.wait_for(ticket);
      transforming.pass();
      const int64_t end = std::min(rows_before(round.end()), delivered_.bottom());
      for (int64_t y = std::max(rows_before(round.first), delivered_.top); y < end; ++y) {
        planes.convert(y, out.at(y - delivered_.top), worker.scratch);
      }
      converting.wait_for(ticket);
      converting.pass();
    }
  });
}

void RegionDecoder::finish() {
  const int64_t end = picture_.mcus_down() * region_.across;
  if (picture_.has_one_scan() || decoded_ == end) return;
  const std::unique_ptr<Round> round = worker_ ? std::move(worker_->round) : entropy_->new_round();
  while (decoded_ < end) decode_round(*round);
}

bool RegionDecoder::has_ended_cleanly() const {
  return decoded_ == picture_.mcus_down() * region_.across && entropy_->has_ended_cleanly();
}

}  // namespace pixlane::detail::jpeg
