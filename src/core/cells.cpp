#include "core/cells.h"

#include <algorithm>

#include "core/fail.h"
#include "core/text.h"

namespace pixlane::detail {

char CellReader::take() {
  if (rest_.starts_with("\r\n")) rest_.remove_prefix(1);
  const char taken = rest_.front();
  rest_.remove_prefix(1);
  if (taken == '\n' || taken == '\r') ++lines_taken_;
  return taken;
}

std::string CellReader::take_quoted() {
  std::string cell;
  for (take(); !rest_.starts_with('"') || rest_.starts_with("\"\"");) {
    if (rest_.empty()) fail("line {}: a quote is never closed", line_);
    if (rest_.starts_with('"')) take();
    cell += take();
  }
  take();
  return cell;
}

std::string CellReader::take_cell() {
  while (rest_.starts_with(' ')) take();
  const std::string quoted = rest_.starts_with('"') ? take_quoted() : "";
  const auto* const end = std::ranges::find_if(rest_, [&](char c) {
    return c == '\n' || c == '\r' || (c == separator_ && c != kLastSpace);
  });
  std::string_view bare(rest_.begin(), end);
  if (separator_ == kLastSpace && cells_.empty()) {
    bare = bare.substr(0, bare.find_last_of(' ', bare.find_last_not_of(' ')));
  }
  rest_.remove_prefix(bare.size());
  return quoted + std::string(trim(bare));
}

bool CellReader::next() {
  cells_.clear();
  while (cells_.empty() && !rest_.empty()) {
    line_ = lines_taken_ + 1;
    for (bool more = true; more;) {
      cells_.push_back(take_cell());
      const char after = rest_.empty() ? '\n' : take();
      more = after != '\n' && after != '\r';
    }
    while (!cells_.empty() && cells_.back().empty()) cells_.pop_back();
  }
  return !cells_.empty();
}

}  // namespace pixlane::detail
