#include "cli/array_output.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "cli/console.h"
#include "codecs/npy.h"
#include "core/fail.h"
#include "core/views.h"

namespace pixlane::cli {

using namespace detail;

namespace fs = std::filesystem;

ArrayOutput::File::File(fs::path name)
    : path(std::move(name)), unfinished(beside(path, ".resume.partial")) {}

ArrayOutput::ArrayOutput(const Request& request, const Inputs& inputs)
    : inputs_(inputs),
      marks_(request.on_error == OnError::kMark),
      array_(request.output),
      index_(fs::path(request.output).replace_extension(".jsonl")) {}

void ArrayOutput::place(Outcome& outcome) {
  const std::string key = inputs_.key(outcome.index);
  const bool ok = outcome.error.empty();
  if (ok && shape_ && outcome.image.shape() != *shape_) {
    fail(
        "{}: its result is {}, but earlier ones are {}; one array needs one shape, so resize or "
        "crop to a fixed size and give --mode rgb, or write to a folder",
        key, detail::describe(outcome.image.shape()), detail::describe(*shape_));
  }
  if (ok || marks_) outcome.row = rows_++;
  if (ok) {
    shape_ = outcome.image.shape();
    array_.bytes = kNpyHeaderBytes + rows_ * outcome.image.shape().bytes();
  }
  const std::string line =
      fmt::format("{{\"key\": {}, \"row\": {}, \"error\": {}}}\n", json_string(key),
                  outcome.row < 0 ? "null" : std::to_string(outcome.row),
                  ok ? "null" : json_string(outcome.error));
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
    if (state.written.taken == 0) unlink(file->unfinished.c_str());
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
  unlink(array_.unfinished.c_str());
  unlink(index_.unfinished.c_str());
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
    const fs::path target = AtomicFile::target_of(file->path);
    if (std::rename(file->unfinished.c_str(), target.c_str()) == 0) continue;
    // A run that was killed may have renamed it.
    if (errno != ENOENT || file->open) fail_file(file->path, "write", errno);
  }
}

}  // namespace pixlane::cli
