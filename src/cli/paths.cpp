// `pixlane paths`.
#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "cli/commands.h"
#include "cli/console.h"
#include "codecs/codec.h"
#include "core/fail.h"
#include "core/text.h"
#include "core/views.h"
#include "jobs/outputs/output.h"
#include "pixlane/runtime.h"

namespace pixlane::cli {

using namespace detail;

namespace {

bool ends_in(const std::string& path, std::string_view extension) {
  return lower_case(path).ends_with(extension);
}

void check_request(const PathsRequest& request, bool is_image) {
  const std::string& output = request.output;
  if (is_image && (request.to || request.graph.curvature_weight > 0)) {
    fail<UsageError>("--to and --curvature-weight are for meshes, and {} is an image",
                     request.input);
  }
  if (is_image && request.from.size() % 2 != 0) {
    fail<UsageError>("for an image, --from is ROW,COLUMN");
  }
  if (request.to && request.from.size() != 1) fail<UsageError>("with --to, --from is one vertex");
  if (request.graph.avoid != Avoid::kBends && request.graph.curvature_weight == 0) {
    fail<UsageError>("--avoid does nothing without --curvature-weight");
  }
  if (output.empty()) {
    if (request.to) return;
    fail<UsageError>("give -o for the distances{}", is_image ? "" : ", or --to for a path");
  }
  if (!ends_in(output, ".npy") &&
      !(is_image ? is_named_for(output, kTiff) : ends_in(output, ".csv"))) {
    fail<UsageError>("the output {} must end in .npy or {}", quote(output),
                     is_image ? ".tif" : ".csv");
  }
  check_replacing(output, request.overwrite, "--overwrite", {&request.input, 1});
}

/// A line for each of `vertices`, with its place and its distance from each source.
void write_table(const PathsRequest& request, const Mesh& mesh, std::span<const int32_t> vertices,
                 const ImageView& distances) {
  AtomicFile file(with_folders(request.output));
  std::string text = request.from.size() == 1
                         ? "vertex,x,y,z,distance\n"
                         : fmt::format("vertex,x,y,z,from_{}\n", fmt::join(request.from, ",from_"));
  for (const int32_t vertex : vertices) {
    text += fmt::format("{},{}", vertex, fmt::join(mesh.vertices()[vertex], ","));
    for (int64_t row = 0; row < distances.shape.height; ++row) {
      text += fmt::format(",{}", value_at<float>(distances, row, vertex, 0));
    }
    text += '\n';
    if (text.size() > size_t{1} << 20) file.append(as_bytes(std::exchange(text, {})));
  }
  file.append(as_bytes(text));
  file.commit();
}

/// A float as it is printed, since all the digits of its double would mislead.
Value float_value(float number) { return parse_whole_text<double>(fmt::to_string(number)); }

void report_distances(const PathsRequest& request, const Image& distances, const Shape& written) {
  sync_file(request.output);
  int64_t unreached = 0;
  float farthest = 0;
  for (const float distance : std::span(reinterpret_cast<const float*>(distances.data()),
                                        written.height * written.width)) {
    unreached += std::isinf(distance) ? 1 : 0;
    farthest = std::isinf(distance) ? farthest : std::max(farthest, distance);
  }
  if (request.json) {
    print_json({{"output", request.output},
                {"shape", list_value(axes_of(written))},
                {"farthest", float_value(farthest)},
                {"unreached", unreached}});
  } else if (!request.quiet) {
    print(fmt::format("{}: {} distances, up to {}; {} out of reach\n", printable(request.output),
                      axes_tuple(written), farthest, unreached));
  }
}

void across_image(const PathsRequest& request) {
  std::vector<std::array<int64_t, 2>> sources(request.from.size() / 2);
  for (size_t i = 0; i < request.from.size(); ++i) sources[i / 2][i % 2] = request.from[i];
  const Image distances = geodesic_distance(read(request.input, {.mode = Mode::kNative}), sources,
                                            {request.options.limit, request.options.device});
  write(with_folders(request.output), distances);
  report_distances(request, distances, distances.shape());
}

void to_every_vertex(const PathsRequest& request, const Mesh& mesh, const Image& distances) {
  Shape shape = distances.shape();
  if (shape.height == 1) shape.layout = Layout::kVector;
  if (ends_in(request.output, ".npy")) {
    write_array(request.output, shape, distances.data());
  } else {
    std::vector<int32_t> all(shape.width);
    std::iota(all.begin(), all.end(), 0);
    write_table(request, mesh, all, distances);
  }
  report_distances(request, distances, shape);
}

void to_one_vertex(const PathsRequest& request, const Mesh& mesh, const Paths& paths, int64_t to) {
  const std::vector<int32_t> path = trace_path(
      {reinterpret_cast<const int32_t*>(paths.predecessors.data()), mesh.vertices().size()}, to);
  const auto distance = value_at<float>(paths.distances, 0, to, 0);
  if (std::isinf(distance)) {
    fail<Error>("{}: there is no path from vertex {} to {}{}", request.input, request.from.front(),
                to, std::isinf(request.options.limit) ? "" : " within --limit");
  }
  if (ends_in(request.output, ".npy")) {
    write_array(request.output, {1, std::ssize(path), 1, DType::kInt32, Layout::kVector},
                path.data());
  } else if (!request.output.empty()) {
    write_table(request, mesh, path, paths.distances);
  }
  if (!request.output.empty()) sync_file(request.output);
  if (request.json) {
    print_json({{"distance", float_value(distance)}, {"vertices", list_value(path)}});
  } else if (request.output.empty()) {
    print(
        fmt::format("{}\n{} vertices, distance {}\n", fmt::join(path, " "), path.size(), distance));
  } else if (!request.quiet) {
    print(fmt::format("{}: {} vertices, distance {}\n", printable(request.output), path.size(),
                      distance));
  }
}

}  // namespace

bool execute(const PathsRequest& request) {
  const bool is_image = has_image_extension(request.input);
  check_request(request, is_image);
  if (request.threads > 0) set_threads(request.threads);
  if (is_image) {
    across_image(request);
    return false;
  }
  const Mesh mesh = Mesh::load(request.input);
  const int64_t count = std::ssize(mesh.vertices());
  const auto check_vertex = [&](std::string_view option, int64_t vertex) {
    if (vertex >= 0 && vertex < count) return;
    fail("{} is {}; the vertices of {} are 0 to {}", option, vertex, request.input, count - 1);
  };
  for (const int64_t vertex : request.from) check_vertex("--from", vertex);
  check_vertex("--to", request.to.value_or(0));
  PathOptions options = request.options;
  options.predecessors = request.to.has_value();
  const Paths paths = shortest_paths(mesh.graph(request.graph), request.from, options);
  request.to ? to_one_vertex(request, mesh, paths, *request.to)
             : to_every_vertex(request, mesh, paths.distances);
  return false;
}

}  // namespace pixlane::cli
