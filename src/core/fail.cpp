#include "core/fail.h"

#include <new>

namespace pixlane::detail {

void fail_file(const std::filesystem::path& path, std::string_view action, int code) {
  const std::error_code error(code, std::generic_category());
  throw FileError(fmt::format("{}: cannot {}: {}", path.native(), action, error.message()), path,
                  error);
}

bool is_of_one_sample(const Error& error) {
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
  } catch (const LimitError& error) {
    fail<LimitError>("{}: {}", subject, error.what());
  } catch (const UnsuitedSample& error) {
    fail<UnsuitedSample>("{}: {}", subject, error.what());
  } catch (const std::bad_alloc&) {
    fail<LimitError>("{}: out of memory", subject);
  }
}

}  // namespace pixlane::detail
