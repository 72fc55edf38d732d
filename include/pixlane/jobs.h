// Jobs over many files: running a pipeline from files to files, and checking files.
//
// An input is a file, a folder, a tar shard, a range such as "train-{000..146}.tar", or "@list".
#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <mutex>

#include "pixlane/pipeline.h"

namespace pixlane {

/// Part `index` of `count` parts of the inputs, counted from 0. A part is a run of neighbours.
struct Shard {
  int64_t index = 0;
  int64_t count = 1;
};

struct Progress {
  int64_t taken = 0;  ///< The inputs that are behind the job, with those that failed.
  int64_t failed = 0;
  int64_t total = 0;
  double seconds = 0;

  /// Returns a bar with the rate and the time left, in at most `columns` characters.
  [[nodiscard]] std::string bar(int columns = 79) const;
};

/// Draws a job's progress on stderr, if that is a terminal. Pass it as `std::ref(bar)`.
class ProgressBar {
 public:
  ProgressBar() = default;
  ~ProgressBar() { clear(); }
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void operator()(const Progress& progress);
  /// Makes way for a message. Any thread may call this.
  void clear();

 private:
  std::mutex mutex_;
  bool is_visible_ = false;
};

/// What both kinds of job take. A callback that throws ends the job.
struct JobOptions {
  std::optional<Shard> shard{};
  /// Is called on the calling thread, about ten times a second.
  std::function<void(const Progress&)> on_progress{};
  /// Is told, on the calling thread, of inputs that are passed over and of work that is repeated.
  /// Without it, the warnings are in the report.
  std::function<void(const std::string&)> on_warning{};
  /// Advice names options as Python does, such as `on_error="skip", resume=True`. A program with
  /// another syntax can translate such a list here.
  std::function<std::string(std::string_view)> spell_options{};
};

/// What both kinds of job report.
struct JobReport {
  int64_t inputs = 0;  ///< The number in all shards.
  int64_t first = 0;   ///< This shard has the inputs from `first` up to `end`.
  int64_t end = 0;
  /// With a shard: the hash of all the inputs' keys. Every shard must have found the same.
  uint64_t keys = 0;
  double seconds = 0;
  std::vector<std::string> warnings;
};

struct RunFailure {
  int64_t position;  ///< Among the inputs of all shards.
  std::string key;
  std::exception_ptr error;
  std::string message;
};

/// A second image file for each result, such as a preview.
struct SideOutput {
  std::filesystem::path path;  ///< A file if the output is one, and otherwise a folder.
  std::function<Image(const ImageView& result)> make;
};

struct RunOptions {
  OnError on_error = OnError::kRaise;
  /// Go on from where the same job stopped, or start if it has not run.
  bool resume = false;
  /// Replace existing outputs. An input is never replaced.
  bool overwrite = false;
  /// For a folder: the results' extension, such as "png" or "npy". The default is each input's.
  std::string format{};
  /// The most bytes that the job may add to the process, or 0. With it, TIFF files are streamed.
  int64_t memory = 0;
  uint64_t epoch = 0;
  WriteOptions write{};
  std::optional<SideOutput> preview{};
  /// Where to write what ran when, for Perfetto or chrome://tracing.
  std::filesystem::path trace{};
  /// Files that must not be replaced although they are no inputs, such as the recipe.
  std::vector<std::string> protected_files{};
  /// Is told of each input that is skipped or marked, in order, on any thread. Without it, the
  /// failures are in the report.
  std::function<void(const RunFailure&)> on_failure{};
  JobOptions job{};
  KeptMetadata metadata = KeptMetadata::kColour;
  /// For a file for each input: leave the results that exist, and make only the others.
  bool skip_existing = false;
};

struct RunReport : JobReport {
  struct Score {
    std::string key;
    double score;
  };

  // These two include what earlier tries did.
  int64_t done = 0;
  int64_t failed = 0;
  int64_t existing = 0;  ///< How many results were left by `skip_existing`. They count as done.
  int64_t resumed = 0;   ///< How many inputs earlier tries had taken.
  /// How many of this try's results were decoded on each side.
  int64_t decoded_on_device = 0;
  int64_t decoded_on_cpu = 0;
  bool was_finished = false;       ///< Whether an earlier try had left nothing to do.
  std::vector<RunFailure> errors;  ///< Those of this try.
  /// For an array: the shape of each row, and the number of rows.
  std::optional<Shape> row_shape;
  int64_t rows = 0;
  std::vector<Score> ranking;  ///< Without an output: the scores, the highest first.
};

/// Does what `pixlane run` does. The output is a .npy file for one array and its index, an image
/// file, or a folder. It may be empty if the last step is `Sharpness`. When this returns, the
/// results are on the disk.
RunReport run(const Pipeline& pipeline, const std::vector<std::filesystem::path>& inputs,
              const std::filesystem::path& output, const RunOptions& options = {});

/// Does what `pixlane convert` does: a run with no steps but the reading.
RunReport convert(const std::vector<std::filesystem::path>& inputs,
                  const std::filesystem::path& output, const RunOptions& options = {},
                  const Decode& reading = {Mode::kAuto});

struct Finding {
  /// The first two are failures. Files of the other kinds are read correctly.
  enum class Kind : uint8_t {
    kDamaged,
    kUnreadable,
    kIrregular,
    kMisnamed,
    kCmyk,
    kDeep,
    kFloat,
    kRotated
  };

  std::string key;
  Kind kind;
  std::string detail;

  [[nodiscard]] bool is_failure() const { return kind <= Kind::kUnreadable; }
};

namespace detail {
template <>
inline constexpr auto kWords<Finding::Kind> = std::to_array<std::string_view>(
    {"damaged", "unreadable", "irregular", "misnamed", "cmyk", "16-bit", "float", "rotated"});
}  // namespace detail

struct CheckOptions {
  int threads = 0;
  int64_t max_pixels = Decode{}.max_pixels;  ///< A file that declares more is unreadable.
  /// Is told of each finding, in order, on any thread. Without it, they are in the report.
  std::function<void(const Finding&)> on_finding{};
  JobOptions job{};
};

struct CheckReport : JobReport {
  int64_t failed = 0;  ///< How many files are damaged or unreadable.
  std::vector<Finding> findings;
};

/// Does what `pixlane check` does: decodes each file whole, and says what is wrong or unusual.
CheckReport check(const std::vector<std::filesystem::path>& inputs,
                  const CheckOptions& options = {});

}  // namespace pixlane
