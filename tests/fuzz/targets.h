// What is fuzzed. libFuzzer and the seeded tests share these.
#pragma once

#include <cstdlib>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "pixlane/error.h"

namespace pixlane::test {

struct FuzzTarget {
  std::string name;
  std::vector<std::string> seeds;  ///< Valid inputs of our own making.
  /// Returns whether it took the input. A wrong result aborts, and no error of ours escapes.
  std::function<bool(std::string_view)> parse;
};

std::vector<FuzzTarget> fuzz_targets();

// Its parts.

std::vector<FuzzTarget> image_targets();
std::vector<FuzzTarget> data_set_targets();
std::vector<FuzzTarget> document_targets();
std::vector<FuzzTarget> tiff_targets();
FuzzTarget jpeg_target();
FuzzTarget parameter_target();

std::string from_hex(std::string digits);

inline void require(bool holds) {
  if (!holds) std::abort();
}

/// Whether `call` returns, rather than throw a `Refusal`.
template <class Refusal = Error>
bool succeeds(const auto& call) {
  try {
    call();
    return true;
  } catch (const Refusal&) {
    return false;
  }
}

}  // namespace pixlane::test
