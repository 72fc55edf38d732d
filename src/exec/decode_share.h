// Which of a batch's JPEG files the device decodes, and which the CPU.
//
// The device gets files first, because that takes the host little time. Once it has as much work as
// the CPU would need for all the rest, its chunk is sent off and the CPU decodes while it works.
#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>

namespace pixlane::detail {

class Device;

enum class DecodeSide : uint8_t { kBoth, kCpu, kDevice };

/// Reads PIXLANE_DECODE, and throws if that is not valid. Without it, a device that is the host's
/// own processor decodes nothing.
DecodeSide decode_side(const Device& device);

/// The seconds that a stored byte has lately taken on each side. Any thread may use it.
class DecodeRates {
 public:
  /// A guess at how long a device takes over the launches for even one small file.
  static constexpr double kLaunchSeconds = 3e-4;

  /// The rates last as long as the process.
  static DecodeRates& of(const Device& device);

  [[nodiscard]] double on_cpu() const { return cpu_.get(); }
  [[nodiscard]] double on_device() const { return device_.get(); }
  /// For one thread's decoding of one file.
  void note_cpu(double seconds, int64_t bytes) { cpu_.note(seconds, bytes); }
  /// For all the kernels of a chunk, and the bytes of the files that they did not send back.
  void note_device(double seconds, int64_t bytes);
  /// Makes the device seem a little quicker. One that was busy is then tried again in the end.
  void note_unused_device() { device_.scale(0.9); }

 private:
  class Rate {
   public:
    explicit Rate(double guess) : seconds_(guess * kGuessedBytes) {}
    [[nodiscard]] double get() const;
    void note(double seconds, int64_t bytes);
    void scale(double factor);

   private:
    static constexpr double kGuessedBytes = 1e4;
    mutable std::mutex mutex_;
    double seconds_;
    double bytes_ = kGuessedBytes;
  };

  Rate cpu_{5e-9};
  Rate device_{1e-10};
};

/// One batch's choices. One thread at a time may use it.
class DecodeShare {
 public:
  using Time = std::chrono::steady_clock::time_point;

  /// `threads` is how many take samples.
  DecodeShare(const DecodeRates& rates, int threads) : rates_(rates), threads_(threads) {}

  /// Whether the batch ends sooner if the device decodes this file. `samples_left` counts it.
  bool suits_device(int64_t bytes, int64_t samples_left, Time now);
  /// Records that files of so many bytes have been put in a chunk, or that such a chunk has left.
  void note_added(int64_t bytes) { waiting_bytes_ += bytes; }
  void note_submitted(int64_t bytes, Time now);

 private:
  const DecodeRates& rates_;
  int threads_;
  int64_t seen_files_ = 0;
  int64_t seen_bytes_ = 0;
  int64_t waiting_bytes_ = 0;
  Time busy_until_;
};

}  // namespace pixlane::detail
