// What the user can ask the command to do. Each `execute` returns whether anything failed.
#pragma once

#include <variant>

#include "jobs/reporter.h"
#include "pixlane/jobs.h"
#include "pixlane/mesh.h"

namespace pixlane::cli {

/// `pixlane run`, and each operator's command.
struct RunRequest {
  std::vector<Step> steps;
  PipelineOptions pipeline{.seed = 0};
  std::vector<std::string> inputs;
  std::string output;
  RunOptions options;
  std::string heads;  ///< For a scan of a vector: the file that says where segments start.
  bool json = false;
  bool quiet = false;
};
bool execute(const RunRequest& request);

/// A .npy file of one axis is no image, so `pixlane scan` takes it through no pipeline.
bool scans_a_vector(const RunRequest& request);
void scan_vector(const RunRequest& request);

/// `pixlane check`.
struct CheckRequest {
  std::vector<std::string> inputs;
  CheckOptions options;
  bool json = false;
  bool quiet = false;
};
bool execute(const CheckRequest& request);

/// `pixlane info`.
struct InfoRequest {
  std::vector<std::string> inputs;
  bool json = false;
};
bool execute(const InfoRequest& request);

/// `pixlane devices`.
struct DevicesRequest {
  std::string device;  ///< Empty for all.
  bool check = false;
  bool json = false;
};
bool execute(const DevicesRequest& request);

/// `pixlane halftone-quality`.
struct QualityRequest {
  std::string image;
  std::string halftone;
  std::string device;
  bool json = false;
};
bool execute(const QualityRequest& request);

/// `pixlane step-wedge`.
struct WedgeRequest {
  static constexpr double kUsualDpi = 150;

  RunRequest run;  ///< It has no inputs.
  int patches = 17;
};
bool execute(const WedgeRequest& request);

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
bool execute(const PathsRequest& request);

using Command = std::variant<RunRequest, DevicesRequest, CheckRequest, QualityRequest, WedgeRequest,
                             PathsRequest, InfoRequest>;

/// Reads the arguments after the program's name. Returns nothing once it has printed the help or
/// the version.
std::optional<Command> parse_arguments(std::vector<std::string> arguments);

}  // namespace pixlane::cli
