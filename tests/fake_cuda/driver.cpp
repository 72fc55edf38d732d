// A CUDA driver with two devices, which delays all work, fails when told to, and refuses calls that
// break the driver API's rules. It is compiled against NVIDIA's header, which gives each function
// its real signature and versioned name.
//
// A stream may be put into graph capture. No graph is built, but a call that CUDA forbids during a
// capture fails and invalidates the capture, which `cuStreamEndCapture` then reports.
#include <cuda.h>
#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include "control.h"
#include "groups.h"
#include "stages/jpeg/jpeg_job.h"
#include "streams.h"

using Clock = std::chrono::steady_clock;

struct CUstream_st : fake::Stream {
  struct Capture {
    CUstreamCaptureMode mode;
    std::thread::id thread;
    bool is_invalidated = false;
  };
  std::optional<Capture> capture;
};

struct CUctx_st {
  std::list<CUstream_st> streams{1};  ///< The default stream is the first.

  fake::Marks all_work() {
    fake::Marks marks;
    for (CUstream_st& stream : streams) marks.push_back(stream.end());
    return marks;
  }
};

struct CUevent_st {
  CUcontext context;
  bool timed;
  fake::Marks marks{};
  std::shared_ptr<Clock::time_point> time{};
  CUstream captured_in = nullptr;  ///< The stream, if it was capturing at the last record.
};

struct CUfunc_st : fake::Function {
  CUcontext context;
  bool is_skipped = false;
};

namespace {

/// With FAKE_CUDA_IDLE, kernels and uploads do nothing, so that the host's own time can be
/// measured.
bool is_idle() {
  static const bool idle =
      std::getenv("FAKE_CUDA_IDLE") != nullptr;  // NOLINT(concurrency-mt-unsafe)
  return idle;
}

/// An idle device is as large as a real one, so that Pixlane keeps as many blocks for reuse.
int64_t memory_bytes() { return int64_t{is_idle() ? 80 : 1} << 30; }

constexpr size_t kPage = 1 << 16;  // A multiple of every machine's.

struct Allocation {
  size_t bytes;
  CUcontext context;  ///< Null for pinned memory.
};

struct State {
  std::mutex mutex;
  std::array<CUctx_st, 2> contexts;
  std::map<uintptr_t, Allocation> allocations;
  std::map<CUevent, std::unique_ptr<CUevent_st>> events;  // A lost device cannot destroy its own.
  int64_t free_bytes = memory_bytes();
  std::map<std::string, int64_t> counts;
  fake::Marks last_launch;

  int64_t calls_to_failure = 0;
  CUresult failure = CUDA_SUCCESS;
  bool loses_device = false;
};

State& state() {
  static auto* const kOnly = new State;
  return *kOnly;
}

thread_local std::array<CUcontext, 8> context_stack;
thread_local size_t context_depth = 0;
thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

CUcontext current() { return context_stack.at(context_depth - 1); }

CUresult injected_failure() {
  State& all = state();
  if (all.failure == CUDA_SUCCESS || all.calls_to_failure-- > 0) return CUDA_SUCCESS;
  ++all.counts["failures"];
  if (!all.loses_device) return std::exchange(all.failure, CUDA_SUCCESS);
  for (CUctx_st& context : all.contexts) {
    for (CUstream_st& stream : context.streams) stream.discard();
  }
  return all.failure;
}

/// Runs one call of the API. `body` returns whether its arguments were valid, or a status.
template <class Body>
CUresult call(const Body& body) {
  const std::scoped_lock lock(state().mutex);
  if (context_depth == 0) return CUDA_ERROR_INVALID_CONTEXT;
  if (const CUresult failure = injected_failure(); failure != CUDA_SUCCESS) return failure;
  if constexpr (std::is_same_v<decltype(body()), bool>) {
    return body() ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
  } else {
    return body();
  }
}

/// Invalidates the context's captures for which `conflicts` is true, and says whether there was
/// one.
template <class Conflicts>
bool invalidate(CUctx_st& context, const Conflicts& conflicts) {
  bool found = false;
  for (CUstream_st& stream : context.streams) {
    if (stream.capture && conflicts(*stream.capture)) found = stream.capture->is_invalidated = true;
  }
  return found;
}

/// Runs a call that allocates, frees, loads, asks or waits. CUDA calls these "potentially unsafe",
/// and the thread's mode decides which captures forbid them.
template <class Body>
CUresult unsafe_call(const Body& body) {
  const auto forbids = [](const CUstream_st::Capture& capture) {
    if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return false;
    if (capture.thread == std::this_thread::get_id()) {
      return capture.mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    }
    return thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
           capture.mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
  };
  std::unique_lock lock(state().mutex);
  bool is_forbidden = false;
  for (CUctx_st& context : state().contexts) is_forbidden |= invalidate(context, forbids);
  lock.unlock();
  return is_forbidden ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : call(body);
}

/// Runs a call that takes in all of a context's streams. Any capture forbids it, in every mode.
template <class Body>
CUresult whole_context_call(CUcontext context, const Body& body) {
  return call([&] {
    if (invalidate(*context, [](const auto& /*capture*/) { return true; })) {
      return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    }
    return body() ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
  });
}

/// Invalidates the stream's capture, if it has one, and returns `status`.
CUresult conflict(CUstream stream, CUresult status) {
  if (stream->capture) stream->capture->is_invalidated = true;
  return status;
}

/// Null if it is not one of the current context's.
CUstream stream_of(CUstream handle) {
  if (handle == nullptr || handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD) {
    return &current()->streams.front();
  }
  const auto is_it = [&](const CUstream_st& stream) { return &stream == handle; };
  return std::ranges::any_of(current()->streams, is_it) ? handle : nullptr;
}

bool enqueue(CUstream handle, std::function<void()> work) {
  CUstream stream = stream_of(handle);
  if (stream != nullptr && !stream->capture) stream->add(std::move(work));
  return stream != nullptr;
}

bool lies_in(uintptr_t address, size_t bytes, CUcontext context) {
  auto after = state().allocations.upper_bound(address);
  if (after == state().allocations.begin()) return false;
  const auto& [start, allocation] = *--after;
  return allocation.context == context && address + bytes <= start + allocation.bytes;
}

bool on_device(CUdeviceptr address, size_t bytes) { return lies_in(address, bytes, current()); }
bool is_pinned(const void* address, size_t bytes) {
  return lies_in(reinterpret_cast<uintptr_t>(address), bytes, nullptr);
}
void* data_of(uintptr_t address) { return reinterpret_cast<void*>(address); }
/// What an idle device downloads: a status of success wherever a file's may be.
void report_success(void* to, size_t bytes) {
  constexpr size_t kAlignment = 256;
  const pixlane::detail::JpegStatus success{1, 0, 0, 0, 0, 0};
  for (size_t at = 0; at + sizeof(success) <= bytes; at += kAlignment) {
    std::memcpy(static_cast<char*>(to) + at, &success, sizeof(success));
  }
}

size_t whole_pages(size_t bytes) { return (bytes + kPage - 1) / kPage * kPage; }

/// It is full of a pattern, and has a page that faults on either side.
uintptr_t allocate(size_t bytes, CUcontext context) {
  const size_t usable = whole_pages(bytes);
  auto* const first = static_cast<char*>(mmap(nullptr, usable + 2 * kPage, PROT_NONE,
                                              MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) +
                      kPage;
  mprotect(first, usable, PROT_READ | PROT_WRITE);
  std::memset(first, 0xCD, usable);
  const auto address = reinterpret_cast<uintptr_t>(first + (usable - bytes) / 256 * 256);
  state().allocations[address] = {bytes, context};
  ++state().counts["allocations"];
  return address;
}

/// Unlike a real driver it does not wait, so work that still uses the memory faults.
bool release(uintptr_t address, CUcontext context) {
  const auto found = state().allocations.find(address);
  if (found == state().allocations.end() || found->second.context != context) return false;
  const size_t bytes = found->second.bytes;
  const size_t usable = whole_pages(bytes);
  munmap(data_of(address - (usable - bytes) / 256 * 256 - kPage), usable + 2 * kPage);
  if (context != nullptr) state().free_bytes += static_cast<int64_t>(bytes);
  state().allocations.erase(found);
  return true;
}

}  // namespace

extern "C" {

void fake_cuda_fail(int64_t calls, int status, bool lost) {
  const std::scoped_lock lock(state().mutex);
  state().calls_to_failure = calls;
  state().failure = static_cast<CUresult>(status);
  state().loses_device = lost;
}

void fake_cuda_leave_memory(int64_t bytes) {
  const std::scoped_lock lock(state().mutex);
  state().free_bytes = bytes;
}

int64_t fake_cuda_count(const char* what) {
  const std::scoped_lock lock(state().mutex);
  return state().counts[what];
}

CUresult cuInit(unsigned flags) { return flags == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE; }

CUresult cuDriverGetVersion(int* version) {
  *version = 13000;
  return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult status, const char** name) {
  *name = status == CUDA_ERROR_ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS" : nullptr;
  return *name != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult status, const char** text) {
  return cuGetErrorName(status, text);
}

CUresult cuDeviceGetCount(int* count) {
  *count = static_cast<int>(state().contexts.size());
  return CUDA_SUCCESS;
}

/// A handle need not be the ordinal, so here it is not.
CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = 100 + ordinal;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* name, int length, CUdevice /*device*/) {
  std::strncpy(name, "Fake GPU", length);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice /*device*/) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK: *value = 1024; break;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: *value = 48 << 10; break;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = 1; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = 7; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = 5; break;
    default: return CUDA_ERROR_INVALID_VALUE;
  }
  return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice /*device*/) {
  *bytes = memory_bytes();
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  *context = &state().contexts.at(device - 100);
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
  context_stack.at(context_depth++) = context;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  *context = context_stack.at(--context_depth);
  return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize() {
  if (context_depth == 0) return CUDA_ERROR_INVALID_CONTEXT;
  return whole_context_call(current(), [] { return fake::run_until(current()->all_work()), true; });
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent event) {
  return whole_context_call(
      context, [&] { return event->marks = context->all_work(), event->context == context; });
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  return unsafe_call([&] {
    if (bytes == 0) return CUDA_ERROR_INVALID_VALUE;
    if (std::cmp_greater(bytes, state().free_bytes)) return CUDA_ERROR_OUT_OF_MEMORY;
    state().free_bytes -= static_cast<int64_t>(bytes);
    *address = allocate(bytes, current());
    return CUDA_SUCCESS;
  });
}

CUresult cuMemFree(CUdeviceptr address) {
  return unsafe_call([&] { return release(address, current()); });
}

CUresult cuMemHostAlloc(void** address, size_t bytes, unsigned flags) {
  return unsafe_call([&] { return *address = data_of(allocate(bytes, nullptr)), flags == 0; });
}

CUresult cuMemFreeHost(void* address) {
  return unsafe_call([&] { return release(reinterpret_cast<uintptr_t>(address), nullptr); });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  return call([&] {
    state().counts["overlaps"] += fake::are_done(state().last_launch) ? 0 : 1;
    return on_device(to, bytes) && is_pinned(from, bytes) &&
           enqueue(stream, [=] { std::memcpy(data_of(to), from, is_idle() ? 0 : bytes); });
  });
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return call([&] {
    return is_pinned(to, bytes) && on_device(from, bytes) && enqueue(stream, [=] {
             is_idle() ? report_success(to, bytes) : void(std::memcpy(to, data_of(from), bytes));
           });
  });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return call([&] {
    return on_device(to, bytes) && on_device(from, bytes) &&
           (to + bytes <= from || from + bytes <= to) &&
           enqueue(stream, [=] { std::memcpy(data_of(to), data_of(from), bytes); });
  });
}

CUresult cuMemsetD8Async(CUdeviceptr at, unsigned char value, size_t bytes, CUstream stream) {
  return call([&] {
    return on_device(at, bytes) && enqueue(stream, [=] { std::memset(data_of(at), value, bytes); });
  });
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return call([&] {
    *stream = &current()->streams.emplace_back();
    return flags == CU_STREAM_NON_BLOCKING;
  });
}

CUresult cuStreamWaitEvent(CUstream handle, CUevent event, unsigned flags) {
  return call([&] {
    CUstream stream = stream_of(handle);
    if (stream == nullptr || flags != 0) return CUDA_ERROR_INVALID_VALUE;
    // A real driver would draw the stream into the event's capture, which nothing here wants.
    if (event->captured_in != nullptr && event->captured_in != stream) {
      return conflict(event->captured_in, CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
    }
    if (stream->capture && event->captured_in == nullptr) {
      return conflict(stream, CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
    }
    enqueue(stream, [marks = event->marks] { fake::run_until(marks); });
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamSynchronize(CUstream handle) {
  return unsafe_call([&] {
    CUstream stream = stream_of(handle);
    if (stream == nullptr) return CUDA_ERROR_INVALID_VALUE;
    if (stream->capture) return conflict(stream, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    fake::run_until({stream->end()});
    return CUDA_SUCCESS;
  });
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  std::swap(*mode, thread_mode);
  return CUDA_SUCCESS;
}

/// The default stream cannot be captured. All the others are non-blocking, so it stays usable.
CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
  return call([&] {
    CUstream stream = stream_of(handle);
    if (stream != handle || stream == nullptr || stream->capture) return false;
    stream->capture = {mode, std::this_thread::get_id()};
    return true;
  });
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph* graph) {
  return call([&] {
    CUstream stream = stream_of(handle);
    if (stream == nullptr || !stream->capture) return CUDA_ERROR_ILLEGAL_STATE;
    const bool is_invalidated = stream->capture->is_invalidated;
    stream->capture.reset();
    *graph = nullptr;
    return is_invalidated ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
  });
}

CUresult cuStreamIsCapturing(CUstream handle, CUstreamCaptureStatus* status) {
  return call([&] {
    CUstream stream = stream_of(handle);
    if (stream == nullptr) return false;
    *status = CU_STREAM_CAPTURE_STATUS_NONE;
    if (stream->capture) {
      *status = stream->capture->is_invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                                : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    }
    return true;
  });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return call([&] {
    auto made = std::make_unique<CUevent_st>(CUevent_st{current(), flags == CU_EVENT_DEFAULT});
    *event = made.get();
    state().events.emplace(*event, std::move(made));
    ++state().counts["events"];
    return flags == CU_EVENT_DEFAULT || flags == CU_EVENT_DISABLE_TIMING;
  });
}

CUresult cuEventDestroy(CUevent event) {
  return call([&] {
    --state().counts["events"];
    return state().events.erase(event) == 1;
  });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return call([&] {
    event->time = std::make_shared<Clock::time_point>();
    if (event->context != current() ||
        !enqueue(stream, [time = event->time] { *time = Clock::now(); })) {
      return false;
    }
    event->marks = {stream_of(stream)->end()};
    event->captured_in = stream_of(stream)->capture ? stream_of(stream) : nullptr;
    return true;
  });
}

CUresult cuEventQuery(CUevent event) {
  return unsafe_call([&] {
    if (event->captured_in != nullptr) {
      return conflict(event->captured_in, CUDA_ERROR_CAPTURED_EVENT);
    }
    return fake::are_done(event->marks) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
  });
}

CUresult cuEventSynchronize(CUevent event) {
  return unsafe_call([&] {
    if (event->captured_in != nullptr) {
      return conflict(event->captured_in, CUDA_ERROR_CAPTURED_EVENT);
    }
    fake::run_until(event->marks);
    return CUDA_SUCCESS;
  });
}

#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return call([&] {
    if (!start->timed || !end->timed) return CUDA_ERROR_INVALID_HANDLE;
    if (!fake::are_done(start->marks) || !fake::are_done(end->marks)) return CUDA_ERROR_NOT_READY;
    *milliseconds = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
    return CUDA_SUCCESS;
  });
}

/// An image is what the fake compiler makes: the size of a shared library, and then that.
CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return unsafe_call([&] {
    size_t bytes = 0;
    std::memcpy(&bytes, image, sizeof(bytes));
    // The file stays open, so that the next one has another name.
    const int file = memfd_create("module", MFD_CLOEXEC);
    if (write(file, static_cast<const char*>(image) + sizeof(bytes), bytes) < 0) return false;
    *module =
        static_cast<CUmodule>(dlopen(fmt::format("/proc/self/fd/{}", file).c_str(), RTLD_NOW));
    return *module != nullptr;
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return call([&] {
    *function = new CUfunc_st{
        {static_cast<const FakeEntry*>(dlsym(module, fmt::format("{}_fake_entry", name).c_str())),
         static_cast<FakeThread*>(dlsym(module, "fake_thread"))},
        current()};
    // The kernels named here do nothing, so that a test can get wrong bytes.
    const char* const skipped = std::getenv("FAKE_CUDA_SKIPS");  // NOLINT(concurrency-mt-unsafe)
    (*function)->is_skipped =
        is_idle() || (skipped != nullptr && std::strstr(skipped, name) != nullptr);
    return (*function)->entry != nullptr;
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned groups, unsigned groups_y, unsigned groups_z,
                        unsigned threads, unsigned threads_y, unsigned threads_z,
                        unsigned shared_bytes, CUstream stream, void** values, void** extra) {
  return call([&] {
    fake::Arguments arguments;
    for (const unsigned long* size = function->entry->sizes; *size != 0; ++size, ++values) {
      std::memcpy(&arguments.emplace_back(), *values, *size);
    }
    const bool is_valid = function->context == current() && groups > 0 && extra == nullptr &&
                          groups_y * groups_z * threads_y * threads_z == 1 && shared_bytes == 0;
    if (!is_valid || !enqueue(stream, [=] {
          fake::run_groups(*function, arguments, function->is_skipped ? 0 : groups, threads);
        })) {
      return false;
    }
    ++state().counts["launches"];
    state().last_launch = {stream_of(stream)->end()};
    return true;
  });
}

}  // extern "C"
