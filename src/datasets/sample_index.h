// The samples that files, folders, lists and shards hold. The command, the loader and Ray all list
// their inputs here.
#pragma once

#include <deque>
#include <exception>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/os/file.h"
#include "datasets/coco.h"
#include "datasets/label.h"
#include "datasets/shard.h"

namespace pixlane::detail {

class FolderSet;

struct SampleIndexOptions {
  Labels labels = Labels::kIgnored;
  /// If this is false, each shard is one entry, which someone else will open.
  bool opens_shards = true;
  std::filesystem::path passed_over{};  ///< This folder is not entered from another.
  ShardFields shard_fields{};           ///< They also name a table's columns.
  std::filesystem::path root{};         ///< See `LoaderOptions`.
};

/// A sample is a key and its fields: an image, which `file` gives, and perhaps a `label`. Each
/// takes 32 bytes and its name, and 8 bytes more if labels are read.
///
/// | Argument | If labels are ignored | If labels are read |
/// |---|---|---|
/// | A file | Itself, even if it is missing | The same, but a table gives its rows |
/// | "@name" | The files and shards on its lines | The rows of that table |
/// | A folder | The images in and below it, or else its shards | Class folders, images or shards |
/// | A shard, or a range of them | Its images | The same, with the numbers in ".cls" files |
/// | COCO's JSON | Like any file | If they are required, its images with their boxes |
///
/// A damaged shard is refused if labels are required. Otherwise it gives the images before the
/// damage, and then one entry, a fault, that stands for the rest.
class SampleIndex {
 public:
  explicit SampleIndex(std::span<const std::string> arguments, SampleIndexOptions options = {});
  // These two take each file as it is. Texts are parsed as a table's column of labels is.
  SampleIndex(std::span<const std::string> files, std::span<const int64_t> labels);
  SampleIndex(std::span<const std::string> files, std::span<const std::string> labels);

  [[nodiscard]] int64_t size() const { return std::ssize(entries_); }
  /// Returns a file's path. For a member of a shard, returns the shard's, a slash and its name.
  [[nodiscard]] std::string key(int64_t index) const;
  /// Throws for a fault, or a symbolic link in a shard. The error's source is the key.
  [[nodiscard]] StoredFile file(int64_t index) const;
  [[nodiscard]] Label label(int64_t index) const;
  /// Returns the bytes of one of `ShardFields::others`. Throws if the sample lacks it.
  [[nodiscard]] std::string field(int64_t index, size_t which) const;
  /// Returns the boxes and their labels, if the samples have any. Each then has its own entry.
  [[nodiscard]] const std::optional<Coco>& coco() const { return coco_; }
  /// Throws if fields are wanted of files that are in no shard, or if no sample has one of them.
  void check_fields(const ShardFields& wanted) const;

  /// Returns the sample's place in a mirrored tree. It is relative, and never leads out of the
  /// tree.
  [[nodiscard]] std::string relative(int64_t index) const;
  /// Returns the path of the file on the disk, which for a member is its shard.
  [[nodiscard]] std::string holder(int64_t index) const;
  [[nodiscard]] bool is_member(int64_t index) const;
  [[nodiscard]] bool is_fault(int64_t index) const;
  [[nodiscard]] bool is_unopened_shard(int64_t index) const;

  /// The names that labels use, in the order found. An empty class folder is among them.
  [[nodiscard]] const std::vector<std::string>& class_names() const { return class_names_; }
  /// What was passed over, though it may have been wanted. Each starts with an archive's path.
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  /// What a run of entries have in common.
  struct Origin {
    enum class Kind : uint8_t { kFile, kTable, kFolder, kList, kShard, kWholeShard };
    Kind kind = Kind::kFile;
    std::string prefix{};  ///< This comes before each name in a key.
    /// This comes before each name in the tree. For a list, it is cut from each absolute path.
    std::string place{};
    std::exception_ptr fault{};
  };
  struct Entry {
    uint64_t name_at : 40;  ///< This is an offset in `names_`.
    uint64_t name_bytes : 23;
    uint64_t has_label : 1;
    uint32_t origin;
    uint32_t stamp;
    Extent extent;
  };

  void add_argument(const std::string& argument, bool is_alone);
  /// Adds a file as the shard, list, COCO set or image that it is.
  void add_by_kind(const std::string& argument, bool is_alone);
  void add_folder(const std::filesystem::path& folder, bool is_alone);
  void add_labelled_folder(const std::filesystem::path& folder);
  /// Adds the images in and below a folder, and returns the archives there.
  std::vector<std::string> add_tree(const std::filesystem::path& folder, std::string place,
                                    const FolderSet& passed_over);
  void add_list(const std::filesystem::path& list);
  void add_table(const std::filesystem::path& table);
  void add_named_columns(const std::filesystem::path& table);
  void add_coco(const std::filesystem::path& path);
  void add_shard(const std::string& shard, const std::string& place);
  /// Replaces each shard among the entries from `first` on with its images.
  void open_shards(int64_t first);
  void add_file(std::string_view path, const Label& label = {});
  /// Adds an entry to the last origin.
  void add(std::string_view name, const Extent& extent = {}, uint32_t stamp = 0);
  /// Throws if the label is of another kind than the earlier ones.
  void set_label(int64_t index, const Label& label);
  int64_t class_id(std::string_view name);

  [[nodiscard]] bool reads_labels() const { return options_.labels != Labels::kIgnored; }
  [[nodiscard]] const Origin& origin(int64_t index) const;
  [[nodiscard]] std::string_view name_of(const Entry& entry) const;
  [[nodiscard]] std::string key_of(const Entry& entry) const;
  [[nodiscard]] std::string relative_of(const Entry& entry) const;

  SampleIndexOptions options_;
  std::filesystem::path here_;  // This is the working folder, if there is a list.
  std::string names_;
  std::deque<Entry> entries_;
  std::deque<ShardMember> fields_;        // Each member of a shard has one for each wanted field.
  std::vector<std::string> field_texts_;  // Likewise for a table or COCO.
  std::optional<Coco> coco_;
  std::vector<Origin> origins_;
  std::vector<std::string> warnings_;

  std::deque<int64_t> labels_;  // These are numbers, or else places in `class_names_`.
  int64_t first_labelled_ = -1;
  std::vector<std::string> class_names_;
  std::map<std::string, int64_t, std::less<>> class_ids_;
  bool labels_are_names_ = false;
};

/// Returns `path` changed so that it stays within any folder that it is joined to: ".." becomes
/// "__".
std::string confined(std::string_view path);

/// Returns the lines of a list that are not blank, without their line ends.
std::vector<std::string_view> list_lines(std::string_view text);

}  // namespace pixlane::detail
