#include "datasets/label.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/cells.h"
#include "core/fail.h"
#include "core/text.h"

namespace pixlane::detail {

std::optional<int64_t> parse_label_number(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  if (text.find_first_of("eE") != std::string_view::npos) {  // numpy.savetxt writes these.
    const double number = parse_whole_text<double>(text).value_or(0.5);
    return number == std::floor(number) && std::abs(number) < 0x1p53
               ? std::optional<int64_t>(number)
               : std::nullopt;
  }
  // 3,000 is not taken for 3, since it may be three thousand.
  const size_t point = text.find_first_of(".,");
  const std::string_view fraction = point == std::string_view::npos ? "0" : text.substr(point + 1);
  if (fraction != "0" && fraction != "00") return std::nullopt;
  return parse_whole_text<int64_t>(text.substr(0, point));
}

void LabelColumn::see(std::string_view text, int64_t at) {
  constexpr auto kGaps =
      std::to_array<std::string_view>({"na", "n/a", "#n/a", "nan", "null", "none", "-", "?"});
  text = trim(text);
  if (text.empty()) fail("{} {} has no label", place_, at);
  const bool is_whole = parse_label_number(text).has_value();
  if (is_whole || parse_decimal(text)) {
    ++numbers_;
  } else if (std::ranges::count(kGaps, lower_case(text)) == 0) {
    ++names_;
  }
  if (!is_whole && complaint_.empty()) {
    complaint_ = fmt::format("{} {} has the label {}", place_, at, quote(text));
  }
}

Label LabelColumn::parse(std::string_view text) const {
  // Names may include some digits. But one slip among numbers would renumber them all.
  if (names_ > numbers_) return trim(text);
  if (!complaint_.empty()) fail("{}; labels must be whole numbers, or else names", complaint_);
  return parse_label_number(text).value_or(0);
}

}  // namespace pixlane::detail
