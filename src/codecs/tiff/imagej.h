// ImageJ's description, which has a "key=value" on each line, and its own two tags.
#pragma once

#include "codecs/tiff/stack.h"

namespace pixlane::detail {

inline constexpr uint16_t kImageJSizesTag = 50838;
inline constexpr uint16_t kImageJExtrasTag = 50839;

bool is_imagej(std::string_view description);
int64_t imagej_images(std::string_view description);
/// Fills `TiffStack::extras`.
void read_imagej_extras(const TiffDirectory& first, TiffStack& stack);

/// For the first of so many `pages`. `has_dpi` is whether the resolution is now in inches.
void add_imagej_tags(const TiffStack& stack, const PageChange& change, int64_t pages, bool has_dpi,
                     std::vector<Tag>& tags);

}  // namespace pixlane::detail
