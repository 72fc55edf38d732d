// The sources that the strip executor chains together.
#pragma once

#include "core/buffer.h"
#include "core/row_source.h"

namespace pixlane::detail {

class MemoryRows final : public RowSource {
 public:
  explicit MemoryRows(const ImageView& image) : image_(image) {}
  ImageView rows(int64_t top, int64_t count) override { return rows_of(image_, top, count); }
  [[nodiscard]] bool is_in_memory() const override { return true; }

 private:
  ImageView image_;
};

/// Holds the rows last asked for. While requests move downwards, no row is produced twice.
class RowWindow : public RowSource {
 public:
  /// Rows of `shape` are produced, and callers see `width` columns of them from `left`.
  RowWindow(const Shape& shape, int64_t left, int64_t width);
  RowWindow(RowWindow&&) = default;

  ImageView rows(int64_t top, int64_t count) final;
  /// Before the first request: makes room, so that it need not hold two buffers as it grows.
  void reserve(int64_t count) { buffer_ = Buffer(count * held_.strides.row_bytes); }

 protected:
  ~RowWindow() = default;

 private:
  virtual void produce(int64_t top, const MutableImageView& out) = 0;

  MutableImageView held_;  // Its height is the number of rows held.
  int64_t top_ = 0;
  int64_t left_;
  int64_t width_;
  Buffer buffer_;
};

class StreamRows final : public RowWindow {
 public:
  StreamRows(RowStream& stream, const Rect& needed, const Rect& delivered)
      : RowWindow(Cut{delivered}.shape(stream.shape()), needed.left - delivered.left, needed.width),
        stream_(stream) {}

 private:
  void produce(int64_t top, const MutableImageView& out) override { stream_.read(top, out); }
  RowStream& stream_;
};

}  // namespace pixlane::detail
