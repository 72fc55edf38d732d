#include "datasets/shard.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <string>
#include <vector>

#include "codecs/codec.h"
#include "core/fail.h"
#include "core/text.h"
#include "datasets/folders.h"

namespace pixlane::detail {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kLongestLabel = 64;
constexpr int64_t kMostShardsInRange = 1'000'000;

bool ends_in(std::string_view path, std::string_view ending) {
  return path.size() >= ending.size() &&
         lower_case(path.substr(path.size() - ending.size())) == ending;
}

/// The files that share a stem: all of a name up to the first dot after its last slash.
class Group {
 public:
  Group(ReadExtent read, Labels labels, VisitSample visit, PassedOver& passed)
      : read_(read), reads_labels_(labels == Labels::kRead), visit_(visit), passed_(passed) {}

  void take(std::string_view name, const Extent& contents) {
    while (name.starts_with("./")) name.remove_prefix(2);
    const fs::path path(name);
    const auto is_hidden = [](const fs::path& part) {
      return part != "." && part != ".." && is_clutter(part.native());
    };
    if (std::ranges::any_of(path, is_hidden)) return;
    const std::string_view stem = name.substr(0, name.find('.', name.rfind('/') + 1));
    if (stem != stem_) finish();
    stem_ = stem;
    const std::string ending = lower_case(name.substr(stem.size()));
    if (reads_labels_ && ending == ".cls") label_ = label_in(name, contents);
    if (!has_image_extension(path)) return;
    // Beside x.jpg, the file x.mask.png is something else, and so is x.npy.
    const int rank = (ending.rfind('.') == 0 ? 1 : 0) + (ending.ends_with(".npy") ? 0 : 2);
    if (rank != rank_ && !images_.empty()) {
      const std::string_view other = images_.front().first;
      if (passed_.count == 0) {
        passed_.example = rank < rank_ ? name : other;
        passed_.beside = rank < rank_ ? other : name;
      }
      passed_.count += rank < rank_ ? 1 : std::ssize(images_);
    }
    if (rank > rank_) images_.clear();
    if (rank >= rank_) images_.emplace_back(name, contents);
    rank_ = std::max(rank, rank_);
  }

  void finish() {
    // Without a label, a.1.jpg and a.2.jpg are just two pictures.
    if (reads_labels_ && images_.size() > 1 && (rank_ % 2 == 1 || label_.index() != 0)) {
      fail("one sample has two images, {} and {}; name the one that is not wanted like x.mask.png",
           quote(images_[0].first), quote(images_[1].first));
    }
    if (images_.empty() && label_.index() != 0) {
      fail(
          "the sample {} has a label but no image next to it; a sample's files must be together, "
          "as with tar --sort=name",
          quote(stem_));
    }
    for (const auto& [name, contents] : images_) visit_(name, label_, contents);
    images_.clear();
    label_ = {};
    rank_ = 0;
  }

 private:
  [[nodiscard]] int64_t label_in(std::string_view name, const Extent& contents) const {
    const std::string_view text =
        as_text(read_({contents.offset, std::min(contents.bytes, kLongestLabel)}));
    const auto number = parse_whole_text<int64_t>(trim(text));
    if (!number) fail("{} holds {}; it must hold a whole number", quote(name), quote(trim(text)));
    return *number;
  }

  ReadExtent read_;
  bool reads_labels_;
  VisitSample visit_;
  PassedOver& passed_;
  std::string stem_;
  Label label_;
  std::vector<std::pair<std::string, Extent>> images_;
  int rank_ = 0;  // Of those. Only the highest count.
};

void walk_samples(int64_t shard_bytes, ReadExtent read, Labels labels, VisitSample visit,
                  PassedOver& passed) {
  Group group(read, labels, visit, passed);
  try {
    walk_tar(shard_bytes, read,
             [&](std::string_view name, const Extent& contents) { group.take(name, contents); });
  } catch (const Error&) {
    // A label whose image is lost would be refused, and hide the cause.
    if (labels == Labels::kIgnore) group.finish();
    throw;
  }
  group.finish();
}

void walk_samples(const fs::path& shard, Labels labels, VisitSample visit, PassedOver& passed) {
  try {
    ShardFile file(shard);
    walk_samples(
        file.size(), [&](const Extent& extent) { return file.read(extent); }, labels, visit,
        passed);
  } catch (...) {
    rethrow_from(shard.native());
  }
}

}  // namespace

void read_shard(int64_t shard_bytes, ReadExtent read, Labels labels, VisitSample visit) {
  PassedOver ignored;
  walk_samples(shard_bytes, read, labels, visit, ignored);
}

void read_shard(const fs::path& shard, Labels labels, VisitSample visit) {
  PassedOver ignored;
  walk_samples(shard, labels, visit, ignored);
}

void list_shard(const fs::path& shard, VisitSample visit, PassedOver& passed) {
  walk_samples(shard, Labels::kIgnore, visit, passed);
}

bool is_shard(std::string_view path) { return ends_in(path, ".tar"); }

bool is_packed_archive(std::string_view path) {
  constexpr auto kEndings = std::to_array<std::string_view>(
      {".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".tar.zst", ".zip"});
  return std::ranges::any_of(kEndings, [&](std::string_view each) { return ends_in(path, each); });
}

std::vector<std::string> expand_range(std::string_view pattern) {
  const size_t open = pattern.rfind('{');
  const size_t dots = pattern.find("..", open);
  const size_t close = pattern.find('}', dots);
  if (close == std::string_view::npos) return {};
  const std::string_view digits = pattern.substr(open + 1, dots - open - 1);
  const auto first = parse_whole_text<uint32_t>(digits);
  const auto last = parse_whole_text<uint32_t>(pattern.substr(dots + 2, close - dots - 2));
  if (!first || !last || *last < *first) return {};
  if (*last - *first >= kMostShardsInRange) {
    fail<LimitError>("{}: a range may have {} files at most", pattern, kMostShardsInRange);
  }
  std::vector<std::string> names;
  for (int64_t number = *first; std::cmp_less_equal(number, *last); ++number) {
    names.push_back(fmt::format("{}{:0{}}{}", pattern.substr(0, open), number,
                                digits.starts_with('0') ? digits.size() : 1,
                                pattern.substr(close + 1)));
  }
  return names;
}

ShardFile::ShardFile(fs::path path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) fail_file(path_, "open", errno);
}

ShardFile::~ShardFile() { close(descriptor_); }

int64_t ShardFile::size() const {
  const int64_t bytes = lseek(descriptor_, 0, SEEK_END);
  if (bytes < 0) fail_file(path_, "seek in", errno);
  return bytes;
}

ByteSpan ShardFile::read(const Extent& extent) {
  if (extent.bytes > buffer_.capacity()) buffer_ = Buffer(extent.bytes);
  for (int64_t done = 0; done < extent.bytes;) {
    const int64_t got =
        pread(descriptor_, buffer_.data() + done, extent.bytes - done, extent.offset + done);
    if (got == 0) fail<DecodeError>("the shard has become shorter since it was opened");
    if (got < 0 && errno != EINTR) fail_file(path_, "read", errno);
    done += std::max<int64_t>(got, 0);
  }
  return {buffer_.data(), static_cast<size_t>(extent.bytes)};
}

}  // namespace pixlane::detail
