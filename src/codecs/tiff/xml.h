// Editing the XML that OME and GDAL put in tags. All that is not edited keeps its bytes, so nothing
// here needs to know of encodings, entities or namespaces.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/function_ref.h"

namespace pixlane::detail {

/// Parts of a text, which must outlive this.
struct XmlElement {
  std::string_view name;  ///< Without its namespace's prefix.
  std::string_view whole;
  std::string_view start_tag;
  std::string_view content;

  /// Its value as it is written, or "" if there is none.
  [[nodiscard]] std::string_view attribute(std::string_view key) const;
  [[nodiscard]] std::string_view end_tag() const {
    return whole.substr(start_tag.size() + content.size());
  }
};

/// Visits the outermost elements of a text. Throws `DecodeError` if its tags do not nest.
void for_each_element(std::string_view text, FunctionRef<void(const XmlElement&)> visit);
/// Returns the text with each outermost element replaced.
std::string replace_elements(std::string_view text,
                             FunctionRef<std::string(const XmlElement&)> replacement);

/// Sets one attribute of a start tag. An empty value removes it. The value must need no escapes.
void set_attribute(std::string& start_tag, std::string_view key, std::string_view value);

}  // namespace pixlane::detail
