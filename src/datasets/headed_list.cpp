#include "datasets/headed_list.h"

#include <algorithm>

#include "core/cells.h"
#include "core/fail.h"
#include "core/interrupt.h"
#include "core/os/file.h"
#include "core/text.h"
#include "datasets/table.h"

namespace pixlane::detail {

namespace fs = std::filesystem;

HeadedList::HeadedList(fs::path path, std::span<const std::string> likely)
    : path_(std::move(path)) {
  std::string text = read_text(path_, kMaxTableBytes);
  if (text.starts_with("sep=")) text.erase(0, text.find_first_of("\r\n"));  // It is for Excel.
  try {
    const char separator = guess_separator(text, {',', ';', '\t', '|'}, [&](CellReader first) {
      first.next();
      return std::ranges::count_if(first.cells(), [&](const std::string& cell) {
        return std::ranges::count(likely, lower_case(from_windows_1252(cell).value_or(cell)),
                                  lower_case) > 0;
      });
    });
    CellReader row(text, separator);
    if (row.next()) headings_ = row.cells();
    for (std::string& heading : headings_) heading = from_windows_1252(heading).value_or(heading);
    columns_.resize(headings_.size());
    while (row.next()) {
      if (row.line() % 1024 == 0) InterruptScope::poll();
      const std::vector<std::string>& cells = row.cells();
      check_for_swallowed_rows(row);
      if (cells.size() > headings_.size()) {
        fail("line {} has {} columns, but there are {} headings", row.line(), cells.size(),
             headings_.size());
      }
      for (size_t i = 0; i < columns_.size(); ++i) {
        columns_[i].push_back(i < cells.size() ? cells[i] : "");
      }
      lines_.push_back(row.line());
    }
  } catch (...) {
    rethrow_from(path_.native());
  }
}

const std::vector<std::string>& HeadedList::column(const std::string& heading) const {
  const auto count = std::ranges::count(headings_, heading);
  if (count == 1) return columns_[std::ranges::find(headings_, heading) - headings_.begin()];
  throw InvalidArgument(
      path_.native(),
      fmt::format("{} headed {}", count == 0 ? "no column is" : "two columns are", quote(heading)));
}

std::vector<std::string> HeadedList::texts(const std::string& heading) const {
  std::vector<std::string> cells = column(heading);
  for (std::string& cell : cells) cell = from_windows_1252(cell).value_or(cell);
  return cells;
}

fs::path HeadedList::base_of(const std::string& heading) const {
  const std::vector<std::string>& cells = column(heading);
  const auto found_from = [&](const fs::path& base) {
    const auto first = std::span(cells).first(std::min<size_t>(cells.size(), kSampleRows));
    return std::ranges::count_if(first, [&](const std::string& cell) {
      std::error_code ignored;
      return is_url(cell) || fs::is_regular_file(listed_path(cell, base), ignored);
    });
  };
  const auto from_list = found_from(path_.parent_path());
  if (found_from({}) > from_list) return {};
  if (from_list > 0 || cells.empty()) return path_.parent_path();
  throw InvalidArgument(
      path_.native(), fmt::format("{} and the next paths name no file; name their folder with root",
                                  quote(cells[0])));
}

std::vector<std::string> HeadedList::files(const std::string& heading, const fs::path& base) const {
  std::vector<std::string> cells = column(heading);
  for (std::string& cell : cells) {
    if (!cell.empty() && !is_url(cell)) cell = listed_path(cell, base);
  }
  return cells;
}

}  // namespace pixlane::detail
