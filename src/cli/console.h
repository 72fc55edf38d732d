// What the command prints.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace pixlane::cli {

/// `text` as a JSON string. A byte that is not UTF-8 becomes \udcXX, as in Python, where
/// `os.fsencode` turns it back.
std::string json_string(std::string_view text);

/// `text` with every control character made visible, line ends too.
std::string one_line(std::string_view text);

/// Prints "pixlane: message" on stderr. Control characters in file names are made visible, so that
/// they cannot command the terminal.
void print_error(std::string_view message);

/// Prints it on stdout, or throws.
void print_summary(std::string_view text);

/// A progress bar on stderr, if that is a terminal. One thread at a time may use it.
class Progress {
 public:
  Progress(int64_t total, bool quiet);
  ~Progress() { clear(); }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void update(int64_t done, int64_t failed);
  /// Makes way for a message. The next update draws the bar again.
  void clear();
  [[nodiscard]] double seconds() const;

 private:
  int64_t total_;
  bool enabled_;
  bool visible_ = false;
  double drawn_at_ = 0;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace pixlane::cli
