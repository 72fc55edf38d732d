// WebDataset shards: tar archives in which neighbouring files with one stem are one sample.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/function_ref.h"
#include "core/os/file.h"
#include "datasets/label.h"
#include "datasets/tar.h"

namespace pixlane::detail {

/// Which of a sample's files are wanted. See the members of these names in `LoaderOptions`.
struct ShardFields {
  std::string image{};
  std::optional<std::string> label{};
  std::vector<std::string> others{};

  /// Returns whether no file is named, though labels may be turned off.
  [[nodiscard]] bool are_usual() const {
    return image.empty() && label.value_or("").empty() && others.empty();
  }
};

/// Where a file is in its shard.
struct ShardMember {
  Extent extent{};     ///< If the sample has no such file, it is that of a symbolic link.
  uint32_t stamp = 0;  ///< See `StoredFile`.
};

/// Finds the images in one shard, their labels and their other fields.
class ShardReader {
 public:
  struct Image {
    std::string name;
    Extent extent;
    uint32_t stamp = 0;  ///< See `StoredFile`.
    Label label{};
    std::span<const ShardMember> fields{};  ///< One for each of `ShardFields::others`.
  };
  using Visit = FunctionRef<void(const Image&)>;

  /// Unless labels are `kRequired`, nothing is refused for their sake. Then all of a sample's
  /// images are visited, and in a damaged shard so is every image before the damage.
  ShardReader(Labels labels, Visit visit, ShardFields wanted = {});

  /// Errors have the shard as their source.
  void read(const std::filesystem::path& shard);
  void read(const FileStatus& shard, ReadExtent read);

  /// Returns the label for an image whose ".cls" file was elsewhere in the shard.
  [[nodiscard]] Label stray_label(std::string_view image) const;
  /// Describes the images that were passed over for another of their sample, or returns "".
  [[nodiscard]] std::string warning() const;

 private:
  struct LabelFile {
    std::string name;
    Extent extent;
  };

  void take(std::string_view name, const Extent& extent, const FileStatus& shard, ReadExtent read);
  void take_image(std::string_view name, const Extent& extent, const FileStatus& shard,
                  ReadExtent read);
  /// Returns how well a file suits as the sample's image, or nothing if it cannot be that.
  [[nodiscard]] std::optional<int> rank_of(std::string_view name) const;
  /// Returns "mask.png" for "x.mask.png".
  [[nodiscard]] std::string field_of(std::string_view name) const;
  void finish_sample(ReadExtent read);
  [[nodiscard]] const LabelFile* label_file_of(const Image& image) const;
  [[nodiscard]] Label label_in(const LabelFile& file, ReadExtent read) const;
  /// Returns ".output" for "x.output.cls", and "" for "x.cls".
  [[nodiscard]] std::string infix_of(std::string_view name) const;

  Labels labels_;
  Visit visit_;
  ShardFields wanted_;

  // These describe the sample that is being gathered.
  std::string stem_;
  std::vector<Image> images_;
  std::vector<ShardMember> fields_;
  bool has_files_ = false;
  int rank_ = 0;                                  // Only a sample's best images are kept.
  std::map<std::string, LabelFile> label_files_;  // Their infixes are the keys.

  std::map<std::string, Label, std::less<>> stray_labels_;  // Their stems are the keys.
  int64_t passed_over_ = 0;
  std::string example_;
};

// These two go by the name alone.
bool is_shard(std::string_view path);
bool is_packed_archive(std::string_view path);
inline constexpr std::string_view kPackedArchiveAdvice =
    "a compressed archive cannot be read in any order; unpack it, or make it a plain .tar";

/// Returns the names that "shard-{00..12}.tar" or "{train,val}.tar" stands for, or none if it has
/// no such braces. Only the last pair is expanded.
std::vector<std::string> expand_range(std::string_view pattern);

}  // namespace pixlane::detail
