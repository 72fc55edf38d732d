// `pixlane devices`.
#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "device/registry.h"
#include "pipeline/self_check/steps.h"

namespace pixlane::cli {

using namespace detail;

namespace {

std::string size_text(int64_t bytes) {
  const auto number = static_cast<double>(bytes);
  if (bytes >= 1 << 30) return fmt::format("{:.1f} GiB", number / (1 << 30));
  return bytes >= 1 << 20 ? fmt::format("{} MiB", bytes >> 20) : fmt::format("{} KiB", bytes >> 10);
}

std::string text_for(const DeviceInfo& info) {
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

Value::Object as_json(const DeviceInfo& info) {
  return {{"name", info.name},
          {"model", info.model},
          {"driver", info.driver},
          {"compute_units", info.compute_units},
          {"memory_bytes", info.memory_bytes},
          {"max_allocation_bytes", info.max_allocation_bytes},
          {"local_memory_bytes", info.local_memory_bytes},
          {"max_group_size", info.max_group_size},
          {"exact_floats", info.exact_floats}};
}

std::string text_for(const CheckResult& result) {
  std::string verdict =
      result.failure.empty() ? "same bytes as the CPU" : "FAILED: " + result.failure;
  if (result.refused > 0) {
    verdict += fmt::format(" ({} more refused for inexact floats)", result.refused);
  }
  return fmt::format("  {:<24} {:>5}  {}\n", result.name, result.cases, verdict);
}

Value as_json(const CheckResult& result) {
  return Value::Object{{"name", result.name},
                       {"cases", result.cases},
                       {"refused", result.refused},
                       {"failure", result.failure.empty() ? Value() : Value(result.failure)}};
}

}  // namespace

bool execute(const DevicesRequest& request) {
  const auto show = [&](const std::string& text) {
    if (!request.json) print(text);
  };
  const std::string_view only = request.device.empty() ? "" : name_of(find_device(request.device));
  Value::List devices;
  Value::Object unavailable;
  bool has_checked = false;
  bool has_failed = false;
  const auto add = [&](const DeviceInfo& info) {
    show(text_for(info));
    Value::Object entry = as_json(info);
    if (request.check && info.name != "cpu") {
      show(fmt::format("  {:<24} {:>5}  result\n", "operator", "cases"));
      Value::List checks;
      check_device(*find_device(info.name), [&](const CheckResult& result) {
        show(text_for(result));
        checks.push_back(as_json(result));
        has_failed |= !result.failure.empty();
      });
      entry.push_back({"checks", checks});
      has_checked = true;
    }
    devices.emplace_back(std::move(entry));
  };
  for (const BackendReport& backend : report_backends()) {
    if (backend.devices.empty() && only.empty()) {
      show(fmt::format("{:<9} {}\n", backend.name, backend.unavailable));
      unavailable.push_back({std::string(backend.name), backend.unavailable});
    }
    for (const DeviceInfo& info : backend.devices) {
      if (only.empty() || info.name == only) add(info);
    }
  }
  if (request.check && !has_checked) show("There is no accelerator to check.\n");
  if (request.json) print_json({{"devices", devices}, {"unavailable", unavailable}});
  return has_failed;
}

}  // namespace pixlane::cli
