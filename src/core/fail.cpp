#include "core/fail.h"

#include <algorithm>
#include <new>

#include "core/os/machine.h"

void pixlane::Error::reword(std::string_view source, std::string_view reason) {
  // `what()` would end at a zero byte, which a name in a tar archive can hold.
  source = source.substr(0, source.find('\0'));
  const std::string message = fmt::format("{}{}{}", source, source.empty() ? "" : ": ", reason);
  std::runtime_error::operator=(std::runtime_error(message));
  source_bytes_ = source.size();
}

namespace pixlane::detail {
namespace {

constexpr int64_t kMegabyte = 1'000'000;

int64_t memory_limit() {
  const int64_t bytes = available_memory();
  return std::min(bytes, address_space_limit().value_or(bytes));
}

bool is_device_failure(const Error& error) {
  return dynamic_cast<const DeviceError*>(&error) != nullptr &&
         dynamic_cast<const UnsuitedSample*>(&error) == nullptr;
}

template <class Reword>
[[noreturn]] void rethrow_reworded(const Reword& reword) {
  try {
    throw;
  } catch (const FileError&) {
    throw;
  } catch (Error& error) {
    // A device that has failed did not fail because of one sample or one step.
    if (!is_device_failure(error)) reword(error);
    throw;
  } catch (const std::bad_alloc&) {
    OutOfMemory error = out_of_memory();
    reword(error);
    throw OutOfMemory(error);
  }
}

}  // namespace

OutOfMemory out_of_memory() {
  return OutOfMemory{
      fmt::format("out of memory; this process may have {} MB", memory_limit() / kMegabyte)};
}

void fail_to_allocate(int64_t bytes) {
  const int64_t limit = memory_limit();
  const std::string message = fmt::format("cannot allocate {} MB; this process may have {} MB",
                                          bytes / kMegabyte + 1, limit / kMegabyte);
  if (bytes > limit / 2) throw LimitError(message);
  throw OutOfMemory(message);
}

void fail_file(const std::filesystem::path& path, std::string_view action, int code) {
  const std::error_code error(code, std::generic_category());
  throw FileError(path, fmt::format("cannot {}: {}", action, error.message()), error);
}

bool is_of_one_sample(const Error& error) {
  if (const auto* const of_file = dynamic_cast<const FileError*>(&error)) {
    const std::error_code code = of_file->code();
    return code != std::errc::too_many_files_open &&
           code != std::errc::too_many_files_open_in_system && code != std::errc::not_enough_memory;
  }
  return dynamic_cast<const OutOfMemory*>(&error) == nullptr && !is_device_failure(error);
}

void rethrow_about(std::string_view subject) {
  rethrow_reworded(
      [&](Error& error) { error.reword("", fmt::format("{}: {}", subject, error.what())); });
}

void rethrow_from(std::string_view source) {
  rethrow_reworded([&](Error& error) {
    if (!source.empty() && error.source() != source) error.reword(source, error.what());
  });
}

}  // namespace pixlane::detail
