// A trace in Chrome's trace event format, written as it grows.
#pragma once

#include <exception>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <variant>

#include "core/json.h"
#include "core/os/file.h"
#include "core/trace.h"

namespace pixlane::detail {

class TraceFile final : public Trace {
 public:
  explicit TraceFile(const std::filesystem::path& path) : file_(path) {}

  void add(const Span& span) noexcept override;
  /// Gives the file its name, or throws the error that `add` met.
  void commit();

 private:
  /// The lane's number. A new lane is named in the file first.
  size_t number_of(std::string_view lane);
  void append(const Value& event);

  std::mutex mutex_;
  AtomicFile file_;
  Clock::time_point start_ = Clock::now();
  std::map<std::variant<std::thread::id, std::string>, size_t> lanes_;
  size_t threads_ = 0;
  std::string text_ = "{\"traceEvents\": [";
  bool is_empty_ = true;
  std::exception_ptr error_;
};

}  // namespace pixlane::detail
