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
  if (begin)
    spans_.push_back({stream, name, detail(), std::move(begin), driver.record(stream, true)});
}

void Timeline::finish() {
  if (trace_ == nullptr) return;
  device_.synchronize();
  const auto time_of = [&](const Event& event) {
    return origin_time_ +
           std::chrono::duration_cast<Trace::Clock::duration>(
               std::chrono::duration<double>(device_.seconds_between(origin_, event)));
  };
  constexpr std::array kLanes{"upload", "compute", "download"};
  for (const Span& span : spans_) {
    trace_->add(
        {fmt::format("{} {}", device_.info().name, kLanes[static_cast<size_t>(span.stream)]),
         span.name, span.detail, time_of(span.begin), time_of(span.end)});
  }
  spans_.clear();
}

}  // namespace pixlane::detail
