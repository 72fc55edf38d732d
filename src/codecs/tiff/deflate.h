// Deflate for the differences between a picture's neighbouring values.
//
// Such bytes are mostly small, so they cost few bits as literals, and a short match is often dearer
// than the bytes that it replaces. libdeflate and zlib take matches by their length. This encoder
// takes one only for the bits that it saves, which gives smaller files with a shallower search.
#pragma once

#include <memory>

#include "core/bytes.h"

namespace pixlane::detail {

class DifferenceDeflater {
 public:
  /// The most memory that one takes.
  static constexpr int64_t kHeldBytes = int64_t{1} << 20;
  static constexpr int64_t kMostInputBytes = int64_t{1} << 30;
  /// The room that `compress` needs.
  static int64_t most_bytes(int64_t bytes) { return bytes + bytes / 1024 + 32; }

  DifferenceDeflater();
  ~DifferenceDeflater();
  DifferenceDeflater(const DifferenceDeflater&) = delete;
  DifferenceDeflater& operator=(const DifferenceDeflater&) = delete;

  /// Makes a zlib stream of 1 to `kMostInputBytes` bytes, and returns its size.
  size_t compress(ByteSpan bytes, std::byte* to);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pixlane::detail
