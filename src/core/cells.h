// Splitting text into rows and cells, as spreadsheets write them.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/function_ref.h"

namespace pixlane::detail {

class CellReader {
 public:
  // These may stand in place of a separator.
  static constexpr char kWholeLines = '\n';  ///< Each line is one cell.
  static constexpr char kLastSpace = ' ';    ///< Each line is two cells, split at its last space.
  static constexpr char kWords = '\0';       ///< Any run of spaces and tabs separates cells.

  CellReader(std::string_view text, char separator) : rest_(text), separator_(separator) {}

  /// Moves to the next row that is not blank. Returns false at the end. Throws if a quote is left
  /// open.
  bool next();
  /// Returns the row's cells, without spaces and quotes around them or empty ones at the end.
  [[nodiscard]] const std::vector<std::string>& cells() const { return cells_; }
  /// Returns the line where the row starts, counting from 1.
  [[nodiscard]] int64_t line() const { return line_; }

 private:
  std::string take_cell();
  std::string take_quoted();
  void split_into_words();
  /// Takes one character, or a CR and an LF.
  char take();

  std::string_view rest_;
  char separator_;
  std::vector<std::string> cells_;
  int64_t line_ = 0;
  int64_t lines_taken_ = 0;
};

/// Returns the candidate whose reader gets the highest score, or the first of several that tie.
/// Spaces must score half as much again as the rest, since they also occur within cells.
char guess_separator(std::string_view text, std::initializer_list<char> candidates,
                     FunctionRef<int64_t(const CellReader&)> score);

/// Returns the finite number in a cell, which may have a decimal comma.
std::optional<double> parse_decimal(std::string_view cell);

}  // namespace pixlane::detail
