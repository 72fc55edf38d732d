#include "datasets/shard.h"

#include <algorithm>
#include <array>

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

/// A sample's files agree up to the first dot after the last slash.
std::string_view stem_of(std::string_view name) {
  return name.substr(0, name.find('.', name.rfind('/') + 1));
}

}  // namespace

ShardReader::ShardReader(Labels labels, Visit visit, ShardFields wanted)
    : labels_(labels), visit_(visit), wanted_(std::move(wanted)), fields_(wanted_.others.size()) {}

void ShardReader::read(const fs::path& shard) try {
  if (!is_shard(shard.native())) fail("{}", kPackedArchiveAdvice);
  std::error_code ignored;
  if (fs::is_other(shard, ignored)) fail("a shard is read in any order, so it cannot be a pipe");
  // The status is taken first, so that a shard which changes from now on fails when it is read.
  const FileStatus status = status_of(shard).value_or(FileStatus{});
  InputFile file(shard);
  std::vector<std::byte> bytes;
  int64_t held_offset = -1;
  read(status, [&](const Extent& extent) -> ByteSpan {
    // A header is asked for a second time, to make its stamp.
    if (extent.offset == held_offset && extent.bytes == std::ssize(bytes)) return bytes;
    held_offset = extent.offset;
    bytes.resize(extent.bytes);
    if (file.read_at(extent.offset, bytes) < extent.bytes) {
      fail<DecodeError>("the shard has become shorter since it was opened");
    }
    return bytes;
  });
} catch (...) {
  rethrow_from(shard.native());
}

void ShardReader::read(const FileStatus& shard, ReadExtent read) {
  try {
    walk_tar(shard.bytes, read,
             [&](std::string_view name, const Extent& extent) { take(name, extent, shard, read); });
  } catch (const Error&) {
    // If labels are required, a label whose image is lost would be refused, and hide the cause.
    if (labels_ != Labels::kRequired) finish_sample(read);
    throw;
  }
  finish_sample(read);
}

void ShardReader::take(std::string_view name, const Extent& extent, const FileStatus& shard,
                       ReadExtent read) {
  while (name.starts_with("./")) name.remove_prefix(2);
  const fs::path path(name);
  const auto is_hidden = [](const fs::path& part) {
    return part != "." && part != ".." && is_clutter(part.native());
  };
  if (std::ranges::any_of(path, is_hidden)) return;
  if (stem_of(name) != stem_) finish_sample(read);
  stem_ = stem_of(name);
  has_files_ |= name.size() > stem_.size();
  const bool is_label =
      wanted_.label ? !wanted_.label->empty() && field_of(name) == lower_case(*wanted_.label)
                    : ends_in(name, ".cls");
  if (labels_ != Labels::kIgnored && is_label) {
    label_files_[infix_of(name)] = {std::string(name), extent};
  }
  for (size_t i = 0; i < fields_.size() && !is_symbolic_link(extent); ++i) {
    if (field_of(name) != lower_case(wanted_.others[i])) continue;
    if (!is_symbolic_link(fields_[i].extent)) fail("it has {} twice", quote(name));
    fields_[i] = {extent, member_stamp(shard, read(header_of_member(extent)))};
  }
  take_image(name, extent, shard, read);
}

std::string ShardReader::field_of(std::string_view name) const {
  return lower_case(name.substr(std::min(stem_.size() + 1, name.size())));
}

std::optional<int> ShardReader::rank_of(std::string_view name) const {
  if (!wanted_.image.empty()) {
    const std::string choices = lower_case(fmt::format(";{};", wanted_.image));
    const size_t at = choices.find(fmt::format(";{};", field_of(name)));
    if (at == std::string::npos) return std::nullopt;
    return static_cast<int>(2 * (choices.size() - at) + 1);
  }
  const auto is_this = [&](const std::string& other) {
    return lower_case(other) == field_of(name);
  };
  if (!has_image_extension(name) || std::ranges::any_of(wanted_.others, is_this)) {
    return std::nullopt;
  }
  // Beside x.jpg, the file x.mask.png is something else, and so is x.npy.
  return (infix_of(name).empty() ? 1 : 0) + (ends_in(name, ".npy") ? 0 : 2);
}

void ShardReader::take_image(std::string_view name, const Extent& extent, const FileStatus& shard,
                             ReadExtent read) {
  const int rank = rank_of(name).value_or(-1);
  if (rank < 0) return;
  if (rank != rank_ && !images_.empty()) {
    const std::string_view other = images_.front().name;
    if (passed_over_ == 0) {
      example_ = fmt::format("{} beside {}", quote(rank < rank_ ? name : other),
                             quote(rank < rank_ ? other : name));
    }
    passed_over_ += rank < rank_ ? 1 : std::ssize(images_);
  }
  if (rank < rank_) return;
  if (rank > std::exchange(rank_, rank)) images_.clear();
  images_.push_back({std::string(name), extent});
  if (is_symbolic_link(extent)) return;
  images_.back().stamp = member_stamp(shard, read(header_of_member(extent)));
}

void ShardReader::finish_sample(ReadExtent read) {
  const auto is_there = [](const ShardMember& field) { return !is_symbolic_link(field.extent); };
  if (images_.empty() &&
      (wanted_.image.empty() ? std::ranges::any_of(fields_, is_there) : has_files_)) {
    fail("the sample {} has no {}; a sample's files must be together, as with tar --sort=name",
         quote(stem_), wanted_.image.empty() ? "image" : wanted_.image);
  }
  if (images_.empty() && !label_files_.empty()) {
    if (labels_ == Labels::kRequired) {
      fail(
          "the sample {} has a label but no image next to it; a sample's files must be together, "
          "as with tar --sort=name",
          quote(stem_));
    }
    const Label label = label_in(label_files_.begin()->second, read);
    Label& kept = stray_labels_.try_emplace(stem_, label).first->second;
    if (kept != label) kept = {};
  }
  for (Image& image : images_) {
    // a.1.jpg and a.2.jpg are two samples if they have no labels, or one each.
    if (labels_ == Labels::kRequired && images_.size() > 1 &&
        (rank_ % 2 == 1 ||
         !(label_files_.empty() || label_files_.contains(infix_of(image.name))))) {
      fail("one sample has two images, {} and {}; name the one that is not wanted like x.mask.png",
           quote(images_[0].name), quote(images_[1].name));
    }
    if (const LabelFile* file = label_file_of(image)) image.label = label_in(*file, read);
    if (image.label == Label() && wanted_.label && !wanted_.label->empty()) {
      fail("the sample {} has no {}", quote(stem_), *wanted_.label);
    }
    image.fields = fields_;
    visit_(image);
  }
  std::ranges::fill(fields_, ShardMember());
  has_files_ = false;
  images_.clear();
  label_files_.clear();
  rank_ = 0;
}

/// The label of x.input.jpg is in x.input.cls, or else in x.cls, or else in the only other one.
const ShardReader::LabelFile* ShardReader::label_file_of(const Image& image) const {
  for (const std::string& infix : {infix_of(image.name), std::string()}) {
    if (const auto file = label_files_.find(infix); file != label_files_.end()) {
      return &file->second;
    }
  }
  if (label_files_.size() > 1 && labels_ == Labels::kRequired) {
    fail("one sample has two labels, {} and {}; name the one that is wanted like x.cls",
         quote(label_files_.begin()->second.name), quote(label_files_.rbegin()->second.name));
  }
  const bool is_clear = label_files_.size() == 1 && (images_.size() == 1 || rank_ % 2 == 1);
  return is_clear ? &label_files_.begin()->second : nullptr;
}

Label ShardReader::label_in(const LabelFile& file, ReadExtent read) const {
  const std::string_view text =
      as_text(read({file.extent.offset, std::min(file.extent.bytes, kLongestLabel)}));
  if (const auto number = parse_label_number(text)) return *number;
  if (labels_ != Labels::kRequired) return {};
  fail("{} holds {}; it must hold a whole number", quote(file.name), quote(trim(text)));
}

std::string ShardReader::infix_of(std::string_view name) const {
  return lower_case(name.substr(0, name.rfind('.')).substr(stem_.size()));
}

Label ShardReader::stray_label(std::string_view image) const {
  const auto found = stray_labels_.find(stem_of(image));
  return found != stray_labels_.end() ? found->second : Label();
}

std::string ShardReader::warning() const {
  if (passed_over_ == 0) return "";
  return fmt::format(
      "{} image{} passed over, such as {}, since names that agree up to the first dot are one "
      "sample; unpack the shard to read them all",
      passed_over_, passed_over_ == 1 ? " is" : "s are", example_);
}

bool is_shard(std::string_view path) { return ends_in(path, ".tar"); }

bool is_packed_archive(std::string_view path) {
  constexpr auto kEndings = std::to_array<std::string_view>(
      {".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".tar.zst", ".zip"});
  return std::ranges::any_of(kEndings, [&](std::string_view each) { return ends_in(path, each); });
}

std::vector<std::string> expand_range(std::string_view pattern) {
  const size_t open = pattern.rfind('{');
  if (const size_t end = pattern.find('}', open);
      end != std::string_view::npos && pattern.find(',', open) < end) {
    std::vector<std::string> names;
    for (size_t at = open + 1, next = 0; at <= end; at = next + 1) {
      next = std::min(pattern.find(',', at), end);
      names.push_back(fmt::format("{}{}{}", pattern.substr(0, open), pattern.substr(at, next - at),
                                  pattern.substr(end + 1)));
    }
    return names;
  }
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

}  // namespace pixlane::detail
