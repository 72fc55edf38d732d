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

template <class Exception = InvalidArgument, class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(fmt::format_string<Args...> text, Args&&... args) {
  throw Exception(fmt::format(text, std::forward<Args>(args)...));
}

/// Throws a `FileError` such as "a.jpg: cannot open: No such file or directory".
[[noreturn]] void fail_file(const std::filesystem::path& path, std::string_view action, int code);

/// Whether `error` is of one sample alone, so that the others can go on.
bool is_of_one_sample(const Error& error);

/// Inside a handler: rethrows the current error, of the same type, as "subject: message".
/// A `FileError` already names its file, and a failed allocation becomes a `LimitError`.
[[noreturn]] void rethrow_about(std::string_view subject);

}  // namespace pixlane::detail
