#include "cli/quality.h"

#include <fmt/format.h>

#include <cmath>

#include "cli/console.h"
#include "ops/halftone.h"
#include "pipeline/decode.h"
#include "pipeline/dispatcher.h"

namespace pixlane::cli {

using namespace detail;

namespace {

/// As `halftone` sees the file.
Image read_gray(const Source& path) {
  try {
    const Step step = Halftone{};
    const OpenImage file(path, decode_step({&step, 1}));
    Chain chain(file.decoder().shape());
    file.lower(chain, false);
    lower_to_paper_gray(chain);
    Image gray(chain.shape());
    Dispatcher(nullptr, 0).run(std::move(chain), &file.decoder(), gray.mutable_view());
    return gray;
  } catch (...) {
    rethrow_for(path);
  }
}

}  // namespace

int64_t run(const QualityRequest& request) {
  const auto [mssim, tone_psnr] =
      halftone_quality(read_gray(std::filesystem::path(request.image)),
                       read_gray(std::filesystem::path(request.halftone)), request.device);
  print_summary(request.json
                    ? fmt::format("{{\"mssim\": {}, \"tone_psnr\": {}}}\n", mssim,
                                  std::isfinite(tone_psnr) ? fmt::to_string(tone_psnr) : "null")
                    : fmt::format("MSSIM {:.4f}, tone PSNR {:.2f} dB\n", mssim, tone_psnr));
  return 0;
}

}  // namespace pixlane::cli
