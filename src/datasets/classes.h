// Giving numbers to the names of classes.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "datasets/label.h"

namespace pixlane::detail {

/// Names that are equal in Unicode are one class, as when one has "é" and the other has "e" and an
/// accent. Only this needs utf8proc, so a program that ignores labels does not load that library.
class Classes {
 public:
  /// `found` are the names in the data set, and each class is numbered by its sorted place. Throws
  /// if two of them look like slips for one name, such as "cat" and "CAT".
  ///
  /// If `given` is not empty, each class is numbered by its place there instead, and must have one.
  Classes(std::span<const std::string> found, std::span<const std::string> given);

  /// The classes, in the order of their numbers.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  /// Returns the number of a label's class, or the label itself if it is a number.
  [[nodiscard]] std::optional<int64_t> number(const Label& label) const;
  /// Returns what `number` would if no classes had been given.
  [[nodiscard]] std::optional<int64_t> sorted_number(const Label& label) const;

 private:
  std::vector<std::string> names_;
  std::map<std::string, int64_t, std::less<>> sorted_numbers_;  // This has every spelling.
  std::vector<int64_t> numbers_;                                // Sorted numbers index this.
};

}  // namespace pixlane::detail
