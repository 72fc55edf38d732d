#include "codecs/jpeg/scan_reader.h"

#include <algorithm>
#include <limits>

namespace pixlane::detail::jpeg {
namespace {

/// A window may also end in the middle of the padding and the gap that follow an MCU.
constexpr int64_t kMostMcuBits = 8 * (kMostMcuBlocks * kMostBlockBytes + 1 + kGapBytes);

CodeTable::Entry entry_for(Codeword codeword) {
  const int size = codeword.symbol & 15;
  return {static_cast<uint8_t>(codeword.length), static_cast<uint8_t>(codeword.length + size),
          static_cast<uint8_t>(size), static_cast<uint8_t>(codeword.symbol >> 4)};
}

void move_window(ScanReader& reader, const Cursor& cursor) {
  reader.window.fill(reader.scan.data, cursor, reader.scan.restart_interval > 0,
                     ScanReader::kWindowBytes, reader.data.data());
  reader.next_gap = 0;
  reader.bit = cursor.bit;
}

}  // namespace

CodeTable::CodeTable(const HuffmanCode& code) : code_(code) {
  Entry* to = entries_.data();
  code.for_each(kIndexBits, [&](int /*code*/, Codeword codeword) {
    to = std::fill_n(to, 1 << (kIndexBits - codeword.length), entry_for(codeword));
  });
}

CodeTable::Entry CodeTable::find_long(uint64_t bits) const {
  const Codeword codeword = code_.find(static_cast<int>(bits >> (64 - kLongestCode)));
  if (codeword.length == 0) throw Irregular();
  return entry_for(codeword);
}

ScanReader::ScanReader(const Picture& of, const Scan& which)
    : picture(of),
      scan(which),
      until_restart(which.restart_interval > 0 ? which.restart_interval
                                               : std::numeric_limits<int64_t>::max()) {
  for (const Scan::Part& part : scan.parts) {
    if (scan.first == 0 && !scan.refines) dc_codes.emplace_back(part.dc);
    if (scan.last > 0) ac_codes.emplace_back(part.ac);
  }
  move_window(*this, {});
  check_place();
}

void ScanReader::check_place() {
  if (bit > window.gaps()[next_gap].bit) throw Irregular();
  if (!window.is_last() && bit > window.end_bit() - kMostMcuBits) {
    move_window(*this, window.cursor_at(bit));
  }
  safe_bit = std::min(window.gaps()[next_gap].bit,
                      window.end_bit() - (window.is_last() ? 0 : kMostMcuBits));
}

void ScanReader::restart() {
  const Window::Gap& gap = window.gaps()[next_gap];
  if (!has_reached(gap, bit) || gap.bit == window.end_bit()) throw Irregular();
  ++next_gap;
  bit = gap.bit + 8 * kGapBytes;
  check_place();
  until_restart = scan.restart_interval;
  empty_blocks = 0;
  dc = {};
}

bool ScanReader::has_ended_cleanly() const {
  // Where there are several scans, the segments between them have been read already.
  const int marker = window.closing_marker();
  return has_reached(window.gaps().back(), bit) &&
         (picture.has_one_scan() ? marker == kEndOfImage : marker != 0 && !is_restart(marker));
}

}  // namespace pixlane::detail::jpeg
