#include "codecs/tiff/pages.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "codecs/tiff/blocks.h"
#include "codecs/tiff/chain.h"
#include "codecs/tiff/decoder.h"
#include "codecs/tiff/ome.h"
#include "codecs/tiff/stack.h"
#include "core/fail.h"
#include "core/numbers.h"

namespace pixlane::detail {
namespace {

using namespace std::string_view_literals;

constexpr uint16_t kHamamatsuTag = 65420;
constexpr uint16_t kCfaPatternTag = 33422;
constexpr int64_t kLinearRaw = 34892;
/// A pyramid that halves from the greatest size has 32 levels.
constexpr int64_t kMostSubDirectories = 64;

int64_t width_of(const TiffDirectory& tags) { return tags.integer(TIFFTAG_IMAGEWIDTH, 0); }
int64_t height_of(const TiffDirectory& tags) { return tags.integer(TIFFTAG_IMAGELENGTH, 0); }
bool is_tiled(const TiffDirectory& tags) { return tags.has(TIFFTAG_TILEWIDTH); }
bool has_flag(const TiffDirectory& tags, int64_t flag) {
  return (tags.integer(TIFFTAG_SUBFILETYPE, 0) & flag) != 0;
}

bool is_marked_reduced(const TiffDirectory& tags) {
  return has_flag(tags, FILETYPE_REDUCEDIMAGE) ||
         tags.integer(TIFFTAG_OSUBFILETYPE, 0) == OFILETYPE_REDUCEDIMAGE;
}

/// Masks are not, nor is EXIF's thumbnail, which states no size.
bool is_picture(const TiffDirectory& tags) {
  const bool is_thumbnail = tags.has(TIFFTAG_JPEGIFOFFSET) && !tags.has(TIFFTAG_IMAGEWIDTH);
  return !is_thumbnail && !has_flag(tags, FILETYPE_MASK) &&
         tags.integer(TIFFTAG_PHOTOMETRIC, 0) != PHOTOMETRIC_MASK;
}

bool is_full_picture(const TiffDirectory& tags) {
  return is_picture(tags) && !is_marked_reduced(tags);
}

std::vector<TiffDirectory> sub_directories(const TiffDirectory& tags) {
  std::vector<TiffDirectory> found;
  for (const uint64_t offset : tags.integers(TIFFTAG_SUBIFD, kMostSubDirectories)) {
    // Each may start a chain of its own.
    for (auto sub = tags.other_at(offset); sub && std::ssize(found) < kMostSubDirectories;
         sub = tags.other_at(found.back().next())) {
      found.push_back(*std::move(sub));
    }
  }
  return found;
}

/// The directory itself, or the picture in a SubIFD of a preview, as TIFF/EP has it.
std::optional<TiffDirectory> full_picture_in(const TiffDirectory& tags) {
  if (is_full_picture(tags)) return tags;
  for (const TiffDirectory& sub : sub_directories(tags)) {
    if (is_full_picture(sub) && width_of(sub) > width_of(tags)) return sub;
  }
  return std::nullopt;
}

/// Whether the samples are of one kind, and both sides are shorter by one factor, but for rounding.
bool is_smaller_copy(const TiffDirectory& copy, const TiffDirectory& full) {
  const auto colour_in = [](const TiffDirectory& tags) {
    const int64_t photometric = tags.integer(TIFFTAG_PHOTOMETRIC, -1);
    return photometric == PHOTOMETRIC_YCBCR ? PHOTOMETRIC_RGB : photometric;
  };
  const auto agree = [&](uint16_t tag) { return copy.integer(tag, 1) == full.integer(tag, 1); };
  const auto width = static_cast<double>(width_of(copy));
  const auto height = static_cast<double>(height_of(copy));
  const auto full_width = static_cast<double>(width_of(full));
  const auto full_height = static_cast<double>(height_of(full));
  return width >= 1 && height >= 1 && width <= full_width && height <= full_height &&
         width * height < full_width * full_height &&
         std::abs(width * full_height - height * full_width) <= full_width + full_height &&
         is_picture(copy) && colour_in(copy) == colour_in(full) && agree(TIFFTAG_SAMPLESPERPIXEL) &&
         agree(TIFFTAG_BITSPERSAMPLE) && agree(TIFFTAG_SAMPLEFORMAT);
}

/// A level that nothing marks is tiled, and is the level above it divided by a whole number.
/// One that tifffile has given a shape of its own is an array of its own.
bool is_next_level(const TiffDirectory& level, const TiffDirectory& above) {
  if (!is_tiled(level) || !is_tiled(above) || has_flag(level, FILETYPE_PAGE) ||
      level.has(TIFFTAG_PAGENUMBER) || is_shaped(level.text(TIFFTAG_IMAGEDESCRIPTION)) ||
      !is_smaller_copy(level, above)) {
    return false;
  }
  return std::ranges::any_of(std::array<int64_t, 5>{2, 3, 4, 8, 16}, [&](int64_t factor) {
    return std::abs(width_of(level) * factor - width_of(above)) <= factor &&
           std::abs(height_of(level) * factor - height_of(above)) <= factor;
  });
}

/// Aperio and Hamamatsu follow a slide's picture with its levels, and photographs of its label.
bool is_slide(const TiffDirectory& first) {
  return first.text(TIFFTAG_IMAGEDESCRIPTION, 6) == "Aperio" || first.has(kHamamatsuTag);
}

bool is_camera_raw(const TiffDirectory& first, const TiffDirectory& picture) {
  // Canon's mark lies where other files may have their first pixels.
  std::array<std::byte, 4> mark{};
  const bool is_canon =
      first.offset() == 16 && first.source().read_at(8, mark) == 4 && as_text(mark) == "CR\x02\0"sv;
  const int64_t photometric = picture.integer(TIFFTAG_PHOTOMETRIC, 0);
  return is_canon || photometric == PHOTOMETRIC_CFA || photometric == kLinearRaw ||
         picture.has(kCfaPatternTag) ||
         // A preview must not pass for the photograph, in whatever form that is stored.
         (is_marked_reduced(first) && first.has(TIFFTAG_DNGVERSION)) ||
         (is_marked_reduced(picture) && picture.has(TIFFTAG_SUBIFD));
}

TiffDirectory first_directory(const ByteSource& source) {
  if (std::optional<TiffDirectory> first = TiffDirectory::first_of(source)) return *first;
  const TiffFile file(source);  // libtiff says what is wrong.
  fail<DecodeError>("the TIFF is damaged: its first directory cannot be read");
}

/// Goes from page to page. It starts at the first.
class PageCursor {
 public:
  explicit PageCursor(const ByteSource& source)
      : chain_(first_directory(source)), start_(find_start()), page_(start_) {
    if (is_camera_raw(chain_.first(), start_)) {
      fail<Unsupported>("it is a camera's raw file, which is not supported");
    }
    start_index_ = chain_.index();
  }

  [[nodiscard]] const TiffDirectory& page() const { return page_; }
  [[nodiscard]] const DirectoryCursor& chain() const { return chain_; }

  bool advance() {
    if (!rule_) rule_ = choose_rule();
    while (chain_.advance()) {
      if (std::optional<TiffDirectory> next = page_in(chain_.current(), *rule_)) {
        page_ = *std::move(next);
        return true;
      }
    }
    return false;
  }

  void rewind() {
    chain_.rewind();
    while (chain_.index() < start_index_ && chain_.advance()) {
    }
    page_ = start_;
  }

  /// The page itself, or its smallest copy that is at most `most_shrink` times smaller each way.
  [[nodiscard]] TiffDirectory level(double most_shrink) const {
    TiffDirectory best = page_;
    if (most_shrink <= 1) return best;
    const auto consider = [&](const TiffDirectory& copy) {
      const auto is_enough = [&](auto side_of) {
        return static_cast<double>(side_of(copy)) * most_shrink >=
               static_cast<double>(side_of(page_));
      };
      const int64_t compression = copy.integer(TIFFTAG_COMPRESSION, COMPRESSION_NONE);
      if (is_smaller_copy(copy, page_) && is_enough(width_of) && is_enough(height_of) &&
          width_of(copy) + height_of(copy) < width_of(best) + height_of(best) &&
          is_supported_compression(static_cast<uint16_t>(compression))) {
        best = copy;
      }
    };
    for (const TiffDirectory& sub : sub_directories(page_)) {
      if (is_marked_reduced(sub) || is_tiled(sub)) consider(sub);
    }
    // Nothing says whose the levels in the chain are, unless there is only one page.
    if (page_.offset() != start_.offset() || PageCursor(*this).advance()) return best;
    // A slide's label may happen to have the slide's proportions, but is never tiled.
    const bool needs_tiles = is_slide(chain_.first());
    for (DirectoryCursor rest = chain_; rest.advance();) {
      if (!needs_tiles || is_tiled(rest.current())) consider(rest.current());
    }
    return best;
  }

 private:
  /// What tells a later page from the rest.
  enum class Rule : uint8_t {
    kMarks,      ///< It is not marked as anything else.
    kSameSize,   ///< It is as large as the first.
    kNotCopies,  ///< It is no smaller copy of the first. This is for a file that marks every page.
  };

  TiffDirectory find_start() {
    do {
      if (std::optional<TiffDirectory> found = full_picture_in(chain_.current())) return *found;
    } while (chain_.advance());
    // The picture is lost, and the preview must not take its place.
    if (chain_.end() == DirectoryCursor::End::kBroken) {
      fail_directory(chain_.first().source(), chain_.current().next());
    }
    chain_.rewind();
    return chain_.first();
  }

  [[nodiscard]] Rule choose_rule() const {
    if (!is_full_picture(start_)) return Rule::kNotCopies;
    if (start_.next() == 0) return Rule::kMarks;
    return is_slide(chain_.first()) || is_one_pyramid() ? Rule::kSameSize : Rule::kMarks;
  }

  /// One page that is no level makes the file a document, all of whose pages count.
  [[nodiscard]] bool is_one_pyramid() const {
    TiffDirectory above = start_;
    for (DirectoryCursor rest = chain_; rest.advance();) {
      if (!is_full_picture(rest.current())) continue;
      if (!is_next_level(rest.current(), above)) return false;
      above = rest.current();
    }
    // OME says which directories are images, and keeps its levels in SubIFDs.
    return above.offset() != start_.offset() &&
           !is_ome(chain_.first().text(TIFFTAG_IMAGEDESCRIPTION));
  }

  [[nodiscard]] std::optional<TiffDirectory> page_in(const TiffDirectory& tags, Rule rule) const {
    if (rule == Rule::kMarks) return full_picture_in(tags);
    const bool is_page = rule == Rule::kSameSize
                             ? is_full_picture(tags) && width_of(tags) == width_of(start_) &&
                                   height_of(tags) == height_of(start_)
                             : is_picture(tags) && !is_smaller_copy(tags, start_);
    return is_page ? std::optional(tags) : std::nullopt;
  }

  DirectoryCursor chain_;
  TiffDirectory start_;
  TiffDirectory page_;
  int64_t start_index_ = 0;
  std::optional<Rule> rule_;
};

/// Images that follow one another in a file that has a directory for only the first.
struct Contiguous {
  int64_t count = 1;
  int64_t start = 0;
  int64_t bytes = 0;  ///< Of each.
};

Contiguous contiguous_images(const TiffDirectory& first, std::string_view description) {
  if (first.next() != 0 || first.integer(TIFFTAG_COMPRESSION, 1) != COMPRESSION_NONE) return {};
  const int64_t count = declared_images(first, description);
  if (count <= 1) return {};
  const std::vector<uint64_t> offsets = first.integers(TIFFTAG_STRIPOFFSETS);
  const std::vector<uint64_t> sizes = first.integers(TIFFTAG_STRIPBYTECOUNTS);
  const auto size = static_cast<uint64_t>(first.source().size());
  if (offsets.empty() || offsets.size() != sizes.size() || offsets[0] > size) return {};
  uint64_t end = offsets[0];
  for (size_t i = 0; i < offsets.size(); ++i) {
    if (offsets[i] != end || sizes[i] == 0 || sizes[i] > size - end) return {};
    end += sizes[i];
  }
  const uint64_t bytes = end - offsets[0];
  // Programs that save one image of a stack often keep the stack's description.
  const bool tags_follow =
      first.offset() >= offsets[0] && std::cmp_less((first.offset() - offsets[0]) / bytes, count);
  if (tags_follow || size - end < divide_up<uint64_t>(bytes, 2)) return {};
  if (count > kMostTiffDirectories) {
    fail<LimitError>("the TIFF has {} pages; the limit is {}", count, kMostTiffDirectories);
  }
  return {count, static_cast<int64_t>(offsets[0]), static_cast<int64_t>(bytes)};
}

/// A chain that breaks off has lost a page at least. That page counts, and cannot be opened, so
/// that the others do not pass for the whole. A partial reading leaves it out.
class TiffPages final : public Pages {
 public:
  TiffPages(const ByteSource& source, const DecoderOptions& options)
      : options_(options),
        cursor_(source),
        description_(std::make_shared<const std::string>(
            cursor_.chain().first().text(TIFFTAG_IMAGEDESCRIPTION))),
        images_(contiguous_images(cursor_.chain().first(), *description_)) {}

  int64_t count() override {
    if (count_ > 0) return count_;
    if (images_.count > 1) {
      const int64_t present = divide_up(source().size() - images_.start, images_.bytes);
      return count_ = options_.partial ? std::min(present, images_.count) : images_.count;
    }
    PageCursor rest = cursor_;
    int64_t count = reached_ + 1;
    while (rest.advance()) ++count;
    const bool lacks_one = rest.chain().end() == DirectoryCursor::End::kBroken;
    return count_ = count + (lacks_one && !options_.partial ? 1 : 0);
  }

  void turn_to(int64_t page) override {
    wanted_ = page;
    if (images_.count > 1) return;
    if (page < reached_ || passed_last_) {
      cursor_.rewind();
      reached_ = 0;
    }
    while (reached_ < page && cursor_.advance()) ++reached_;
    passed_last_ = reached_ < page;
  }

  [[nodiscard]] std::unique_ptr<Decoder> open() const override {
    if (passed_last_) fail_directory(source(), cursor_.chain().current().next());
    if (images_.count > 1) {
      if (wanted_ >= divide_up(source().size() - images_.start, images_.bytes)) {
        fail<DecodeError>("the TIFF is truncated");
      }
      return open_tiff_page(
          {cursor_.page(), cursor_.page(), wanted_, wanted_ * images_.bytes, description_},
          options_);
    }
    return open_tiff_page({cursor_.page(), cursor_.level(options_.most_shrink),
                           cursor_.chain().index(), 0, description_},
                          options_);
  }

 private:
  [[nodiscard]] const ByteSource& source() const { return cursor_.page().source(); }

  DecoderOptions options_;
  PageCursor cursor_;
  std::shared_ptr<const std::string> description_;
  Contiguous images_;
  int64_t count_ = 0;
  int64_t reached_ = 0;  // The cursor's page.
  int64_t wanted_ = 0;
  bool passed_last_ = false;
};

/// Returns what is irregular.
std::string decode_every_block(const TiffDirectory& tags, int64_t max_pixels) {
  TiffFile file(tags);
  TiffBlocks blocks(file, max_pixels, /*partial=*/false);
  blocks.check_present();
  const Buffer block(blocks.bytes());
  for (int64_t i = 0; i < blocks.count(); ++i) blocks.decode(i, block.data());
  return file.oddity();
}

}  // namespace

TiffPage first_tiff_page(const ByteSource& source, const DecoderOptions& options) {
  const PageCursor cursor(source);
  return {cursor.page(), cursor.level(options.most_shrink), cursor.chain().index()};
}

std::unique_ptr<Pages> tiff_pages(const ByteSource& source, const DecoderOptions& options) {
  return std::make_unique<TiffPages>(source, options);
}

std::string examine_other_directories(const TiffDirectory& examined, int64_t max_pixels) {
  const ByteSource& source = examined.source();
  DirectoryCursor chain(first_directory(source));
  const Contiguous images =
      contiguous_images(chain.first(), chain.first().text(TIFFTAG_IMAGEDESCRIPTION));
  if (images.count > 1 && (source.size() - images.start) / images.bytes < images.count) {
    fail<DecodeError>("the TIFF is truncated");
  }
  std::string oddity;
  do {
    const TiffDirectory& tags = chain.current();
    if (tags.offset() == examined.offset()) continue;
    if (!is_picture(tags) && !tags.has(TIFFTAG_IMAGEWIDTH)) continue;
    // The other pages are still of use.
    const auto passed_over = [&](const Error& error) {
      return fmt::format("directory {} was not examined: {}", chain.index(), error.what());
    };
    std::string found;
    try {
      found = decode_every_block(tags, max_pixels);
    } catch (const Unsupported& error) {
      found = passed_over(error);
    } catch (const OutOfMemory&) {
      throw;
    } catch (const LimitError& error) {
      found = passed_over(error);
    }
    if (oddity.empty()) oddity = std::move(found);
  } while (chain.advance());
  if (chain.end() == DirectoryCursor::End::kBroken) fail_directory(source, chain.current().next());
  return chain.end() == DirectoryCursor::End::kLoop ? "its list of pages goes round in a loop"
                                                    : oddity;
}

}  // namespace pixlane::detail
