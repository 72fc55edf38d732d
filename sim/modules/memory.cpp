#include "modules/memory.h"

#include <fmt/core.h>

#include <algorithm>

#include "modules/unit.h"

namespace pixlane::sim {

std::byte* Region::row(int64_t i) const { return memory->data() + offset + i * pitch; }

bool Region::overlaps(const Region& other) const {
  if (memory != other.memory || offset >= other.end() || other.offset >= end()) return false;
  for (int64_t mine = 0, theirs = 0; mine < rows && theirs < other.rows;) {
    const int64_t a = offset + mine * pitch;
    const int64_t b = other.offset + theirs * other.pitch;
    if (a < b + other.row_bytes && b < a + row_bytes) return true;
    ++(a < b ? mine : theirs);
  }
  return false;
}

std::byte* Memory::data() {
  if (bytes_.empty()) bytes_.assign(capacity_, std::byte{0xA5});
  return bytes_.data();
}

void Memory::evaluate(Cycle now) {
  for (const Unit* begun : users_) {
    if (begun->seen().start != now - 1) continue;
    for (const Unit* other : users_) {
      if (other == begun || !other->was_busy_in(now - 1)) continue;
      check_pair(*other, *begun, now - 1);
      check_pair(*begun, *other, now - 1);
    }
  }
}

void Memory::check_pair(const Unit& writer, const Unit& other, Cycle cycle) const {
  for (const Region& written : writer.last_begun().writes) {
    if (written.memory != this) continue;
    const auto meets = [&](const Region& region) { return written.overlaps(region); };
    const bool reads = std::ranges::any_of(other.last_begun().reads, meets);
    if (!reads && std::ranges::none_of(other.last_begun().writes, meets)) continue;
    throw Fault(
        other.name(), cycle,
        fmt::format("'{}' {} bytes of {}, from {} on, that the unfinished '{}' of {} writes",
                    other.last_begun().label, reads ? "reads" : "writes", name(), written.offset,
                    writer.last_begun().label, writer.name()));
  }
}

}  // namespace pixlane::sim
