// The exceptions that Pixlane throws. A message names the file or parameter, the value given and
// what is allowed. The library never prints and never aborts.
#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace pixlane {

/// The base of every error below. `what()` is the source, a colon and the reason.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& reason) : std::runtime_error(reason) {}
  Error(std::string_view source, std::string_view reason) : std::runtime_error("") {
    reword(source, reason);
  }

  /// The file or the sample that the error is about, or "" if it is about neither.
  [[nodiscard]] std::string_view source() const { return {what(), source_bytes_}; }
  /// What went wrong, without the source.
  [[nodiscard]] std::string_view reason() const {
    return what() + source_bytes_ + (source_bytes_ > 0 ? 2 : 0);
  }

  /// Changes the text of an error that is on its way up. The error keeps its type.
  void reword(std::string_view source, std::string_view reason);

 private:
  size_t source_bytes_ = 0;
};

/// A parameter, an image or a recipe that the call cannot take.
class InvalidArgument : public Error {
 public:
  using Error::Error;
};

/// A file that is damaged, is not an image, or is in a format that cannot be read.
class DecodeError : public Error {
 public:
  using Error::Error;
};

/// Work that is past a stated limit, or that does not fit in memory.
class LimitError : public Error {
 public:
  using Error::Error;
};

/// A device that is absent or has failed.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// A file that the operating system could not open, read or write.
class FileError : public Error {
 public:
  FileError(const std::filesystem::path& path, std::string_view reason, std::error_code code)
      : Error(path.native(), reason), path_(path), code_(code) {}

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::error_code code() const { return code_; }

 private:
  std::filesystem::path path_;
  std::error_code code_;
};

}  // namespace pixlane
