#include "cli/ranking.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "cli/console.h"
#include "core/buffer.h"
#include "core/views.h"
#include "pipeline/decode.h"
#include "pipeline/task.h"

namespace pixlane::cli {

void Ranking::prepare(Outcome& outcome) {
  const Decode decode = detail::decode_step(request_.steps);
  if ((*request_.steps.back().get_if<Sharpness>()).method == SharpnessMethod::kRobust ||
      decode.mode != Mode::kNative || !inputs_.can_reread(outcome.index)) {
    return;
  }
  const detail::OpenImage file(inputs_.file(outcome.index), decode, detail::max_buffer_bytes());
  const DType dtype = file.decoder().shape().dtype;
  const uint32_t white = dtype == DType::kUint8 ? UINT8_MAX : file.decoder().white();
  whites_ |= dtype == DType::kFloat32 ? 1U : 1U << std::bit_width(white);
}

void Ranking::place(Outcome& outcome) {
  if (!outcome.error.empty()) return;
  entries_.push_back({detail::value_at<double>(outcome.image, 0, 0, 0), outcome.index});
}

void Ranking::complete() {
  if (std::popcount(whites_.load()) > 1) {
    print_error(
        "these files have different depths, so their scores are in different units; give "
        "--method robust or --mode rgb");
  }
  std::ranges::sort(entries_, {}, [](const Entry& entry) {
    return std::pair(std::isnan(entry.score) ? 1 : -entry.score, entry.index);
  });
}

std::string Ranking::text() const {
  std::string lines;
  for (const auto& [score, index] : entries_) {
    lines += fmt::format("{:.6g}\t{}\n", score, one_line(inputs_.key(index)));
  }
  return lines;
}

std::string Ranking::json() const {
  std::string items;
  for (const auto& [score, index] : entries_) {
    items += fmt::format(R"({}{{"key": {}, "score": {}}})", items.empty() ? "" : ", ",
                         json_string(inputs_.key(index)),
                         std::isfinite(score) ? fmt::format("{}", score) : "null");
  }
  return "[" + items + "]";
}

}  // namespace pixlane::cli
