// Where a run's results go.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "cli/request.h"
#include "io/listing.h"

namespace pixlane::cli {

/// What became of one input.
struct Outcome {
  int64_t index = 0;
  Image image;        ///< Empty if the input failed, or once it is written.
  std::string error;  ///< Empty unless the input failed.
  int64_t row = -1;   ///< Its place in an array, if it has one.
};

/// Each outcome passes through the first three functions in turn.
class Output {
 public:
  virtual ~Output() = default;

  /// The image file that an input's result goes to, or empty if it is stored as an array.
  [[nodiscard]] virtual std::filesystem::path image_path(int64_t /*index*/) const { return {}; }

  /// On any thread. An `InvalidArgument` or `LimitError` fails that input; others end the run.
  virtual void prepare(Outcome& /*outcome*/) {}
  /// In input order, one at a time.
  virtual void place(Outcome& /*outcome*/) {}
  /// On any thread.
  virtual void store(const Outcome& /*outcome*/) {}
  /// Gives the output its final name. Until then, destroying the object removes unfinished files.
  virtual void commit() {}

  struct Array {
    int64_t rows;
    Shape row_shape;
  };
  /// After `commit`: the array that was written, if that is what the output is.
  [[nodiscard]] virtual std::optional<Array> array() const { return std::nullopt; }
};

/// Creates the folders that `file` needs, and returns it.
std::filesystem::path with_folders(std::filesystem::path file);

/// Refuses, before any work, outputs that would replace an input, each other, or without
/// `--overwrite` any file. The arguments must outlive the result.
std::unique_ptr<Output> open_output(const Request& request, std::span<const detail::Listed> inputs);
/// The same refusals, for a command that writes `request.output` itself.
void check_only_output(const Request& request, std::span<const detail::Listed> inputs);

}  // namespace pixlane::cli
