// Memory that comes straight from the kernel, and leaves the process when it is given back.
#pragma once

#include <cstddef>
#include <cstdint>

namespace pixlane::detail {

/// Returns null if the system refuses. Large blocks are advised to use huge pages.
std::byte* map_pages(int64_t bytes) noexcept;
void unmap_pages(std::byte* memory, int64_t bytes) noexcept;

/// As `std::aligned_alloc`, but the size need not be a multiple of the alignment.
void* allocate_aligned(size_t alignment, size_t bytes) noexcept;

}  // namespace pixlane::detail
