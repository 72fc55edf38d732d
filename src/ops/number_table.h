// Tables of numbers in text files, as spreadsheets and instruments save them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/cells.h"

namespace pixlane::detail {

struct TableRow {
  int64_t line = 0;
  std::vector<std::string> cells{};

  /// Returns the number in a cell, which may have a decimal comma or a percent sign.
  [[nodiscard]] std::optional<double> number(size_t column) const;
  [[nodiscard]] std::vector<size_t> columns_of_numbers() const;
  /// How many cells are numbers, or colours in hexadecimal.
  [[nodiscard]] int64_t value_count() const;
  /// Whether the cell has one of these words, in any case.
  [[nodiscard]] bool has_word(size_t column, std::initializer_list<std::string_view> words) const;
};

struct NumberTable {
  /// Splits the text at the separator that finds the most values.
  explicit NumberTable(std::string_view text);

  /// Whether a row above the first value has one of these words in that column.
  [[nodiscard]] bool is_titled(size_t column, std::initializer_list<std::string_view> words) const;
  /// Returns the first column for which `is_titled` is true.
  [[nodiscard]] std::optional<size_t> titled(std::initializer_list<std::string_view> words) const;

  std::vector<TableRow> titles;
  std::vector<TableRow> rows;  ///< Comments are left out.
};

/// Returns all the rows that are left in `reader`.
std::vector<TableRow> read_rows(CellReader reader);

/// Parses "#rgb", "#rrggbb" or "rrggbb".
std::optional<std::vector<int>> parse_hex_colour(std::string_view text);

}  // namespace pixlane::detail
