// The options of `pixlane paths`. It is inline for the reason that options.h is.
#pragma once

#include "cli/options.h"

namespace pixlane::cli {

inline void add_paths_options(CLI::App& app, PathsRequest& request) {
  app.add_option("input", request.input,
                 "A FreeSurfer surface, OBJ or PLY file; or an image of costs.")
      ->type_name("")
      ->required();
  const auto add_sources = [&request](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      for (std::string_view rest = text; !rest.empty();) {
        const std::string_view item = rest.substr(0, rest.find(','));
        const auto number = parse_whole_text<int64_t>(trim(item));
        if (!number) fail("--from is {}; it must be whole numbers, such as 0 or 5,17", quote(text));
        request.from.push_back(*number);
        rest.remove_prefix(std::min(item.size() + 1, rest.size()));
      }
    }
  };
  app.add_option_function<std::vector<std::string>>(
         "--from", add_sources,
         "Vertices, counted from 0; for an image, ROW,COLUMN. It may be repeated.")
      ->type_name("N[,N...]")
      ->allow_extra_args(false)
      ->required();
  add_number(app, "--to", request.to, int64_t{0},
             "Find the path to this vertex, not all distances.");
  add_number(app, "--limit", request.options.limit, 0.0, "What is farther is out of reach.");
  add_number(app, "--curvature-weight", request.graph.curvature_weight, 0.0,
             "An edge weighs its length times 1 + this * its curvature. Default: 0.");
  add_choice(app, "--avoid", request.graph.avoid,
             {{"bends", Avoid::kBends}, {"ridges", Avoid::kRidges}, {"valleys", Avoid::kValleys}},
             "Which mean curvature costs: any (the default), positive or negative.");
  app.add_option("-o,--output", request.output,
                 "A .npy or .csv file; for an image, .npy or .tif. Without it, a path is printed.")
      ->type_name("FILE");
  app.add_flag("--overwrite", request.overwrite,
               "Replace an existing output, but never the input.");
  add_number(app, "--threads", request.threads, 0, "Default: every processor allowed.");
  app.add_option("--device", request.options.device, "cpu (the default), cuda[:n] or opencl[:n].")
      ->type_name("NAME");
  app.add_flag("--json", request.json, "Print JSON.");
  app.add_flag("-q,--quiet", request.quiet, "Print nothing but errors, if there is an output.");
}

}  // namespace pixlane::cli
