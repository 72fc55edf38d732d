// Lists of files with labels, as people type or export them.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/function_ref.h"
#include "datasets/label.h"

namespace pixlane::detail {

using VisitRow = FunctionRef<void(std::string_view path, const Label&)>;

/// The headings of the columns to read. By default they are found. A `label` of "" is for none.
struct TableColumns {
  std::string image{};
  std::optional<std::string> label{};
};

/// Whether a file's name is a table's, such as "train.csv".
bool is_table(std::string_view path);

/// Returns the path that a cell or a line means. Backslashes become slashes, and Windows-1252
/// becomes UTF-8, unless there is a file with the name as it stands.
std::filesystem::path listed_path(std::string cell, const std::filesystem::path& base);

/// Reads a table with the separator, the column of paths and the base folder that find the most
/// files.
void read_table(const std::filesystem::path& table, VisitRow visit,
                const TableColumns& columns = {});
void read_table(std::string_view text, const std::filesystem::path& its_folder, VisitRow visit,
                const TableColumns& columns = {});

/// Visits the cells of each row of a table whose first line has headings, that line included. The
/// separator is the one that gives the most of `headings`.
void read_cells(const std::filesystem::path& table, std::span<const std::string> headings,
                FunctionRef<void(const std::vector<std::string>& cells, int64_t line)> visit);

}  // namespace pixlane::detail
