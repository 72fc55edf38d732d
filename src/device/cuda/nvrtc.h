// NVIDIA's run-time compiler: finding it, and calling it. It needs no GPU.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "device/cuda/api.h"

namespace pixlane::detail::cuda {

/// Says where Python keeps its packages, among which may be NVIDIA's. Call it before any device is
/// used.
void set_package_folders(std::vector<std::filesystem::path> folders);

class Nvrtc {
 public:
  /// The newest that a driver of that major version can use. Throws `DeviceError` if there is none.
  static Nvrtc find(int driver_major);

  /// Such as "NVRTC 13.0".
  [[nodiscard]] const std::string& version() const { return version_; }

  /// The options for a card. `architecture` is 90 for compute capability 9.0.
  [[nodiscard]] std::vector<std::string> options_for(int architecture) const;

  struct Compiled {
    std::string binary;  ///< Machine code, or PTX if the options name a virtual architecture.
    std::string log;
  };
  [[nodiscard]] Compiled compile(const std::string& source,
                                 std::span<const std::string> options) const;

 private:
  explicit Nvrtc(const Library& library);
  void check(Status status, const char* call) const;

  NvrtcApi api_;
  std::string version_;
  std::vector<int> architectures_;  // Ascending.
};

}  // namespace pixlane::detail::cuda
