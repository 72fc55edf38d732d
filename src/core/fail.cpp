#include "core/fail.h"

#include <algorithm>
#include <cerrno>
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

/// Python's paths turn "https://" into "https:/".
bool is_url(std::string_view name) {
  const std::string_view scheme =
      name.substr(0, name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789+"));
  const std::string_view rest = name.substr(scheme.size());
  return scheme == "data" ? rest.starts_with(':') : scheme.size() > 1 && rest.starts_with(":/");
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
  // A data: URL holds a whole picture, so only the start of a long one is shown.
  constexpr size_t kShownBytes = 100;
  const std::string& name = path.native();
  if ((code == ENOENT || code == ENAMETOOLONG || code == ENOTDIR) && is_url(name)) {
    throw FileError(name.size() > kShownBytes ? name.substr(0, kShownBytes) + "..." : name,
                    name.starts_with("data:")
                        ? "it is a data: URL, not a path; decode its base64, and give the bytes"
                        : "it is a URL, not a path; download it, and give the file or its bytes",
                    std::make_error_code(std::errc::no_such_file_or_directory));
  }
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
