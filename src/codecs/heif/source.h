// A file as libavif or libheif sees it. Both libraries are loaded on first use, and the few
// declarations that we need of them are our own, so a build needs neither.
#pragma once

#include <memory>
#include <string_view>

#include "codecs/codec.h"
#include "codecs/heif/boxes.h"
#include "core/os/library.h"

namespace pixlane::detail {

/// What the header says of one picture.
struct HeifPicture {
  /// The size is after any crop and before orientation. The channels are 1 to 4, as usual.
  Shape stored;
  int64_t coded_pixels = 0;  ///< Before the crop.
  int depth = 8;
  int orientation = 1;
};

struct HeifPixels {
  /// It has the picture's stored size. Gray may be in all three channels of RGB.
  ImageView view;
  std::shared_ptr<const void> owner;
  bool is_premultiplied = false;
};

/// For one thread at a time.
class HeifSource {
 public:
  virtual ~HeifSource() = default;

  [[nodiscard]] virtual int64_t count() const = 0;
  [[nodiscard]] virtual HeifPicture picture(int64_t page) const = 0;
  [[nodiscard]] virtual Metadata metadata(int64_t page) const = 0;
  /// In uint16, the values keep their depth.
  virtual HeifPixels decode(int64_t page, DType dtype, int threads) = 0;
};

/// These read the header. `format` is "AVIF" or "HEIC", for messages. The file and its boxes must
/// outlive the result.
std::unique_ptr<HeifSource> open_by_libavif(const ByteSource& file, int64_t max_pixels);
std::unique_ptr<HeifSource> open_by_libheif(const ByteSource& file, const HeifBoxes& boxes,
                                            std::string_view format);

/// Finds a library's functions, and remembers whether it had them all.
class Symbols {
 public:
  explicit Symbols(const Library& library) : library_(library), failure_(library.failure()) {}

  template <class Function>
  void operator()(const char* name, Function*& function) {
    if (!failure_.empty()) return;
    library_.find(name, function);
    if (function == nullptr) failure_ = library_.name() + " is too old, and lacks " + name;
  }
  /// Why the library cannot be used, or "".
  [[nodiscard]] const std::string& failure() const { return failure_; }

 private:
  const Library& library_;
  std::string failure_;
};

}  // namespace pixlane::detail
