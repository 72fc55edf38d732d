// The samples that a loader reads: their names, their labels and where their bytes are.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/os/file.h"
#include "datasets/label.h"

namespace pixlane::detail {

class DataSet {
 public:
  struct Member {
    std::string_view shard;
    Extent extent;
  };

  /// Each source is a folder, a table, a tar shard, a range of shards or an image.
  explicit DataSet(std::span<const std::filesystem::path> sources);
  DataSet(std::span<const std::filesystem::path> files, std::span<const int64_t> labels);

  [[nodiscard]] int64_t size() const { return std::ssize(samples_); }
  /// Its path; or its shard's, a slash and its name there.
  [[nodiscard]] std::string key(int64_t index) const;
  /// Nothing if it is a file of its own.
  [[nodiscard]] std::optional<Member> member(int64_t index) const;

  /// Either every sample has a label, or none has.
  [[nodiscard]] bool has_labels() const { return label_kind_ != 0; }
  [[nodiscard]] int64_t label(int64_t index) const { return samples_[index].label; }
  /// If labels were names: those, sorted by their bytes. A label is a place among them.
  [[nodiscard]] const std::vector<std::string>& classes() const { return classes_; }

  /// Of the files' own names and their labels, so that it survives moving the whole set.
  [[nodiscard]] uint64_t fingerprint() const;

 private:
  struct Sample {
    int64_t name_end;  ///< In `names_`. It starts where the one before ends.
    int64_t label;
    int64_t shard;  ///< Or -1.
    Extent extent;
  };

  void add_source(const std::filesystem::path& source);
  void add_folder(const std::filesystem::path& folder);
  void add_shard(const std::filesystem::path& shard);
  void add(std::string_view name, const Label& label, std::optional<Extent> in_last_shard = {});
  int64_t number_of_class(std::string_view name);
  void finish();
  [[nodiscard]] std::string_view name(int64_t index) const;

  std::string names_;
  std::vector<Sample> samples_;
  std::vector<std::string> shards_;
  size_t label_kind_ = 0;                                      // An index of `Label`.
  std::map<std::string, int64_t, std::less<>> class_numbers_;  // In the order met, until the end.
  std::vector<std::string> classes_;
};

}  // namespace pixlane::detail
