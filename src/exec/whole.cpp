#include "exec/whole.h"

#include "core/interrupt.h"
#include "stages/copy/copy.h"

namespace pixlane::detail {

void run_whole(const Plan& plan, const Input& input, const MutableImageView& out) {
  Image held;
  ImageView image;
  if (RowStream* const* stream = std::get_if<RowStream*>(&input)) {
    held = Image((*stream)->shape());
    (*stream)->start(Rect::of(held.shape()));
    (*stream)->read(0, held.mutable_view());
    (*stream)->finish();
    image = held;
  } else {
    image = std::get<ImageView>(input);
  }
  image = cut_view(image, {plan.source});
  for (const auto& stage : plan.stages) {
    InterruptScope::poll();
    Image result(stage->output());
    stage->reference(image, result.mutable_view());
    held = std::move(result);
    image = held;
  }
  copy_pixels_reference(image, out);
}

}  // namespace pixlane::detail
