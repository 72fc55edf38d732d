// What the C++ tests share: seeded inputs, guarded images, and ways to run steps.
#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "codecs/codec.h"
#include "core/isa.h"
#include "pixlane/pixlane.h"

namespace pixlane::test {

/// Returns a file that holds the image, whose channels are the usual ones.
inline std::vector<std::byte> encoded(const detail::Codec& codec, const ImageView& image,
                                      const WriteOptions& options = {}) {
  return codec.encode(image, {detail::Channels::usual(image.shape.channels)}, options);
}

class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  /// From `low` to `high`, both included.
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine_() % static_cast<uint64_t>(high - low + 1));
  }
  bool one_in(int64_t n) { return between(1, n) == 1; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }
  /// A side that is often tiny, often near a vector's width, and sometimes as long as `longest`.
  int64_t side(int64_t longest = 150) {
    return between(1, pick<int64_t>({3, 20, 40, 70, longest}));
  }
  Shape shape(int64_t longest = 150);

 private:
  std::mt19937_64 engine_;
};

enum class Arrangement : uint8_t { kContiguous, kPaddedRows, kUpsideDown, kPlanar, kAnyStrides };

/// An image in awkward memory. A page that faults touches one end of it, and the gaps between its
/// values hold a pattern.
class GuardedImage {
 public:
  GuardedImage(const Shape& shape, Arrangement arrangement, Dice& dice);
  GuardedImage(const Shape& shape, Dice& dice)
      : GuardedImage(shape, static_cast<Arrangement>(dice.between(0, 4)), dice) {}
  ~GuardedImage();
  GuardedImage(const GuardedImage&) = delete;
  GuardedImage& operator=(const GuardedImage&) = delete;

  [[nodiscard]] const MutableImageView& view() const { return view_; }
  /// All of its memory, as one row of bytes.
  [[nodiscard]] MutableImageView storage() const {
    return {usable_.data(), {1, std::ssize(usable_)}};
  }
  /// Destroys the pixels.
  [[nodiscard]] bool only_pixels_changed() const;

 private:
  std::span<std::byte> mapping_;
  std::span<std::byte> usable_;
  MutableImageView view_;
};

/// Noise, or else black and white, which drives filters to their limits.
Image noise(const Shape& shape, Dice& dice);
Image image_of(const Shape& shape, const std::vector<uint8_t>& bytes);
void copy(const ImageView& from, const MutableImageView& to);
/// The values in (row, column, channel) order.
std::vector<uint8_t> bytes_of(const ImageView& view);
testing::AssertionResult same_pixels(const ImageView& actual, const ImageView& expected);

class IsaScope {
 public:
  explicit IsaScope(detail::Isa isa) { detail::set_isa(isa); }
  ~IsaScope() { detail::set_isa(before_); }
  IsaScope(const IsaScope&) = delete;
  IsaScope& operator=(const IsaScope&) = delete;

 private:
  detail::Isa before_ = detail::active_isa();
};

/// The scalar references, unfused, on whole images.
Image oracle(const Pipeline& pipeline, const Source& source);

class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }
  /// Creates a file, and the folders that it needs.
  void put(const std::string& name, const std::string& text) const;

 private:
  std::filesystem::path path_;
};

/// The files in a folder of the shared test data, which is not part of the project; or none.
std::vector<std::filesystem::path> shared_files(const std::string& folder);

/// Whether `call` throws `Exception` with `part` in its message.
template <class Exception>
auto throws(const std::string& part) {
  return testing::ThrowsMessage<Exception>(testing::HasSubstr(part));
}

}  // namespace pixlane::test
