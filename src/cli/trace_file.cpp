#include "cli/trace_file.h"

#include <fmt/core.h>

#include "cli/console.h"

namespace pixlane::cli {

void TraceFile::add(const Span& span) noexcept {
  using Microseconds = std::chrono::duration<double, std::micro>;
  const std::scoped_lock lock(mutex_);
  if (error_) return;
  try {
    append(fmt::format(
        R"({{"ph": "X", "pid": 1, "tid": {}, "name": {}, "ts": {:.3f}, "dur": {:.3f}, "args": {{"detail": {}}}}})",
        number_of(span.lane), json_string(span.name), Microseconds(span.begin - start_).count(),
        Microseconds(span.end - span.begin).count(), json_string(span.detail)));
  } catch (...) {
    error_ = std::current_exception();
  }
}

void TraceFile::commit() {
  if (error_) std::rethrow_exception(error_);
  file_.append(detail::as_bytes(text_ + "\n]}\n"));
  file_.commit();
}

size_t TraceFile::number_of(std::string_view lane) {
  using Key = decltype(lanes_)::key_type;
  const auto [found, is_new] = lanes_.try_emplace(
      lane.empty() ? Key(std::this_thread::get_id()) : Key(std::string(lane)), lanes_.size() + 1);
  if (is_new) {
    append(fmt::format(
        R"({{"ph": "M", "pid": 1, "tid": {}, "name": "thread_name", "args": {{"name": {}}}}})",
        found->second,
        json_string(lane.empty() ? fmt::format("thread {}", ++threads_) : std::string(lane))));
  }
  return found->second;
}

void TraceFile::append(std::string_view event) {
  constexpr size_t kBufferedBytes = 1 << 16;
  text_.append(std::exchange(is_empty_, false) ? "\n" : ",\n").append(event);
  if (text_.size() < kBufferedBytes) return;
  file_.append(detail::as_bytes(text_));
  text_.clear();
}

}  // namespace pixlane::cli
