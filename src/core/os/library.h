// Shared libraries that are loaded on first use, so that one build runs on every machine.
#pragma once

#include <filesystem>
#include <string>

namespace pixlane::detail {

/// A library is never unloaded, because it may have started threads of its own.
class Library {
 public:
  /// `name` is a path, or a file name for the system to look for.
  explicit Library(std::string name);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool loaded() const { return handle_ != nullptr; }
  /// The system's reason, if it is not loaded.
  [[nodiscard]] const std::string& failure() const { return failure_; }

  /// The file that it was loaded from.
  [[nodiscard]] std::filesystem::path file() const;

  /// Sets `function`, to null if there is no such symbol.
  template <class Function>
  void find(const char* symbol, Function*& function) const {
    function = reinterpret_cast<Function*>(address_of(symbol));
  }

 private:
  [[nodiscard]] void* address_of(const char* symbol) const;

  std::string name_;
  void* handle_;
  std::string failure_;
};

/// Returns the file of the running program, or an empty path if the system does not say.
std::filesystem::path program_file();

}  // namespace pixlane::detail
