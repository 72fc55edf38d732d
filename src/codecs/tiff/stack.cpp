#include "codecs/tiff/stack.h"

#include <algorithm>
#include <cmath>

#include "codecs/tiff/chain.h"
#include "codecs/tiff/imagej.h"
#include "core/fail.h"
#include "core/json.h"

namespace pixlane::detail {
namespace {

/// MetaMorph's, which has six numbers for each image and counts the images.
constexpr uint16_t kMetaMorphPlanesTag = 33629;

/// A tifffile series: the shape of an array, whose last axes are one page's.
class ShapedSeries {
 public:
  /// Returns nothing if the description does not suit the page, in which case tifffile ignores it.
  static std::optional<ShapedSeries> of(std::string_view description, const PageForm& page) {
    ShapedSeries series;
    series.document_ = parse(description);
    const Value* shape = series.document_.find("shape");
    if (shape == nullptr || shape->get_if<Value::List>() == nullptr) return std::nullopt;
    for (const Value& size : *shape->get_if<Value::List>()) {
      if (size.get_if<int64_t>() == nullptr || *size.get_if<int64_t>() < 1) return std::nullopt;
      series.sizes_.push_back(*size.get_if<int64_t>());
    }
    const Value* axes = series.document_.find("axes");
    const std::string* letters = axes != nullptr ? axes->get_if<std::string>() : nullptr;
    if (letters != nullptr && letters->size() == series.sizes_.size()) series.axes_ = *letters;
    return series.find_page(page) ? std::optional(std::move(series)) : std::nullopt;
  }

  /// It is held to one more than the limit.
  [[nodiscard]] int64_t pages() const {
    int64_t count = 1;
    for (size_t i = 0; i < first_; ++i) {
      count = std::min(count * std::min<int64_t>(sizes_[i], INT32_MAX), kMostTiffDirectories + 1);
    }
    return count;
  }
  /// Whether the description says no more than a page's own tags do.
  [[nodiscard]] bool is_plain() const {
    return first_ == 0 && last_ == sizes_.size() && document_.get_if<Value::Object>()->size() == 1;
  }

  /// Whether only its first page has a directory.
  [[nodiscard]] bool is_truncated() const {
    const Value* truncated = document_.find("truncated");
    return truncated != nullptr && *truncated == Value(true);
  }

  void keep_one_page() {
    erase_axes(0, first_);
    last_ -= std::exchange(first_, 0);
  }

  std::string describe(const PageChange& change) && {
    const size_t rows = first_ + (change.before.is_planar ? 1 : 0);
    sizes_[rows] = change.after.height;
    sizes_[rows + 1] = change.after.width;
    const size_t samples = change.before.is_planar ? first_ : rows + 2;
    if (change.after.samples > 1) {
      if (samples == sizes_.size() && !axes_.empty()) axes_ += 'S';
      sizes_.resize(std::max(sizes_.size(), samples + 1));
      sizes_[samples] = change.after.samples;
    } else if (change.before.samples > 1) {
      erase_axes(samples, 1);
    }
    Value::Object members{{"shape", list_value(sizes_)}};
    if (!axes_.empty()) members.push_back({"axes", axes_});
    // Any other member might be a scale, in a form that only its author knows.
    const bool keeps_scale = change.keeps_axes() && change.pixel_size(1, 1) == std::array{1.0, 1.0};
    for (const auto& [name, value] : *document_.get_if<Value::Object>()) {
      if (name == "shape" || name == "axes" || name == "truncated") continue;
      if (keeps_scale || name == "name") members.push_back({name, value});
    }
    return to_json(members);
  }

 private:
  static Value parse(std::string_view description) {
    std::string text(description);
    if (text.starts_with("shape=(") && text.ends_with(')')) {
      text = fmt::format("{{\"shape\": [{}]}}", description.substr(7, description.size() - 8));
    }
    // Python writes these, though JSON has no such numbers.
    for (const std::string_view word : {" NaN", " Infinity", " -Infinity"}) {
      for (size_t at = text.find(word); at != std::string::npos; at = text.find(word, at + 1)) {
        const size_t end = at + word.size();
        if (end < text.size() && std::string_view(",]}").find(text[end]) != std::string::npos) {
          text.replace(at, word.size(), word.size() == 4 ? "null" : "     null");
        }
      }
    }
    try {
      return parse_json(text);
    } catch (const OutOfMemory&) {
      throw;
    } catch (const Error&) {
      return {};
    }
  }

  /// Axes of length 1 may follow the page's.
  bool find_page(const PageForm& page) {
    std::vector<int64_t> wanted{page.height, page.width};
    if (page.samples > 1) {
      wanted.insert(page.is_planar ? wanted.begin() : wanted.end(), page.samples);
    }
    for (last_ = sizes_.size(); last_ >= wanted.size(); --last_) {
      first_ = last_ - wanted.size();
      if (std::ranges::equal(wanted, std::span(sizes_).subspan(first_, wanted.size()))) return true;
      if (sizes_[last_ - 1] != 1) break;
    }
    return false;
  }

  void erase_axes(size_t first, size_t count) {
    const auto start = sizes_.begin() + static_cast<ptrdiff_t>(first);
    sizes_.erase(start, start + static_cast<ptrdiff_t>(count));
    if (!axes_.empty()) axes_.erase(first, count);
  }

  Value document_;
  std::vector<int64_t> sizes_;
  std::string axes_;  // A letter for each size, or none.
  size_t first_ = 0;  // The page's axes are from this one, to before `last_`.
  size_t last_ = 0;
};

}  // namespace

std::shared_ptr<const TiffStack> read_stack(const TiffPage& page) {
  const TiffDirectory first = TiffDirectory::first_of(page.tags.source()).value_or(page.tags);
  const auto description_of = [](const TiffDirectory& tags) {
    return std::make_shared<const std::string>(tags.text(TIFFTAG_IMAGEDESCRIPTION));
  };
  TiffStack stack{TiffStack::Kind::kOme,
                  page.description ? page.description : description_of(first),
                  PageForm::of(page.tags), page.index};
  if (is_imagej(*stack.description)) {
    stack.kind = TiffStack::Kind::kImageJ;
    // They are of use only if every page is written, and they grow with the number of pages.
    if (page.index == 0) read_imagej_extras(first, stack);
  } else if (!is_ome(*stack.description)) {
    stack.kind = TiffStack::Kind::kShaped;
    if (page.shift > 0) return nullptr;
    if (page.tags.offset() != first.offset()) stack.description = description_of(page.tags);
    if (!is_shaped(*stack.description)) return nullptr;
  }
  return std::make_shared<const TiffStack>(std::move(stack));
}

bool is_shaped(std::string_view description) {
  return description.starts_with("shape=") ||
         (description.starts_with('{') && description.find("\"shape\":") != std::string_view::npos);
}

int64_t declared_images(const TiffDirectory& first, std::string_view description) {
  if (is_imagej(description)) return imagej_images(description);
  if (first.has(kMetaMorphPlanesTag)) return first.count(kMetaMorphPlanesTag);
  if (!is_shaped(description)) return 1;
  const std::optional<ShapedSeries> series = ShapedSeries::of(description, PageForm::of(first));
  return series ? series->pages() : 1;
}

bool StackWriter::wants_planes(const Metadata& metadata) const {
  if (page_ < series_end_) return series_form_.is_planar;
  return metadata.stack != nullptr && metadata.stack->stored.is_planar;
}

int64_t StackWriter::add_page(const PageForm& form, const Metadata& metadata,
                              std::vector<Tag>& tags) {
  const int64_t page = page_++;
  if (page < series_end_) {
    if (form == series_form_) return 0;
    fail<Unsupported>(
        "page {} differs in size or type from the others of its stack; --metadata none writes them "
        "as separate pages",
        page);
  }
  const TiffStack* stack = metadata.stack.get();
  if (stack == nullptr) return 1;
  const PageChange change = PageChange::of(stack->stored, form, metadata);
  const int64_t left = std::max<int64_t>(pages_ - page, 1);
  int64_t count = 1;
  if (stack->kind == TiffStack::Kind::kOme) {
    if (page == 0) {
      ome_ = stack->description;
      check_ome(*ome_);
    }
    if (ome_) add_to_runs({stack->directory, page, 1, change}, runs_);
  } else if (stack->kind == TiffStack::Kind::kImageJ) {
    count = left;
    if (page == 0) add_imagej_tags(*stack, change, count, has_dpi_, tags);
  } else if (auto series = ShapedSeries::of(*stack->description, stack->stored)) {
    if (series->is_truncated() && pages_ > 1 && (page > 0 || series->pages() != pages_)) {
      fail<Unsupported>("one of its several series lacks the directories of its pages");
    }
    if (series->pages() > left) series->keep_one_page();
    count = series->pages();
    if (pages_ > 1 || !series->is_plain()) {
      tags.push_back(Tag::of_text(TIFFTAG_IMAGEDESCRIPTION, std::move(*series).describe(change)));
    }
  }
  series_end_ = page + count;
  series_form_ = form;
  return count;
}

std::string StackWriter::late_description() const { return rewrite_ome(*ome_, runs_); }

/// Each level of elements makes a copy, and a string may take three times its size as it grows.
int64_t StackWriter::held_bytes() const {
  return ome_ ? 8 * std::ssize(*ome_) + 3 * std::ssize(runs_) * int64_t{sizeof(OmeRun)} : 0;
}

}  // namespace pixlane::detail
