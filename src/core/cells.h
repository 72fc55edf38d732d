// Splitting text into rows and cells, as spreadsheets write them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pixlane::detail {

class CellReader {
 public:
  /// Besides a real separator: each line is one cell; or two, split at its last space.
  static constexpr char kWholeLines = '\n';
  static constexpr char kLastSpace = ' ';

  CellReader(std::string_view text, char separator) : rest_(text), separator_(separator) {}

  /// Moves to the next row that is not blank. Returns false at the end. Throws if a quote is left
  /// open.
  bool next();
  /// Without the spaces and quotes around them, and without the empty ones at the end.
  [[nodiscard]] const std::vector<std::string>& cells() const { return cells_; }
  /// Where the row starts, from 1.
  [[nodiscard]] int64_t line() const { return line_; }

 private:
  std::string take_cell();
  std::string take_quoted();
  /// Takes one character, or a CR and an LF.
  char take();

  std::string_view rest_;
  char separator_;
  std::vector<std::string> cells_;
  int64_t line_ = 0;
  int64_t lines_taken_ = 0;
};

}  // namespace pixlane::detail
