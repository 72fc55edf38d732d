// Lists of files with labels, as people type or export them.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/cells.h"
#include "core/function_ref.h"
#include "datasets/label.h"

namespace pixlane::detail {

using VisitRow = FunctionRef<void(std::string_view path, const Label&)>;

inline constexpr int64_t kMaxTableBytes = int64_t{8} << 30;
/// So many rows are looked at, to see where a list's files are.
inline constexpr int kSampleRows = 50;

/// The headings that mark a column of images or of labels, the likeliest first.
inline constexpr auto kImageHeadings = std::to_array<std::string_view>(
    {"image", "image_path", "img", "path", "file", "filename", "file_name"});
inline constexpr auto kLabelHeadings =
    std::to_array<std::string_view>({"label", "labels", "class", "class_id", "target", "category"});

/// Returns the place of the first of `names` that is a heading, in either case.
std::optional<size_t> find_heading(std::span<const std::string> headings,
                                   std::span<const std::string_view> names);

/// Throws if a stray quote has made one cell of several lines that name an image. The column
/// `but` is not looked at.
void check_for_swallowed_rows(const CellReader& row, std::optional<size_t> but = {});

bool is_url(std::string_view name);

/// Whether a file's name is a table's, such as "train.csv".
bool is_table(std::string_view path);

/// Returns the path that a cell or a line means. Backslashes become slashes, and Windows-1252
/// becomes UTF-8, unless there is a file with the name as it stands.
std::filesystem::path listed_path(std::string cell, const std::filesystem::path& base);

/// Reads a table with the separator, the column of paths and the base folder that find the most
/// files.
void read_table(const std::filesystem::path& table, VisitRow visit);
void read_table(std::string_view text, const std::filesystem::path& its_folder, VisitRow visit);

}  // namespace pixlane::detail
