#include "cli/output.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "cli/console.h"
#include "cli/ranking.h"
#include "core/fail.h"
#include "io/codec.h"
#include "io/npy.h"
#include "io/tiff_writer.h"
#include "pipeline/likeness.h"
#include "pipeline/task.h"

namespace pixlane::cli {

using namespace detail;

namespace {

namespace fs = std::filesystem;

/// Stops outputs from replacing what they should not. Files are known by identity, not by name, so
/// links and other spellings of a path are caught.
class OverwriteGuard {
 public:
  OverwriteGuard(const Request& request, std::span<const Listed> inputs)
      : request_(request), inputs_(inputs) {}

  /// The trace is an output too.
  void check_trace() {
    if (request_.trace.empty()) return;
    check(request_.trace);
    trace_ = fs::weakly_canonical(fs::absolute(request_.trace));
  }

  void check(const std::string& output) {
    if (!trace_.empty() && fs::weakly_canonical(fs::absolute(output)) == trace_) {
      fail<UsageError>("{}: it is both an output and the trace", output);
    }
    const auto identity = identity_of(output);
    if (!identity) return;
    if (known_.empty()) learn_inputs();
    if (std::ranges::binary_search(known_, *identity)) {
      fail<Error>("{}: it is one of the inputs, and inputs are never replaced", output);
    }
    if (!request_.overwrite) fail<Error>("{}: it exists; add --overwrite to replace it", output);
  }

 private:
  using Identity = std::pair<dev_t, ino_t>;

  static std::optional<Identity> identity_of(const std::string& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) return std::nullopt;
    return Identity{status.st_dev, status.st_ino};
  }

  void learn_inputs() {
    const auto learn = [&](const std::string& path) {
      if (const auto identity = identity_of(path)) known_.push_back(*identity);
    };
    for (const Listed& input : inputs_) learn(input.path);
    for (const std::string& argument : request_.inputs) {
      if (argument.starts_with('@')) learn(argument.substr(1));
    }
    learn(request_.recipe_file);
    learn(request_.heads);
    std::ranges::sort(known_);
  }

  const Request& request_;
  std::span<const Listed> inputs_;
  std::vector<Identity> known_;
  fs::path trace_;
};

ByteSpan bytes_of(const Image& image) {
  return {image.data(), static_cast<size_t>(image.shape().bytes())};
}

fs::path index_path(const Request& request) {
  return fs::path(request.output).replace_extension(".jsonl");
}

class ArrayOutput final : public Output {
 public:
  ArrayOutput(const Request& request, std::span<const Listed> inputs)
      : inputs_(inputs),
        marks_(request.on_error == OnError::kMark),
        array_(with_folders(request.output)),
        index_(index_path(request)) {}

  void place(Outcome& outcome) override {
    const std::string& key = inputs_[outcome.index].path;
    const bool ok = outcome.error.empty();
    if (ok && shape_ && outcome.image.shape() != *shape_) {
      fail(
          "{}: its result is {}, but earlier ones are {}; one array needs one shape, so resize or "
          "crop to a fixed size and give --mode rgb, or write to a folder",
          key, describe(outcome.image.shape()), describe(*shape_));
    }
    if (ok) shape_ = outcome.image.shape();
    if (ok || marks_) outcome.row = rows_++;
    lines_ += fmt::format("{{\"key\": {}, \"row\": {}, \"error\": {}}}\n", json_string(key),
                          outcome.row < 0 ? "null" : std::to_string(outcome.row),
                          ok ? "null" : json_string(outcome.error));
    if (lines_.size() > kBufferedBytes) flush();
  }

  /// A marked row is never written, and so reads as zeros.
  void store(const Outcome& outcome) override {
    if (outcome.image.empty()) return;
    array_.write_at(kNpyHeaderBytes + outcome.row * outcome.image.shape().bytes(),
                    bytes_of(outcome.image));
  }

  void commit() override {
    if (!shape_) fail<Error>("every input failed, so no array was written");
    const Shape shape = *shape_;
    flush();
    array_.write_at(0, as_bytes(npy_header(shape, rows_)));
    array_.resize(kNpyHeaderBytes + rows_ * shape.bytes());
    // The slow step of either commit comes before the first of them, so that the pair matches.
    array_.flush();
    index_.commit();
    array_.commit();
  }

  [[nodiscard]] std::optional<Array> array() const override {
    return Array{rows_, shape_.value_or(Shape{})};
  }

 private:
  static constexpr size_t kBufferedBytes = 1 << 16;

  void flush() {
    index_.append(as_bytes(lines_));
    lines_.clear();
  }

  std::span<const Listed> inputs_;
  bool marks_;
  std::optional<Shape> shape_;
  int64_t rows_ = 0;
  std::string lines_;
  AtomicFile array_;
  AtomicFile index_;
};

/// One file for each input.
class FileOutput final : public Output {
 public:
  FileOutput(const Request& request, std::span<const Listed> inputs)
      : request_(request), inputs_(inputs) {}

  [[nodiscard]] fs::path path_for(const Listed& input) const {
    if (request_.kind == OutputKind::kImage) return request_.output;
    fs::path path = fs::path(request_.output) / input.relative;
    std::string extension = request_.format;
    if (extension.empty()) {
      // Most operators give a bitmap shades of gray, which PBM cannot hold.
      if (has_writable_extension(path) && &codec_for_name(path) != &kPbm) return path;
      extension = ".png";
      // logo.gif must not take the place of logo.png.
      std::error_code ignored;
      if (fs::exists(fs::path(input.path).replace_extension(extension), ignored)) {
        return path += extension;
      }
    }
    // The end of a name such as "scan.001" is no extension.
    return has_image_extension(path) ? path.replace_extension(extension) : path += extension;
  }

  void check_distinct() const {
    std::vector<std::pair<std::string, size_t>> names;
    names.reserve(inputs_.size());
    for (const Listed& input : inputs_) names.emplace_back(path_for(input).native(), names.size());
    std::ranges::sort(names);
    const auto twin = std::ranges::adjacent_find(names, {}, &decltype(names)::value_type::first);
    if (twin == names.end()) return;
    fail<Error>("{} and {} would both be written to {}", inputs_[twin[0].second].path,
                inputs_[twin[1].second].path, twin->first);
  }

  [[nodiscard]] fs::path image_path(int64_t index) const override {
    return request_.format == ".npy" ? fs::path() : path_for(inputs_[index]);
  }

  void prepare(Outcome& outcome) override {
    if (outcome.image.empty()) return;  // It was streamed.
    const fs::path path = with_folders(path_for(inputs_[outcome.index]));
    Image image = std::move(outcome.image);
    if (request_.format == ".npy") {
      AtomicFile file(path);
      file.append(as_bytes(npy_header(image.shape())));
      file.append(bytes_of(image));
      file.commit();
    } else if (request_.memory > 0 || is_named_for(path, kNpy)) {
      write(path, image, request_.write);
    } else {
      write_like_input(outcome.index, image, path);
    }
  }

 private:
  /// The input's header is read again, for its white and its metadata.
  void write_like_input(int64_t index, Image& image, const fs::path& path) const {
    const fs::path input = inputs_[index].path;
    const bool is_deep = image.shape().dtype == DType::kUint16;
    const bool is_tiff = is_written_as_tiff(path, image.shape());
    const std::span steps(is_tiff ? request_.tiff_steps : request_.steps);
    Metadata metadata;
    std::error_code ignored;
    if ((is_deep || is_tiff) && fs::is_regular_file(input, ignored)) {
      const OpenImage file(input, decode_step(steps), max_buffer_bytes());
      const Chain chain = chain_of(file, steps, request_.key(index));
      stretch_to_16_bits(image.mutable_view(), chain.white());
      if (is_tiff) metadata = metadata_of(file, chain);
    } else if (is_deep) {
      fail("the depth of a pipe cannot be kept, as its header cannot be read again");
    }
    if (!is_tiff) {
      write(path, image, request_.write);
      return;
    }
    AtomicFile file(path);
    TiffWriter writer(image.shape(), std::move(metadata), request_.write.dpi,
                      [&](int64_t offset, ByteSpan bytes) { file.write_at(offset, bytes); });
    writer.write(image, request_.pipeline.threads);
    writer.finish();
    file.commit();
  }

  const Request& request_;
  std::span<const Listed> inputs_;
};

}  // namespace

fs::path with_folders(fs::path file) {
  std::error_code error;
  if (file.has_parent_path()) fs::create_directories(file.parent_path(), error);
  if (error) fail_file(file.parent_path(), "create the folder", error.value());
  return file;
}

std::unique_ptr<Output> open_output(const Request& request, std::span<const Listed> inputs) {
  OverwriteGuard guard(request, inputs);
  guard.check_trace();
  if (request.kind == OutputKind::kRanking) return std::make_unique<Ranking>(request, inputs);
  if (request.kind == OutputKind::kArray) {
    guard.check(request.output);
    guard.check(index_path(request));
    return std::make_unique<ArrayOutput>(request, inputs);
  }
  if (request.kind == OutputKind::kImage && inputs.size() > 1) {
    fail<UsageError>("there are {} inputs but {} holds one image; write to a folder or a .npy file",
                     inputs.size(), request.output);
  }
  auto output = std::make_unique<FileOutput>(request, inputs);
  output->check_distinct();
  for (const Listed& input : inputs) guard.check(output->path_for(input));
  return output;
}

void check_only_output(const Request& request, std::span<const Listed> inputs) {
  OverwriteGuard(request, inputs).check(request.output);
}

}  // namespace pixlane::cli
