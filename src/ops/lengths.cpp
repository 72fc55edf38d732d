#include "ops/lengths.h"

#include <algorithm>

#include "core/fail.h"
#include "core/numbers.h"
#include "core/text.h"
#include "core/views.h"

namespace pixlane::detail {
namespace {

struct Unit {
  std::string_view name;
  double to_the_inch;  ///< 0 for pixels.
};

constexpr auto kUnits = std::to_array<Unit>({{"mm", 25.4},
                                             {"cm", 2.54},
                                             {"in", 1},
                                             {"inch", 1},
                                             {"inches", 1},
                                             {"\"", 1},
                                             {"pt", 72},
                                             {"px", 0}});

struct Paper {
  std::string_view name;
  std::string_view size;
};

constexpr auto kPapers = std::to_array<Paper>({
    {"a0", "841x1189mm"},
    {"a1", "594x841mm"},
    {"a2", "420x594mm"},
    {"a3", "297x420mm"},
    {"a4", "210x297mm"},
    {"a5", "148x210mm"},
    {"a6", "105x148mm"},
    {"a7", "74x105mm"},
    {"b4", "250x353mm"},
    {"b5", "176x250mm"},
    {"letter", "8.5x11in"},
    {"legal", "8.5x14in"},
    {"tabloid", "11x17in"},
});

/// In lower case, without spaces, and with a decimal point for a comma, unless that may be for
/// thousands.
std::string plain(std::string_view text) {
  std::string result = lower_case(text);
  std::erase(result, ' ');
  for (size_t at = 0; (at = result.find(',', at)) != std::string::npos; ++at) {
    if (result.find_first_not_of("0123456789", at + 1) != at + 4) result[at] = '.';
  }
  for (size_t at = 0; (at = result.find("\u00D7")) != std::string::npos;) {
    result.replace(at, 2, "x");
  }
  return result;
}

/// Where the number at the start of a plain length ends.
size_t unit_start(std::string_view length) {
  return std::min(length.find_first_not_of("0123456789."), length.size());
}

/// Nothing if `length`, which is plain, is not one. `subject` is for errors.
std::optional<int64_t> pixels_of(std::string_view length, std::optional<double> dpi,
                                 std::string_view subject) {
  const auto number = parse_whole_text<double>(length.substr(0, unit_start(length)));
  if (number == 0 && unit_start(length) == length.size()) return 0;
  const auto* const unit =
      std::ranges::find(kUnits, length.substr(unit_start(length)), &Unit::name);
  if (!number || unit == kUnits.end()) return std::nullopt;
  if (unit->to_the_inch == 0 && *number != std::floor(*number)) {
    fail("{}; pixels must be whole", subject);
  }
  if (unit->to_the_inch > 0 && !dpi) fail("{}, which needs dpi", subject);
  const double pixels =
      unit->to_the_inch > 0 ? *number * dpi.value_or(0) / unit->to_the_inch : *number;
  if (pixels > kMaxSide) fail<LimitError>("{}; the limit is {} pixels", subject, kMaxSide);
  return round_even(pixels);
}

}  // namespace

int64_t pixels_of_length(std::string_view name, std::string_view text, std::optional<double> dpi) {
  const std::string subject = fmt::format("{} is {}", name, quote(text));
  const auto pixels = pixels_of(plain(text), dpi, subject);
  if (!pixels) fail("{}; it must be a number with mm, cm, in, pt or px, such as '100mm'", subject);
  return *pixels;
}

Size pixels_of_paper(std::string_view text, std::optional<double> dpi) {
  const std::string subject = "paper is " + quote(text);
  std::string size = plain(text);
  const bool landscape = size.ends_with("landscape");
  const bool portrait = size.ends_with("portrait");
  if (landscape || portrait) size.resize(size.size() - (landscape ? 9 : 8));
  if (size.ends_with('-') || size.ends_with('_')) size.pop_back();
  if (const auto* named = std::ranges::find(kPapers, size, &Paper::name); named != kPapers.end()) {
    size = named->size;
  }
  const size_t cross =
      size.find('x', size.substr(unit_start(size)).starts_with("px") ? size.find('x') + 1 : 0);
  std::string across = size.substr(0, cross);
  const std::string down = cross == std::string::npos ? "" : size.substr(cross + 1);
  if (unit_start(across) == across.size()) across += down.substr(unit_start(down));
  const auto width = pixels_of(across, dpi, subject);
  const auto height = pixels_of(down, dpi, subject);
  if (!width || !height) {
    fail(
        "{}; it must be A0 to A7, B4, B5, letter, legal or tabloid, perhaps with '-landscape', or "
        "a "
        "width and height such as '100x150mm' or '800x480px'",
        subject);
  }
  const bool turns = landscape ? *height > *width : portrait && *width > *height;
  return turns ? Size(*width, *height) : Size(*height, *width);
}

}  // namespace pixlane::detail
