// The boundary between C codecs, which fail by longjmp, and C++.
#pragma once

#include <csetjmp>
#include <exception>
#include <new>
#include <utility>

namespace pixlane::detail {

/// Throws `std::bad_alloc` unless malloc could give so many bytes now.
inline void require_free_memory(size_t bytes) { ::operator delete(::operator new(bytes)); }

/// libtiff crashes if it cannot allocate its table of tags as it opens a file.
inline void require_memory_for_libtiff() { require_free_memory(size_t{32} << 10); }

/// A jump must not pass a frame that has a destructor. So neither the body given to `run` nor a
/// callback that calls `attempt` may own such an object; whatever needs one goes inside `attempt`.
class CodecGuard {
 public:
  /// Runs calls into the codec. If one of its callbacks fails, throws that callback's exception.
  template <class Body>
  [[gnu::noinline]] void run(const Body& body) {
    // NOLINTNEXTLINE(modernize-avoid-setjmp-longjmp): the codecs offer no other way.
    if (setjmp(jump_) != 0) std::rethrow_exception(std::exchange(failure_, nullptr));
    body();
  }

  /// For callbacks: runs C++ code, and leaves the codec if that throws.
  template <class Body>
  void attempt(const Body& body) {
    try {
      body();
      return;
    } catch (...) {
      failure_ = std::current_exception();
    }
    std::longjmp(jump_, 1);  // NOLINT(modernize-avoid-setjmp-longjmp)
  }

 private:
  std::jmp_buf jump_{};
  std::exception_ptr failure_;
};

}  // namespace pixlane::detail
