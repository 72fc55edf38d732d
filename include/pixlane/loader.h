// Batches from a data set, made in the background.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pixlane/pipeline.h"

namespace pixlane {

struct LoaderOptions {
  int64_t batch_size = 256;
  /// Take the samples in an order that depends on the seed and the epoch.
  bool shuffle = false;
  bool drop_last = false;  ///< Leave out a last batch that is not full.
  int64_t rank = 0;        ///< This loader takes every `world_size`th sample, from this one.
  int64_t world_size = 1;
  bool pad_shards = false;  ///< Repeat a few samples, so that every rank has as many.
  OnError on_error = OnError::kRaise;
  int64_t cache_bytes = 0;  ///< The memory for decoded images, which later epochs use.
  int64_t prefetch = 2;     ///< How many batches may be made ahead. With 0, `next` makes them.
  /// The names that labels count in, such as another split's. By default they are sorted.
  std::vector<std::string> classes{};
  /// The seed of the order and the random steps. By default it is the one given to the pipeline. If
  /// none was, each loader draws its own; but several ranks must agree, so they take 0.
  std::optional<uint64_t> seed{};
  /// The memory on the pipeline's device for JPEG files, which later epochs decode from there.
  int64_t device_cache_bytes = 0;

  // These four name a shard's files by what follows the first dot, such as "txt" or "mask.png".
  // The first three may also be the headings of a list's columns. For COCO, `fields` are members of
  // an image's entry, such as "id", and come as JSON unless they are text.
  /// The image's, or several to choose from, as in "jpg;png". By default it has a plain ending.
  std::string image{};
  /// That with the class's number. By default it is "cls", if there is one. With "" there is none.
  std::optional<std::string> label{};
  std::vector<std::string> fields{};  ///< Those that each batch has besides.
  std::string masks{};                ///< That with the image's mask; or else a folder of masks.

  /// For each sample, how likely it is to be drawn. An epoch then draws with replacement.
  std::vector<double> weights{};
  bool balances_classes = false;  ///< Weigh the samples so that every class is drawn as often.

  std::filesystem::path root{};  ///< The folder that the paths in a list or in COCO start from.
};

struct LoadedBatch : Batch {
  /// For each of `LoaderOptions::fields`, its bytes for each result.
  std::map<std::string, std::vector<std::string>, std::less<>> fields;
};

/// The seconds that a loader has spent on making batches.
struct LoaderTimes {
  double fetching = 0;
  double decoding = 0;
  double steps = 0;
};

/// One thread at a time may use a loader, though any may call its const functions meanwhile.
class Loader {
 public:
  /// Each source is a folder of class folders, of images or of shards; a list of files with
  /// labels; a WebDataset shard, or a range such as "train-{000..146}.tar"; or an image. Or else
  /// the one source is COCO's JSON, and each batch has `targets`.
  Loader(const std::vector<std::filesystem::path>& sources, const Pipeline& pipeline,
         const LoaderOptions& options = {});
  Loader(const std::vector<std::filesystem::path>& files, std::span<const int64_t> labels,
         const Pipeline& pipeline, const LoaderOptions& options = {});
  /// The labels are read as a list's are: as whole numbers, such as "3" or "3.0", or else as names.
  Loader(const std::vector<std::filesystem::path>& files, std::span<const std::string> labels,
         const Pipeline& pipeline, const LoaderOptions& options = {});
  ~Loader();
  Loader(Loader&& other) noexcept;
  Loader& operator=(Loader&& other) noexcept;

  /// Returns the number of this rank's batches in an epoch.
  [[nodiscard]] int64_t size() const;
  /// Returns the names of the classes, if the labels were names. A label is a place among them.
  [[nodiscard]] const std::vector<std::string>& classes() const;
  /// Returns the path of the sample at a position, or its shard's path and its name there.
  [[nodiscard]] std::string key(size_t position) const;

  /// Returns the next batch. Between two epochs it returns nothing, once. A batch's positions are
  /// those in the whole data set, and it stays valid for as long as it is held. After an error, the
  /// next call tries the same batch again.
  std::optional<LoadedBatch> next();
  [[nodiscard]] LoaderTimes times() const;

  [[nodiscard]] uint64_t epoch() const;
  /// Goes to the start of an epoch. But if a state of that epoch has just been loaded, it stays.
  void set_epoch(uint64_t epoch);

  /// Returns JSON that says which batch is next, and of what.
  [[nodiscard]] std::string state() const;
  /// Throws if the state is of other samples, or of another order of them. If the pipeline was
  /// given no seed, the loader takes the state's.
  void load_state(std::string_view state);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace pixlane
