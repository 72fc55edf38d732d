#include "datasets/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "codecs/codec.h"
#include "core/cells.h"
#include "core/fail.h"
#include "core/interrupt.h"
#include "core/os/file.h"
#include "core/text.h"

namespace pixlane::detail {
namespace {

namespace fs = std::filesystem;

constexpr size_t kSampleColumns = 32;
constexpr int kMostHeadings = 3;

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

struct Form {
  char separator = ',';
  size_t path_column = 0;
  fs::path base;
  std::array<int, kSampleColumns> files{};  ///< This is what `count_files` gave.
};

/// Returns, for each column, how many of the first rows name a file there.
std::array<int, kSampleColumns> count_files(CellReader reader, const fs::path& base) {
  std::array<int, kSampleColumns> counts{};
  try {
    for (int row = 0; row < kSampleRows && reader.next(); ++row) {
      for (size_t column = 0; column < std::min(reader.cells().size(), kSampleColumns); ++column) {
        counts[column] += is_file(listed_path(reader.cells()[column], base)) ? 1 : 0;
      }
    }
  } catch (const InvalidArgument&) {  // NOLINT(bugprone-empty-catch): it recurs if it matters.
  }
  return counts;
}

Form find_form(std::string_view text, const fs::path& its_folder) {
  Form best;
  int most = 0;
  for (const fs::path& base : {its_folder, fs::path()}) {
    const char separator = guess_separator(
        text, {',', ';', '\t', '|', CellReader::kWholeLines, CellReader::kLastSpace},
        [&](const CellReader& reader) { return std::ranges::max(count_files(reader, base)); });
    const auto counts = count_files(CellReader(text, separator), base);
    const auto* const column = std::ranges::max_element(counts);
    if (*column <= most) continue;
    most = *column;
    best = {separator, static_cast<size_t>(column - counts.begin()), base, counts};
  }
  if (most > 0) return best;
  CellReader lines(text, CellReader::kWholeLines);
  if (!lines.next()) fail("it is empty");
  std::string example = lines.cells().front();
  if (lines.next()) example = lines.cells().front();
  if (is_url(example)) {  // It is not quoted, as it may hold a password.
    fail("it lists URLs; to fetch those, give Python's loader fetch_urls=True");
  }
  fail(
      "none of its first lines, such as {}, names a file; paths must be whole, or start from the "
      "list's folder or the working one",
      quote(example));
}

bool is_number(std::string_view text) { return parse_decimal(text).has_value(); }

class Table {
 public:
  Table(std::string_view text, Form form)
      : form_(std::move(form)), first_row_(text, form_.separator) {
    for (int row = 0; first_row_.next() && !is_sample(first_row_.cells()); ++row) {
      if (row == kMostHeadings) {
        fail("line {} names no image, and there can be only {} lines of headings",
             first_row_.line(), kMostHeadings);
      }
      headings_ = first_row_.cells();
    }
    choose_path_column();
    choose_label_column();
  }

  void read(VisitRow visit) const {
    const LabelColumn labels = survey_labels();
    for_each_row([&](const CellReader& row) {
      check_for_swallowed_rows(row, form_.path_column);
      const std::string_view path = cell(row, form_.path_column);
      if (path.empty()) fail("line {} has no path", row.line());
      visit(listed_path(std::string(path), form_.base).native(),
            label_column_ ? labels.parse(cell(row, *label_column_)) : Label());
    });
  }

 private:
  /// The row 0, 1, 2 does not count, since pandas heads unnamed columns in that way.
  [[nodiscard]] bool has_numeric_label(const std::vector<std::string>& cells) const {
    const size_t first = cells.front().empty() ? 1 : 0;
    bool counts_up = true;
    bool has_number = false;
    for (size_t i = first; i < cells.size(); ++i) {
      counts_up = counts_up && cells[i] == fmt::to_string(i - first);
      has_number = has_number || (i != form_.path_column && is_number(cells[i]));
    }
    return has_number && !counts_up && form_.separator != CellReader::kLastSpace;
  }

  /// Whether a row names an image, or looks as if it was meant to.
  [[nodiscard]] bool is_sample(const std::vector<std::string>& cells) const {
    const std::string cell = cells.size() > form_.path_column ? cells[form_.path_column] : "";
    const fs::path path = listed_path(cell, form_.base);
    if (has_image_extension(path) || is_file(path)) return true;
    if (cell.empty()) return std::ranges::any_of(cells, is_number);
    if (has_numeric_label(cells)) return true;
    const size_t space = cell.find(' ');
    return has_image_extension(cell.substr(0, space)) ||
           (cells.size() > 1 && space == std::string::npos &&
            cell.find_first_of("/\\") != std::string::npos) ||
           (path.has_extension() && std::ranges::any_of(cells, is_number));
  }

  /// Several columns may name files, as when one has masks.
  void choose_path_column() {
    if (std::ranges::count(form_.files, 0) + 1 == std::ssize(form_.files)) return;
    const auto column = find_heading(headings_, kImageHeadings);
    if (!column) {
      fail("more than one column names files; head the images' column 'image' or 'path'");
    }
    form_.path_column = *column;
  }

  [[nodiscard]] bool is_headed_as_no_label(size_t column) const {
    constexpr auto kOthers =
        std::to_array<std::string_view>({"", "unnamed: 0", "index", "idx", "id", "width", "height",
                                         "size", "split", "fold", "mask", "caption"});
    return column < headings_.size() &&
           std::ranges::count(kOthers, lower_case(headings_[column])) > 0;
  }

  void choose_label_column() {
    // A column that has a heading counts even if all its cells are empty.
    size_t columns = headings_.size() == 2 && find_heading(headings_, kImageHeadings) ? 2 : 0;
    for_each_row([&](const CellReader& row) { columns = std::max(columns, row.cells().size()); });
    label_column_ = find_heading(headings_, kLabelHeadings);
    if (label_column_ == form_.path_column) label_column_.reset();
    if (!label_column_ && columns == 2 && form_.path_column < 2 &&
        !is_headed_as_no_label(1 - form_.path_column)) {
      label_column_ = 1 - form_.path_column;
    }
    if (columns > 2) check_widths(label_column_ ? headings_.size() : 2);
  }

  /// A cell too many has pushed the others out of their columns.
  void check_widths(size_t expected) const {
    for_each_row([&](const CellReader& row) {
      if (row.cells().size() <= expected) return;
      fail(
          "line {} has {} columns; there must be a path and a label, or else a heading for each "
          "column, one of them 'label' or 'class'",
          row.line(), row.cells().size());
    });
  }

  [[nodiscard]] LabelColumn survey_labels() const {
    LabelColumn labels("line");
    if (!label_column_) return labels;
    const size_t column = *label_column_;
    CellReader filled = first_row_;
    while (!filled.cells().empty() && cell(filled, column).empty()) filled.next();
    if (filled.cells().empty() && column < headings_.size()) {
      fail("the column {} is empty; fill in the labels, or remove the column",
           quote(headings_[column]));
    }
    for_each_row([&](const CellReader& row) {
      if (cell(row, column).find_first_of("\r\n") != std::string::npos) {
        fail("line {}: a quote runs on into the next lines", row.line());
      }
      labels.see(cell(row, column), row.line());
    });
    return labels;
  }

  static std::string_view cell(const CellReader& row, size_t column) {
    return column < row.cells().size() ? row.cells()[column] : std::string_view();
  }

  void for_each_row(FunctionRef<void(const CellReader&)> body) const {
    for (CellReader row = first_row_; !row.cells().empty(); row.next()) {
      if (row.line() % 1024 == 0) InterruptScope::poll();
      body(row);
    }
  }

  Form form_;
  CellReader first_row_;
  std::vector<std::string> headings_;
  std::optional<size_t> label_column_;
};

}  // namespace

std::optional<size_t> find_heading(std::span<const std::string> headings,
                                   std::span<const std::string_view> names) {
  for (const std::string_view name : names) {
    const auto found = std::ranges::find(headings, name, lower_case);
    if (found != headings.end()) return found - headings.begin();
  }
  return std::nullopt;
}

void check_for_swallowed_rows(const CellReader& row, std::optional<size_t> but) {
  for (size_t column = 0; column < row.cells().size(); ++column) {
    const std::string_view cell = row.cells()[column];
    if (column == but || cell.find_first_of("\r\n") == std::string_view::npos) continue;
    for (size_t at = 0, end = 0; end != std::string_view::npos; at = end + 1) {
      end = cell.find_first_of("\r\n,;|\t", at);
      const std::string_view part = trim(cell.substr(at, end - at));
      if (has_image_extension(part)) {
        fail("line {}: a quote runs on into the next rows", row.line());
      }
    }
  }
}

bool is_url(std::string_view name) { return name.find("://") != std::string_view::npos; }

bool is_table(std::string_view path) {
  constexpr auto kEndings =
      std::to_array<std::string_view>({".csv", ".tsv", ".txt", ".lst", ".list"});
  return std::ranges::count(kEndings, lower_case(fs::path(path).extension().native())) > 0;
}

fs::path listed_path(std::string cell, const fs::path& base) {
  std::error_code ignored;
  if (cell.find('\\') != std::string::npos && !fs::exists(base / cell, ignored)) {
    std::ranges::replace(cell, '\\', '/');
  }
  if (const auto text = from_windows_1252(cell);
      text && !fs::exists(base / cell, ignored) && fs::exists(base / *text, ignored)) {
    return base / *text;
  }
  return base / cell;
}

void read_table(std::string_view text, const fs::path& its_folder, VisitRow visit) {
  if (text.find('\0') != std::string_view::npos) {
    fail("a list must be text, but this holds zero bytes");
  }
  Table(text, find_form(text, its_folder)).read(visit);
}

void read_table(const fs::path& table, VisitRow visit) {
  const std::string text = read_text(table, kMaxTableBytes);
  try {
    read_table(text, table.parent_path(), visit);
  } catch (...) {
    rethrow_from(table.native());
  }
}

}  // namespace pixlane::detail
