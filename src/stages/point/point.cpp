#include "stages/point/point.h"

#include <bit>

#include "stages/copy/copy.h"

namespace pixlane::detail {
namespace {

Shape gray_shape(Shape shape) {
  shape.channels = 1;
  shape.layout = Layout::kHw;
  return shape;
}

GrayStage::Weights gray_weights(Compat compat) {
  if (compat == Compat::kTorchvisionTensor) return {{}, {0.2989F, 0.587F, 0.114F}, true};
  // OpenCV's weights have 15 bits; doubling them changes no result.
  return {compat == Compat::kOpencv ? std::array<uint32_t, 3>{2 * 9798, 2 * 19235, 2 * 3735}
                                    : std::array<uint32_t, 3>{19595, 38470, 7471},
          {0.299F, 0.587F, 0.114F},
          false};
}

Shape alpha_shape(Shape shape, AlphaStage::Action action, DType dtype) {
  if (action == AlphaStage::Action::kInkToRgb) shape.channels = 3;
  shape.dtype = dtype;
  return shape;
}

}  // namespace

GrayStage::GrayStage(const Shape& input, Compat compat)
    : PointStage(input, gray_shape(input)), weights_(gray_weights(compat)) {}

AlphaStage::AlphaStage(const Shape& input, Action action, DType dtype)
    : PointStage(input, alpha_shape(input, action, dtype)), action_(action) {}

void ChannelStage::map(const ImageView& in, const MutableImageView& out) const {
  static_assert(std::endian::native == std::endian::little);
  const int64_t in_size = size_of(in.shape.dtype);
  const int64_t out_size = size_of(out.shape.dtype);
  ByteMap bytes;
  size_t next = 0;
  for (const int source : std::span(sources_).first(static_cast<size_t>(out.shape.channels))) {
    for (int64_t byte = in_size - out_size; byte < in_size; ++byte) {
      bytes.offsets[next++] = source == kOpaque ? ByteMap::kAllOnes : source * in_size + byte;
    }
  }
  map_bytes(bytes, in, out);
}

}  // namespace pixlane::detail
