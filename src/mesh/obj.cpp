// Wavefront OBJ: its vertices and faces. Everything else is passed over.
#include "core/text.h"
#include "mesh/formats.h"

namespace pixlane::detail {
namespace {

/// A corner is such as 7, 7/2 or 7//3. It counts from 1, or back from the last vertex so far.
int32_t vertex_of(std::string_view corner, int64_t so_far) {
  const auto index = parse_whole_text<int32_t>(corner.substr(0, corner.find('/')));
  if (!index || *index == 0 || *index < -so_far) {
    fail<DecodeError>("{} is no vertex; they are counted from 1", quote(corner));
  }
  return static_cast<int32_t>(*index > 0 ? *index - 1 : so_far + *index);
}

void parse_statement(std::string_view line, MeshParts& parts, std::vector<int32_t>& corners) {
  line = line.substr(0, line.find('#'));
  const std::string_view keyword = take_word(line);
  if (keyword == "v") {
    for (double& each : parts.vertices.emplace_back()) each = number_of(take_word(line));
  } else if (keyword == "f") {
    for (std::string_view word = take_word(line); !word.empty(); word = take_word(line)) {
      corners.push_back(vertex_of(word, std::ssize(parts.vertices)));
    }
    if (corners.size() < 3) fail<DecodeError>("a face needs three vertices");
    parts.add_polygon(corners);
  }
}

}  // namespace

MeshParts parse_obj(std::string_view text) {
  MeshParts parts;
  std::vector<int32_t> corners;
  std::string joined;
  std::pair<int32_t, int64_t> highest{-1, 0};  // A vertex, and the line that names it.
  for (int64_t number = 1; !text.empty(); ++number) {
    const std::string_view line = trim(take_line(text));
    const bool goes_on = line.ends_with('\\') && line.find('#') == std::string_view::npos;
    joined.append(line.substr(0, line.size() - (goes_on ? 1 : 0))) += ' ';
    if (goes_on && !text.empty()) continue;
    try {
      parse_statement(joined, parts, corners);
    } catch (const DecodeError&) {
      rethrow_about(fmt::format("line {}", number));
    }
    for (const int32_t corner : corners) highest = std::max(highest, {corner, number});
    corners.clear();
    joined.clear();
  }
  if (parts.vertices.empty()) {
    fail<DecodeError>("it is not a FreeSurfer surface or PLY, and has no vertices as OBJ does");
  }
  if (highest.first >= std::ssize(parts.vertices)) {
    fail<DecodeError>("line {}: there is no vertex {}, of {}", highest.second, highest.first + 1,
                      parts.vertices.size());
  }
  return parts;
}

}  // namespace pixlane::detail
