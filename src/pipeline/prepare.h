// Preparing a sample: opening its file, and lowering the steps onto its chain.
#pragma once

#include "codecs/image_file.h"
#include "core/budget.h"
#include "exec/plan.h"
#include "pipeline/reading.h"

namespace pixlane::detail {

/// A file that declares more pixels than `Decode::max_pixels`.
class TooManyPixels : public LimitError {
 public:
  using LimitError::LimitError;
};

/// Throws `LimitError` unless a file of this shape may be decoded.
void check_declared_size(const Shape& stored, int64_t max_pixels);

/// The pixels of a file that was read earlier, as the steps read it.
struct CachedPixels {
  ImageView pixels;
};

using SampleSource = std::variant<StoredFile, ByteSpan, ImageView, CachedPixels>;
SampleSource sample_source(const Source& source);

/// Inside a handler: rethrows the current error, with the name of `source` if it has one.
[[noreturn]] void rethrow_for(const SampleSource& source);

/// One sample's work.
struct Task {
  SampleSource source;
  RandomKey key{};
  const Codec* format = nullptr;  ///< As for `Reading`.
  bool stops_after_reading = false;
  /// For a resumed run that began before there was a mode auto. Such a run read 8-bit RGB, except
  /// for a TIFF result, and its remaining files must be read as the first ones were.
  bool auto_is_rgb = false;
};

/// What is known of a result before any pixel is made.
struct ResultInfo {
  Shape shape;
  /// Takes the points of the decoded image to the result.
  Matrix transform = kIdentity;
  uint32_t white = UINT16_MAX;  ///< As `Chain::white`.
  /// The bits of each value that the steps were given. Floats count as 32.
  int input_bits = 0;
  /// For a TIFF: the resolution and the profile of the file, as far as they suit the result.
  Metadata metadata{};

  /// Whether the values are in the same range as another result's.
  [[nodiscard]] bool has_depth_of(const ResultInfo& other) const {
    return shape.dtype == other.shape.dtype &&
           (shape.dtype != DType::kUint16 || white == other.white);
  }
  /// Returns the type, such as "uint8", with the white if that is not the type's greatest value.
  [[nodiscard]] std::string depth() const;
};

/// The origin of the links that set a picture upright.
inline constexpr std::string_view kOrientation = "orientation";

class PreparedSample {
 public:
  /// `steps` must have been checked. Under a budget the file may not be open afterwards, and there
  /// is then no chain; `max_pixels` is left to the caller. The arguments must outlive the object.
  PreparedSample(std::span<const Step> steps, const Task& task, const Budget* budget = nullptr);

  /// Null for an image in memory.
  [[nodiscard]] const ImageFile* file() const { return file_ ? &*file_ : nullptr; }
  [[nodiscard]] const Input& input() const { return input_; }
  [[nodiscard]] Chain& chain() { return chain_; }
  [[nodiscard]] const ResultInfo& result() const { return result_; }
  [[nodiscard]] const Decode& decode() const { return reading_.options(); }

  /// Returns another decoder that delivers what `input()` does.
  [[nodiscard]] std::unique_ptr<Decoder> reopen() const;

 private:
  void open(const Task& task, const Budget* budget);
  [[nodiscard]] Metadata kept_metadata() const;

  Reading reading_;
  std::optional<ImageFile> file_;
  Input input_;
  Chain chain_{{}};
  ResultInfo result_;
};

}  // namespace pixlane::detail
