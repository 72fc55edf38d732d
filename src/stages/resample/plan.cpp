#include "stages/resample/plan.h"

namespace pixlane::detail {

ResamplePlan::ResamplePlan(const ResampleRequest& asked) : request(asked) {
  const Shape& input = request.input;
  if (request.compat == Compat::kOpencv) {
    const auto method = OpencvMethod::choose(input, request.height, request.width, request.filter);
    arithmetic = method.arithmetic;
    rows = opencv_taps(request.rows(), method, true);
    columns = opencv_taps(request.columns(), method, false);
    box_scale = 1 / static_cast<float>(rows.stride * columns.stride);
  } else {
    const bool pillow = request.compat == Compat::kPillow;
    if (input.dtype == DType::kUint8) {
      arithmetic = pillow ? Arithmetic::kPillow : Arithmetic::kTorchvision;
    }
    rounds_between = pillow && input.dtype == DType::kUint16;
    rows = pillow_taps(request.rows(), request.filter, arithmetic, request.antialias);
    columns = pillow_taps(request.columns(), request.filter, arithmetic, request.antialias);
  }
  if (request.row_slots > 0) rows.pack(request.rows(), request.row_slots);
  if (request.column_slots > 0) columns.pack(request.columns(), request.column_slots);
}

}  // namespace pixlane::detail
