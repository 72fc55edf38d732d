// Labels, as lists, shards and programs give them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

namespace pixlane::detail {

/// A sample has no label, a number, or the name of a class.
using Label = std::variant<std::monostate, int64_t, std::string_view>;

/// What a reader of samples makes of their labels.
enum class Labels : uint8_t {
  kIgnored,
  kOptional,  ///< A sample whose label cannot be found or read has none.
  kRequired,  ///< Either every sample has a label, or none has.
};

/// Returns the whole number that `text` stands for. Spreadsheets write 3 as 3.0 or 3,00.
std::optional<int64_t> parse_label_number(std::string_view text);

/// Decides whether a column of labels holds numbers or names. It must see them all first.
class LabelColumn {
 public:
  /// Messages call each place in the column a `place`, such as "line".
  explicit LabelColumn(std::string_view place) : place_(place) {}

  /// Takes note of the label at a place. Throws if it is empty.
  void see(std::string_view text, int64_t at);
  /// Throws if the column has fractions, or is numbers with a few stray words. A name is a view of
  /// `text`.
  [[nodiscard]] Label parse(std::string_view text) const;

 private:
  std::string_view place_;
  int64_t numbers_ = 0;
  int64_t names_ = 0;
  std::string complaint_;  // This describes the first label that is not a whole number.
};

}  // namespace pixlane::detail
