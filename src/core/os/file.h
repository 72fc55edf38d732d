// Reading files, and writing them atomically.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/bytes.h"
#include "core/os/file_status.h"

namespace pixlane::detail {

/// Returns where the tar header is that comes before a member's contents.
inline Extent header_of_member(const Extent& contents) { return {contents.offset - 512, 512}; }
/// Returns a hash of an archive's size and time of writing, and of one member's header. It leaves
/// out the inode, which on a network or a bucket may differ between machines or over time.
uint32_t member_stamp(const FileStatus& archive, ByteSpan header);

/// A file of its own, or a member of an archive.
struct StoredFile {
  std::filesystem::path name;       ///< A member's is for messages alone.
  std::filesystem::path archive{};  ///< Empty unless it is a member.
  Extent extent{};
  /// This is a member's `member_stamp` from when it was listed. If it has another by the time it
  /// is opened, the archive has been replaced, and `extent` may now be some other member.
  std::optional<uint32_t> stamp{};

  [[nodiscard]] bool is_member() const { return !archive.empty(); }
};

/// A file, a tar member or a pipe, open for reading. A pipe cannot be read in parts, so it serves
/// as a `ByteSource` only after `all`. A wait for a pipe's writer polls `InterruptScope`.
class InputFile final : public ByteSource {
 public:
  explicit InputFile(std::filesystem::path path) : InputFile(StoredFile{std::move(path)}) {}
  /// Throws `LimitError` for a member that is too large.
  explicit InputFile(StoredFile file);
  ~InputFile();
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  /// The first `limit` bytes, or all if there are fewer. Valid until the next call.
  ByteSpan head(int64_t limit);
  /// Throws `LimitError`, before reading, for a file that is too large.
  ByteSpan all();

  /// The length of an ordinary file, or 0 for a pipe.
  [[nodiscard]] int64_t length() const { return expected_; }

  [[nodiscard]] int64_t size() const override { return at_end_ ? size_ : expected_; }
  [[nodiscard]] int64_t read_at(int64_t offset, std::span<std::byte> to) const override;
  [[nodiscard]] ByteSpan in_memory() const override {
    return {buffer_.data(), static_cast<size_t>(at_end_ ? size_ : 0)};
  }

 private:
  /// Reads the bytes that follow those in `buffer_`. Returns 0 at the end of the file.
  [[nodiscard]] int64_t read_next(std::span<std::byte> to) const;

  std::filesystem::path path_;
  int descriptor_;
  std::optional<int64_t> start_;  // Of a member, in its archive.
  int64_t expected_ = 0;
  int64_t size_ = 0;  // How much of `buffer_` has been filled.
  bool at_end_ = false;
  Buffer buffer_;
};

/// A text file as UTF-8, without its byte-order mark. One that starts with UTF-16's is converted.
/// Throws `LimitError` past `max_bytes`.
std::string read_text(const std::filesystem::path& path, int64_t max_bytes);

/// As UTF-8, what Excel and Notepad may have saved. Nothing if `text` is UTF-8 already.
std::optional<std::string> from_windows_1252(std::string_view text);

/// While it lives, each file that this thread gives to `read_text` is added to `paths`.
class TextsRead {
 public:
  explicit TextsRead(std::vector<std::string>& paths) { current = &paths; }
  ~TextsRead() { current = nullptr; }
  TextsRead(const TextsRead&) = delete;
  TextsRead& operator=(const TextsRead&) = delete;

  static void add(const std::filesystem::path& path) {
    if (current != nullptr) current->push_back(path);
  }

 private:
  static inline constinit thread_local std::vector<std::string>* current = nullptr;
};

/// A file that takes its name only once it is complete. Until `commit` it has a temporary name
/// ending in ".partial", and is removed if the object is destroyed.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path path);
  /// One that outlasts the object and the process, under the name `unfinished`, which is beside the
  /// target. It goes on from the first `kept_bytes` that are there.
  AtomicFile(std::filesystem::path path, std::filesystem::path unfinished, int64_t kept_bytes);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  /// Threads may write different parts at once.
  void write_at(int64_t offset, ByteSpan bytes) const;
  void append(ByteSpan bytes);
  /// Bytes that were never written are zero.
  void resize(int64_t bytes) const;
  /// If an old file will be replaced, waits until the new bytes are on the disk, so that a power
  /// cut cannot lose both. `commit` does this too.
  void flush() const;
  /// Waits for that in any case.
  void sync() const;
  /// Starts sending these bytes to the disk, so that a later sync has less to wait for.
  void start_sync(int64_t offset, int64_t bytes) const;
  /// All of `commit` but the renaming.
  void close();
  void commit();

  /// Where `path` leads, if it is a link.
  static std::filesystem::path target_of(const std::filesystem::path& path);
  /// A temporary name is this, a dot, a process's number, a dash, a number and ".partial".
  static std::string temporary_stem(const std::filesystem::path& target);
  /// That part of a temporary name, or "" if `file` has none.
  static std::string stem_of_temporary(const std::filesystem::path& file);

 private:
  void find_target();

  std::filesystem::path path_;
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  int descriptor_ = -1;
  int64_t appended_ = 0;
  std::optional<unsigned> old_mode_;  // Of the file that it will replace.
  bool lasts_ = false;
};

void write_file(const std::filesystem::path& path, ByteSpan bytes);

}  // namespace pixlane::detail
