// Decodes part of an ordinary picture, from top to bottom, in memory that does not grow with its
// height. The bytes are libjpeg-turbo's.
#pragma once

#include <memory>

#include "codecs/jpeg/planes.h"

namespace pixlane::detail::jpeg {

/// `read` and `finish` throw `Irregular`, after which the decoder must not be used. The rows given
/// until then are right: damage to a scan's data changes only the blocks that come after it.
class RegionDecoder {
 public:
  /// The picture must outlive it. `threads` is as for `parallel_for`.
  RegionDecoder(const Picture& picture, const Rect& needed, int threads);

  /// The rows that are needed, and their columns or one more.
  [[nodiscard]] const Rect& delivered() const { return delivered_; }
  /// The most memory that it takes on one thread.
  [[nodiscard]] int64_t held_bytes() const;
  /// How many threads would share a `read` of every row.
  [[nodiscard]] int useful_threads() const;

  /// As `RowStream::read`. Threads help only if one call asks for every row.
  void read(int64_t top, const MutableImageView& out);
  /// Reads the rest of a picture that is in several scans. libjpeg-turbo reads those whole before
  /// its first row, and so refuses one that is damaged anywhere.
  void finish();
  /// Whether all of the picture has been read, and nothing but the end marker follows its data.
  [[nodiscard]] bool has_ended_cleanly() const;

 private:
  /// What one thread holds.
  struct Worker {
    std::unique_ptr<Round> round;
    Planes::Scratch scratch;
  };

  /// In rows of MCUs: what one thread transforms at a time, and what may still be needed of those
  /// before.
  [[nodiscard]] int64_t band_rows() const;
  [[nodiscard]] int64_t waiting_rows() const;
  /// The start of the first row of MCUs that row `y` of the picture is made from.
  [[nodiscard]] int64_t first_mcu_for(int64_t y) const;
  /// How many rows of the picture can be given once the MCUs before `mcu` are transformed.
  [[nodiscard]] int64_t rows_before(int64_t mcu) const;

  void decode_round(Round& round);
  /// Transforms the next band of MCUs, passing over any that no row from `y` on needs.
  void transform_for(int64_t y);
  void read_together(const MutableImageView& out, int threads);

  const Picture& picture_;
  Rect delivered_;
  McuRegion region_;
  int threads_;
  std::unique_ptr<EntropyDecoder> entropy_;
  std::unique_ptr<Planes> planes_;  ///< These two are for reading on one thread.
  std::unique_ptr<Worker> worker_;
  int64_t decoded_ = 0;  ///< In MCUs.
  int64_t transformed_ = 0;
};

}  // namespace pixlane::detail::jpeg
