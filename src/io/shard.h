// WebDataset shards: tar archives in which neighbouring files with one stem are one sample.
#pragma once

#include <filesystem>
#include <string_view>

#include "core/file.h"
#include "core/function_ref.h"
#include "io/data_set.h"
#include "io/tar.h"

namespace pixlane::detail {

/// Is given the name of a sample's image, the number in its ".cls" file, and where the image is.
using VisitSample = FunctionRef<void(std::string_view, const Label&, const Extent&)>;

void read_shard(const std::filesystem::path& shard, VisitSample visit);
void read_shard(int64_t shard_bytes, ReadExtent read, VisitSample visit);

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
