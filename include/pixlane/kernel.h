// Your own kernels, on CUDA and OpenCL alike. docs/kernels.md has their dialect.
#pragma once

#include <concepts>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "pixlane/image.h"

namespace pixlane {

namespace detail {
class Binding;
}

/// An array of zeros on `device`, which may be "cpu".
Image zeros(const Shape& shape, std::string_view device);

struct KernelOptions {
  int group_size = 256;  ///< Threads in each group. The source has it as GROUP_SIZE.
  std::map<std::string, std::string> defines{};  ///< Macros, with their values.
  std::string file = "source";                   ///< What messages call the source.
};

/// A number, or a contiguous array on the kernel's device. The kernel may write to an array only if
/// it is not const here. Like a view, this does not keep the array alive; a launch does.
class KernelArgument {
 public:
  KernelArgument(std::signed_integral auto number) : value_(int64_t{number}) {}
  KernelArgument(std::unsigned_integral auto number) : value_(uint64_t{number}) {}
  KernelArgument(double number) : value_(number) {}
  KernelArgument(const ImageView& array) : value_(array) {}
  KernelArgument(const MutableImageView& array) : value_(array) {}
  KernelArgument(const Image& array) : value_(array.view()) {}
  KernelArgument(Image& array) : value_(array.mutable_view()) {}
  KernelArgument(Image&& array) : KernelArgument(array) {}

 private:
  friend class detail::Binding;
  std::variant<int64_t, uint64_t, double, ImageView, MutableImageView> value_;
};

/// Copies share the compiled code, and any thread may launch it.
class DeviceKernel {
 public:
  /// Compiles the `KERNEL` called `name`. A mistake in the source is an `InvalidArgument` that
  /// names its line.
  DeviceKernel(std::string_view source, std::string_view name, std::string_view device,
               const KernelOptions& options = {});

  /// Starts as many whole groups as give `threads`, after the device's earlier work. It may return
  /// before they end. Throws first if the arguments do not fit the kernel's parameters.
  void launch(int64_t threads, const std::vector<KernelArgument>& arguments) const;
  /// Launches it `repeats` times, and returns the mean of the device's seconds for one.
  [[nodiscard]] double time(int64_t threads, const std::vector<KernelArgument>& arguments,
                            int repeats = 10) const;

  [[nodiscard]] std::string_view device() const;

 private:
  struct Compiled;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace pixlane
