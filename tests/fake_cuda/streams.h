// Streams that put everything off. Work runs only when the host waits for something that depends on
// it, so memory that is reused early, or work that lacks an ordering, gives wrong bytes every time.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <vector>

namespace fake {

class Stream;

/// A stream's first `count` pieces of work.
struct Mark {
  Stream* stream;
  int64_t count;
};
using Marks = std::vector<Mark>;

bool are_done(const Marks& marks);
void run_until(const Marks& marks);

class Stream {
 public:
  void add(std::function<void()> work) { waiting_.push_back(std::move(work)); }
  Mark end() { return {this, done_ + std::ssize(waiting_)}; }
  [[nodiscard]] int64_t done() const { return done_; }
  void run_next();
  void discard();

 private:
  std::deque<std::function<void()>> waiting_;
  int64_t done_ = 0;
};

}  // namespace fake
