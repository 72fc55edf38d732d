// What the user asked the command to do.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "core/random.h"
#include "pixlane/pixlane.h"

namespace pixlane::cli {

/// A mistake on the command line, which ends with status 2.
class UsageError : public Error {
 public:
  using Error::Error;
};

enum class OutputKind : uint8_t {
  kArray,    ///< One .npy file for all results, and its index.
  kImage,    ///< One image file.
  kFolder,   ///< A file for each input.
  kRanking,  ///< Scores, printed in order.
};

/// `--shard I/N`.
struct Part {
  int64_t index = 0;
  int64_t count = 1;
  bool is_given = false;
};

struct Request {
  std::vector<Step> steps;
  std::vector<Step> tiff_steps;  ///< In their place where the result is a TIFF. Often the same.
  PipelineOptions pipeline{.seed = 0};
  std::vector<std::string> documents;  ///< The files of the recipe, and of curves and palettes.
  std::vector<std::string> inputs;
  Part part;
  std::string heads;  ///< For a scan: the file that says where segments start, or empty.
  std::string output;
  OutputKind kind = OutputKind::kFolder;
  std::string format;  ///< For a folder: the extension to write, or empty to keep each input's.
  WriteOptions write;
  std::string preview;  ///< For a halftone: the file or folder of what the eye would see, or empty.
  OnError on_error = OnError::kRaise;
  uint64_t epoch = 0;
  int64_t memory = 0;  ///< The budget in bytes, or 0 for none.
  std::string trace;   ///< The file to write a trace to, or empty.
  bool overwrite = false;
  bool resume = false;
  bool json = false;
  bool quiet = false;

  template <class Op>
  [[nodiscard]] bool has_step() const {
    return std::ranges::any_of(steps,
                               [](const Step& step) { return (step.get_if<Op>() != nullptr); });
  }

  [[nodiscard]] bool makes_dots() const { return write.levels.has_value(); }

  /// For an input's random steps.
  [[nodiscard]] detail::RandomKey key(int64_t index) const {
    return {*pipeline.seed, 0, epoch, static_cast<uint64_t>(index)};
  }
};

/// `pixlane devices`.
struct DevicesRequest {
  std::string device;  ///< Empty for all.
  bool check = false;
  bool json = false;
};

/// `pixlane check`.
struct CheckRequest {
  std::vector<std::string> inputs;
  Part part;
  int threads = 0;
  int64_t max_pixels = Decode{}.max_pixels;
  bool json = false;
  bool quiet = false;
};

/// `pixlane halftone-quality`.
struct QualityRequest {
  std::string image;
  std::string halftone;
  std::string device;
  bool json = false;
};

/// `pixlane step-wedge`.
struct WedgeRequest {
  static constexpr double kUsualDpi = 150;

  Request job;  ///< With no inputs.
  int patches = 17;
};

/// `pixlane paths`.
struct PathsRequest {
  std::string input;
  std::vector<int64_t> from;
  std::optional<int64_t> to;
  GraphOptions graph;
  PathOptions options;
  std::string output;
  int threads = 0;
  bool overwrite = false;
  bool json = false;
  bool quiet = false;
};

using Command =
    std::variant<Request, DevicesRequest, CheckRequest, QualityRequest, WedgeRequest, PathsRequest>;

/// Reads the arguments after the program's name. Returns nothing once it has printed the help or
/// the version.
std::optional<Command> parse_arguments(std::vector<std::string> arguments);

}  // namespace pixlane::cli
