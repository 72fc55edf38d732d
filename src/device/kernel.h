// Device kernels as the host knows them: a source file, and the finite list of its variants.
#pragma once

#include <compare>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pixlane::detail {

struct Variant;

struct KernelFamily {
  /// A macro that the source is specialised by, and all the values that it may have.
  struct Macro {
    std::string_view name;
    std::vector<int> values;
  };

  std::string_view entry;  ///< The kernel's name in the source.
  std::string_view file;   ///< From src/.
  std::vector<Macro> macros;

  /// `values` has one for each macro.
  [[nodiscard]] Variant variant(std::initializer_list<int64_t> values) const;
  /// Every combination.
  [[nodiscard]] std::vector<Variant> variants() const;
  /// The prelude, then the file, with the files that it includes in place.
  [[nodiscard]] std::string source() const;
};

struct Variant {
  const KernelFamily* family = nullptr;
  size_t number = 0;

  /// Such as "-DCHANNELS=3", and the size of a group.
  [[nodiscard]] std::vector<std::string> defines(int group_size) const;
  /// Such as "gray(VALUE_BYTES=1, CHANNELS=3)".
  [[nodiscard]] std::string name() const;
  auto operator<=>(const Variant&) const = default;
};

/// The start of every user's kernel.
std::string dialect_source();

struct EmbeddedFile {
  std::string_view name;
  std::string_view text;
};

/// The build writes this, from every .cl file and job header.
std::span<const EmbeddedFile> embedded_files();

}  // namespace pixlane::detail
