// Keeping the true shape of a picture whose pixels are not square, such as a fax.
#pragma once

#include "ops/chain.h"
#include "pipeline/reading.h"

namespace pixlane::detail {

/// Follows a chain as its steps are lowered. While its pixels have the oblong shape that the file
/// gave them, it refuses whatever would distort the picture.
class PixelShapeGuard {
 public:
  /// The arguments must outlive the guard.
  PixelShapeGuard(Chain& chain, const Goal& goal);

  /// Comes after each step has been lowered.
  void check_step(std::string_view name);
  /// Comes after the last, if the result is for an image file.
  void check_file() const;

 private:
  /// Remembers the image as it is now.
  void note();
  [[noreturn]] void refuse(std::string_view harm) const;

  Chain& chain_;
  const Goal& goal_;
  double stored_aspect_;
  double aspect_ = 1;  // It is 1 if there is nothing to guard.
  Shape shape_;
  Matrix from_stored_ = kIdentity;
};

/// Returns the image as it looks: stretched along the longer side of its pixels, if they have one.
Image with_square_pixels(const Image& image, const Metadata& metadata);

}  // namespace pixlane::detail
