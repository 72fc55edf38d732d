// Turning files, folders, lists and shards into the images that they hold.
#pragma once

#include <deque>
#include <exception>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/os/file.h"

namespace pixlane::detail {

struct SampleIndexOptions {
  bool opens_shards = true;
  std::filesystem::path passed_over{};  ///< A folder that is not entered from another.
};

/// The images that some arguments name, in their order. Each takes 32 bytes and its name.
///
/// - A file is taken as it is. One with an image's extension need not exist.
/// - A folder gives the images in it and below it, sorted by the bytes of each name, or if there
///   are none, those of its shards. Hidden files and other clutter are passed over.
/// - A tar shard, or a range of them, gives the images that the loader would take. If it cannot be
///   read to its end, one more entry stands for the rest.
/// - "@list" gives the files and shards on the lines of that file.
class SampleIndex {
 public:
  explicit SampleIndex(std::span<const std::string> arguments, SampleIndexOptions options = {});

  [[nodiscard]] int64_t size() const { return std::ssize(entries_); }
  /// Its path; or its shard's, a slash and its name there.
  [[nodiscard]] std::string key(int64_t index) const;
  /// Its place in a mirrored tree. It is relative, and never leads out of the tree.
  [[nodiscard]] std::string relative(int64_t index) const;
  /// The file on the disk: itself, or its shard.
  [[nodiscard]] std::string holder(int64_t index) const;
  [[nodiscard]] bool is_member(int64_t index) const;
  /// Whether it stands for what could not be read of a shard.
  [[nodiscard]] bool is_fault(int64_t index) const;
  /// Throws for a fault, or a symbolic link in a shard. The error starts with its key.
  [[nodiscard]] StoredFile file(int64_t index) const;

  /// What was passed over, though it may have been wanted. Each starts with an archive's path.
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  /// What a run of entries share.
  struct Origin {
    enum class Kind : uint8_t { kFile, kFolder, kList, kShard };
    Kind kind = Kind::kFile;
    std::string prefix{};  ///< Before each name, in a key.
    /// Before each name, in the tree. But for a list, what is taken from each absolute path.
    std::string place{};
    std::exception_ptr fault{};
  };
  struct Entry {
    int64_t name_at;  ///< In `names_`.
    uint32_t name_bytes;
    uint32_t origin;
    Extent extent;
  };

  void add_argument(const std::string& argument, bool is_alone);
  void add_folder(const std::filesystem::path& folder, bool is_alone);
  void add_list(const std::filesystem::path& list);
  void add_shard(const std::string& shard, const std::string& place);
  /// Replaces each shard among the entries from `first` on with its images.
  void open_shards(int64_t first);
  /// To the last origin.
  void add(std::string_view name, const Extent& extent = {});
  [[nodiscard]] bool is_archive(std::string_view path) const;
  [[nodiscard]] std::string_view name_of(const Entry& entry) const;
  [[nodiscard]] std::string key_of(const Entry& entry) const;
  [[nodiscard]] std::string relative_of(const Entry& entry) const;

  SampleIndexOptions options_;
  std::filesystem::path here_;  // The working folder, if there is a list.
  std::string names_;
  std::deque<Entry> entries_;
  std::vector<Origin> origins_;
  std::vector<std::string> warnings_;
};

/// `path` as one that stays within any folder that it is joined to. ".." becomes "__".
std::string confined(std::string_view path);

/// The lines of a list that are not blank, without their line ends.
std::vector<std::string_view> list_lines(std::string_view text);

}  // namespace pixlane::detail
