#include "core/fail.h"

#include <algorithm>
#include <new>

#include "core/machine.h"

namespace pixlane::detail {
namespace {

constexpr int64_t kMegabyte = 1'000'000;

int64_t memory_limit() {
  const int64_t bytes = available_memory();
  return std::min(bytes, address_space_limit().value_or(bytes));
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
  throw FileError(fmt::format("{}: cannot {}: {}", path.native(), action, error.message()), path,
                  error);
}

bool is_of_one_sample(const Error& error) {
  if (const auto* const of_file = dynamic_cast<const FileError*>(&error)) {
    const std::error_code code = of_file->code();
    return code != std::errc::too_many_files_open &&
           code != std::errc::too_many_files_open_in_system && code != std::errc::not_enough_memory;
  }
  if (dynamic_cast<const OutOfMemory*>(&error) != nullptr) return false;
  return dynamic_cast<const DeviceError*>(&error) == nullptr ||
         dynamic_cast<const UnsuitedSample*>(&error) != nullptr;
}

void rethrow_about(std::string_view subject) {
  try {
    throw;
  } catch (const InvalidArgument& error) {
    fail<InvalidArgument>("{}: {}", subject, error.what());
  } catch (const DecodeError& error) {
    fail<DecodeError>("{}: {}", subject, error.what());
  } catch (const OutOfMemory& error) {
    fail<OutOfMemory>("{}: {}", subject, error.what());
  } catch (const LimitError& error) {
    fail<LimitError>("{}: {}", subject, error.what());
  } catch (const UnsuitedSample& error) {
    fail<UnsuitedSample>("{}: {}", subject, error.what());
  } catch (const std::bad_alloc&) {
    fail<OutOfMemory>("{}: {}", subject, out_of_memory().what());
  }
}

}  // namespace pixlane::detail
