#include "ops/measurements.h"

#include <algorithm>
#include <functional>

#include "core/cells.h"
#include "core/fail.h"
#include "core/file.h"
#include "core/inks.h"
#include "core/numbers.h"
#include "core/text.h"
#include "ops/tone.h"

namespace pixlane {
namespace detail {
namespace {

constexpr int64_t kMostBytes = int64_t{1} << 20;

/// It may have a decimal comma, or a percent sign.
std::optional<double> number_in(std::string_view cell) {
  std::string text(trim(cell.substr(0, cell.size() - (cell.ends_with('%') ? 1 : 0))));
  if (text.starts_with(',') || text.ends_with(',')) return std::nullopt;
  std::ranges::replace(text, ',', '.');
  const auto number = parse_whole_text<double>(text);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

struct Row {
  int64_t line;
  std::vector<std::string> cells;

  [[nodiscard]] std::optional<double> number(size_t column) const {
    return column < cells.size() ? number_in(cells[column]) : std::nullopt;
  }
  [[nodiscard]] std::vector<size_t> columns_of_numbers() const {
    std::vector<size_t> columns;
    for (size_t column = 0; column < cells.size(); ++column) {
      if (number(column)) columns.push_back(column);
    }
    return columns;
  }
  /// The first column whose title has one of these words.
  [[nodiscard]] std::optional<size_t> titled(std::initializer_list<std::string_view> words) const {
    const auto is_letter = [](char c) { return c >= 'a' && c <= 'z'; };
    for (size_t column = 0; column < cells.size(); ++column) {
      std::string title = " " + lower_case(cells[column]) + " ";
      std::ranges::replace_if(title, std::not_fn(is_letter), ' ');
      for (const std::string_view word : words) {
        if (title.find(fmt::format(" {} ", word)) != std::string::npos) return column;
      }
    }
    return std::nullopt;
  }
};

std::vector<std::string> words_of(std::string_view line) {
  std::vector<std::string> words;
  for (; !line.empty(); line = trim(line.substr(words.back().size()))) {
    words.emplace_back(line.substr(0, line.find_first_of(" \t")));
  }
  return words;
}

/// Without comments. Whole lines are split at spaces.
std::vector<Row> split(std::string_view text, char separator) {
  std::vector<Row> rows;
  for (CellReader reader(text, separator); reader.next();) {
    Row row{reader.line(), reader.cells()};
    if (separator == CellReader::kWholeLines) row.cells = words_of(trim(row.cells.front()));
    if (row.cells.empty()) continue;
    const std::string& first = row.cells.front();
    if (!first.starts_with('#') || parse_hex_colour(first)) rows.push_back(std::move(row));
  }
  return rows;
}

/// With the separator that makes the most sense of it.
std::vector<Row> rows_of_text(std::string_view text) {
  std::vector<Row> best;
  int64_t most = -1;
  for (const char separator : {';', '\t', ',', CellReader::kWholeLines}) {
    std::vector<Row> rows = split(text, separator);
    int64_t values = 0;
    for (const Row& row : rows) {
      values += std::ranges::count_if(row.cells, [](const std::string& cell) {
        return number_in(cell) || parse_hex_colour(cell);
      });
    }
    if (values <= most) continue;
    most = values;
    best = std::move(rows);
  }
  return best;
}

/// Empty if the row has no colour. `red` is the column with that title.
std::vector<int> colour_in(const Row& row, std::optional<size_t> red) {
  std::vector<size_t> columns = row.columns_of_numbers();
  if (red) columns = {*red, *red + 1, *red + 2};
  for (const std::string& cell : row.cells) {
    const auto hex = parse_hex_colour(cell);
    if (hex && columns.size() != 3) return *hex;
  }
  std::vector<int> colour;
  for (const size_t column : columns) {
    const auto number = row.number(column);
    if (!number) return {};
    if (*number < 0 || *number > UINT8_MAX) {
      fail("line {} has {}; values must be from 0 to 255", row.line, *number);
    }
    colour.push_back(static_cast<int>(round_even(*number)));
  }
  return colour;
}

template <class Parse>
auto load_with(const std::filesystem::path& path, const Parse& parse) {
  const std::string text = read_text(path, kMostBytes);
  try {
    return parse(text);
  } catch (const Error&) {
    rethrow_about(path.string());
  }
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

Tone parse_tone(std::string_view text) {
  const std::vector<Row> rows = rows_of_text(text);
  const auto first = std::ranges::find_if(
      rows, [](const Row& row) { return row.columns_of_numbers().size() >= 2 || row.number(0); });
  if (first == rows.end()) fail("it has no lines of a gray and its measurement, such as 128,47.5");
  const Row titles = first == rows.begin() ? Row{} : first[-1];
  const auto ink = titles.titled({"ink", "coverage"});
  const auto gray = titles.titled({"gray", "grey", "input"});
  const size_t given =
      std::min(ink.value_or(SIZE_MAX), gray.value_or(ink.value_or(first->columns_of_numbers()[0])));
  const size_t measured = titles.titled({"measured"}).value_or(given + 1);
  // In "level,measured gray" the titles do not name the printed column.
  const size_t printed = given == measured ? first->columns_of_numbers()[0] : given;

  if (printed == measured) fail("it must have a column of grays beside the measurements");

  Tone tone;
  for (const Row& row : std::span(first, rows.end())) {
    const auto from = row.number(printed);
    const auto to = row.number(measured);
    if (!from) fail("line {}: it must have a gray and its measurement, as numbers", row.line);
    if (!to) fail("line {}: {} has no number for its measurement", row.line, *from);
    tone.curve.push_back({*from, *to});
  }
  if (ink == printed) {
    const double full = std::ranges::max(tone.curve)[0];
    for (auto& point : tone.curve) point[0] = full - point[0];
  }
  static_cast<void>(Response(tone.curve));
  return tone;
}

Colours parse_palette(std::string_view text) {
  const std::vector<Row> rows = rows_of_text(text);
  Colours palette;
  std::optional<size_t> red;
  for (const Row& row : rows) {
    const bool is_setting = row.cells.front().find(':') != std::string::npos;  // As GIMP writes.
    const std::vector<int> colour = is_setting ? std::vector<int>() : colour_in(row, red);
    if (colour.empty() && palette.entries.empty()) {
      red = row.titled({"r", "red"});
    } else if (palette.entries.empty() && &row == &rows.back()) {
      for (const int gray : colour) palette.entries.push_back({gray});
    } else if (colour.size() == 1 || colour.size() == 3) {
      palette.entries.push_back(colour);
    } else {
      fail("line {}: it must have a gray; or red, green and blue; or a colour such as #c81e1e",
           row.line);
    }
  }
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
