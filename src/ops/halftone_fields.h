// The types of field that a halftone's parameters have. Two may name a file, which is read at once,
// so that a step holds all that it needs.
#pragma once

#include "ops/field_types.h"
#include "pixlane/ops/halftone.h"

namespace pixlane::detail {

/// Whether a field of this kind would take `value` for a path.
bool names_file(Kind kind, const Value& value);

template <>
struct FieldType<Colours> {
  static constexpr Kind kKind = Kind::kColours;
  static constexpr std::string_view kAllowed =
      "a list of grays, of RGB triples or of colours such as '#c81e1e', in whole numbers from 0 to "
      "255; or the path of a CSV file";
  static std::optional<Colours> read(const Value& value);
  static Value write(const Colours& colours);
  static bool is_valid(const Colours& /*colours*/) { return true; }
};

template <>
struct FieldType<Tone> {
  static constexpr Kind kKind = Kind::kTone;
  static constexpr std::string_view kAllowed =
      "encoded, linear, the path of a CSV file, or pairs of a gray and its measurement";
  static std::optional<Tone> read(const Value& value);
  static Value write(const Tone& tone);
  static bool is_valid(const Tone& tone);
};

}  // namespace pixlane::detail
