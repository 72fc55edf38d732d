#include "core/os/pages.h"

#include <sys/mman.h>

#include <cstdlib>

namespace pixlane::detail {

std::byte* map_pages(int64_t bytes) noexcept {
  void* memory = mmap(nullptr, static_cast<size_t>(bytes), PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
#ifdef MADV_HUGEPAGE
  constexpr int64_t kHugePage = int64_t{2} << 20;
  if (bytes >= 2 * kHugePage) madvise(memory, static_cast<size_t>(bytes), MADV_HUGEPAGE);
#endif
  return static_cast<std::byte*>(memory);
}

void unmap_pages(std::byte* memory, int64_t bytes) noexcept {
  munmap(memory, static_cast<size_t>(bytes));
}

void* allocate_aligned(size_t alignment, size_t bytes) noexcept {
  void* memory = nullptr;
  return posix_memalign(&memory, alignment, bytes) == 0 ? memory : nullptr;
}

}  // namespace pixlane::detail
