#include "core/cells.h"

#include <algorithm>
#include <cmath>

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
    return c == '\n' || c == '\r' || (c == separator_ && c != kLastSpace && c != kWords);
  });
  std::string_view bare(rest_.begin(), end);
  if (separator_ == kLastSpace && cells_.empty()) {
    bare = bare.substr(0, bare.find_last_of(' ', bare.find_last_not_of(' ')));
  }
  rest_.remove_prefix(bare.size());
  return quoted + std::string(trim(bare));
}

void CellReader::split_into_words() {
  const std::string line = std::move(cells_.front());
  cells_.clear();
  for (std::string_view rest = trim(line); !rest.empty();
       rest = trim(rest.substr(cells_.back().size()))) {
    cells_.emplace_back(rest.substr(0, rest.find_first_of(" \t")));
  }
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
    if (separator_ == kWords) split_into_words();
    while (!cells_.empty() && cells_.back().empty()) cells_.pop_back();
  }
  return !cells_.empty();
}

char guess_separator(std::string_view text, std::initializer_list<char> candidates,
                     FunctionRef<int64_t(const CellReader&)> score) {
  char best = *candidates.begin();
  int64_t highest = 0;
  for (const char separator : candidates) {
    const bool is_spaces = separator == CellReader::kLastSpace || separator == CellReader::kWords;
    const int64_t weighted = score(CellReader(text, separator)) * (is_spaces ? 2 : 3);
    if (weighted <= highest) continue;
    highest = weighted;
    best = separator;
  }
  return best;
}

std::optional<double> parse_decimal(std::string_view cell) {
  if (cell.starts_with(',') || cell.ends_with(',')) return std::nullopt;
  std::string text(cell);
  std::ranges::replace(text, ',', '.');
  const auto number = parse_whole_text<double>(text);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

}  // namespace pixlane::detail
