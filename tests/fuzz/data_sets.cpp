// Lists, tables and tar shards.
#include <charconv>

#include "datasets/coco.h"
#include "datasets/sample_index.h"
#include "datasets/shard.h"
#include "datasets/table.h"
#include "targets.h"

namespace pixlane::test {
namespace {

/// Sets the checksum of each block that looks like a tar header, so that mutations get past it.
std::string with_tar_checksums(std::string bytes) {
  for (size_t at = 0; at + 512 <= bytes.size(); at += 512) {
    if (bytes.compare(at + 257, 5, "ustar") != 0) continue;
    bytes.replace(at + 148, 8, 8, ' ');
    unsigned sum = 0;
    for (const char byte : std::string_view(bytes).substr(at, 512)) {
      sum += static_cast<uint8_t>(byte);
    }
    std::to_chars(&bytes[at + 148], &bytes[at + 156], sum, 8);
  }
  return bytes;
}

std::string tar_entry(const std::string& name, char type, const std::string& contents,
                      const std::string& link = "") {
  std::string entry(contents.empty() ? 512 : 1024, '\0');
  name.copy(entry.data(), name.size());
  std::to_chars(&entry[124], &entry[136], contents.size(), 8);
  entry[156] = type;
  link.copy(&entry[157], link.size());
  entry.replace(257, 5, "ustar");
  contents.copy(entry.data() + 512, contents.size());
  return entry;
}

void require_confined(std::string_view name) {
  const std::filesystem::path place = std::filesystem::path("out") / detail::confined(name);
  require(place.lexically_normal().native().starts_with("out/"));
}

bool parse_shard(std::string_view input) {
  const std::string shard = with_tar_checksums(std::string(input));
  const auto read = [&](const detail::Extent& extent) {
    require(extent.offset >= 0 && extent.bytes >= 0 &&
            extent.offset + extent.bytes <= std::ssize(shard));
    return detail::as_bytes(shard).subspan(extent.offset, extent.bytes);
  };
  const auto visit = [&](const detail::ShardReader::Image& image) {
    read(image.extent);
    for (const detail::ShardMember& field : image.fields) read(field.extent);
    require_confined(image.name);
  };
  const auto reads = [&](detail::Labels labels, const detail::ShardFields& wanted = {}) {
    const detail::FileStatus status{.identity = {}, .bytes = std::ssize(shard)};
    return succeeds([&] { detail::ShardReader(labels, visit, wanted).read(status, read); });
  };
  reads(detail::Labels::kOptional);
  reads(detail::Labels::kRequired, {"jpg;png", "cls", {"txt", "cls"}});
  return reads(detail::Labels::kRequired);
}

/// As the command's list, as a range of shards, and as the loader's table of this folder's files.
bool parse_list(std::string_view input) {
  for (const std::string_view line : detail::list_lines(input)) {
    require(!line.empty() && line.find('\n') == std::string_view::npos);
    require_confined(line);
  }
  const auto visit = [](std::string_view path, const detail::Label&) { require(!path.empty()); };
  return succeeds([&] { detail::read_table(input, PIXLANE_SOURCE_DIR "/tests/fuzz", visit); }) ||
         !detail::expand_range(input.substr(0, 8)).empty();
}

bool parse_boxes(std::string_view input) {
  const std::vector<std::string> fields{"id"};
  return succeeds([&] {
    for (const detail::Coco::Image& image : detail::parse_coco(std::string(input), fields).images) {
      require(image.boxes.size() == image.labels.size() && image.fields.size() == 1);
    }
  });
}

}  // namespace

std::vector<FuzzTarget> data_set_targets() {
  const std::string shard = tar_entry("x", 'x', "19 path=long/a.jpg\n9 size=3\n") +
                            tar_entry("a", '0', "abc") + tar_entry("L", 'L', "long/a.cls") +
                            tar_entry("b", '0', "7\n") + tar_entry("c.png", '1', "", "long/a.jpg") +
                            std::string(512, '\0');
  return {{"tar", {shard}, parse_shard},
          {"coco",
           {R"({"images": [{"id": 1, "file_name": "a", "height": 2, "width": 3.0}], "annotations": [
               {"image_id": 1, "bbox": [0, 1, 2, 3], "category_id": 1, "segmentation": [[1, NaN]]}],
               "categories": [{"id": 1, "name": "b"}]})"},
           parse_boxes},
          {"list",
           {"Title\r\nid;file;label\r\n1;\"targets.h\";3,0\r\n;;\r\n2; a\\b.jpg ;\"4\"\r\n",
            "fuzz.cpp cat\nb c.png dog\n", "{01..12}"},
           parse_list}};
}

}  // namespace pixlane::test
