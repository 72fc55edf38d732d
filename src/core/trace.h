// A record of what ran when.
#pragma once

#include <chrono>
#include <string_view>

namespace pixlane::detail {

/// Any thread may add to it.
class Trace {
 public:
  using Clock = std::chrono::steady_clock;

  struct Span {
    std::string_view lane;  ///< A device's stream, or "" for the calling thread.
    std::string_view name;
    std::string_view detail;
    Clock::time_point begin;
    Clock::time_point end;
  };

  virtual void add(const Span& span) noexcept = 0;

 protected:
  ~Trace() = default;
};

/// Runs `work` and, if there is a trace, adds it to this thread's lane.
template <class Work>
void traced(Trace* trace, std::string_view name, std::string_view detail, const Work& work) {
  if (trace == nullptr) return work();
  const auto begin = Trace::Clock::now();
  work();
  trace->add({"", name, detail, begin, Trace::Clock::now()});
}

}  // namespace pixlane::detail
