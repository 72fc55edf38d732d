#include "exec/timeline.h"

#include <fmt/core.h>

namespace pixlane::detail {

Timeline::Timeline(Device& device, Trace* trace) : device_(device), trace_(trace) {
  if (trace_ == nullptr) return;
  device_.wait(device_.submit({}, [&](Driver& driver) {
    origin_ = driver.record(Stream::kUpload, true);
    return Stream::kUpload;
  }));
  origin_time_ = Trace::Clock::now();
}

void Timeline::add(Driver& driver, Stream stream, std::string_view name,
                   FunctionRef<std::string()> detail, FunctionRef<void()> enqueue) {
  Event begin = trace_ != nullptr ? driver.record(stream, true) : nullptr;
  enqueue();
  if (begin) {
    spans_.push_back({stream, name, detail(), std::move(begin), driver.record(stream, true)});
  }
}

void Timeline::finish() {
  if (trace_ == nullptr) return;
  device_.synchronize();
  const auto time_at = [&](double seconds) {
    return origin_time_ + std::chrono::duration_cast<Trace::Clock::duration>(
                              std::chrono::duration<double>(seconds));
  };
  constexpr std::array kLanes{"upload", "compute", "download"};
  for (const Span& span : spans_) {
    const std::optional<double> begin = device_.seconds_between(origin_, span.begin);
    const std::optional<double> end = device_.seconds_between(origin_, span.end);
    if (!begin || !end) continue;
    trace_->add(
        {fmt::format("{} {}", device_.info().name, kLanes[static_cast<size_t>(span.stream)]),
         span.name, span.detail, time_at(*begin), time_at(*end)});
  }
  spans_.clear();
}

}  // namespace pixlane::detail
