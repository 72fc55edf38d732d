// What a back end must do. A driver translates calls and checks their status, and nothing more:
// pooling, batching and ordering are in `Device`.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "pixlane/devices.h"
#include "pixlane/error.h"

namespace pixlane::detail {

enum class Backend : uint8_t { kCuda, kOpencl };

/// Each stream runs its work in order, and beside the others'.
enum class Stream : uint8_t { kUpload, kCompute, kDownload };
inline constexpr std::array kStreams{Stream::kUpload, Stream::kCompute, Stream::kDownload};

/// A place in a device's memory. Where all of it is one address space, as in CUDA, `buffer` is null
/// and `offset` is the address, so one launch can reach any number of allocations.
struct Address {
  void* buffer = nullptr;
  int64_t offset = 0;
};

/// An allocation. It starts at a multiple of 128 bytes at least.
struct Block {
  void* buffer = nullptr;
  /// Only a pinned block can be read through this. A device's buffer that has no address is given
  /// one that nothing else has, so that views of it work like any others.
  std::byte* data = nullptr;
  int64_t bytes = 0;

  [[nodiscard]] Address address_of(const std::byte* place) const {
    return {buffer, buffer == nullptr ? reinterpret_cast<int64_t>(place) : place - data};
  }
  /// What a kernel's pointer to `place` takes. In a `buffer`, that must be its start.
  [[nodiscard]] void* pointer_to(const std::byte* place) const {
    return buffer != nullptr ? buffer : const_cast<std::byte*>(place);
  }
};

/// Marks a point in a stream.
using Event = std::shared_ptr<void>;
/// A loaded kernel.
using Kernel = std::shared_ptr<void>;
/// A kernel's argument: an `Address::buffer`, or a number's bits.
using Argument = std::variant<void*, uint32_t, uint64_t>;

/// Source that does not compile. The message has the compiler's log.
class CompileError : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

/// A kernel that the device runs only in smaller groups than it was compiled for.
class GroupTooLarge : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

/// Any thread may call any function. Each throws `DeviceError` if the back end reports a failure.
class Driver {
 public:
  virtual ~Driver() = default;

  /// `pinned` is host memory that copies can use directly. Returns nothing if there is no room.
  virtual std::optional<Block> allocate(int64_t bytes, bool pinned) = 0;
  /// No work may still be using the block.
  virtual void release(const Block& block, bool pinned) = 0;

  // These add work to a stream and return at once. Host memory is pinned.
  virtual void upload(Stream stream, const std::byte* from, Address to, int64_t bytes) = 0;
  virtual void download(Stream stream, Address from, std::byte* to, int64_t bytes) = 0;
  virtual void copy(Stream stream, Address from, Address to, int64_t bytes) = 0;
  virtual void clear(Stream stream, Address at, int64_t bytes) = 0;
  virtual void launch(Stream stream, const Kernel& kernel, int64_t groups, int group_size,
                      std::span<const Argument> arguments) = 0;

  /// The end of the stream's work so far. Only `timed` events have times.
  virtual Event record(Stream stream, bool timed) = 0;
  /// The end of the work so far that other libraries in this process have given the device.
  /// On CUDA this fails if any of them is capturing a graph, and invalidates the capture.
  virtual Event record_others() = 0;
  /// Holds the stream's later work back until `event`.
  virtual void follow(Stream stream, const Event& event) = 0;
  virtual bool is_done(const Event& event) = 0;
  virtual void wait(const Event& event) = 0;
  virtual void finish(Stream stream) = 0;
  /// Both are timed, and done. Nothing if the driver keeps no times for them.
  virtual std::optional<double> seconds_between(const Event& earlier, const Event& later) = 0;

  /// The stream's number in DLPack's protocol, if the back end has such numbers.
  virtual std::optional<intptr_t> dlpack_stream(Stream stream) = 0;
  /// `follow` for another library's stream. Without such numbers, it waits.
  virtual void hand_over(intptr_t dlpack_stream, const Event& event) = 0;
  /// Whether another library's stream is being captured into a graph. It cannot follow ours then.
  virtual bool is_capturing(intptr_t dlpack_stream) = 0;

  /// Whether kernels can use `double`. Where they can, it is exact.
  [[nodiscard]] virtual bool has_doubles() const = 0;
  /// Everything but the source that decides what `compile` returns.
  [[nodiscard]] virtual std::string compiler() const = 0;
  /// `defines` are such as "-DCHANNELS=3".
  virtual std::string compile(const std::string& source, std::span<const std::string> defines) = 0;
  virtual Kernel load(const std::string& binary, const std::string& entry, int group_size) = 0;
};

/// A device that is present. Opening it makes its context, which can take much of its memory.
struct Found {
  DeviceInfo info;
  std::function<std::unique_ptr<Driver>()> open;
};

/// Each loads its libraries, and returns one device at least or throws a `DeviceError` that says
/// why there is none and what to install.
std::vector<Found> find_cuda_devices();
std::vector<Found> find_opencl_devices();

}  // namespace pixlane::detail
