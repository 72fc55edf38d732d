// Throwing errors with formatted messages.
#pragma once

#include <fmt/core.h>

#include <filesystem>
#include <string_view>
#include <utility>

#include "pixlane/error.h"

namespace pixlane::detail {

/// A sample that a device can never take, though the device is well. Unlike other device errors it
/// is that sample's own, so it is named and may be skipped.
class UnsuitedSample : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

/// The process is short of memory, which is no fault of the sample that found it so.
class OutOfMemory : public LimitError {
 public:
  using LimitError::LimitError;
};

template <class Exception = InvalidArgument, class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(fmt::format_string<Args...> text, Args&&... args) {
  throw Exception(fmt::format(text, std::forward<Args>(args)...));
}

/// Throws a `FileError` such as "a.jpg: cannot open: No such file or directory".
[[noreturn]] void fail_file(const std::filesystem::path& path, std::string_view action, int code);

/// For a `std::bad_alloc`, which does not say how much was wanted.
OutOfMemory out_of_memory();
/// Throws `OutOfMemory`, or a plain `LimitError` if the request is itself too much for the process.
[[noreturn]] void fail_to_allocate(int64_t bytes);

/// Whether `error` is of one sample alone, so that the others can go on.
bool is_of_one_sample(const Error& error);

// Call these two inside a handler. They rethrow the current error with more in its message. A
// `FileError` already names its file and stays as it is. A failed allocation becomes `OutOfMemory`.

/// Says where the error arose, such as "resize" or "line 3", before its reason.
[[noreturn]] void rethrow_about(std::string_view subject);
/// Makes a file or a sample the error's source.
[[noreturn]] void rethrow_from(std::string_view source);

}  // namespace pixlane::detail
