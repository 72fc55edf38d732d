#include "jobs/trace_file.h"

#include <fmt/core.h>

namespace pixlane::detail {

void TraceFile::add(const Span& span) noexcept {
  using Microseconds = std::chrono::duration<double, std::micro>;
  const std::scoped_lock lock(mutex_);
  if (error_) return;
  try {
    append(Value::Object{{"ph", "X"},
                         {"pid", 1},
                         {"tid", number_of(span.lane)},
                         {"name", span.name},
                         {"ts", Microseconds(span.begin - start_).count()},
                         {"dur", Microseconds(span.end - span.begin).count()},
                         {"args", Value::Object{{"detail", span.detail}}}});
  } catch (...) {
    error_ = std::current_exception();
  }
}

void TraceFile::commit() {
  if (error_) std::rethrow_exception(error_);
  file_.append(as_bytes(text_ + "\n]}\n"));
  file_.sync();
  file_.commit();
}

size_t TraceFile::number_of(std::string_view lane) {
  using Key = decltype(lanes_)::key_type;
  const auto [found, is_new] = lanes_.try_emplace(
      lane.empty() ? Key(std::this_thread::get_id()) : Key(std::string(lane)), lanes_.size() + 1);
  if (is_new) {
    const std::string name =
        lane.empty() ? fmt::format("thread {}", ++threads_) : std::string(lane);
    append(Value::Object{{"ph", "M"},
                         {"pid", 1},
                         {"tid", found->second},
                         {"name", "thread_name"},
                         {"args", Value::Object{{"name", name}}}});
  }
  return found->second;
}

void TraceFile::append(const Value& event) {
  constexpr size_t kBufferedBytes = 1 << 16;
  text_.append(std::exchange(is_empty_, false) ? "\n" : ",\n").append(to_json(event));
  if (text_.size() < kBufferedBytes) return;
  file_.append(as_bytes(text_));
  text_.clear();
}

}  // namespace pixlane::detail
