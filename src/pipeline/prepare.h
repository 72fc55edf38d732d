// Preparing a sample: opening its file, and lowering the steps onto its chain.
#pragma once

#include <atomic>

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
  Channels channels;
};

using SampleSource = std::variant<StoredFile, ByteSpan, ImageView, CachedPixels>;
SampleSource sample_source(const Source& source);

/// Inside a handler: rethrows the current error, with the name of `source` if it has one.
[[noreturn]] void rethrow_for(const SampleSource& source);
/// Does the same, and names the page too unless it is the first.
[[noreturn]] void rethrow_for(const SampleSource& source, int64_t page);

/// Does what `info` does, for a source that is a file or its bytes.
FileInfo describe_file(const SampleSource& source);

/// A JPEG whose scan is kept on a device.
struct ResidentJpeg {
  std::string header;  ///< The file without its scan.
  MutableImageView scan;
  /// Set once the device has failed to decode it, so that it is not asked in every epoch.
  mutable std::atomic<bool> was_sent_back = false;
};

/// One sample's work.
struct Task {
  SampleSource source;
  RandomKey key{};
  Goal goal{};
  bool stops_after_reading = false;
  /// If not null, the source's file, from `open_file` and turned to the page that is wanted.
  ImageFile* opened = nullptr;
  /// Only with this may a device decode the file. `SampleDriver::finish` knows the sample by it.
  std::optional<int64_t> ticket{};
  const ResidentJpeg* resident = nullptr;  ///< If not null, a copy of the source's file.
  const Targets* targets = nullptr;        ///< If not null, the results have trackers.
};

/// Opens a source that is a file or its bytes, as `reading` wants it, at the page that it names.
/// Under a budget the file may not be open afterwards, and `max_pixels` is left to the caller.
ImageFile& open_file(const SampleSource& source, const Reading& reading, const Budget* budget,
                     std::optional<ImageFile>& file);

/// What is known of a result before any pixel is made.
struct ResultInfo {
  Shape shape;
  /// Takes the points of the decoded image to the result.
  Matrix transform = kIdentity;
  /// The bits of each value that the steps were given. Floats count as 32.
  int input_bits = 0;
  /// Unless the result is for an image file, only its `channels` are set.
  Metadata metadata{};
  size_t view = 0;  ///< Which of the sample's views it is.
  std::shared_ptr<const TargetTracker> tracker{};

  [[nodiscard]] uint32_t white() const { return metadata.channels.white; }
  /// Whether the values are in the same range as another result's.
  [[nodiscard]] bool has_depth_of(const ResultInfo& other) const {
    return shape.dtype == other.shape.dtype &&
           (shape.dtype != DType::kUint16 || white() == other.white());
  }
  /// Returns the type, such as "uint8", with the white if that is not the type's greatest value.
  [[nodiscard]] std::string depth() const;
};

/// The origin of the links that set a picture upright.
inline constexpr std::string_view kOrientation = "orientation";

class PreparedSample {
 public:
  /// Its chain goes on from the sample's own, unless it has a held source.
  struct View {
    Chain chain;
    ResultInfo result;
    bool is_of_canvas = false;  ///< It goes on from the canvas's chain instead.
  };

  /// `steps` must have been checked. If a budget leaves the file unopened, there is no chain. The
  /// arguments must outlive the object.
  PreparedSample(std::span<const Step> steps, const Task& task, const Budget* budget = nullptr);

  /// Null for an image in memory.
  [[nodiscard]] const ImageFile* file() const { return file_; }
  [[nodiscard]] const Input& input() const { return input_; }
  [[nodiscard]] Chain& chain() { return chain_; }
  [[nodiscard]] const ResultInfo& result() const { return result_; }
  /// Empty unless a step makes views.
  [[nodiscard]] std::span<View> views() { return views_; }
  /// With tiles, the chain that makes their canvas, if they need one. It goes on from the sample's.
  [[nodiscard]] std::optional<Chain>& canvas() { return canvas_; }
  /// That of the image that the steps were given.
  [[nodiscard]] const Size& original_size() const { return original_size_; }
  [[nodiscard]] const Decode& decode() const { return reading_.options(); }

  /// Returns another decoder that delivers what `input()` does.
  [[nodiscard]] std::unique_ptr<Decoder> reopen() const;

 private:
  void open(const Task& task, const Budget* budget);
  void track(const Targets& targets, std::span<const Step> steps);
  void lower_steps(std::span<const Step> steps, const Goal& goal);
  /// `steps` start with the views.
  void lower_views(std::span<const Step> steps);
  /// `steps` start with the tiles.
  void lower_tiles(std::span<const Step> steps);
  /// Lowers a view's own steps, and then those that follow for all the views.
  void add_view(Chain chain, std::span<const Step> own, std::span<const Step> later);
  [[nodiscard]] ResultInfo result_of(Chain& chain) const;

  Reading reading_;
  std::optional<ImageFile> own_file_;
  ImageFile* file_ = nullptr;
  Input input_;
  Chain chain_{{}};
  ResultInfo result_;
  std::vector<View> views_;
  std::optional<Chain> canvas_;
  Size original_size_;
  Image held_;  // The input, if a function has made it.
};

}  // namespace pixlane::detail
