#include "cli/console.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <iostream>
#include <utility>

#include "core/fail.h"

namespace pixlane::cli {
namespace {

/// The length of the well-formed UTF-8 character that starts `text`, or 0.
size_t character_length(std::string_view text) {
  const auto byte = [&](size_t i) { return i < text.size() ? static_cast<uint8_t>(text[i]) : 0; };
  const int lead = byte(0);
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  // The second byte's range rules out overlong forms, surrogates and values past U+10FFFF.
  if ((lead == 0xE0 && byte(1) < 0xA0) || (lead == 0xED && byte(1) > 0x9F) ||
      (lead == 0xF0 && byte(1) < 0x90) || (lead == 0xF4 && byte(1) > 0x8F)) {
    return 0;
  }
  const size_t length = 2 + (lead >= 0xE0 ? 1 : 0) + (lead >= 0xF0 ? 1 : 0);
  for (size_t i = 1; i < length; ++i) {
    if ((byte(i) & 0xC0) != 0x80) return 0;
  }
  return length;
}

std::string without_controls(std::string_view text, std::string_view allowed) {
  std::string shown;
  for (const char c : text) {
    const auto byte = static_cast<uint8_t>(c);
    const bool control = (byte < ' ' && allowed.find(c) == std::string_view::npos) || byte == 0x7F;
    shown += control ? fmt::format("\\x{:02x}", byte) : std::string(1, c);
  }
  return shown;
}

void put(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

int terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

std::string json_string(std::string_view text) {
  std::string json = "\"";
  while (!text.empty()) {
    const size_t length = character_length(text);
    const auto byte = static_cast<uint8_t>(text.front());
    if (length == 0 || byte < ' ') {
      json += fmt::format("\\u{:04x}", length == 0 ? 0xDC00 + byte : byte);
    } else {
      if (byte == '"' || byte == '\\') json += '\\';
      json += text.substr(0, length);
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return json + '"';
}

std::string one_line(std::string_view text) { return without_controls(text, ""); }

void print_summary(std::string_view text) {
  if (!(std::cout << text).flush()) {
    detail::fail<Error>("cannot write the summary to standard output");
  }
}

void print_error(std::string_view message) {
  put("pixlane: " + without_controls(message, "\n\t") + '\n');
}

Progress::Progress(int64_t total, bool quiet)
    : total_(total), enabled_(!quiet && total > 1 && isatty(STDERR_FILENO) != 0) {}

double Progress::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

void Progress::update(int64_t done, int64_t failed) {
  constexpr double kRedrawSeconds = 0.1;
  if (!enabled_ || (visible_ && seconds() - drawn_at_ < kRedrawSeconds)) return;
  drawn_at_ = seconds();
  const double rate = static_cast<double>(done) / drawn_at_;
  const auto left = static_cast<int64_t>(static_cast<double>(total_ - done) / rate);
  std::string text = fmt::format(" {}/{}  {:.0f} images/s  {}:{:02} left", done, total_, rate,
                                 left / 60, left % 60);
  if (failed > 0) text += fmt::format("  {} failed", failed);
  const int columns = terminal_columns() - 1;
  const int64_t cells = std::clamp<int64_t>(columns - 56, 4, 40);
  const int64_t filled = cells * done / total_;
  text = fmt::format("[{:#<{}}{:.<{}}]{}", "", filled, "", cells - filled, text);
  while (std::cmp_greater(text.size(), columns) && text.rfind("  ") != std::string::npos) {
    text.resize(text.rfind("  "));
  }
  put("\r" + text.substr(0, columns) + "\x1B[K");
  visible_ = true;
}

void Progress::clear() {
  if (visible_) put("\r\x1B[K");
  visible_ = false;
}

}  // namespace pixlane::cli
