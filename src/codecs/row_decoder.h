// The base of decoders that can make any one row when asked.
#pragma once

#include <algorithm>

#include "codecs/codec.h"
#include "core/interrupt.h"

namespace pixlane::detail {

class RowDecoder : public Decoder {
 public:
  [[nodiscard]] FileInfo info() const final { return info_; }
  [[nodiscard]] Shape shape() const final { return shape_; }

  Rect start(const Rect& needed) final {
    delivered_ = {needed.top, 0, needed.height, shape_.width};
    prepare(needed, delivered_);
    return delivered_;
  }

  void read(int64_t top, const MutableImageView& out) override {
    for (int64_t y = 0; y < out.shape.height; ++y) {
      if (y % 16 == 0) InterruptScope::poll();
      if (!read_row(delivered_.top + top + y, out.at(y))) {
        std::ranges::fill(packed_row(out, y), std::byte{0});
      }
    }
  }

  void finish() override {}

 protected:
  /// Records what the header says, and what `read_row` makes of it.
  void declare(FileInfo stored, int channels, DType dtype = DType::kUint8) {
    shape_ = {stored.height, stored.width, channels, dtype};
    info_ = std::move(stored);
  }

  /// What a decoder holds if it goes straight to each stored row, through a `ByteReader`.
  [[nodiscard]] Holding holding_one_row(int64_t stored_row_bytes) const {
    return {ByteReader::kMostAheadBytes + stored_row_bytes + shape_.row_bytes(), shape_.width,
            true};
  }

  /// Packs the first `pixel_bytes` of each pixel in a row of `from`, whose channels are adjacent.
  static void copy_first_channels(const ImageView& from, int64_t y, int64_t pixel_bytes,
                                  std::byte* to) {
    const std::byte* const row = from.at(y);
    const int64_t width = from.shape.width;
    const int64_t step = from.strides.pixel_bytes;
    if (step == pixel_bytes) {
      std::copy_n(row, width * step, to);
      return;
    }
    with_pixel_bytes(pixel_bytes, [=](auto size) {
      constexpr int64_t kBytes = decltype(size)::value;
      for (int64_t x = 0; x < width; ++x) std::memcpy(to + x * kBytes, row + x * step, kBytes);
    });
  }

 private:
  /// Called once the size is known to be within the limits. Reports a truncated file, whichever
  /// rows are needed. It may narrow `delivered`, which has whole rows.
  virtual void prepare(const Rect& needed, Rect& delivered) = 0;
  /// Rows are asked for in order. Returns false for one that a partial file lacks.
  virtual bool read_row(int64_t y, std::byte* to) = 0;

  FileInfo info_;
  Shape shape_;
  Rect delivered_;
};

}  // namespace pixlane::detail
