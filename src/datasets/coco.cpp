#include "datasets/coco.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

#include "core/fail.h"
#include "core/json.h"
#include "core/os/file.h"
#include "core/text.h"
#include "datasets/table.h"

namespace pixlane::detail {
namespace {

constexpr int64_t kMaxCocoBytes = int64_t{16} << 30;
constexpr int64_t kMostClasses = 1 << 20;

const Value& member_of(const Value& entry, std::string_view what, std::string_view name) {
  const Value* member = entry.find(name);
  if (member == nullptr) fail("{} has no {}", what, quote(name));
  return *member;
}

double real_in(const Value& value) {
  if (const auto* whole = value.get_if<int64_t>()) return static_cast<double>(*whole);
  if (const auto* text = value.get_if<std::string>()) return parse_decimal(*text).value_or(NAN);
  const auto* real = value.get_if<double>();
  return real != nullptr ? *real : NAN;
}

/// Tools also write 3 as 3.0 or "3", and 1 as true.
int64_t whole_in(const Value& value, std::string_view name) {
  if (const auto* whole = value.get_if<int64_t>()) return *whole;
  if (const auto* flag = value.get_if<bool>()) return *flag ? 1 : 0;
  const auto* text = value.get_if<std::string>();
  if (const auto number = parse_label_number(text != nullptr ? *text : show(value))) return *number;
  fail("{} is {}; it must be a whole number", name, show(value));
}

/// Returns 0 if the member is absent or null.
int64_t optional_whole(const Value& entry, std::string_view name) {
  const Value* member = entry.find(name);
  return member == nullptr || member->is_null() ? 0 : whole_in(*member, name);
}

/// An image's id may be a number or a text, and 1 is "1".
std::string id_in(const Value& value) {
  if (const auto* text = value.get_if<std::string>()) return *text;
  return value.get_if<double>() != nullptr ? fmt::to_string(whole_in(value, "an image's id"))
                                           : show(value);
}

/// Anything but four numbers gives a box of NaN, for which its image fails when it is read.
Box box_in(const Value* value) {
  const auto* list = value != nullptr ? value->get_if<Value::List>() : nullptr;
  const auto at = [&](size_t i) {
    return list != nullptr && list->size() == 4 ? real_in((*list)[i]) : NAN;
  };
  return {static_cast<float>(at(0)), static_cast<float>(at(1)), static_cast<float>(at(0) + at(2)),
          static_cast<float>(at(1) + at(3))};
}

/// Python writes NaN and Infinity, which JSON lacks. Each becomes an empty list of its length.
void blank_out_non_numbers(std::string& text) {
  if (text.find("NaN") == std::string::npos && text.find("Infinity") == std::string::npos) return;
  bool is_in_text = false;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '"') is_in_text = !is_in_text;
    if (text[at] == '\\') ++at;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (is_in_text || at >= text.size() || text.compare(at, word.size(), word) != 0) continue;
      text.replace(at, word.size(), fmt::format("[{:{}}]", "", word.size() - 2));
    }
  }
}

/// The three lists may come in any order.
class CocoReader {
 public:
  explicit CocoReader(std::span<const std::string> fields) : fields_(fields) {}

  void take(std::string_view list, const Value& entry) {
    if (list == "images") take_image(entry);
    if (list == "annotations") take_annotation(entry);
    if (list == "categories") take_category(entry);
  }

  Coco finish() && {
    for (const auto& [id, annotations] : annotations_) {
      if (!places_.contains(id)) fail("an annotation is of image {}, which is not listed", id);
    }
    for (const auto& [id, place] : places_) {
      Coco::Image& image = coco_.images[place];
      image.boxes = std::move(annotations_[id].boxes);
      image.labels = std::move(annotations_[id].labels);
      for (const int64_t label : image.labels) {
        if (!names_.empty() && !names_.contains(label)) {
          fail("an annotation is of category {}, which is not listed", label);
        }
        if (label < 0 || label >= kMostClasses) {
          fail("a category's id is {}; it must be from 0 to {}", label, kMostClasses - 1);
        }
      }
    }
    for (const auto& [id, name] : names_) {
      if (id < 0 || id >= kMostClasses) continue;
      coco_.classes.resize(id + 1);
      coco_.classes[id] = name;
    }
    return std::move(coco_);
  }

 private:
  struct Annotations {
    std::vector<Box> boxes;
    std::vector<int64_t> labels;
  };

  void take_image(const Value& entry) {
    const std::string id = id_in(member_of(entry, "an image", "id"));
    if (!places_.emplace(id, coco_.images.size()).second) fail("two images have the id {}", id);
    const auto* file = member_of(entry, "an image", "file_name").get_if<std::string>();
    if (file == nullptr || file->empty() || file->find('\0') != std::string::npos) {
      fail("the file_name of image {} is not a name", id);
    }
    Coco::Image& image = coco_.images.emplace_back(Coco::Image{*file});
    std::ranges::replace(image.file, '\\', '/');
    const Size size(optional_whole(entry, "height"), optional_whole(entry, "width"));
    if (size.height > 0 && size.width > 0) image.size = size;
    for (const std::string& name : fields_) {
      image.fields.push_back(member_of(entry, "an image", name));
    }
  }

  void take_annotation(const Value& entry) {
    const std::string id = id_in(member_of(entry, "an annotation", "image_id"));
    Annotations& own = annotations_[id];
    try {
      if (optional_whole(entry, "iscrowd") != 0) return;
      own.labels.push_back(whole_in(member_of(entry, "it", "category_id"), "category_id"));
      own.boxes.push_back(box_in(entry.find("bbox")));
    } catch (const Error&) {
      rethrow_about(fmt::format("an annotation of image {}", id));
    }
  }

  void take_category(const Value& entry) {
    const int64_t id = whole_in(member_of(entry, "a category", "id"), "a category's id");
    const Value& given = member_of(entry, "a category", "name");
    const auto* text = given.get_if<std::string>();
    const std::string name = text != nullptr ? *text : show(given);
    if (names_.emplace(id, name).first->second != name) fail("two categories have the id {}", id);
  }

  std::span<const std::string> fields_;
  Coco coco_;
  std::unordered_map<std::string, size_t> places_;
  std::unordered_map<std::string, Annotations> annotations_;
  std::map<int64_t, std::string> names_;
};

}  // namespace

bool is_coco(std::string_view path) {
  return lower_case(std::filesystem::path(path).extension().native()) == ".json";
}

Coco parse_coco(std::string text, std::span<const std::string> fields) {
  blank_out_non_numbers(text);
  CocoReader reader(fields);
  const Value rest = parse_json_records(
      text, "segmentation",
      [&](std::string_view list, const Value& entry) { reader.take(list, entry); });
  const auto is_list = [](const Value* each) { return each->get_if<Value::List>() != nullptr; };
  const Value* images = rest.find("images");
  const Value* annotations = rest.find("annotations");
  if (images == nullptr || !is_list(images) || (annotations != nullptr && !is_list(annotations))) {
    fail("it is not COCO's JSON for boxes, which has the lists 'images' and 'annotations'");
  }
  return std::move(reader).finish();
}

Coco read_coco(const std::filesystem::path& path, std::span<const std::string> fields) {
  std::string text = read_text(path, kMaxCocoBytes);
  try {
    return parse_coco(std::move(text), fields);
  } catch (...) {
    rethrow_from(path.native());
  }
}

void check_images_exist(const Coco& coco, const std::filesystem::path& path,
                        const std::filesystem::path& folder) {
  const auto first =
      std::span(coco.images).first(std::min<size_t>(coco.images.size(), kSampleRows));
  const auto may_exist = [&](const Coco::Image& image) {
    std::error_code ignored;
    return is_url(image.file) || std::filesystem::exists(folder / image.file, ignored);
  };
  if (first.empty() || std::ranges::any_of(first, may_exist)) return;
  throw InvalidArgument(
      path.native(),
      fmt::format("{} and the next images are not there{}", (folder / first[0].file).native(),
                  first[0].file.starts_with('/') ? ", and root cannot move an absolute path"
                                                 : "; name their folder with root"));
}

}  // namespace pixlane::detail
