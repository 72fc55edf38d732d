#include "streams.h"

#include <algorithm>

namespace fake {

bool are_done(const Marks& marks) {
  return std::ranges::all_of(marks,
                             [](const Mark& mark) { return mark.stream->done() >= mark.count; });
}

void run_until(const Marks& marks) {
  for (const Mark& mark : marks) {
    while (mark.stream->done() < mark.count) mark.stream->run_next();
  }
}

void Stream::run_next() {
  waiting_.front()();
  waiting_.pop_front();
  ++done_;
}

void Stream::discard() {
  done_ += std::ssize(waiting_);
  waiting_.clear();
}

}  // namespace fake
