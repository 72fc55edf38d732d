#include "exec/decode_share.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/fail.h"
#include "core/numbers.h"
#include "core/text.h"
#include "device/device.h"

namespace pixlane::detail {
namespace {

using Seconds = std::chrono::duration<double>;

/// A measurement loses half its weight while so many further bytes are measured.
constexpr double kHalfLifeBytes = 16e6;
/// A longer batch is shared in rounds of so many samples, since few chunks can be under way at
/// once.
constexpr int64_t kRoundSamples = 256;

}  // namespace

DecodeSide decode_side(const Device& device) {
  const std::string_view side = environment_variable("PIXLANE_DECODE");
  if (side.empty()) return device.info().is_host_processor ? DecodeSide::kCpu : DecodeSide::kBoth;
  if (side == "cpu") return DecodeSide::kCpu;
  if (side != "device") fail("PIXLANE_DECODE is {}; it must be cpu or device", quote(side));
  return DecodeSide::kDevice;
}

DecodeRates& DecodeRates::of(const Device& device) {
  // Never destroyed: other threads may still be at work when the process ends.
  static auto* const all = new std::map<const Device*, DecodeRates>;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  return (*all)[&device];
}

void DecodeRates::note_device(double seconds, int64_t bytes) {
  device_.note(std::max(seconds - kLaunchSeconds, seconds / 10), bytes);
}

double DecodeRates::Rate::get() const {
  const std::scoped_lock lock(mutex_);
  return seconds_ / bytes_;
}

void DecodeRates::Rate::note(double seconds, int64_t bytes) {
  const double kept = std::exp2(-static_cast<double>(bytes) / kHalfLifeBytes);
  const std::scoped_lock lock(mutex_);
  seconds_ = kept * seconds_ + seconds;
  bytes_ = kept * bytes_ + static_cast<double>(bytes);
}

void DecodeRates::Rate::scale(double factor) {
  const std::scoped_lock lock(mutex_);
  seconds_ *= factor;
}

bool DecodeShare::suits_device(int64_t bytes, int64_t samples_left, Time now) {
  seen_bytes_ += bytes;
  const int64_t usual_bytes = seen_bytes_ / ++seen_files_;
  const int64_t left = (std::max<int64_t>(samples_left, 1) - 1) % kRoundSamples + 1;
  const auto turns = divide_up<int64_t>(left, threads_);
  const double on_cpu = rates_.on_cpu() * static_cast<double>(bytes + (turns - 1) * usual_bytes);
  const double on_device = std::max(Seconds(busy_until_ - now).count(), 0.0) +
                           DecodeRates::kLaunchSeconds +
                           rates_.on_device() * static_cast<double>(waiting_bytes_ + bytes);
  return on_device < on_cpu;
}

void DecodeShare::note_submitted(int64_t bytes, Time now) {
  waiting_bytes_ -= bytes;
  const Seconds taken(DecodeRates::kLaunchSeconds +
                      rates_.on_device() * static_cast<double>(bytes));
  busy_until_ = std::max(busy_until_, now) + std::chrono::duration_cast<Time::duration>(taken);
}

}  // namespace pixlane::detail
