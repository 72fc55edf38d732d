// The inner loops of a scan that is decoded a symbol at a time (ITU-T T.81, annexes F and G). Like
// the lanes', they are compiled for each instruction set for the sake of its bit instructions.
//
// A gap's ones are no code, so a damaged MCU takes under 100 bits past one before it is found out.
#include <bit>
#include <cstring>

#include "codecs/jpeg/scan_reader.h"
#include "core/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codecs/jpeg/scan_reader_cpu.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pixlane::detail::jpeg::HWY_NAMESPACE {
namespace {

[[noreturn, gnu::cold, gnu::noinline]] void give_up() { throw Irregular(); }

class Bits {
 public:
  HWY_INLINE explicit Bits(const ScanReader& reader) : next_(&reader.data[reader.bit / 8]) {
    refill();
    drop(reader.bit % 8);
  }

  [[nodiscard]] HWY_INLINE int64_t place(const ScanReader& reader) const {
    return 8 * (next_ - reader.data.data()) - static_cast<int64_t>(count_);
  }
  /// Leaves at least 56.
  HWY_INLINE void refill() {
    bits_ |= big_endian_word(next_) >> count_;
    next_ += (63 - count_) / 8;
    count_ |= 56;
  }
  [[nodiscard]] HWY_INLINE uint64_t peek() const { return bits_; }
  HWY_INLINE void drop(uint64_t count) {
    bits_ <<= count;
    count_ -= count;
  }
  HWY_INLINE uint64_t take(uint64_t count) {
    const uint64_t taken = bits_ >> 1 >> (63 - count);
    drop(count);
    return taken;
  }
  /// Takes a code, and the value that follows it.
  HWY_INLINE int take_value(CodeTable::Entry entry) {
    const uint64_t rest = bits_ << entry.length;
    drop(entry.with_value);
    // A negative value's bits are those of its magnitude, inverted.
    const int64_t negative = ~static_cast<int64_t>(rest) >> 63;
    const auto magnitude = static_cast<int64_t>((rest ^ negative) >> 1 >> (63 - entry.size));
    return static_cast<int>((magnitude ^ negative) - negative);
  }

 private:
  const uint8_t* next_;
  uint64_t bits_ = 0;
  uint64_t count_ = 0;
};

/// The places of the set bits of a byte, lowest first, in a byte each.
constexpr auto kPlaces = [] {
  std::array<uint64_t, 256> places{};
  for (unsigned byte = 1; byte < places.size(); ++byte) {
    places[byte] = places[byte & (byte - 1)] << 8 | std::countr_zero(byte);
  }
  return places;
}();

/// Decodes one scan's blocks. It lives in registers, and `pause` puts its state back.
class Blocks {
 public:
  HWY_INLINE explicit Blocks(ScanReader& reader)
      : reader_(reader),
        bits_(reader),
        empty_blocks_(reader.empty_blocks),
        first_(HWY_MAX(reader.scan.first, 1)),
        last_(reader.scan.last),
        low_bit_(reader.scan.low_bit) {}

  HWY_INLINE void pause() {
    reader_.bit = bits_.place(reader_);
    reader_.empty_blocks = empty_blocks_;
  }

  /// Calls `read()` for one MCU, with what must come before and after it.
  template <class Read>
  HWY_INLINE void in_mcu(const Read& read) {
    if (reader_.until_restart == 0) [[unlikely]] {
      pause_for(&ScanReader::restart);
    }
    --reader_.until_restart;
    read();
    if (bits_.place(reader_) > reader_.safe_bit) [[unlikely]] {
      pause_for(&ScanReader::check_place);
    }
  }

  HWY_INLINE void read_whole(size_t part, int16_t* block) {
    uint64_t mask = 0;
    begin_dc(part, block);
    begin_ac(reader_.ac_codes[part], block, mask);
    if (empty_blocks_ > 0) give_up();  // Only a progressive scan has runs of blocks.
  }

  HWY_INLINE void begin_dc(size_t part, int16_t* block) {
    bits_.refill();
    const int sum = reader_.dc[part] += bits_.take_value(reader_.dc_codes[part].find(bits_.peek()));
    const int value = sum * (1 << low_bit_);
    block[0] = static_cast<int16_t>(value);
    if (value != block[0]) give_up();
  }

  HWY_INLINE void refine_dc(int16_t* block) {
    bits_.refill();
    block[0] = static_cast<int16_t>(block[0] | bits_.take(1) << low_bit_);
  }

  HWY_INLINE void begin_ac(const CodeTable& code, int16_t* block, uint64_t& mask) {
    if (empty_blocks_ > 0) {
      --empty_blocks_;
      return;
    }
    uint64_t found = 0;
    for (int64_t k = first_; k <= last_; ++k) {
      bits_.refill();
      const CodeTable::Entry entry = code.find(bits_.peek());
      if (ends_block(entry)) break;
      k += entry.run;
      if (k > last_ || entry.size + low_bit_ > kLargestAcSize + 1) give_up();
      block[k] = static_cast<int16_t>(bits_.take_value(entry) * (1 << low_bit_));
      found |= uint64_t{entry.size != 0} << k;
    }
    mask |= found;
  }

  /// A run counts only the coefficients that are still zero. Each of the others that it passes
  /// takes a refining bit, and those are gathered until the end of the block.
  HWY_INLINE void refine_ac(const CodeTable& code, int16_t* block, uint64_t& mask) {
    const uint64_t band = (~uint64_t{0} << first_) & (~uint64_t{0} >> (63 - last_));
    const uint64_t known = mask & band;
    uint64_t refinements = 0;
    int64_t untaken = __builtin_popcountll(known);
    if (empty_blocks_ > 0) {
      --empty_blocks_;
    } else {
      std::array<uint8_t, kBlockValues + 8> zeros;
      const int64_t zero_count = list_places(band & ~known, zeros.data());
      uint64_t found = 0;
      for (int64_t k = first_, z = 0; k <= last_; ++z) {
        bits_.refill();
        const CodeTable::Entry entry = code.find(bits_.peek());
        if (ends_block(entry)) break;
        z += entry.run;
        if (z >= zero_count || entry.size > 1) give_up();
        const int64_t place = zeros[z];
        block[place] = static_cast<int16_t>(bits_.take_value(entry) * (1 << low_bit_));
        found |= uint64_t{entry.size} << place;
        const int64_t passed = place - k - entry.run;
        append(refinements, passed);
        untaken -= passed;
        k = place + 1;
      }
      mask |= found;
    }
    if (known == 0) return;
    bits_.refill();
    append(refinements, untaken);
    // The first refining bit is the highest, and belongs to the lowest place.
    refinements <<= 64 - __builtin_popcountll(known);
    for (uint64_t left = known; left != 0; left &= left - 1, refinements <<= 1) {
      int16_t& value = block[__builtin_ctzll(left)];
      const int more = static_cast<int>(refinements >> 63) << low_bit_;
      const int negative = value >> 15;
      value = static_cast<int16_t>(value + (more ^ negative) - negative);
    }
  }

 private:
  HWY_INLINE void pause_for(void (ScanReader::*work)()) {
    pause();
    (reader_.*work)();
    bits_ = Bits(reader_);
    empty_blocks_ = reader_.empty_blocks;
  }

  /// If the symbol ends the block, takes it, with its count of further blocks that have nothing
  /// new.
  HWY_INLINE bool ends_block(CodeTable::Entry entry) {
    if (entry.size != 0 || entry.run == kSixteenZeros >> 4) return false;
    bits_.drop(entry.length);
    empty_blocks_ = (1 << entry.run) + static_cast<int64_t>(bits_.take(entry.run)) - 1;
    return true;
  }

  /// Takes up to 63 bits, when one symbol at most has been taken since the last refill.
  HWY_INLINE void append(uint64_t& word, int64_t count) {
    constexpr int64_t kAtOnce = 32;
    if (count > kAtOnce) [[unlikely]] {
      word = word << kAtOnce | bits_.take(kAtOnce);
      count -= kAtOnce;
      bits_.refill();
    }
    word = word << count | bits_.take(count);
  }

  /// Lists the places of the set bits, and returns their number. It writes 8 bytes more.
  HWY_INLINE static int64_t list_places(uint64_t bits, uint8_t* places) {
    int64_t count = 0;
#pragma GCC unroll 8
    for (uint64_t i = 0; i < 8; ++i) {
      const uint64_t byte = bits >> (8 * i) & 0xFF;
      const uint64_t listed = kPlaces[byte] + i * 0x0808080808080808;
      std::memcpy(places + count, &listed, sizeof(listed));
      count += __builtin_popcountll(byte);
    }
    return count;
  }

  ScanReader& reader_;
  Bits bits_;
  int64_t empty_blocks_;
  int64_t first_;  ///< Of the AC coefficients.
  int64_t last_;
  int low_bit_;
};

/// A scan of several components has the picture's MCUs.
template <class Read>
HWY_INLINE void for_each_in_mcus(const ScanReader& reader, const McuRows& rows, Blocks& blocks,
                                 const Read& read) {
  const Picture& picture = reader.picture;
  const int64_t mcu_blocks = picture.mcu_blocks();
  const int64_t end = rows.count * picture.mcus_across() * mcu_blocks;
  for (int64_t mcu = 0; mcu < end; mcu += mcu_blocks) {
    blocks.in_mcu([&]() HWY_ATTR {
      for (size_t part = 0; part < reader.scan.parts.size(); ++part) {
        const Component& component = picture.components[reader.scan.parts[part].component];
        for (int b = 0; b < component.mcu_blocks(); ++b) {
          read(part, mcu + component.first_block + b);
        }
      }
    });
  }
}

/// A scan of one component has its blocks in reading order, without those that only fill an MCU.
template <class Read>
HWY_INLINE void for_each_in_rows(const ScanReader& reader, const McuRows& rows, Blocks& blocks,
                                 const Read& read) {
  const Picture& picture = reader.picture;
  const Component& component = picture.components[reader.scan.parts[0].component];
  const int64_t mcu_blocks = picture.mcu_blocks();
  const auto width = divide_up<int64_t>(component.width, kBlockSide);
  const int64_t height =
      HWY_MIN(rows.count * component.down,
              divide_up<int64_t>(component.height, kBlockSide) - rows.top * component.down);
  for (int64_t y = 0; y < height; ++y) {
    const int64_t row = y / component.down * picture.mcus_across() * mcu_blocks +
                        component.first_block + y % component.down * component.across;
    for (int64_t x = 0; x < width; ++x) {
      blocks.in_mcu([&]() HWY_ATTR {
        read(0, row + component.mcu_of(x) * mcu_blocks + component.column_of(x));
      });
    }
  }
}

enum class Kind : uint8_t { kSequential, kBeginsDc, kRefinesDc, kBeginsAc, kRefinesAc };

template <Kind kKind>
HWY_NOINLINE HWY_FLATTEN void read_scan(ScanReader& reader, const McuRows rows) {
  Blocks blocks(reader);
  const CodeTable* const ac = reader.ac_codes.data();
  const auto read = [&](size_t part, int64_t index) HWY_ATTR {
    int16_t* const block = rows.values + index * kBlockValues;
    if constexpr (kKind == Kind::kSequential) blocks.read_whole(part, block);
    if constexpr (kKind == Kind::kBeginsDc) blocks.begin_dc(part, block);
    if constexpr (kKind == Kind::kRefinesDc) blocks.refine_dc(block);
    if constexpr (kKind == Kind::kBeginsAc) blocks.begin_ac(*ac, block, rows.masks[index]);
    if constexpr (kKind == Kind::kRefinesAc) blocks.refine_ac(*ac, block, rows.masks[index]);
  };
  if (kKind < Kind::kBeginsAc && reader.scan.parts.size() > 1) {
    for_each_in_mcus(reader, rows, blocks, read);
  } else {
    for_each_in_rows(reader, rows, blocks, read);
  }
  blocks.pause();
}

using ReadScan = void (*)(ScanReader&, McuRows);

ReadScan kernel_for(const Picture& picture, const Scan& scan) {
  if (!picture.is_progressive) return read_scan<Kind::kSequential>;
  if (scan.first > 0) {
    return scan.refines ? read_scan<Kind::kRefinesAc> : read_scan<Kind::kBeginsAc>;
  }
  return scan.refines ? read_scan<Kind::kRefinesDc> : read_scan<Kind::kBeginsDc>;
}

}  // namespace
}  // namespace pixlane::detail::jpeg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::detail::jpeg {

// NOLINTNEXTLINE(misc-const-correctness): the kernel changes it.
void read_rows(ScanReader& reader, const McuRows& rows) {
  PIXLANE_KERNEL(kernel_for)(reader.picture, reader.scan)(reader, rows);
}

}  // namespace pixlane::detail::jpeg
#endif
