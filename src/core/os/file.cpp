#include "core/os/file.h"
#include "core/activity.h"

#include <fcntl.h>
#include <iconv.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "core/fail.h"
#include "core/hash.h"
#include "core/interrupt.h"

namespace pixlane::detail {
namespace {

namespace fs = std::filesystem;

/// Repeats a system call for as long as signals interrupt it.
template <class Call>
auto retry(const Call& call) {
  for (;;) {
    const auto result = call();
    if (result >= 0 || errno != EINTR) return result;
    InterruptScope::poll();
  }
}

void check_name(const fs::path& path) {
  if (path.native().find('\0') != std::string::npos) fail("a file name cannot hold a zero byte");
}

/// A wait polls `InterruptScope` this often, since signals do not reach the pool's threads.
constexpr int kWaitMilliseconds = 20;

/// Without O_NONBLOCK, opening a FIFO would wait for a writer, and nothing could interrupt that.
int open_for_reading(const fs::path& path) {
  for (;;) {
    const int descriptor =
        retry([&] { return open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC); });
    if (descriptor >= 0 || errno != EWOULDBLOCK) return descriptor;
    // A file server holds a lease on the file, and the system has asked for it back.
    poll(nullptr, 0, kWaitMilliseconds);
    InterruptScope::poll();
  }
}

/// A FIFO that has had no writer yet would read as empty, but it is not reported ready until then.
void wait_until_readable(int descriptor) {
  pollfd request{descriptor, POLLIN, 0};
  do {
    InterruptScope::poll();
  } while (retry([&] { return poll(&request, 1, kWaitMilliseconds); }) == 0);
}

/// Returns nothing unless all of `text` is in that encoding.
std::optional<std::string> to_utf8(std::string text, const char* encoding) {
  std::string converted(3 * text.size(), '\0');
  char* in = text.data();
  char* out = converted.data();
  size_t in_left = text.size();
  size_t out_left = converted.size();
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<intptr_t>(converter) != -1) {
    iconv(converter, &in, &in_left, &out, &out_left);
    iconv_close(converter);
  }
  if (in_left > 0) return std::nullopt;
  converted.resize(converted.size() - out_left);
  return converted;
}

/// Whether the archive that is open at `descriptor` is the one in which `member` was listed.
bool is_unchanged(int descriptor, const StoredFile& member) {
  std::array<std::byte, 512> header{};
  const int64_t offset = header_of_member(member.extent).offset;
  const auto status = status_of(descriptor);
  // If the system cannot read the file, reading the member will say why.
  return !status ||
         retry([&] { return pread(descriptor, header.data(), header.size(), offset); }) < 0 ||
         member_stamp(*status, header) == member.stamp;
}

}  // namespace

uint32_t member_stamp(const FileStatus& archive, ByteSpan header) {
  Hash hash;
  hash.add(archive.bytes).add(archive.written_seconds).add(archive.written_nanoseconds);
  for (uint32_t word = 0; header.size() >= sizeof word; header = header.subspan(sizeof word)) {
    std::memcpy(&word, header.data(), sizeof word);
    hash.add(word);
  }
  return static_cast<uint32_t>(hash.value() ^ hash.value() >> 32);
}

InputFile::InputFile(StoredFile file) : path_(std::move(file.name)) {
  const fs::path& holder = file.is_member() ? file.archive : path_;
  check_name(holder);
  // Plain tar can describe no more.
  constexpr int64_t kMostMemberBytes = int64_t{8} << 30;
  if (file.extent.bytes > kMostMemberBytes) {
    fail<LimitError>("it has {} bytes; the limit for a tar member is 8 GiB", file.extent.bytes);
  }
  descriptor_ = open_for_reading(holder);
  if (descriptor_ < 0) fail_file(path_, "open", errno);
  if (file.stamp && !is_unchanged(descriptor_, file)) {
    close(descriptor_);
    fail<DecodeError>("the shard {} has changed since it was indexed", holder.native());
  }
  if (file.is_member()) {
    start_ = file.extent.offset;
    expected_ = file.extent.bytes;
    return;
  }
  struct stat status{};
  if (fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode)) expected_ = status.st_size;
}

InputFile::~InputFile() { close(descriptor_); }

int64_t InputFile::read_next(std::span<std::byte> to) const {
  if (start_) return read_at(size_, to);
  const ActivityScope scope(Activity::kFetching);
  for (;;) {
    if (expected_ == 0) wait_until_readable(descriptor_);
    const int64_t got = retry([&] { return read(descriptor_, to.data(), to.size()); });
    if (got >= 0) return got;
    if (errno != EAGAIN || expected_ > 0) fail_file(path_, "read", errno);
  }
}

ByteSpan InputFile::head(int64_t limit) {
  while (size_ < limit && !at_end_) {
    if (size_ == buffer_.capacity()) {
      // With one spare byte, the read that gets the whole file also shows that it ends there.
      Buffer larger(std::min(limit, std::max({expected_ + 1, 2 * size_, int64_t{4096}})));
      std::copy_n(buffer_.data(), size_, larger.data());
      buffer_ = std::move(larger);
    }
    const int64_t wanted = std::min(limit, buffer_.capacity()) - size_;
    const int64_t got = read_next({buffer_.data() + size_, static_cast<size_t>(wanted)});
    size_ += got;
    at_end_ = got == 0 || (got < wanted && size_ == expected_);
  }
  return {buffer_.data(), static_cast<size_t>(std::min(size_, limit))};
}

ByteSpan InputFile::all() {
  if (expected_ >= max_buffer_bytes()) {
    fail<LimitError>("it has {} MB; this process may have {} MB", expected_ / 1'000'000,
                     max_buffer_bytes() / 1'000'000);
  }
  return head(max_buffer_bytes());
}

int64_t InputFile::read_at(int64_t offset, std::span<std::byte> to) const {
  if (at_end_) return MemorySource(in_memory()).read_at(offset, to);
  if (start_) {
    if (offset < 0 || offset >= expected_) return 0;
    to = to.first(std::min(std::ssize(to), expected_ - offset));
    offset += *start_;
  }
  const ActivityScope scope(Activity::kFetching);
  size_t done = 0;
  while (done < to.size()) {
    const ssize_t got =
        retry([&] { return pread(descriptor_, &to[done], to.size() - done, offset); });
    if (got < 0) fail_file(path_, "read", errno);
    if (got == 0) break;
    done += got;
    offset += got;
  }
  return static_cast<int64_t>(done);
}

std::string read_text(const fs::path& path, int64_t max_bytes) {
  InputFile file(path);
  TextsRead::add(path);
  const bool is_too_long = file.length() > max_bytes;
  std::string_view text = is_too_long ? "" : as_text(file.head(max_bytes + 1));
  if (is_too_long || std::ssize(text) > max_bytes) {
    fail<LimitError>("{}: it is larger than the limit of {} bytes", path.native(), max_bytes);
  }
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    if (auto converted = to_utf8(std::string(text), "UTF-16")) return *std::move(converted);
    fail("{}: cannot be read as UTF-16; save it as UTF-8", path.native());
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  return std::string(text);
}

std::optional<std::string> from_windows_1252(std::string_view text) {
  const bool is_ascii = std::ranges::all_of(text, [](uint8_t byte) { return byte < 128; });
  if (is_ascii || to_utf8(std::string(text), "UTF-8")) return std::nullopt;
  return to_utf8(std::string(text), "WINDOWS-1252");
}

AtomicFile::AtomicFile(fs::path path) : path_(std::move(path)), target_(path_) {
  find_target();
  static std::atomic<uint64_t> serial{0};
  const std::string stem = temporary_stem(target_);
  do {
    temporary_ = fmt::format("{}.{}-{}.partial", stem, getpid(), serial++);
    descriptor_ =
        open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, old_mode_.value_or(0666));
  } while (descriptor_ < 0 && (errno == EEXIST || errno == EINTR));
  if (descriptor_ < 0) fail_file(path_, "write", errno);
}

AtomicFile::AtomicFile(fs::path path, fs::path unfinished, int64_t kept_bytes)
    : path_(std::move(path)),
      target_(path_),
      temporary_(std::move(unfinished)),
      appended_(kept_bytes),
      lasts_(true) {
  find_target();
  descriptor_ = retry([&] {
    return open(temporary_.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
                old_mode_.value_or(0666) | S_IRUSR | S_IWUSR);
  });
  if (descriptor_ < 0) fail_file(path_, "write", errno);
  if (ftruncate(descriptor_, kept_bytes) == 0) return;
  const int error = errno;
  ::close(descriptor_);
  fail_file(path_, "write", error);
}

void AtomicFile::find_target() {
  check_name(path_);
  struct stat old{};
  if (stat(path_.c_str(), &old) != 0) return;
  if (S_ISDIR(old.st_mode)) fail_file(path_, "write", EISDIR);
  if (!S_ISREG(old.st_mode)) fail("{}: cannot write: it is not an ordinary file", path_.native());
  target_ = target_of(path_);
  old_mode_ = old.st_mode & 0777;
}

fs::path AtomicFile::target_of(const fs::path& path) {
  std::error_code error;
  if (!fs::is_symlink(path, error) || !fs::exists(path, error)) return path;
  fs::path target = fs::canonical(path, error);
  if (error) fail_file(path, "write", error.value());
  return target;
}

std::string AtomicFile::temporary_stem(const fs::path& target) {
  // The suffix must fit within the 255 bytes that a name may have.
  return target.parent_path() / target.filename().native().substr(0, 200);
}

std::string AtomicFile::stem_of_temporary(const fs::path& file) {
  fs::path stem = fs::path(file).replace_extension();
  const std::string serial = stem.extension();
  const bool is_one = file.extension() == ".partial" && std::ranges::count(serial, '-') == 1 &&
                      serial.find_first_not_of(".-0123456789") == std::string::npos;
  return is_one ? stem.replace_extension().native() : "";
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!temporary_.empty() && !lasts_) unlink(temporary_.c_str());
}

void AtomicFile::write_at(int64_t offset, ByteSpan bytes) const {
  while (!bytes.empty()) {
    const ssize_t done =
        retry([&] { return pwrite(descriptor_, bytes.data(), bytes.size(), offset); });
    if (done < 0) fail_file(path_, "write", errno);
    bytes = bytes.subspan(done);
    offset += done;
  }
}

void AtomicFile::append(ByteSpan bytes) {
  write_at(appended_, bytes);
  appended_ += std::ssize(bytes);
}

void AtomicFile::resize(int64_t bytes) const {
  if (retry([&] { return ftruncate(descriptor_, bytes); }) != 0) fail_file(path_, "write", errno);
}

void AtomicFile::flush() const {
  if (old_mode_) sync();
}

void AtomicFile::start_sync(int64_t offset, int64_t bytes) const {
  // The sync that follows reports any failure.
  sync_file_range(descriptor_, offset, bytes, SYNC_FILE_RANGE_WRITE);
}

void AtomicFile::sync() const {
  if (fsync(descriptor_) != 0) fail_file(path_, "write", errno);
}

void AtomicFile::close() {
  flush();
  if (old_mode_) fchmod(descriptor_, *old_mode_);
  if (::close(std::exchange(descriptor_, -1)) != 0) fail_file(path_, "write", errno);
}

void AtomicFile::commit() {
  close();
  if (std::rename(temporary_.c_str(), target_.c_str()) != 0) fail_file(path_, "write", errno);
  temporary_.clear();
}

void write_file(const fs::path& path, ByteSpan bytes) {
  AtomicFile file(path);
  file.append(bytes);
  file.commit();
}

}  // namespace pixlane::detail
