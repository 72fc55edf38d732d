#include "support.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "core/numbers.h"
#include "core/text.h"
#include "core/views.h"
#include "stages/copy/copy.h"

namespace pixlane::test {

using namespace detail;

namespace {

constexpr std::byte kPattern{0xA5};

Strides strides_for(const Shape& shape, Arrangement arrangement, Dice& dice) {
  const int64_t size = size_of(shape.dtype);
  const int64_t padding = size * dice.between(1, 9);
  switch (arrangement) {
    case Arrangement::kContiguous: return Strides::contiguous(shape);
    case Arrangement::kPaddedRows: return {shape.row_bytes() + padding, shape.pixel_bytes(), size};
    case Arrangement::kUpsideDown: return {-shape.row_bytes(), shape.pixel_bytes(), size};
    case Arrangement::kPlanar:
      return {shape.width * size + padding, size, shape.height * (shape.width * size + padding)};
    default: break;
  }
  // The axes in any order, each forwards or backwards, with gaps that may spoil the alignment.
  std::array<int64_t, 3> strides{};
  const std::array<int64_t, 3> lengths{shape.height, shape.width, shape.channels};
  std::array<size_t, 3> order{2, 1, 0};
  if (dice.one_in(3)) std::swap(order[dice.between(0, 2)], order[dice.between(0, 2)]);
  int64_t step = size;
  for (const size_t axis : order) {
    step += dice.pick<int64_t>({0, 0, 0, size, 1});
    strides[axis] = dice.one_in(3) ? -step : step;
    step *= lengths[axis];
  }
  return {strides[0], strides[1], strides[2]};
}

}  // namespace

Shape Dice::shape(int64_t longest) {
  return {side(longest), side(longest), static_cast<int>(between(1, 4)),
          pick({DType::kUint8, DType::kUint8, DType::kUint8, DType::kUint16, DType::kFloat32})};
}

GuardedImage::GuardedImage(const Shape& shape, Arrangement arrangement, Dice& dice) {
  const Strides strides = strides_for(shape, arrangement, dice);
  int64_t before = 0;
  int64_t after = size_of(shape.dtype);
  for (const int64_t reach :
       {(shape.height - 1) * strides.row_bytes, (shape.width - 1) * strides.pixel_bytes,
        (shape.channels - 1) * strides.channel_bytes}) {
    (reach < 0 ? before : after) += std::abs(reach);
  }
  const int64_t page = sysconf(_SC_PAGESIZE);
  const size_t usable = round_up(before + after, page);
  void* memory = mmap(nullptr, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mapping_ = {static_cast<std::byte*>(memory), usable + 2 * page};
  usable_ = mapping_.subspan(page, usable);
  mprotect(usable_.data(), usable, PROT_READ | PROT_WRITE);
  std::ranges::fill(usable_, kPattern);
  view_ = {usable_.data() + (dice.one_in(3) ? before : usable - after), shape, strides};
  view_.byte_swapped = arrangement == Arrangement::kAnyStrides && dice.one_in(4);
}

GuardedImage::~GuardedImage() { munmap(mapping_.data(), mapping_.size()); }

bool GuardedImage::only_pixels_changed() const {
  Image blank(view_.shape);
  std::fill_n(blank.data(), blank.shape().bytes(), kPattern);
  copy(blank, view_);
  return std::ranges::count(usable_, kPattern) == std::ssize(usable_);
}

Image noise(const Shape& shape, Dice& dice) {
  Image image(shape);
  const bool extremes = dice.one_in(4);
  with_type(shape.dtype, [&]<class T>(T) {
    const std::span values(reinterpret_cast<T*>(image.data()), shape.bytes() / sizeof(T));
    for (T& value : values) {
      const int64_t level = extremes ? 65535 * dice.between(0, 1) : dice.between(0, 65535);
      value = static_cast<T>(level);
      if constexpr (std::is_same_v<T, float>) value /= 65535;
    }
  });
  return image;
}

Image image_of(const Shape& shape, const std::vector<uint8_t>& bytes) {
  Image image(shape);
  copy({bytes.data(), shape}, image.mutable_view());
  return image;
}

void copy(const ImageView& from, const MutableImageView& to) { copy_pixels_reference(from, to); }

std::vector<uint8_t> bytes_of(const ImageView& view) {
  Shape shape = view.shape;
  shape.layout = Layout::kHwc;
  std::vector<uint8_t> bytes(shape.bytes());
  copy(view, {bytes.data(), shape});
  return bytes;
}

testing::AssertionResult same_pixels(const ImageView& actual, const ImageView& expected) {
  if (!same_values(actual.shape, expected.shape)) {
    return testing::AssertionFailure()
           << describe(actual.shape) << " is not " << describe(expected.shape);
  }
  const auto got = bytes_of(actual);
  const auto wanted = bytes_of(expected);
  const auto [a, b] = std::ranges::mismatch(got, wanted);
  if (a == got.end()) return testing::AssertionSuccess();
  const int64_t pixel = (a - got.begin()) / actual.shape.pixel_bytes();
  return testing::AssertionFailure()
         << "row " << pixel / actual.shape.width << ", column " << pixel % actual.shape.width
         << " of " << describe(actual.shape) << " has " << int{*a} << ", not " << int{*b};
}

Image oracle(const Pipeline& pipeline, const Source& source) {
  const IsaScope scope(Isa::kReference);
  return pipeline(source, {.index = 0});
}

TemporaryFolder::TemporaryFolder() {
  std::string name = std::filesystem::temp_directory_path() / "pixlane-test-XXXXXX";
  path_ = mkdtemp(name.data());
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void TemporaryFolder::put(const std::string& name, const std::string& text) const {
  std::filesystem::create_directories((path_ / name).parent_path());
  std::ofstream(path_ / name) << text;
}

std::vector<std::filesystem::path> shared_files(const std::string& folder) {
  const std::string_view chosen = environment_variable("PIXLANE_TEST_DATA");
  const std::filesystem::path root = chosen.empty() ? PIXLANE_SOURCE_DIR "/../shared/data" : chosen;
  std::error_code absent;
  std::vector<std::filesystem::path> files(
      std::filesystem::directory_iterator(root / folder, absent), {});
  std::ranges::sort(files);
  return files;
}

}  // namespace pixlane::test
