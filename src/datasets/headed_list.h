// Lists whose first line has headings, for a reader who names the columns.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace pixlane::detail {

/// Errors have the list as their source.
class HeadedList {
 public:
  /// The separator is the one that gives the most of the `likely` headings.
  HeadedList(std::filesystem::path path, std::span<const std::string> likely);

  [[nodiscard]] const std::vector<std::string>& headings() const { return headings_; }
  /// Returns the line on which a row starts.
  [[nodiscard]] int64_t line(size_t row) const { return lines_[row]; }
  /// Returns a column's cells as UTF-8.
  [[nodiscard]] std::vector<std::string> texts(const std::string& heading) const;
  /// Returns the list's folder or the working one, whichever has more of a column's first files.
  [[nodiscard]] std::filesystem::path base_of(const std::string& heading) const;
  /// Returns the paths that a column's cells mean. URLs and empty cells stay as they are.
  [[nodiscard]] std::vector<std::string> files(const std::string& heading,
                                               const std::filesystem::path& base) const;

 private:
  [[nodiscard]] const std::vector<std::string>& column(const std::string& heading) const;

  std::filesystem::path path_;
  std::vector<std::string> headings_;
  std::vector<std::vector<std::string>> columns_;
  std::vector<int64_t> lines_;
};

}  // namespace pixlane::detail
