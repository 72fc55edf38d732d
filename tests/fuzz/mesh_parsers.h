// Feeds one input to the parsers of meshes, and of kernels' parameters.
#pragma once

#include <cmath>
#include <cstdlib>
#include <string>
#include <vector>

#include "device/signature.h"
#include "mesh/formats.h"
#include "parsers.h"

namespace pixlane::test {

inline std::vector<std::string> mesh_fuzz_seeds() {
  const std::string points =
      from_hex("00000000 00000000 00000000 3f800000 00000000 00000000 00000000 3f800000 00000000");
  const std::string face = from_hex("00000000 00000001 00000002");
  const std::string header =
      " 1.0\nelement vertex 3\nproperty float x\nproperty float y\nproperty float z\n"
      "element face 1\nproperty list uchar int vertex_indices\nend_header\n";
  return {
      "# a\nv 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 \\\n 2.5\nvn 0 0 1\nf 1//1 2//1 3//1 -1//1\n",
      "ply\nformat ascii" + header + "0 0 0\n1 0 0\n0 1 0\n3 0 1 2\n",
      "ply\nformat binary_big_endian" + header + points + "\3" + face,
      from_hex("fffffe") + "made\n\n" + from_hex("00000003 00000001") + points + face,
      from_hex("ffffff 000004 000001 0000 0000 0000 0064 0000 0000 0064 0064 0000 0000 0064 0009"
               "000000 000001 000002 000003")};
}

/// Returns whether it was a mesh. One that is must have finite curvature, and a graph.
inline bool parse_as_mesh(std::string_view input) {
  try {
    const Mesh mesh = detail::parse_mesh(input);
    for (const double mean : mesh.curvature().mean) {
      if (std::isnan(mean)) std::abort();
    }
    const int64_t source = 0;
    return !shortest_paths(mesh.graph(), {&source, 1}, {.predecessors = true}).distances.empty();
  } catch (const DecodeError&) {
    return false;
  }
}

inline std::vector<std::string> kernel_fuzz_seeds() {
  return {
      "typedef float real;\n#define INDEX unsigned int\n/* KERNEL k( */\n"
      "KERNEL k(const GLOBAL real* RESTRICT in, // a, b\n GLOBAL T* out, INDEX n) { out[0] = 1; "
      "}\n"};
}

inline bool parse_as_kernel(std::string_view input) {
  try {
    return !detail::parameters_of(input, "k", {{"T", "real"}}).empty();
  } catch (const Error&) {
    return false;
  }
}

}  // namespace pixlane::test
