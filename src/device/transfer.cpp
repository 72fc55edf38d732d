#include "device/transfer.h"

#include <algorithm>
#include <cstring>
#include <deque>

#include "core/buffer.h"
#include "core/interrupt.h"
#include "core/numbers.h"
#include "core/threads.h"
#include "device/device.h"

namespace pixlane::detail {
namespace {

/// The host fills or empties one pinned piece while the device moves another.
constexpr int64_t kPieceBytes = int64_t{16} << 20;
constexpr int64_t kBytesPerThread = int64_t{1} << 20;

void copy_on_host(const std::byte* from, std::byte* to, int64_t bytes, int threads) {
  parallel_for(divide_up(bytes, kBytesPerThread), threads, [&](int64_t part) {
    const int64_t at = part * kBytesPerThread;
    std::memcpy(to + at, from + at, std::min(kBytesPerThread, bytes - at));
  });
}

Address advanced(Address address, int64_t bytes) {
  address.offset += bytes;
  return address;
}

Event compute(std::vector<Memory> used, FunctionRef<void(Driver&)> enqueue) {
  Device& device = used.front()->device();
  return device.compute(std::move(used), enqueue);
}

void upload(const std::byte* from, const MutableImageView& to, int64_t bytes, int threads) {
  for (int64_t at = 0; at < bytes; at += kPieceBytes) {
    InterruptScope::poll();
    const int64_t size = std::min(kPieceBytes, bytes - at);
    const Memory piece = device_of(to)->allocate(size, true);
    copy_on_host(from + at, piece->data(), size, threads);
    compute({piece, to.memory->shared_from_this()}, [&](Driver& driver) {
      driver.upload(Stream::kCompute, piece->data(), advanced(address_of(to), at), size);
    });
  }
}

void download(const ImageView& from, std::byte* to, int64_t bytes, int threads) {
  Device& device = *device_of(from);
  std::deque<std::pair<Memory, Event>> under_way;
  for (int64_t asked = 0, taken = 0; taken < bytes;) {
    InterruptScope::poll();
    if (asked < bytes && under_way.size() < 2) {
      const int64_t size = std::min(kPieceBytes, bytes - asked);
      const Memory piece = device.allocate(size, true);
      under_way.emplace_back(piece,
                             compute({piece, from.memory->shared_from_this()}, [&](Driver& driver) {
                               driver.download(Stream::kCompute, advanced(address_of(from), asked),
                                               piece->data(), size);
                             }));
      asked += size;
      continue;
    }
    const auto& [piece, done] = under_way.front();
    const int64_t size = std::min(kPieceBytes, bytes - taken);
    device.wait(done);
    copy_on_host(piece->data(), to + taken, size, threads);
    under_way.pop_front();
    taken += size;
  }
}

}  // namespace

void copy_bytes(const ImageView& from, const MutableImageView& to, int64_t bytes, int threads) {
  if (bytes == 0) return;
  if (from.memory == nullptr) {
    to.memory == nullptr ? copy_on_host(from.data, to.data, bytes, threads)
                         : upload(from.data, to, bytes, threads);
  } else if (to.memory == nullptr) {
    download(from, to.data, bytes, threads);
  } else if (device_of(from) == device_of(to)) {
    compute({from.memory->shared_from_this(), to.memory->shared_from_this()}, [&](Driver& driver) {
      driver.copy(Stream::kCompute, address_of(from), address_of(to), bytes);
    });
  } else {
    const Buffer between(bytes);
    download(from, between.data(), bytes, threads);
    upload(between.data(), to, bytes, threads);
  }
}

void clear_bytes(const MutableImageView& at, int64_t bytes) {
  if (at.memory == nullptr) {
    std::fill_n(at.data, bytes, std::byte{0});
    return;
  }
  compute({at.memory->shared_from_this()},
          [&](Driver& driver) { driver.clear(Stream::kCompute, address_of(at), bytes); });
}

}  // namespace pixlane::detail
