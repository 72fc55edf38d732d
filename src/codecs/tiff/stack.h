// The descriptions by which OME, ImageJ and tifffile make pages into a stack.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "codecs/tiff/ome.h"
#include "codecs/tiff/page_form.h"
#include "codecs/tiff/pages.h"

namespace pixlane::detail {

struct TiffStack {
  enum class Kind : uint8_t {
    kOme,
    kImageJ,
    kShaped,  ///< tifffile's JSON, which the first page of each series has.
  };

  Kind kind;
  std::shared_ptr<const std::string> description;
  PageForm stored;
  int64_t directory = 0;  ///< The page's place in the chain.
  /// ImageJ's own tags, little-endian: each block's type, such as "luts", and its bytes.
  std::vector<std::pair<uint32_t, std::vector<std::byte>>> extras{};
};

/// Returns null if the page belongs to no such stack.
std::shared_ptr<const TiffStack> read_stack(const TiffPage& page);
/// Whether tifffile wrote the description, to give the shape of a series.
bool is_shaped(std::string_view description);

/// How many images a first directory says that its file or series has.
int64_t declared_images(const TiffDirectory& first, std::string_view description);

/// Describes the pages of a file as they are written.
class StackWriter {
 public:
  /// As for `TiffWriter`. `has_dpi` is whether the resolution is no longer the stack's own.
  StackWriter(int64_t pages, bool has_dpi) : pages_(pages), has_dpi_(has_dpi) {}

  /// Whether the next page keeps its axes only if its samples are written in planes.
  [[nodiscard]] bool wants_planes(const Metadata& metadata) const;
  /// Adds the next page's tags. Returns how many alike pages it is the first of, or 0 if it is not
  /// the first. Throws if the description cannot be made true.
  int64_t add_page(const PageForm& form, const Metadata& metadata, std::vector<Tag>& tags);
  /// Whether the first page's description can be made only after the last page.
  [[nodiscard]] bool is_late() const { return ome_ != nullptr; }
  [[nodiscard]] std::string late_description() const;
  /// The memory that it takes to make that.
  [[nodiscard]] int64_t held_bytes() const;

 private:
  int64_t pages_;
  bool has_dpi_;
  int64_t page_ = 0;
  int64_t series_end_ = 0;  // The page after those that must be like `series_form_`.
  PageForm series_form_;
  std::shared_ptr<const std::string> ome_;
  std::vector<OmeRun> runs_;
};

}  // namespace pixlane::detail
