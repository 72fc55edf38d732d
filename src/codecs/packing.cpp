#include "codecs/packing.h"

#include <algorithm>
#include <bit>

#include "core/fail.h"
#include "core/interrupt.h"
#include "core/numbers.h"
#include "core/text.h"

namespace pixlane::detail {

bool is_bilevel(const WriteOptions& options) {
  if (!is_halftone(options)) return false;
  Inks inks = inks_of(options);
  std::ranges::sort(inks.words);
  return inks.words == std::vector{0, 0xFFFFFF};
}

int bits_for(const Inks& inks) {
  return static_cast<int>(std::bit_ceil<unsigned>(std::bit_width(inks.words.size() - 1)));
}

Packer::Packer(const Shape& shape, const Inks& inks, BitOrder order, std::string_view objection)
    : shape_(shape), bits_(bits_for(inks)), order_(order), objection_(objection) {
  if (shape.dtype != DType::kUint8 || shape.channels % 2 == 0) {
    fail("the image is {}, but a halftone is uint8, gray or RGB", describe(shape));
  }
  words_.fill(-1);
  numbers_.fill(-1);
  for (size_t number = inks.words.size(); number-- > 0;) {
    const int32_t word = inks.words[number];
    if (shape.channels == 1 && word != (word & 255) * 0x010101) continue;
    const size_t slot = shape.channels == 1 ? word & 255 : slot_of(word);
    words_[slot] = word;
    numbers_[slot] = static_cast<int32_t>(number);
  }
}

int64_t Packer::row_bytes() const { return divide_up<int64_t>(shape_.width * bits_, 8); }

size_t Packer::slot_of(int32_t word) const {
  size_t slot = static_cast<uint32_t>(word) * 0x9E3779B1U >> 22;
  while (words_[slot] != word && words_[slot] >= 0) slot = (slot + 1) % kSlots;
  return slot;
}

template <int kBits, class NumberAt>
void Packer::pack_numbers(const NumberAt& number_at, std::byte* to) const {
  constexpr int kPixels = 8 / kBits;
  const bool is_msb_first = order_ == BitOrder::kMsbFirst;
  const auto byte_at = [&](int64_t x, int64_t count) {
    int byte = 0;
    for (int i = 0; i < count; ++i) {
      byte |= number_at(x + i) << kBits * (is_msb_first ? kPixels - 1 - i : i);
    }
    return static_cast<std::byte>(byte);
  };
  const int64_t width = shape_.width;
  int64_t x = 0;
  for (; x + kPixels <= width; x += kPixels) *to++ = byte_at(x, kPixels);
  if (x < width) *to = byte_at(x, width - x);
}

void Packer::pack(const std::byte* row, std::byte* to) const {
  InterruptScope::poll();
  const auto* const values = reinterpret_cast<const uint8_t*>(row);
  const auto pack_with = [&](const auto& number_at) {
    if (bits_ == 1) pack_numbers<1>(number_at, to);
    if (bits_ == 2) pack_numbers<2>(number_at, to);
    if (bits_ == 4) pack_numbers<4>(number_at, to);
    if (bits_ == 8) pack_numbers<8>(number_at, to);
  };
  if (shape_.channels == 1) {
    pack_with([&](int64_t x) {
      const int32_t number = numbers_[values[x]];
      if (number < 0) fail("the image has the value {}, but {}", values[x], objection_);
      return number;
    });
    return;
  }
  pack_with([&](int64_t x) {
    const uint8_t* const rgb = values + 3 * x;
    const int32_t number = numbers_[slot_of(rgb[0] | rgb[1] << 8 | rgb[2] << 16)];
    if (number < 0) {
      fail("the image has the colour ({}, {}, {}), but {}", rgb[0], rgb[1], rgb[2], objection_);
    }
    return number;
  });
}

bool is_raw(const std::filesystem::path& path) {
  const std::string extension = lower_case(path.extension().native());
  return extension == ".raw" || extension == ".bin";
}

std::vector<std::byte> encode_raw(const ImageView& image, const Metadata& /*metadata*/,
                                  const WriteOptions& options) {
  Inks inks = inks_of(options);
  if (options.palette.entries.empty() && options.polarity != Polarity::kWhiteIsOne) {
    std::ranges::reverse(inks.words);
  }
  const Packer packer(image.shape, inks, options.bit_order.value_or(BitOrder::kMsbFirst));
  std::vector<std::byte> bytes(packer.row_bytes() * image.shape.height);
  for (int64_t y = 0; y < image.shape.height; ++y) {
    packer.pack(image.at(y), &bytes[y * packer.row_bytes()]);
  }
  return bytes;
}

}  // namespace pixlane::detail
