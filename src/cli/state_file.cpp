#include "cli/state_file.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <thread>

#include "core/fail.h"
#include "core/os/file.h"
#include "pipeline/run_state.h"

namespace pixlane::cli {

using namespace detail;

namespace {

namespace fs = std::filesystem;

constexpr const char* kAttribute = "user.pixlane.run";

std::string text_of(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return "";
  try {
    return std::string(as_text(InputFile(path).head(kMaxRunStateBytes)));
  } catch (const FileError& error) {
    if (error.code() != std::errc::no_such_file_or_directory) throw;
    return "";  // Its run has just finished.
  }
}

/// A process that has been killed holds its lock for a moment longer. On a file system that has no
/// locks, the run goes ahead without.
bool lock(int descriptor) {
  constexpr int kTries = 25;
  for (int i = 0; i < kTries; ++i) {
    if (flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return false;
}

bool is_named(int descriptor, const fs::path& path) {
  struct stat held{};
  struct stat named{};
  return fstat(descriptor, &held) == 0 && lstat(path.c_str(), &named) == 0 &&
         held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

}  // namespace

StateFile::Found StateFile::take(bool creates) {
  const int flags = O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC | (creates ? O_CREAT : 0);
  descriptor_ = open(path_.c_str(), flags, 0666);
  if (descriptor_ < 0) {
    if (!creates && (errno == ENOENT || errno == ENOTDIR)) return Found::kNothing;
    fail_file(path_, "write", errno);
  }
  // The run that had the lock may have removed the file as it ended.
  if (lock(descriptor_) && is_named(descriptor_, path_)) return Found::kHeld;
  release();
  return Found::kBusy;
}

std::string StateFile::read() const { return text_of(path_); }

void StateFile::clear() const {
  if (ftruncate(descriptor_, 0) != 0) fail_file(path_, "write", errno);
}

void StateFile::write(std::string_view text) const {
  for (size_t done = 0; done < text.size();) {
    const ssize_t more =
        pwrite(descriptor_, &text[done], text.size() - done, static_cast<off_t>(done));
    if (more < 0 && errno != EINTR) fail_file(path_, "write", errno);
    done += std::max<ssize_t>(more, 0);
  }
}

void StateFile::sync() const {
  if (fsync(descriptor_) != 0) fail_file(path_, "write", errno);
}

void StateFile::remove() noexcept {
  unlink(path_.c_str());
  release();
}

void StateFile::retire(const fs::path& result, std::string_view text, bool may_leave_a_file) {
  if (setxattr(result.c_str(), kAttribute, text.data(), text.size(), 0) == 0 || !may_leave_a_file) {
    unlink(hidden_path().c_str());
    remove();
    return;
  }
  // If even this fails the state stays, and says as much.
  removexattr(result.c_str(), kAttribute);
  std::rename(path_.c_str(), hidden_path().c_str());
  release();
}

std::string StateFile::read_record(const fs::path& result) const {
  std::string text(XATTR_SIZE_MAX, '\0');
  const ssize_t size = getxattr(result.c_str(), kAttribute, text.data(), text.size());
  if (size < 0) return text_of(hidden_path());
  text.resize(size);
  return text;
}

fs::path StateFile::hidden_path() const {
  return path_.parent_path() / ("." + path_.stem().native());
}

void StateFile::release() noexcept {
  if (descriptor_ >= 0) close(std::exchange(descriptor_, -1));
}

}  // namespace pixlane::cli
