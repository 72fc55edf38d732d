// The exceptions that Pixlane throws. A message names the file or parameter, the value given and
// what is allowed. The library never prints and never aborts.
#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

namespace pixlane {

/// The base of every error below.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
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
  FileError(const std::string& message, std::filesystem::path path, std::error_code code)
      : Error(message), path_(std::move(path)), code_(code) {}

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::error_code code() const { return code_; }

 private:
  std::filesystem::path path_;
  std::error_code code_;
};

}  // namespace pixlane
