// Lists of files with labels, as people type or export them.
#pragma once

#include <filesystem>
#include <string_view>

#include "core/function_ref.h"
#include "datasets/label.h"

namespace pixlane::detail {

using VisitRow = FunctionRef<void(std::string_view path, const Label&)>;

/// The separator, the column of paths and the folder that they start from are those that find the
/// most files. Labels are numbers if all of them are, and otherwise names.
void read_table(const std::filesystem::path& table, VisitRow visit);
void read_table(std::string_view text, const std::filesystem::path& its_folder, VisitRow visit);

}  // namespace pixlane::detail
