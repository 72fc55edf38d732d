#include "jobs/outputs/array.h"

#include <cerrno>
#include <cstdio>

#include "codecs/npy.h"
#include "core/fail.h"
#include "core/json.h"
#include "core/views.h"

namespace pixlane::detail {

namespace fs = std::filesystem;

ArrayOutput::File::File(fs::path name)
    : path(std::move(name)), unfinished(beside(path, ".resume.partial")) {}

ArrayOutput::ArrayOutput(const Job& job, const Inputs& inputs)
    : job_(job),
      inputs_(inputs),
      marks_(job.options.on_error == OnError::kMark),
      array_(job.output),
      index_(fs::path(job.output).replace_extension(".jsonl")) {}

void ArrayOutput::place(Outcome& outcome) {
  const std::string key = inputs_.key(outcome.index);
  const bool ok = !outcome.error;
  if (ok && shape_ && outcome.image.shape() != *shape_) {
    const Shape& shape = outcome.image.shape();
    const bool differs_in_size = shape.height != shape_->height || shape.width != shape_->width;
    throw InvalidArgument(
        key, fmt::format("its result is {}, but earlier ones are {}; one array needs one shape and "
                         "depth, so {}give {}, or write to a folder",
                         detail::describe(shape), detail::describe(*shape_),
                         differs_in_size ? "resize or crop to a fixed size and " : "",
                         job_.spell(R"(mode="rgb")")));
  }
  if (ok && !first_) first_ = outcome.result;
  if (ok && first_ && !outcome.result.has_depth_of(*first_) &&
      decode_of(job_.steps).mode == Mode::kAuto) {
    throw InvalidArgument(
        key, fmt::format("its result is {}, but earlier ones are {}; one array needs one depth, so "
                         "give {}, or write to a folder",
                         outcome.result.depth(), first_->depth(), job_.spell(R"(mode="rgb")")));
  }
  if (ok || marks_) outcome.row = rows_++;
  if (ok) {
    shape_ = outcome.image.shape();
    array_.bytes = kNpyHeaderBytes + rows_ * outcome.image.shape().bytes();
  }
  const std::string line =
      to_json(Value::Object{{"key", key},
                            {"row", outcome.row < 0 ? Value() : Value(outcome.row)},
                            {"error", ok ? Value() : Value(outcome.message)}}) +
      '\n';
  lines_ += line;
  index_.bytes += std::ssize(line);
}

/// A marked row is never written, and so reads as zeros.
void ArrayOutput::store(const Outcome& outcome) {
  if (outcome.image.empty()) return;
  const int64_t bytes = outcome.image.shape().bytes();
  array_.open->write_at(kNpyHeaderBytes + outcome.row * bytes,
                        {outcome.image.data(), static_cast<size_t>(bytes)});
}

void ArrayOutput::complete() {
  if (!shape_) fail<Error>("every input failed, so no array was written");
  const Shape shape = *shape_;
  flush();
  array_.open->write_at(0, as_bytes(npy_header(shape, rows_)));
  array_.open->resize(kNpyHeaderBytes + rows_ * shape.bytes());
}

fs::path ArrayOutput::state_path() const { return beside(array_.path, ".state.partial"); }

void ArrayOutput::check(OverwriteGuard& guard) const {
  for (const File* file : {&array_, &index_}) {
    guard.check(file->path);
    guard.check_own(file->unfinished);
  }
}

bool ArrayOutput::holds(const RunMark& mark) const {
  const auto has = [](const File& file, int64_t bytes) {
    std::error_code error;
    const uintmax_t size = fs::file_size(file.unfinished, error);
    return !error && std::cmp_greater_equal(size, bytes);
  };
  return has(array_, mark.array_bytes) && has(index_, mark.index_bytes);
}

void ArrayOutput::open(const RunState& state, bool /*after_another*/) {
  shape_ = state.row;
  rows_ = rows_at(state.written);
  array_.bytes = state.written.array_bytes;
  index_.bytes = state.written.index_bytes;
  for (File* file : {&array_, &index_}) {
    // What is left of another run may have other permissions, or be a link.
    if (state.written.taken == 0) remove_file(file->unfinished);
    file->open =
        std::make_unique<AtomicFile>(with_folders(file->path), file->unfinished, file->bytes);
  }
}

void ArrayOutput::describe(RunMark& mark, std::optional<Shape>& row) const {
  mark.array_bytes = array_.bytes;
  mark.index_bytes = index_.bytes;
  row = shape_;
}

void ArrayOutput::flush() {
  index_.open->append(as_bytes(lines_));
  lines_.clear();
}

void ArrayOutput::sync() const {
  array_.open->sync();
  index_.open->sync();
}

void ArrayOutput::discard() noexcept {
  remove_file(array_.unfinished);
  remove_file(index_.unfinished);
}

void ArrayOutput::close() {
  array_.open->close();
  index_.open->close();
}

uint64_t ArrayOutput::stamp() const {
  const auto stamp_of = [](const File& file, int64_t number) {
    const uint64_t stamp = Inputs::stamp_of(file.unfinished, number);
    return stamp != 0 ? stamp : Inputs::stamp_of(file.path, number);
  };
  return stamp_of(array_, 0) + stamp_of(index_, 1);
}

/// The index comes first, so that a new array always has its own.
void ArrayOutput::publish() {
  for (const File* file : {&index_, &array_}) {
    std::error_code error;
    fs::rename(file->unfinished, AtomicFile::target_of(file->path), error);
    // A run that was killed may have renamed the file already.
    if (error && (error != std::errc::no_such_file_or_directory || file->open)) {
      fail_file(file->path, "write", error.value());
    }
  }
  sync_name(array_.path);
}

}  // namespace pixlane::detail
