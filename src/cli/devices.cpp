#include "cli/devices.h"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "cli/console.h"
#include "core/fail.h"
#include "device/registry.h"
#include "pipeline/self_check.h"

namespace pixlane::cli {

using namespace detail;

namespace {

std::string size_text(int64_t bytes) {
  const auto number = static_cast<double>(bytes);
  if (bytes >= 1 << 30) return fmt::format("{:.1f} GiB", number / (1 << 30));
  return bytes >= 1 << 20 ? fmt::format("{} MiB", bytes >> 20) : fmt::format("{} KiB", bytes >> 10);
}

std::string as_text(const DeviceInfo& info) {
  std::string text =
      fmt::format("{:<9} {}\n{:<9} {}\n{:<9} {} compute units, {} of memory", info.name, info.model,
                  "", info.driver, "", info.compute_units, size_text(info.memory_bytes));
  if (info.max_group_size > 0) {
    text += fmt::format(
        ", {} in one allocation\n{:<9} groups of up to {} threads, with {} of local memory",
        size_text(info.max_allocation_bytes), "", info.max_group_size,
        size_text(info.local_memory_bytes));
  }
  if (!info.exact_floats) {
    text += fmt::format("\n{:<9} inexact floats: it refuses some work on uint16 and float32 images",
                        "");
  }
  return text + '\n';
}

std::string as_json(const DeviceInfo& info) {
  return fmt::format(
      R"("name": {}, "model": {}, "driver": {}, "compute_units": {}, "memory_bytes": {}, )"
      R"("max_allocation_bytes": {}, "local_memory_bytes": {}, "max_group_size": {}, )"
      R"("exact_floats": {})",
      json_string(info.name), json_string(info.model), json_string(info.driver), info.compute_units,
      info.memory_bytes, info.max_allocation_bytes, info.local_memory_bytes, info.max_group_size,
      info.exact_floats);
}

std::string as_text(const CheckResult& result) {
  std::string verdict =
      result.failure.empty() ? "same bytes as the CPU" : "FAILED: " + result.failure;
  if (result.refused > 0) {
    verdict += fmt::format(" ({} more refused for inexact floats)", result.refused);
  }
  return fmt::format("  {:<24} {:>5}  {}\n", result.name, result.cases, verdict);
}

std::string as_json(const CheckResult& result) {
  return fmt::format(R"({{"name": {}, "cases": {}, "refused": {}, "failure": {}}})",
                     json_string(result.name), result.cases, result.refused,
                     result.failure.empty() ? "null" : json_string(result.failure));
}

class Report {
 public:
  explicit Report(const DevicesRequest& request) : request_(request) {}

  void add(const DeviceInfo& info) {
    print(as_text(info));
    std::string entry = "{" + as_json(info);
    if (request_.check && info.name != "cpu") {
      print(fmt::format("  {:<24} {:>5}  result\n", "operator", "cases"));
      std::vector<std::string> checks;
      check_device(*find_device(info.name), [&](const CheckResult& result) {
        print(as_text(result));
        checks.push_back(as_json(result));
        failed_ += result.failure.empty() ? 0 : 1;
      });
      entry += fmt::format(R"(, "checks": [{}])", fmt::join(checks, ", "));
      ++checked_;
    }
    devices_.push_back(entry + "}");
  }

  void add_unavailable(const BackendReport& backend) {
    print(fmt::format("{:<9} {}\n", backend.name, backend.unavailable));
    unavailable_.push_back(
        fmt::format("{}: {}", json_string(backend.name), json_string(backend.unavailable)));
  }

  [[nodiscard]] int64_t finish() const {
    if (request_.check && checked_ == 0) print("There is no accelerator to check.\n");
    if (request_.json) {
      std::cout << fmt::format(R"({{"devices": [{}], "unavailable": {{{}}}}})",
                               fmt::join(devices_, ", "), fmt::join(unavailable_, ", "))
                << '\n';
    }
    if (!std::cout.flush()) fail<Error>("cannot write to standard output");
    return failed_;
  }

 private:
  void print(const std::string& text) const {
    if (!request_.json) std::cout << text << std::flush;
  }

  const DevicesRequest& request_;
  std::vector<std::string> devices_;
  std::vector<std::string> unavailable_;
  int64_t checked_ = 0;
  int64_t failed_ = 0;
};

}  // namespace

int64_t run(const DevicesRequest& request) {
  const std::string_view only = request.device.empty() ? "" : name_of(find_device(request.device));
  Report report(request);
  for (const BackendReport& backend : report_backends()) {
    if (backend.devices.empty() && only.empty()) report.add_unavailable(backend);
    for (const DeviceInfo& info : backend.devices) {
      if (only.empty() || info.name == only) report.add(info);
    }
  }
  return report.finish();
}

}  // namespace pixlane::cli
