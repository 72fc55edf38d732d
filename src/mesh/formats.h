// Reading meshes. Each parser throws `DecodeError` for a file that it cannot follow.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>
#include <string_view>

#include "core/fail.h"
#include "pixlane/mesh.h"

namespace pixlane::detail {

/// What has been read, and not yet checked.
struct MeshParts {
  /// As a fan of triangles. Fewer than three corners make none.
  void add_polygon(std::span<const int32_t> corners) {
    for (size_t i = 2; i < corners.size(); ++i) {
      faces.push_back({corners[0], corners[i - 1], corners[i]});
    }
  }

  std::vector<Mesh::Vertex> vertices;
  std::vector<Mesh::Face> faces;
};

MeshParts parse_freesurfer(std::string_view bytes);
MeshParts parse_obj(std::string_view text);
MeshParts parse_ply(std::string_view bytes);

/// Any of those, told by its content.
Mesh parse_mesh(std::string_view bytes);

// These take from the front of what is left of a file.

inline std::string_view take_bytes(std::string_view& rest, size_t count) {
  if (count > rest.size()) fail<DecodeError>("the file is truncated");
  const std::string_view taken = rest.substr(0, count);
  rest.remove_prefix(count);
  return taken;
}

template <class T>
T take_binary(std::string_view& rest, std::endian order) {
  std::array<char, sizeof(T)> bytes{};
  std::ranges::copy(take_bytes(rest, sizeof(T)), bytes.begin());
  if (order != std::endian::native) std::ranges::reverse(bytes);
  return std::bit_cast<T>(bytes);
}

/// Without its end, which is LF, CRLF or CR.
std::string_view take_line(std::string_view& rest);
/// Empty if only spaces are left.
std::string_view take_word(std::string_view& rest);
/// Throws unless `word` is one.
double number_of(std::string_view word);

}  // namespace pixlane::detail
