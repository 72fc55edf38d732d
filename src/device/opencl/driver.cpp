// The OpenCL back end.
#include <fmt/format.h>

#include <atomic>
#include <mutex>
#include <random>

#include "core/fail.h"
#include "core/numbers.h"
#include "device/opencl/api.h"

namespace pixlane::detail::opencl {
namespace {

std::string name_of(cl_int status) {
  switch (status) {
    case CL_DEVICE_NOT_AVAILABLE: return "CL_DEVICE_NOT_AVAILABLE";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE: return "CL_MEM_OBJECT_ALLOCATION_FAILURE";
    case CL_OUT_OF_RESOURCES: return "CL_OUT_OF_RESOURCES";
    case CL_OUT_OF_HOST_MEMORY: return "CL_OUT_OF_HOST_MEMORY";
    case CL_BUILD_PROGRAM_FAILURE: return "CL_BUILD_PROGRAM_FAILURE";
    case CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST: return "the failure of earlier work";
    default: return fmt::format("status {}", status);
  }
}

bool means_no_room(cl_int status) {
  return status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_RESOURCES ||
         status == CL_OUT_OF_HOST_MEMORY || status == CL_MAP_FAILURE;
}

/// Addresses that no process has, so reading one by mistake faults.
std::byte* made_up_address(int64_t bytes) {
  static std::atomic<int64_t> next{int64_t{0x41} << 56 | int64_t{1} << 54};
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<std::byte*>(next.fetch_add(round_up<int64_t>(bytes + 1, 4096)));
}

cl_mem buffer_of(const Address& address) { return static_cast<cl_mem>(address.buffer); }
cl_event event_of(const Event& event) { return static_cast<cl_event>(event.get()); }

/// Calls an OpenCL function that returns its status, and checks that.
#define PIXLANE_CALL(function, ...) check(api_.function(__VA_ARGS__), #function)

/// Its context and queues last as long as the process.
class OpenclDriver final : public Driver {
 public:
  OpenclDriver(const Api& api, cl_platform_id platform, cl_device_id device, DeviceInfo info)
      : api_(api), device_(device), info_(std::move(info)) {
    const std::array<cl_context_properties, 3> properties{
        CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(platform), 0};
    context_ = create("clCreateContext", api_.clCreateContext, properties.data(), 1, &device_,
                      nullptr, nullptr);
    for (cl_command_queue& queue : queues_) {
      queue = create("clCreateCommandQueue", api_.clCreateCommandQueue, context_, device_,
                     CL_QUEUE_PROFILING_ENABLE);
    }
    options_ = "-cl-std=CL1.2";
    if (info_.exact_floats) options_ += " -cl-fp32-correctly-rounded-divide-sqrt";
    has_doubles_ = text_info("clGetDeviceInfo", api_.clGetDeviceInfo, device_, CL_DEVICE_EXTENSIONS)
                       .find("cl_khr_fp64") != std::string::npos;
  }

  /// Drivers may put off finding the memory until it is first used, so it is used here.
  std::optional<Block> allocate(int64_t bytes, bool pinned) override {
    cl_int status = CL_SUCCESS;
    cl_mem buffer =
        api_.clCreateBuffer(context_, CL_MEM_READ_WRITE | (pinned ? CL_MEM_ALLOC_HOST_PTR : 0),
                            bytes, nullptr, &status);
    if (means_no_room(status)) return std::nullopt;
    check(status, "clCreateBuffer");
    void* mapped = nullptr;
    if (pinned) {
      mapped = api_.clEnqueueMapBuffer(idle_queue(), buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                       bytes, 0, nullptr, nullptr, &status);
    } else {
      const uint8_t zero = 0;
      status = api_.clEnqueueWriteBuffer(idle_queue(), buffer, CL_TRUE, 0, 1, &zero, 0, nullptr,
                                         nullptr);
      if (status == CL_SUCCESS) status = api_.clFinish(idle_queue());
    }
    if (status != CL_SUCCESS) PIXLANE_CALL(clReleaseMemObject, buffer);
    if (means_no_room(status)) return std::nullopt;
    check(status, pinned ? "clEnqueueMapBuffer" : "clEnqueueWriteBuffer");
    return Block{buffer, pinned ? static_cast<std::byte*>(mapped) : made_up_address(bytes), bytes};
  }

  void release(const Block& block, bool pinned) override {
    auto* const buffer = static_cast<cl_mem>(block.buffer);
    if (pinned) {
      PIXLANE_CALL(clEnqueueUnmapMemObject, idle_queue(), buffer, block.data, 0, nullptr, nullptr);
      PIXLANE_CALL(clFinish, idle_queue());
    }
    PIXLANE_CALL(clReleaseMemObject, buffer);
  }

  void upload(Stream stream, const std::byte* from, Address to, int64_t bytes) override {
    PIXLANE_CALL(clEnqueueWriteBuffer, queue(stream), buffer_of(to), CL_FALSE, to.offset, bytes,
                 from, 0, nullptr, nullptr);
  }
  void download(Stream stream, Address from, std::byte* to, int64_t bytes) override {
    PIXLANE_CALL(clEnqueueReadBuffer, queue(stream), buffer_of(from), CL_FALSE, from.offset, bytes,
                 to, 0, nullptr, nullptr);
  }
  void copy(Stream stream, Address from, Address to, int64_t bytes) override {
    PIXLANE_CALL(clEnqueueCopyBuffer, queue(stream), buffer_of(from), buffer_of(to), from.offset,
                 to.offset, bytes, 0, nullptr, nullptr);
  }
  void clear(Stream stream, Address at, int64_t bytes) override {
    const uint8_t zero = 0;
    PIXLANE_CALL(clEnqueueFillBuffer, queue(stream), buffer_of(at), &zero, 1, at.offset, bytes, 0,
                 nullptr, nullptr);
  }

  void launch(Stream stream, const Kernel& kernel, int64_t groups, int group_size,
              std::span<const Argument> arguments) override {
    auto* const handle = static_cast<cl_kernel>(kernel.get());
    // Setting arguments is the one call that OpenCL does not make safe for threads.
    const std::scoped_lock lock(arguments_mutex_);
    cl_uint index = 0;
    for (const Argument& argument : arguments) {
      std::visit(
          [&]<class T>(const T& value) {
            PIXLANE_CALL(clSetKernelArg, handle, index++, sizeof(T),
                         static_cast<const void*>(&value));
          },
          argument);
    }
    const auto local = static_cast<size_t>(group_size);
    const size_t global = groups * local;
    PIXLANE_CALL(clEnqueueNDRangeKernel, queue(stream), handle, 1, nullptr, &global, &local, 0,
                 nullptr, nullptr);
  }

  Event record(Stream stream, bool /*timed*/) override { return mark(queue(stream)); }
  /// The context is ours alone. Whoever enqueues work on a buffer of ours must finish it.
  Event record_others() override { return mark(idle_queue()); }

  void follow(Stream stream, const Event& event) override {
    cl_event handle = event_of(event);
    PIXLANE_CALL(clEnqueueBarrierWithWaitList, queue(stream), 1, &handle, nullptr);
  }

  bool is_done(const Event& event) override {
    const auto state = value_info<cl_int>("clGetEventInfo", api_.clGetEventInfo, event_of(event),
                                          CL_EVENT_COMMAND_EXECUTION_STATUS);
    if (state < 0) check(state, "earlier work");
    // Asking is not one of the ways in which OpenCL promises to make results visible.
    if (state == CL_COMPLETE) wait(event);
    return state == CL_COMPLETE;
  }

  void wait(const Event& event) override {
    cl_event handle = event_of(event);
    PIXLANE_CALL(clWaitForEvents, 1, &handle);
  }
  void finish(Stream stream) override { PIXLANE_CALL(clFinish, queue(stream)); }

  /// Some drivers keep no times for markers, and say so or give 0.
  std::optional<double> seconds_between(const Event& earlier, const Event& later) override {
    const auto nanoseconds = [&](const Event& event) {
      cl_long time = 0;
      const cl_int status = api_.clGetEventProfilingInfo(event_of(event), CL_PROFILING_COMMAND_END,
                                                         sizeof(time), &time, nullptr);
      if (status != CL_PROFILING_INFO_NOT_AVAILABLE) check(status, "clGetEventProfilingInfo");
      return time;
    };
    const cl_long begin = nanoseconds(earlier);
    const cl_long end = nanoseconds(later);
    if (begin == 0 || end == 0) return std::nullopt;
    return static_cast<double>(end - begin) / 1e9;
  }

  std::optional<intptr_t> dlpack_stream(Stream /*stream*/) override { return std::nullopt; }
  void hand_over(intptr_t /*dlpack_stream*/, const Event& event) override { wait(event); }
  bool is_capturing(intptr_t /*dlpack_stream*/) override { return false; }

  [[nodiscard]] bool has_doubles() const override { return has_doubles_; }

  [[nodiscard]] std::string compiler() const override {
    return fmt::format("{} for {}: {}", info_.driver, info_.model, options_);
  }

  std::string compile(const std::string& source, std::span<const std::string> defines) override {
    std::string options = fmt::format("{} {}", options_, fmt::join(defines, " "));
    // Some drivers print a count of their warnings. But this also undoes a source's own choice of
    // errors.
    if (source.find("#pragma clang diagnostic") == std::string::npos) options += " -w";
    // PoCL 3.1 packs a binary from its own cache's folder for the source and options, and aborts if
    // another process is writing there. This gives the build a folder to itself.
    if (info_.driver.starts_with("Portable Computing Language")) {
      options += fmt::format(" -DBUILD={}{}", std::random_device()(), std::random_device()());
    }
    const char* text = source.c_str();
    const Program program =
        built(create("clCreateProgramWithSource", api_.clCreateProgramWithSource, context_, 1,
                     &text, nullptr),
              options);
    std::string binary(value_info<size_t>("clGetProgramInfo", api_.clGetProgramInfo, program.get(),
                                          CL_PROGRAM_BINARY_SIZES),
                       '\0');
    char* place = binary.data();
    PIXLANE_CALL(clGetProgramInfo, program.get(), CL_PROGRAM_BINARIES, sizeof(place),
                 static_cast<void*>(&place), nullptr);
    return binary;
  }

  Kernel load(const std::string& binary, const std::string& entry, int group_size) override {
    const size_t size = binary.size();
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
    const Program program =
        built(create("clCreateProgramWithBinary", api_.clCreateProgramWithBinary, context_, 1,
                     &device_, &size, &bytes, nullptr),
              options_);
    // A kernel keeps its program alive.
    cl_kernel kernel = create("clCreateKernel", api_.clCreateKernel, program.get(), entry.c_str());
    Kernel owner(kernel, api_.clReleaseKernel);
    const auto limit = [&]<class T>(T, cl_kernel_work_group_info which) {
      return static_cast<int64_t>(value_info<T>(
          "clGetKernelWorkGroupInfo", api_.clGetKernelWorkGroupInfo, kernel, device_, which));
    };
    if (const int64_t most = limit(size_t{}, CL_KERNEL_WORK_GROUP_SIZE); most < group_size) {
      fail<GroupTooLarge>("{} runs the kernel {} in groups of {} at most, but it needs {}",
                          info_.name, entry, most, group_size);
    }
    if (const int64_t needed = limit(cl_ulong{}, CL_KERNEL_LOCAL_MEM_SIZE);
        needed > info_.local_memory_bytes) {
      fail<DeviceError>("{} has {} bytes of local memory, but the kernel {} needs {}", info_.name,
                        info_.local_memory_bytes, entry, needed);
    }
    return owner;
  }

 private:
  using Program = std::unique_ptr<std::remove_pointer_t<cl_program>, decltype(&clReleaseProgram)>;

  void check(cl_int status, const char* call) const { check_call(status, info_.name, call); }

  /// For the functions that return an object, and their status through a last argument.
  template <class Function, class... Args>
  std::invoke_result_t<Function, Args..., cl_int*> create(const char* name, Function function,
                                                          Args... args) const {
    cl_int status = CL_SUCCESS;
    auto* const object = function(args..., &status);
    check(status, name);
    return object;
  }

  [[nodiscard]] cl_command_queue queue(Stream stream) const {
    return queues_[static_cast<size_t>(stream)];
  }
  /// For calls that wait, and should not wait for a stream's work.
  [[nodiscard]] cl_command_queue idle_queue() const { return queues_.back(); }

  /// Until its queue is flushed, an event may never happen.
  Event mark(cl_command_queue in) const {
    cl_event event = nullptr;
    PIXLANE_CALL(clEnqueueMarkerWithWaitList, in, 0, nullptr, &event);
    Event owner(event, api_.clReleaseEvent);
    PIXLANE_CALL(clFlush, in);
    return owner;
  }

  Program built(cl_program handle, const std::string& options) const {
    Program program(handle, api_.clReleaseProgram);
    const cl_int status =
        api_.clBuildProgram(handle, 1, &device_, options.c_str(), nullptr, nullptr);
    if (status != CL_SUCCESS) {
      fail<CompileError>("{}: clBuildProgram failed with {}:\n{}", info_.name, name_of(status),
                         text_info("clGetProgramBuildInfo", api_.clGetProgramBuildInfo, handle,
                                   device_, CL_PROGRAM_BUILD_LOG));
    }
    return program;
  }

  Api api_;
  cl_device_id device_;
  DeviceInfo info_;
  std::string options_;
  cl_context context_ = nullptr;
  std::array<cl_command_queue, kStreams.size() + 1> queues_{};
  bool has_doubles_ = false;
  std::mutex arguments_mutex_;
};

}  // namespace

void check_call(cl_int status, std::string_view who, const char* call) {
  if (status != CL_SUCCESS) fail<DeviceError>("{}: {} failed with {}", who, call, name_of(status));
}

std::unique_ptr<Driver> open_driver(const Api& api, cl_platform_id platform, cl_device_id device,
                                    const DeviceInfo& info) {
  return std::make_unique<OpenclDriver>(api, platform, device, info);
}

}  // namespace pixlane::detail::opencl
