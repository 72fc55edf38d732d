#include "ops/measurements.h"

#include <algorithm>

#include "core/fail.h"
#include "core/inks.h"
#include "core/numbers.h"
#include "core/os/file.h"
#include "ops/number_table.h"
#include "ops/tone.h"

namespace pixlane {
namespace detail {
namespace {

using Entries = std::vector<std::vector<int>>;

constexpr int64_t kMostBytes = int64_t{1} << 20;

bool counts_ink(const NumberTable& table, size_t column) {
  return table.is_titled(column, {"ink", "coverage", "k", "black", "dot", "tint", "power"});
}

bool counts_light(const NumberTable& table, size_t column) {
  return table.is_titled(column, {"gray", "grey", "white"});
}

/// The columns of what was printed, and of what was measured.
std::array<size_t, 2> curve_columns(const NumberTable& table) {
  std::vector<size_t> columns = table.rows.front().columns_of_numbers();
  if (columns.empty()) return {0, 1};
  const auto measured = table.titled({"measured"});
  if (measured) std::erase(columns, *measured);
  if (columns.empty()) fail("it must have a column of grays beside the measurements");
  const auto titled = std::ranges::find_if(columns, [&](size_t column) {
    return counts_light(table, column) || counts_ink(table, column) ||
           table.is_titled(column, {"level", "input"});
  });
  const bool has_choice = columns.size() > (measured ? 1 : 2);
  const size_t printed = has_choice && titled != columns.end() ? *titled : columns.front();
  return {printed, measured.value_or(printed + 1)};
}

std::vector<int> bytes_in(const TableRow& row, std::span<const size_t> columns) {
  std::vector<int> values;
  for (const size_t column : columns) {
    const auto number = row.number(column);
    if (!number) fail("line {}: it must have numbers for red, green and blue", row.line);
    if (*number < 0 || *number > UINT8_MAX || row.cells[column].ends_with('%')) {
      fail("line {} has {}; values must be from 0 to 255", row.line, row.cells[column]);
    }
    values.push_back(static_cast<int>(round_even(*number)));
  }
  return values;
}

/// GIMP's and Paint Shop Pro's: after the heading, each line starts with three numbers.
Entries painters_entries(std::string_view text) {
  const std::vector<TableRow> rows = read_rows(CellReader(text, CellReader::kWords));
  const size_t heading = std::min<size_t>(text.starts_with("JASC") ? 3 : 1, rows.size());
  Entries entries;
  for (const TableRow& row : std::span(rows).subspan(heading)) {
    const std::string& first = row.cells.front();
    if (first.starts_with('#') || first.ends_with(':')) continue;
    entries.push_back(bytes_in(row, std::array<size_t, 3>{0, 1, 2}));
  }
  return entries;
}

Entries hex_entries(const TableRow& row) {
  Entries entries;
  for (const std::string& cell : row.cells) {
    if (const auto colour = parse_hex_colour(cell)) {
      entries.push_back(*colour);
    } else if (cell.starts_with('#') && entries.empty()) {
      break;
    }
  }
  if (entries.empty()) fail("line {}: it must have a colour such as #c81e1e", row.line);
  return entries;
}

/// Every row must have the form of the first.
Entries tabled_entries(const NumberTable& table) {
  if (table.rows.empty()) return {};
  const TableRow& first = table.rows.front();
  const std::array rgb{table.titled({"r", "red"}), table.titled({"g", "green"}),
                       table.titled({"b", "blue"})};
  const bool is_titled = rgb[0] && rgb[1] && rgb[2] && rgb[0] != rgb[1];
  if (!is_titled && table.titled({"l"}) && table.titled({"a"})) {
    fail("it has L*a*b* colours; they must be sRGB, from 0 to 255");
  }
  const size_t numbers = first.columns_of_numbers().size();
  const bool is_hex =
      !is_titled && numbers != 3 && std::ranges::any_of(first.cells, [](const std::string& cell) {
        return cell.starts_with('#') || parse_hex_colour(cell);
      });
  Entries entries;
  for (const TableRow& row : table.rows) {
    const std::vector<size_t> columns =
        is_titled ? std::vector{rgb[0].value_or(0), rgb[1].value_or(0), rgb[2].value_or(0)}
                  : row.columns_of_numbers();
    if (is_hex) {
      std::ranges::move(hex_entries(row), std::back_inserter(entries));
    } else if (table.rows.size() == 1 && !is_titled) {
      for (const int gray : bytes_in(row, columns)) entries.push_back({gray});
    } else if (is_titled || (columns.size() == numbers && (numbers == 1 || numbers == 3))) {
      entries.push_back(bytes_in(row, columns));
    } else {
      fail(
          "line {} has {} numbers; every line must have one gray, or every line red, green and "
          "blue",
          row.line, columns.size());
    }
  }
  return entries;
}

template <class Parse>
auto load_with(const std::filesystem::path& path, const Parse& parse) {
  const std::string text = read_text(path, kMostBytes);
  try {
    return parse(text);
  } catch (const Error&) {
    rethrow_from(path.string());
  }
}

}  // namespace

Tone parse_tone(std::string_view text) {
  const NumberTable table(text);
  if (table.rows.empty()) fail("it has no lines of a gray and its measurement, such as 128,47.5");
  const auto [printed, measured] = curve_columns(table);
  Tone tone;
  for (const TableRow& row : table.rows) {
    const auto from = row.number(printed);
    const auto to = row.number(measured);
    if (!from) fail("line {}: it must have a gray and its measurement, as numbers", row.line);
    if (!to) fail("line {}: {} has no number for its measurement", row.line, *from);
    tone.curve.push_back({*from, *to});
  }
  static_cast<void>(Response(tone.curve));
  if (counts_light(table, printed)) return tone;
  const double full = std::ranges::max(tone.curve)[0];
  if (counts_ink(table, printed)) {
    for (auto& point : tone.curve) point[0] = full - point[0];
  } else if (full == 100) {
    fail("0% could be black or white; title that column 'gray' if it is black, or 'ink' if not");
  }
  return tone;
}

Colours parse_palette(std::string_view text) {
  const bool is_painters = text.starts_with("GIMP Palette") || text.starts_with("JASC-PAL");
  Colours palette(is_painters ? painters_entries(text) : tabled_entries(NumberTable(text)));
  if (palette.entries.empty()) fail("it has no lines of a gray, or of red, green and blue");
  static_cast<void>(Inks(2, palette));
  return palette;
}

}  // namespace detail

Tone Tone::load(const std::filesystem::path& path) {
  return detail::load_with(path, detail::parse_tone);
}

Colours Colours::load(const std::filesystem::path& path) {
  return detail::load_with(path, detail::parse_palette);
}

}  // namespace pixlane
