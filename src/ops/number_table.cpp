#include "ops/number_table.h"

#include <algorithm>
#include <functional>

#include "core/text.h"

namespace pixlane::detail {
namespace {

/// A mark with only hexadecimal digits after it is a colour, even if it is mistyped.
bool is_comment(const TableRow& row) {
  const std::string& first = row.cells.front();
  return first.starts_with('#') &&
         (first == "#" ||
          first.find_first_not_of("0123456789abcdefABCDEF", 1) != std::string::npos);
}

int64_t values_in(const std::vector<TableRow>& rows) {
  int64_t count = 0;
  for (const TableRow& row : rows) count += is_comment(row) ? 0 : row.value_count();
  return count;
}

}  // namespace

std::optional<std::vector<int>> parse_hex_colour(std::string_view text) {
  const bool marked = text.starts_with('#');
  text.remove_prefix(marked ? 1 : 0);
  int rgb = 0;
  if (text.starts_with('-') || (text.size() != 6 && (text.size() != 3 || !marked)) ||
      std::from_chars(text.data(), text.data() + text.size(), rgb, 16).ptr !=
          text.data() + text.size()) {
    return std::nullopt;
  }
  if (text.size() == 3) return {{17 * (rgb >> 8), 17 * (rgb >> 4 & 15), 17 * (rgb & 15)}};
  return {{rgb >> 16, rgb >> 8 & 255, rgb & 255}};
}

std::optional<double> TableRow::number(size_t column) const {
  if (column >= cells.size()) return std::nullopt;
  const std::string_view cell = cells[column];
  return parse_decimal(trim(cell.substr(0, cell.size() - (cell.ends_with('%') ? 1 : 0))));
}

std::vector<size_t> TableRow::columns_of_numbers() const {
  std::vector<size_t> columns;
  for (size_t column = 0; column < cells.size(); ++column) {
    if (number(column)) columns.push_back(column);
  }
  return columns;
}

int64_t TableRow::value_count() const {
  int64_t count = 0;
  for (size_t column = 0; column < cells.size(); ++column) {
    if (number(column) || parse_hex_colour(cells[column])) ++count;
  }
  return count;
}

bool TableRow::has_word(size_t column, std::initializer_list<std::string_view> words) const {
  if (column >= cells.size()) return false;
  const auto is_letter = [](char c) { return c >= 'a' && c <= 'z'; };
  std::string title = " " + lower_case(cells[column]) + " ";
  std::ranges::replace_if(title, std::not_fn(is_letter), ' ');
  return std::ranges::any_of(words, [&](std::string_view word) {
    return title.find(" " + std::string(word) + " ") != std::string::npos;
  });
}

std::vector<TableRow> read_rows(CellReader reader) {
  std::vector<TableRow> rows;
  while (reader.next()) rows.push_back({reader.line(), reader.cells()});
  return rows;
}

NumberTable::NumberTable(std::string_view text) {
  const char separator =
      guess_separator(text, {';', '\t', ',', CellReader::kWords},
                      [](const CellReader& reader) { return values_in(read_rows(reader)); });
  std::vector<TableRow> best = read_rows(CellReader(text, separator));
  if (separator == CellReader::kWords) {
    for (TableRow& row : best) {
      if (row.cells.size() == 1 || row.cells.front() != "#") continue;
      row.cells.erase(row.cells.begin());  // The mark is no column.
      row.cells.front().insert(0, "# ");
    }
  }
  for (TableRow& row : best) {
    const bool has_values =
        !is_comment(row) && (row.value_count() > 0 || row.cells.front().starts_with('#'));
    if (rows.empty() && !has_values) {
      titles.push_back(std::move(row));
    } else if (!is_comment(row)) {
      rows.push_back(std::move(row));
    }
  }
  // A line of prose has too few cells to be the columns' titles.
  if (rows.empty() || rows.front().cells.size() == 1) return;
  std::erase_if(titles, [](const TableRow& row) { return row.cells.size() == 1; });
}

bool NumberTable::is_titled(size_t column, std::initializer_list<std::string_view> words) const {
  return std::ranges::any_of(titles,
                             [&](const TableRow& row) { return row.has_word(column, words); });
}

std::optional<size_t> NumberTable::titled(std::initializer_list<std::string_view> words) const {
  constexpr size_t kMostColumns = 64;
  for (size_t column = 0; column < kMostColumns; ++column) {
    if (is_titled(column, words)) return column;
  }
  return std::nullopt;
}

}  // namespace pixlane::detail
