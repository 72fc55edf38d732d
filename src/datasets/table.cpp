#include "datasets/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "codecs/codec.h"
#include "core/cells.h"
#include "core/fail.h"
#include "core/interrupt.h"
#include "core/os/file.h"
#include "core/text.h"

namespace pixlane::detail {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kMaxTableBytes = int64_t{8} << 30;
constexpr int kSampleRows = 50;
constexpr size_t kSampleColumns = 32;
constexpr int kMostHeadings = 3;

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

/// A backslash is part of a name only if there is such a file. So is a byte that is not UTF-8,
/// unless there is none by either spelling.
fs::path path_of(std::string cell, const fs::path& base) {
  if (cell.find('\\') != std::string::npos && !is_file(base / cell)) {
    std::ranges::replace(cell, '\\', '/');
  }
  if (const auto text = from_windows_1252(cell);
      text && !is_file(base / cell) && is_file(base / *text)) {
    return base / *text;
  }
  return base / cell;
}

struct Form {
  char separator = ',';
  size_t path_column = 0;
  fs::path base;
  std::array<int, kSampleColumns> files{};  ///< In each column, among the first rows.
};

/// For each column, how many of the first rows name a file there.
std::array<int, kSampleColumns> count_files(std::string_view text, char separator,
                                            const fs::path& base) {
  std::array<int, kSampleColumns> counts{};
  CellReader reader(text, separator);
  try {
    for (int row = 0; row < kSampleRows && reader.next(); ++row) {
      for (size_t column = 0; column < std::min(reader.cells().size(), kSampleColumns); ++column) {
        counts[column] += is_file(path_of(reader.cells()[column], base)) ? 1 : 0;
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
    for (const char separator :
         {',', ';', '\t', '|', CellReader::kWholeLines, CellReader::kLastSpace}) {
      const auto counts = count_files(text, separator, base);
      const auto* const column = std::ranges::max_element(counts);
      if (*column <= most) continue;
      most = *column;
      best = {separator, static_cast<size_t>(column - counts.begin()), base, counts};
    }
  }
  if (most > 0) return best;
  CellReader lines(text, CellReader::kWholeLines);
  if (!lines.next()) fail("it is empty");
  std::string example = lines.cells().front();
  if (lines.next()) example = lines.cells().front();
  fail(
      "none of its first lines, such as {}, names a file; paths must be whole, or start from the "
      "list's folder or the working one",
      quote(example));
}

/// Spreadsheets write 3 as 3.0 or 3,00. But 3,000 may be thousands.
std::optional<int64_t> whole_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  if (text.find_first_of("eE") != std::string_view::npos) {  // As numpy.savetxt writes them.
    const double number = parse_whole_text<double>(text).value_or(0.5);
    return number == std::floor(number) && std::abs(number) < 0x1p53
               ? std::optional<int64_t>(number)
               : std::nullopt;
  }
  const size_t point = text.find_first_of(".,");
  const std::string_view fraction = point == std::string_view::npos ? "0" : text.substr(point + 1);
  if (fraction != "0" && fraction != "00") return std::nullopt;
  return parse_whole_text<int64_t>(text.substr(0, point));
}

bool is_number(std::string text) {
  std::ranges::replace(text, ',', '.');
  return std::isfinite(parse_whole_text<double>(text).value_or(NAN));
}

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
    const bool has_names = labels_are_names();
    for_each_row([&](const CellReader& row) {
      Label label;
      if (label_column_) {
        const std::string& text = cell(row, *label_column_, "label");
        label = has_names ? Label(text) : Label(whole_number(text).value_or(0));
      }
      visit(path_of(cell(row, form_.path_column, "path"), form_.base).native(), label);
    });
  }

 private:
  /// But pandas heads unnamed columns 0, 1 and so on.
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
    const fs::path path = path_of(cell, form_.base);
    if (has_image_extension(path) || is_file(path)) return true;
    if (cell.empty()) return std::ranges::any_of(cells, is_number);
    if (has_numeric_label(cells)) return true;
    const size_t space = cell.find(' ');
    return has_image_extension(cell.substr(0, space)) ||
           (cells.size() > 1 && space == std::string::npos &&
            cell.find_first_of("/\\") != std::string::npos) ||
           (path.has_extension() && std::ranges::any_of(cells, is_number));
  }

  [[nodiscard]] std::optional<size_t> column_headed(
      std::initializer_list<std::string_view> names) const {
    for (const std::string_view name : names) {
      const auto found = std::ranges::find(headings_, name, lower_case);
      if (found != headings_.end()) return found - headings_.begin();
    }
    return std::nullopt;
  }

  /// Masks are files too.
  void choose_path_column() {
    if (std::ranges::count(form_.files, 0) + 1 == std::ssize(form_.files)) return;
    const auto column = column_headed({"image", "image_path", "img", "path", "file", "filename"});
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
    for_each_row([&](const CellReader& row) { columns_ = std::max(columns_, row.cells().size()); });
    if (columns_ == 2 && form_.path_column < 2 && !is_headed_as_no_label(1 - form_.path_column)) {
      label_column_ = 1 - form_.path_column;
    }
    if (columns_ <= 2) return;
    label_column_ = column_headed({"label", "labels", "class", "class_id", "target", "category"});
    // A cell too many has pushed the others out of their columns.
    const size_t expected = label_column_ ? headings_.size() : 2;
    for_each_row([&](const CellReader& row) {
      if (row.cells().size() <= expected) return;
      fail(
          "line {} has {} columns; there must be a path and a label, or else a heading for each "
          "column, one of them 'label' or 'class'",
          row.line(), row.cells().size());
    });
  }

  /// Throws if they are all numbers, but not all whole, or are numbers with a few slips.
  [[nodiscard]] bool labels_are_names() const {
    if (!label_column_) return false;
    constexpr auto kGaps =
        std::to_array<std::string_view>({"na", "n/a", "#n/a", "nan", "null", "none", "-", "?"});
    int64_t numbers = 0;
    int64_t names = 0;
    std::string complaint;
    for_each_row([&](const CellReader& row) {
      const std::string& text = cell(row, *label_column_, "label");
      const bool is_whole = whole_number(text).has_value();
      if (text.find_first_of("\r\n") != std::string::npos) {
        fail("line {}: a quote runs on into the next lines", row.line());
      }
      if (std::ranges::count(kGaps, lower_case(text)) == 0) {
        ++(is_whole || is_number(text) ? numbers : names);
      }
      if (!is_whole && complaint.empty()) {
        complaint = fmt::format("line {} has the label {}", row.line(), quote(text));
      }
    });
    // Digits and letters are a fair mix. One slip among numbers would renumber them all.
    if (names > numbers) return true;
    if (!complaint.empty()) fail("{}; labels must be whole numbers, or else names", complaint);
    return false;
  }

  static const std::string& cell(const CellReader& row, size_t column, std::string_view what) {
    if (column >= row.cells().size() || row.cells()[column].empty()) {
      fail("line {} has no {}", row.line(), what);
    }
    return row.cells()[column];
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
  size_t columns_ = 0;
  std::optional<size_t> label_column_;
};

}  // namespace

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
