#include "pipeline/result_set.h"

#include "device/transfer.h"

namespace pixlane::detail {

ResultSet::ResultSet(size_t count, Device* device, const std::optional<BatchView>& out)
    : device_(device), results_(count), slabs_(device, count) {
  if (!out) return;
  out_shape_ = out->first.shape;
  stack_ = Stack(out->first);
}

Image& ResultSet::place(size_t i, const Shape& shape, FunctionRef<bool()> tries_stack,
                        FunctionRef<bool()> make_room) {
  Image& result = results_[i];
  if (!result.empty() && result.shape() == shape) return result;
  if (out_shape_) return result = stack_.slot(i);
  if (shape.channels == 0) return result = Image(nullptr, shape);
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(stack_tried_, true) && tries_stack()) {
    try {
      stack_ = Stack(shape, results_.size(), device_);
    } catch (const LimitError&) {  // NOLINT(bugprone-empty-catch): the rest may be smaller.
    }
  }
  return result = stack_.takes(shape) ? stack_.slot(i) : slabs_.take(shape, make_room);
}

std::vector<Image> ResultSet::take(std::span<const size_t> positions) {
  std::vector<Image> taken;
  taken.reserve(positions.size());
  for (const size_t i : positions) taken.push_back(std::move(results_[i]));
  return taken;
}

std::optional<Shape> ResultSet::common_shape(std::span<const Image> taken) const {
  if (out_shape_) return out_shape_;
  std::optional<Shape> common;
  for (const Image& image : taken) {
    if (image.empty()) continue;
    if (common && image.shape() != *common) return std::nullopt;
    common = image.shape();
  }
  return common;
}

void ResultSet::close_up(std::vector<Image>& taken, const Shape& shape, int threads) {
  if (!stack_.takes(shape)) stack_ = Stack(shape, taken.size(), device_);
  for (size_t i = 0; i < taken.size(); ++i) {
    Image slot = stack_.slot(i);
    if (taken[i].empty()) {
      clear_bytes(slot.mutable_view(), shape.bytes());
    } else if (taken[i].data() != slot.data()) {
      copy_bytes(taken[i], slot.mutable_view(), shape.bytes(), threads);
    }
    taken[i] = std::move(slot);
  }
}

}  // namespace pixlane::detail
