// The CUDA back end. It works in the primary context, which PyTorch and the runtime API use too.
#include "device/driver.h"

#include <fmt/format.h>

#include "core/fail.h"
#include "device/cuda/api.h"
#include "device/cuda/nvrtc.h"

namespace pixlane::detail {
namespace {

using namespace cuda;

std::string describe(const DriverApi& api, Status status) {
  const char* name = nullptr;
  const char* text = nullptr;
  if (api.error_name(status, &name) != kSuccess || api.error_text(status, &text) != kSuccess) {
    return fmt::format("error {}", status);
  }
  return fmt::format("{} ({})", text, name);
}

void check_call(const DriverApi& api, Status status, std::string_view who, const char* call) {
  if (status != kSuccess) fail<DeviceError>("{}: {} failed: {}", who, call, describe(api, status));
}

Pointer pointer_of(const Address& address) { return static_cast<Pointer>(address.offset); }

// NOLINTBEGIN(performance-no-int-to-ptr): CUDA's addresses and DLPack's streams are integers.
std::byte* data_of(Pointer pointer) { return reinterpret_cast<std::byte*>(pointer); }
Handle stream_of(intptr_t number) { return reinterpret_cast<Handle>(number); }
// NOLINTEND(performance-no-int-to-ptr)

/// Its context, streams and modules last as long as the process.
class CudaDriver final : public Driver {
 public:
  CudaDriver(const DriverApi& api, Nvrtc nvrtc, std::string name, int device, int architecture)
      : api_(api),
        nvrtc_(std::move(nvrtc)),
        name_(std::move(name)),
        options_(nvrtc_.options_for(architecture)) {
    check(api_.retain_context(&context_, device), "cuDevicePrimaryCtxRetain");
    // Blocking streams would take turns with the default stream, on which models usually run.
    for (Handle& stream : streams_) {
      call("cuStreamCreate", api_.create_stream, &stream, kStreamNonBlocking);
    }
  }

  std::optional<Block> allocate(int64_t bytes, bool pinned) override {
    Pointer pointer = 0;
    void* host = nullptr;
    const Status status = pinned ? in_context(api_.allocate_pinned, &host, bytes, 0U)
                                 : in_context(api_.allocate, &pointer, bytes);
    if (status == kOutOfMemory) return std::nullopt;
    check(status, pinned ? "cuMemHostAlloc" : "cuMemAlloc");
    return Block{nullptr, pinned ? static_cast<std::byte*>(host) : data_of(pointer), bytes};
  }

  void release(const Block& block, bool pinned) override {
    if (pinned) {
      call("cuMemFreeHost", api_.release_pinned, block.data);
    } else {
      call("cuMemFree", api_.release, pointer_of(block.address_of(block.data)));
    }
  }

  void upload(Stream stream, const std::byte* from, Address to, int64_t bytes) override {
    call("cuMemcpyHtoDAsync", api_.upload, pointer_of(to), from, bytes, handle(stream));
  }
  void download(Stream stream, Address from, std::byte* to, int64_t bytes) override {
    call("cuMemcpyDtoHAsync", api_.download, to, pointer_of(from), bytes, handle(stream));
  }
  void copy(Stream stream, Address from, Address to, int64_t bytes) override {
    call("cuMemcpyDtoDAsync", api_.copy, pointer_of(to), pointer_of(from), bytes, handle(stream));
  }
  void clear(Stream stream, Address at, int64_t bytes) override {
    call("cuMemsetD8Async", api_.fill, pointer_of(at), uint8_t{0}, bytes, handle(stream));
  }

  void launch(Stream stream, const Kernel& kernel, int64_t groups, int group_size,
              std::span<const Argument> arguments) override {
    std::vector<Argument> values(arguments.begin(), arguments.end());
    std::vector<void*> places;
    places.reserve(values.size());
    for (Argument& value : values) {
      places.push_back(std::visit([](auto& held) { return static_cast<void*>(&held); }, value));
    }
    call("cuLaunchKernel", api_.launch, kernel.get(), static_cast<unsigned>(groups), 1U, 1U,
         static_cast<unsigned>(group_size), 1U, 1U, 0U, handle(stream), places.data(), nullptr);
  }

  Event record(Stream stream, bool timed) override {
    Event event = new_event(timed);
    call("cuEventRecord", api_.record, event.get(), handle(stream));
    return event;
  }

  Event record_others() override {
    Event event = new_event(false);
    if (api_.record_context != nullptr) {
      call("cuCtxRecordEvent", api_.record_context, context_, event.get());
    } else {
      call("cuCtxSynchronize", api_.finish_context);  // An event never recorded counts as done.
    }
    return event;
  }

  void follow(Stream stream, const Event& event) override {
    call("cuStreamWaitEvent", api_.follow, handle(stream), event.get(), 0U);
  }

  bool is_done(const Event& event) override {
    const Status status = in_context(api_.query_event, event.get());
    if (status != kNotReady) check(status, "cuEventQuery");
    return status == kSuccess;
  }

  void wait(const Event& event) override {
    call("cuEventSynchronize", api_.wait_for_event, event.get());
  }
  void finish(Stream stream) override {
    call("cuStreamSynchronize", api_.finish_stream, handle(stream));
  }

  std::optional<double> seconds_between(const Event& earlier, const Event& later) override {
    float milliseconds = 0;
    call("cuEventElapsedTime", api_.elapsed_time, &milliseconds, earlier.get(), later.get());
    return milliseconds / 1e3;
  }

  std::optional<intptr_t> dlpack_stream(Stream stream) override {
    return reinterpret_cast<intptr_t>(handle(stream));
  }
  /// DLPack's 1 and 2 for the default streams are CUDA's own handles for them.
  void hand_over(intptr_t dlpack_stream, const Event& event) override {
    call("cuStreamWaitEvent", api_.follow, stream_of(dlpack_stream), event.get(), 0U);
  }

  bool is_capturing(intptr_t dlpack_stream) override {
    int capture = kCaptureStatusNone;
    const Status status = in_context(api_.capture_status, stream_of(dlpack_stream), &capture);
    // The default stream cannot be used while a stream that takes turns with it is capturing.
    if (status == kCaptureImplicit) return true;
    check(status, "cuStreamIsCapturing");
    return capture != kCaptureStatusNone;
  }

  [[nodiscard]] bool has_doubles() const override { return true; }

  [[nodiscard]] std::string compiler() const override {
    return fmt::format("{} {}", nvrtc_.version(), fmt::join(options_, " "));
  }

  std::string compile(const std::string& source, std::span<const std::string> defines) override {
    std::vector<std::string> options = options_;
    options.insert(options.end(), defines.begin(), defines.end());
    return nvrtc_.compile(source, options).binary;
  }

  Kernel load(const std::string& binary, const std::string& entry, int /*group_size*/) override {
    Handle module = nullptr;
    Handle function = nullptr;
    call("cuModuleLoadData", api_.load_module, &module, binary.c_str());
    call("cuModuleGetFunction", api_.get_function, &function, module, entry.c_str());
    return {Kernel(), function};
  }

 private:
  void check(Status status, const char* name) const { check_call(api_, status, name_, name); }

  /// A context is current per thread, and the caller's own is left as it was. So is its capture
  /// mode. In the default mode, allocating or waiting would invalidate a graph that any thread is
  /// capturing. The relaxed mode allows them, and they are safe, since our streams are in no graph.
  template <class Function, class... Args>
  [[nodiscard]] Status in_context(Function function, Args... args) const {
    if (const Status pushed = api_.push_context(context_); pushed != kSuccess) return pushed;
    int mode = kCaptureModeRelaxed;
    Status status = api_.exchange_capture_mode(&mode);
    if (status == kSuccess) {
      status = function(args...);
      std::ignore = api_.exchange_capture_mode(&mode);  // It took this mode from the thread.
    }
    Handle popped = nullptr;
    const Status restored = api_.pop_context(&popped);
    return status != kSuccess ? status : restored;
  }

  template <class Function, class... Args>
  void call(const char* name, Function function, Args... args) const {
    check(in_context(function, args...), name);
  }

  [[nodiscard]] Handle handle(Stream stream) const { return streams_[static_cast<size_t>(stream)]; }

  /// CUDA keeps a destroyed event for as long as work refers to it.
  [[nodiscard]] Event new_event(bool timed) const {
    Handle event = nullptr;
    call("cuEventCreate", api_.create_event, &event, timed ? 0U : kEventDisableTiming);
    return {event, [this](Handle old) { std::ignore = in_context(api_.destroy_event, old); }};
  }

  DriverApi api_;
  Nvrtc nvrtc_;
  std::string name_;
  std::vector<std::string> options_;
  Handle context_ = nullptr;
  std::array<Handle, kStreams.size()> streams_{};
};

Found describe_device(const DriverApi& api, const Nvrtc& nvrtc, int version, int ordinal) {
  const std::string name = fmt::format("cuda:{}", ordinal);
  int device = 0;
  check_call(api, api.device_get(&device, ordinal), name, "cuDeviceGet");
  const auto attribute = [&](int which) {
    int value = 0;
    check_call(api, api.device_attribute(&value, which, device), name, "cuDeviceGetAttribute");
    return value;
  };
  std::array<char, 256> model{};
  check_call(api, api.device_name(model.data(), model.size() - 1, device), name, "cuDeviceGetName");
  size_t memory = 0;
  check_call(api, api.device_memory(&memory, device), name, "cuDeviceTotalMem");
  const int architecture =
      10 * attribute(kComputeCapabilityMajor) + attribute(kComputeCapabilityMinor);
  return {{.name = name,
           .model = model.data(),
           .driver = fmt::format("CUDA {}.{}, {}, sm_{}", version / 1000, version % 1000 / 10,
                                 nvrtc.version(), architecture),
           .compute_units = attribute(kMultiprocessorCount),
           .memory_bytes = static_cast<int64_t>(memory),
           .max_allocation_bytes = static_cast<int64_t>(memory),
           .local_memory_bytes = attribute(kMaxSharedMemoryPerBlock),
           .max_group_size = attribute(kMaxThreadsPerBlock)},
          [=] { return std::make_unique<CudaDriver>(api, nvrtc, name, device, architecture); }};
}

}  // namespace

std::vector<Found> find_cuda_devices() {
  const Library library("libcuda.so.1");
  if (!library.loaded()) {
    fail<DeviceError>(
        "NVIDIA's driver was not found ({}); install it, or start the container with --gpus all",
        library.failure());
  }
  const DriverApi api(library);
  const Status started = api.init(0);
  if (started != kSuccess && started != kNoDevice) {
    fail<DeviceError>(
        "NVIDIA's driver did not start: {}; see whether `nvidia-smi` works, and whether this "
        "process was forked from one that had used CUDA",
        describe(api, started));
  }
  int count = 0;
  if (started == kSuccess) check_call(api, api.device_count(&count), "cuda", "cuDeviceGetCount");
  if (count == 0) {
    fail<DeviceError>("NVIDIA's driver sees no GPU; see `nvidia-smi` and CUDA_VISIBLE_DEVICES");
  }
  int version = 0;
  check_call(api, api.driver_version(&version), "cuda", "cuDriverGetVersion");
  const Nvrtc nvrtc = Nvrtc::find(version / 1000);
  std::vector<Found> found;
  found.reserve(count);
  for (int i = 0; i < count; ++i) found.push_back(describe_device(api, nvrtc, version, i));
  return found;
}

}  // namespace pixlane::detail
