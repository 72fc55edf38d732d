#include "core/os/locked_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <thread>
#include <utility>

#include "core/fail.h"

namespace pixlane::detail {
namespace {

namespace fs = std::filesystem;

/// A process that has been killed holds its lock for a moment longer. On a file system that has no
/// locks, the caller goes ahead without.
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

LockedFile::Found LockedFile::take(bool creates) {
  const int flags = O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC | (creates ? O_CREAT : 0);
  descriptor_ = open(path_.c_str(), flags, 0666);
  if (descriptor_ < 0) {
    if (!creates && (errno == ENOENT || errno == ENOTDIR)) return Found::kNothing;
    fail_file(path_, "write", errno);
  }
  // The process that had the lock may have removed the file as it ended.
  if (lock(descriptor_) && is_named(descriptor_, path_)) return Found::kHeld;
  release();
  return Found::kBusy;
}

void LockedFile::clear() const {
  if (ftruncate(descriptor_, 0) != 0) fail_file(path_, "write", errno);
}

void LockedFile::write(std::string_view text) const {
  for (size_t done = 0; done < text.size();) {
    const ssize_t more =
        pwrite(descriptor_, &text[done], text.size() - done, static_cast<off_t>(done));
    if (more < 0 && errno != EINTR) fail_file(path_, "write", errno);
    done += std::max<ssize_t>(more, 0);
  }
}

void LockedFile::sync() const {
  if (fsync(descriptor_) != 0) fail_file(path_, "write", errno);
}

void LockedFile::remove() noexcept {
  unlink(path_.c_str());
  release();
}

void LockedFile::release() noexcept {
  if (descriptor_ >= 0) close(std::exchange(descriptor_, -1));
}

}  // namespace pixlane::detail
