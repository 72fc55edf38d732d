// Timing a device's streams for a trace.
#pragma once

#include <string>
#include <vector>

#include "core/trace.h"
#include "device/device.h"

namespace pixlane::detail {

class Timeline {
 public:
  /// Without a trace, it only passes work through.
  Timeline(Device& device, Trace* trace);

  /// Runs `enqueue`, which adds work to `stream`. Call it inside `Device::submit`.
  void add(Driver& driver, Stream stream, std::string_view name, FunctionRef<std::string()> detail,
           FunctionRef<void()> enqueue);
  /// Waits for the device, and writes to the trace what it did.
  void finish();

 private:
  struct Span {
    Stream stream;
    std::string_view name;
    std::string detail;
    Event begin;
    Event end;
  };

  Device& device_;
  Trace* trace_;
  // One moment by both clocks.
  Event origin_;
  Trace::Clock::time_point origin_time_;
  std::vector<Span> spans_;
};

}  // namespace pixlane::detail
