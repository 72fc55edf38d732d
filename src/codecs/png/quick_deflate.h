// A quick deflate for a picture's filtered rows.
//
// Nearly all that can be gained on a photograph comes from Huffman's codes, and on a drawing from
// long repeats. So it probes one place for each match, and probes less often while it finds none.
#pragma once

#include <vector>

#include "codecs/deflate_blocks.h"
#include "core/buffer.h"

namespace pixlane::detail {

/// Makes one zlib stream, piece by piece. No match reaches into an earlier piece.
class QuickDeflater {
 public:
  /// No piece may be longer than `most_bytes`, which is under 2^31.
  explicit QuickDeflater(int64_t most_bytes);

  /// Returns the stream's next bytes, which are valid until the next call. A piece is not empty.
  ByteSpan add(ByteSpan piece, bool is_last);

 private:
  /// Finds the matches that lie between two places, and counts the symbols.
  void parse(const uint8_t* bytes, int begin, int end);
  [[nodiscard]] bool saves_bits(const uint8_t* bytes, const deflating::Match& match) const;

  Buffer room_;
  deflating::BitWriter out_;
  deflating::Block block_;
  std::vector<deflating::Match> matches_;
  /// For each hash, the low bits of the place where it was last seen.
  std::vector<uint16_t> places_;
  uint32_t checksum_ = 1;
};

}  // namespace pixlane::detail
