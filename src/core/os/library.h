// Shared libraries that are loaded on first use, so that one build runs on every machine.
#pragma once

#include <filesystem>
#include <string>

namespace pixlane::detail {

/// It is never unloaded: drivers have threads of their own.
class Library {
 public:
  /// `name` is a path, or a file name for the system to look for.
  explicit Library(std::string name);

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
  /// The same, but throws `DeviceError` instead.
  template <class Function>
  void require(const char* symbol, Function*& function) const {
    find(symbol, function);
    if (function == nullptr) fail_for(symbol);
  }

 private:
  [[nodiscard]] void* address_of(const char* symbol) const;
  [[noreturn]] void fail_for(const char* symbol) const;

  std::string name_;
  void* handle_;
  std::string failure_;
};

}  // namespace pixlane::detail
