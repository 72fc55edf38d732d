// WebDataset shards: tar archives in which neighbouring files with one stem are one sample.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "core/function_ref.h"
#include "core/os/file.h"
#include "datasets/label.h"
#include "datasets/tar.h"

namespace pixlane::detail {

/// Is given the name of a sample's image, the number in its ".cls" file, and where the image is.
using VisitSample = FunctionRef<void(std::string_view, const Label&, const Extent&)>;

/// Where labels are ignored, nothing is refused for their sake: all of a sample's images are given,
/// and in a damaged shard so is every image before the damage.
enum class Labels : uint8_t { kRead, kIgnore };

/// Errors name the shard.
void read_shard(const std::filesystem::path& shard, Labels labels, VisitSample visit);
void read_shard(int64_t shard_bytes, ReadExtent read, Labels labels, VisitSample visit);

/// The images that are not given because another of their sample is.
struct PassedOver {
  int64_t count = 0;
  std::string example;
  std::string beside;  ///< The image that was given in the example's place.
};
/// As `read_shard` with labels ignored. `passed` is filled in even if it throws.
void list_shard(const std::filesystem::path& shard, VisitSample visit, PassedOver& passed);

/// By their names.
bool is_shard(std::string_view path);
bool is_packed_archive(std::string_view path);
inline constexpr std::string_view kPackedArchiveAdvice =
    "a compressed archive cannot be read in any order; unpack it, or make it a plain .tar";

/// The names that "shard-{00..12}.tar" stands for, or none if it has no such range.
std::vector<std::string> expand_range(std::string_view pattern);

/// A file that is read in pieces, in any order.
class ShardFile {
 public:
  explicit ShardFile(std::filesystem::path path);
  ~ShardFile();
  ShardFile(const ShardFile&) = delete;
  ShardFile& operator=(const ShardFile&) = delete;

  [[nodiscard]] int64_t size() const;
  /// Valid until the next call.
  ByteSpan read(const Extent& extent);

 private:
  std::filesystem::path path_;
  int descriptor_;
  Buffer buffer_;
};

}  // namespace pixlane::detail
