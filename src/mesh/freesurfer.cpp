// FreeSurfer's surfaces, which are big-endian. The third byte tells triangles from the two older
// kinds, of quadrangles.
#include "mesh/formats.h"

namespace pixlane::detail {
namespace {

template <class T>
T take(std::string_view& rest) {
  return take_binary<T>(rest, std::endian::big);
}

int32_t take_three_bytes(std::string_view& rest) {
  const int32_t high = take<uint16_t>(rest);
  return high << 8 | take<uint8_t>(rest);
}

}  // namespace

MeshParts parse_freesurfer(std::string_view bytes) {
  const char kind = take_bytes(bytes, 3).back();
  const bool has_triangles = kind == '\xFE';
  if (has_triangles) {
    // A line says who made it, and an empty one usually follows.
    take_bytes(bytes, std::min(bytes.find('\n'), bytes.size()) + 1);
    if (bytes.starts_with('\n')) bytes.remove_prefix(1);
  }
  const auto take_index = [&] {
    return has_triangles ? take<int32_t>(bytes) : take_three_bytes(bytes);
  };
  const int32_t vertices = take_index();
  const int32_t faces = take_index();
  MeshParts parts;
  for (int32_t i = 0; i < vertices; ++i) {
    for (double& coordinate : parts.vertices.emplace_back()) {
      coordinate = kind == '\xFF' ? take<int16_t>(bytes) / 100.0 : take<float>(bytes);
    }
  }
  for (int32_t i = 0; i < faces; ++i) {
    const Mesh::Face face{take_index(), take_index(), take_index()};
    if (has_triangles) {
      parts.faces.push_back(face);
      continue;
    }
    const auto [a, b, c] = face;
    const int32_t d = take_index();
    // FreeSurfer's own choice of diagonal.
    parts.faces.push_back(a % 2 == 0 ? Mesh::Face{a, b, d} : Mesh::Face{a, b, c});
    parts.faces.push_back(a % 2 == 0 ? Mesh::Face{c, d, b} : Mesh::Face{a, c, d});
  }
  return parts;
}

}  // namespace pixlane::detail
