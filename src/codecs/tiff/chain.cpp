#include "codecs/tiff/chain.h"

#include <utility>

#include "core/fail.h"
#include "core/interrupt.h"

namespace pixlane::detail {
namespace {

[[noreturn]] void fail_too_many_directories() {
  fail<LimitError>("the TIFF has more than {} pages and previews, which is the limit",
                   kMostTiffDirectories);
}

}  // namespace

bool DirectoryCursor::advance() {
  InterruptScope::poll();
  const uint64_t offset = current_.next();
  end_ = End::kProper;
  if (offset == 0) return false;
  if (offset <= current_.offset() && !length_) length_ = length_of_looping_chain();
  end_ = End::kLoop;
  if (length_ && index_ + 1 >= *length_) return false;
  std::optional<TiffDirectory> next = current_.other_at(offset);
  end_ = End::kBroken;
  // Directories that overlap could make a small file take hours.
  if (!next || bytes_passed_ + next->bytes() > first_.source().size()) return false;
  if (index_ + 1 >= kMostTiffDirectories) fail_too_many_directories();
  bytes_passed_ += next->bytes();
  current_ = *std::move(next);
  ++index_;
  return true;
}

void DirectoryCursor::rewind() {
  current_ = first_;
  index_ = 0;
  bytes_passed_ = 0;
}

/// Brent's method, which meets a loop within three times the chain's length.
int64_t DirectoryCursor::length_of_looping_chain() const {
  int64_t budget = 8 * first_.source().size();
  const auto step = [&](uint64_t& offset) {
    InterruptScope::poll();
    const std::optional<TiffDirectory> directory = first_.other_at(offset);
    if (directory) budget -= directory->bytes();
    offset = directory && budget >= 0 ? directory->next() : 0;
  };
  uint64_t behind = first_.offset();
  uint64_t ahead = first_.next();
  int64_t period = 1;
  for (int64_t power = 1; ahead != behind; ++period) {
    if (ahead == 0) return INT64_MAX;
    if (period == power) {
      if (power > kMostTiffDirectories) fail_too_many_directories();
      behind = ahead;
      power *= 2;
      period = 0;
    }
    step(ahead);
  }
  // Two cursors that are a period apart meet where the loop starts.
  behind = ahead = first_.offset();
  for (int64_t i = 0; i < period; ++i) step(ahead);
  int64_t length = period;
  for (; ahead != behind; ++length) {
    step(ahead);
    step(behind);
  }
  return length;
}

void fail_directory(const ByteSource& source, uint64_t offset) {
  // A directory takes a few hundred bytes.
  constexpr int64_t kNearBytes = 512;
  if (std::cmp_greater(offset, source.size() - kNearBytes)) {
    fail<DecodeError>("the TIFF is truncated");
  }
  fail<DecodeError>("the TIFF is damaged: there is no directory of tags at byte {}", offset);
}

}  // namespace pixlane::detail
