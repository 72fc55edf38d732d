#include "device/registry.h"

#include <atomic>
#include <charconv>
#include <cstdlib>

#include "core/buffer.h"
#include "core/fail.h"
#include "core/os/machine.h"
#include "core/text.h"
#include "core/threads.h"
#include "pixlane/runtime.h"

namespace pixlane {
namespace detail {
namespace {

class BackendState {
 public:
  BackendState(Backend backend, std::string_view name, std::vector<Found> (*find)())
      : backend_(backend), name_(name), find_(find) {}

  [[nodiscard]] std::string_view name() const { return name_; }

  Device& device(int64_t index) {
    const std::unique_lock lock = start();
    if (index < 0 || index >= std::ssize(found_)) {
      std::vector<std::string_view> names;
      names.reserve(found_.size());
      for (const Found& found : found_) names.emplace_back(found.info.name);
      fail<DeviceError>("there is no {}:{}; choose {}", name_, index, list_of(names));
    }
    Device*& device = open_[index];
    if (device == nullptr) {
      const Found& found = found_[index];
      device = new Device(backend_, static_cast<int>(index), found.info, found.open());
      // For an exit from another thread than the main one. Handlers run in reverse.
      std::ignore = std::atexit(finish_devices);
    }
    return *device;
  }

  std::vector<DeviceInfo> infos() {
    const std::unique_lock lock = start();
    std::vector<DeviceInfo> infos;
    infos.reserve(found_.size());
    for (const Found& found : found_) infos.push_back(found.info);
    return infos;
  }

  std::vector<Device*> open_devices() {
    if (is_inherited()) return {};
    const std::scoped_lock lock(mutex_);
    std::vector<Device*> devices = open_;
    std::erase(devices, nullptr);
    return devices;
  }

 private:
  static constexpr uint64_t kNeverStarted = 2;  // Fork tokens are 0 or odd.

  [[nodiscard]] bool is_inherited() const {
    const uint64_t token = started_in_;
    return token != kNeverStarted && token != fork_token();
  }

  /// A back end that was absent is looked for again, in case it has been installed since.
  std::unique_lock<std::mutex> start() {
    if (is_inherited()) fail_inherited(name_);  // Before the lock, which a fork may have copied.
    started_in_ = fork_token();
    std::unique_lock lock(mutex_);
    if (!found_.empty()) return lock;
    try {
      found_ = find_();
    } catch (const DeviceError& error) {
      started_in_ = kNeverStarted;
      fail<DeviceError>("{} is not available: {}", name_, error.what());
    }
    started_in_ = fork_token();
    open_.resize(found_.size());
    return lock;
  }

  Backend backend_;
  std::string_view name_;
  std::vector<Found> (*find_)();
  std::atomic<uint64_t> started_in_{kNeverStarted};
  std::mutex mutex_;
  std::vector<Found> found_;
  std::vector<Device*> open_;
};

/// In the order of `Backend`. Never destroyed: images may outlive static objects.
std::array<BackendState, 2>& backends() {
  static auto* const all =
      new std::array<BackendState, 2>{{{Backend::kCuda, "cuda", find_cuda_devices},
                                       {Backend::kOpencl, "opencl", find_opencl_devices}}};
  return *all;
}

// A driver may still be compiling as the program ends, and LLVM registers destructors as it goes,
// which would run before any handler of ours. Only those of the exiting thread come sooner.
[[gnu::constructor]] void finish_devices_with_main_thread() {
  if (!is_main_thread()) return;
  const auto finish = [](const void* /*unused*/) { finish_devices(); };
  thread_local const std::unique_ptr<const void, decltype(finish)> at_exit(&backends(), finish);
}

DeviceInfo cpu_info() {
  return {.name = "cpu",
          .model = processor_name(),
          .driver = fmt::format("Highway, {}", instruction_set()),
          .compute_units = available_processors(),
          .memory_bytes = max_buffer_bytes(),
          .max_allocation_bytes = max_buffer_bytes()};
}

}  // namespace

Device& find_device(Backend backend, int64_t index) {
  return backends()[static_cast<size_t>(backend)].device(index);
}

Device* find_device(std::string_view name) {
  if (name == "cpu") return nullptr;
  const size_t colon = name.find(':');
  const std::string_view digits = colon == std::string_view::npos ? "0" : name.substr(colon + 1);
  uint32_t index = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), index);
  for (BackendState& backend : backends()) {
    if (name.substr(0, colon) == backend.name() && error == std::errc() && end == digits.end()) {
      return &backend.device(index);
    }
  }
  fail("device is {}; it must be cpu, cuda[:n] or opencl[:n]", quote(name));
}

std::vector<BackendReport> report_backends() {
  std::vector<BackendReport> reports{{"cpu", {cpu_info()}, {}}};
  for (BackendState& backend : backends()) {
    try {
      reports.push_back({backend.name(), backend.infos(), {}});
    } catch (const DeviceError& error) {
      reports.push_back({backend.name(), {}, error.what()});
    }
  }
  return reports;
}

void finish_devices() noexcept {
  for (BackendState& backend : backends()) {
    try {
      for (Device* device : backend.open_devices()) device->drain();
    } catch (...) {  // NOLINT(bugprone-empty-catch): there is nobody left to tell.
    }
  }
}

}  // namespace detail

std::vector<DeviceInfo> devices() {
  std::vector<DeviceInfo> all;
  for (const detail::BackendReport& report : detail::report_backends()) {
    all.insert(all.end(), report.devices.begin(), report.devices.end());
  }
  return all;
}

void release_memory(std::string_view device) {
  if (detail::Device* found = detail::find_device(device)) found->release_memory();
}

void synchronize(std::string_view device) {
  if (detail::Device* found = detail::find_device(device)) found->synchronize();
}

}  // namespace pixlane
