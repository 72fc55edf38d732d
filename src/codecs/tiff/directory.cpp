#include "codecs/tiff/directory.h"

#include <tiffio.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/numbers.h"

namespace pixlane::detail {
namespace {

static_assert(std::endian::native == std::endian::little);

/// libtiff too takes a greater count for a sign that the offset was wrong.
constexpr uint64_t kMostEntries = 4096;
/// Enough for the 15 entries of a stack's later pages, which so take one read each.
constexpr int64_t kFirstReadBytes = 192;

/// The size of a value, or of half of a rational. It is 0 for an unknown type.
int64_t part_size(TIFFDataType type) {
  return type == TIFF_RATIONAL || type == TIFF_SRATIONAL ? 4 : TIFFDataWidth(type);
}

uint64_t number_in(ByteSpan bytes, int64_t at, int64_t size, bool big_endian = false) {
  uint64_t value = 0;
  for (int64_t i = 0; i < size; ++i) {
    value = value << 8 | std::to_integer<uint64_t>(bytes[at + (big_endian ? i : size - 1 - i)]);
  }
  return value;
}

void append_number(std::vector<std::byte>& to, uint64_t value, int64_t size) {
  for (int64_t i = 0; i < size; ++i) to.push_back(static_cast<std::byte>(value >> (8 * i)));
}

std::vector<uint64_t> parts_of(const Tag& tag) {
  const int64_t size = part_size(tag.type);
  std::vector<uint64_t> parts(tag.bytes.size() / size);
  for (int64_t i = 0; i < std::ssize(parts); ++i) parts[i] = number_in(tag.bytes, i * size, size);
  return parts;
}

bool is_unsigned(TIFFDataType type) {
  return type == TIFF_BYTE || type == TIFF_SHORT || type == TIFF_LONG || type == TIFF_LONG8 ||
         type == TIFF_IFD || type == TIFF_IFD8;
}

}  // namespace

Tag Tag::of_integers(uint16_t number, TIFFDataType type, std::span<const uint64_t> values) {
  Tag tag{number, type};
  tag.bytes.reserve(values.size() * part_size(type));
  for (const uint64_t value : values) append_number(tag.bytes, value, part_size(type));
  return tag;
}

Tag Tag::of_integer(uint16_t number, TIFFDataType type, int64_t value, int64_t repeats) {
  return of_integers(number, type, std::vector<uint64_t>(repeats, value));
}

Tag Tag::of_reals(uint16_t number, std::span<const double> values) {
  return of_bytes(number, TIFF_DOUBLE, std::as_bytes(values));
}

Tag Tag::of_bytes(uint16_t number, TIFFDataType type, ByteSpan bytes) {
  return {number, type, {bytes.begin(), bytes.end()}};
}

Tag Tag::of_text(uint16_t number, std::string_view text) {
  Tag tag{number, TIFF_ASCII, std::vector<std::byte>(text.size() + 1)};
  std::ranges::copy(as_bytes(text), tag.bytes.begin());
  return tag;
}

int64_t weight_of(std::span<const Tag> tags) {
  constexpr int64_t kOverheadBytes = 2 * sizeof(Tag) + 32;
  int64_t bytes = 0;
  for (const Tag& tag : tags) {
    bytes += kOverheadBytes + std::ssize(tag.bytes) + weight_of(tag.children);
  }
  return bytes;
}

std::optional<TiffDirectory> TiffDirectory::first_of(const ByteSource& source) {
  std::array<std::byte, 16> header{};
  const int64_t length = source.read_at(0, header);
  const bool big_endian = number_in(header, 0, 2) == TIFF_BIGENDIAN;
  if (!big_endian && number_in(header, 0, 2) != TIFF_LITTLEENDIAN) return std::nullopt;
  const int64_t word = number_in(header, 2, 2, big_endian) == TIFF_VERSION_BIG ? 8 : 4;
  if (length < 2 * word) return std::nullopt;
  return TiffDirectory(source, big_endian, word)
      .other_at(number_in(header, word, word, big_endian));
}

std::optional<TiffDirectory> TiffDirectory::other_at(uint64_t offset) const {
  const auto size = static_cast<uint64_t>(source_->size());
  if (offset == 0 || offset >= size) return std::nullopt;
  std::vector<std::byte> stored(kFirstReadBytes);
  int64_t length = source_->read_at(static_cast<int64_t>(offset), stored);
  const auto number = [&](int64_t at, int64_t bytes) {
    return number_in(stored, at, bytes, big_endian_);
  };
  const int64_t start = word_ == 8 ? 8 : 2;
  const uint64_t count = number(0, start);
  if (count == 0 || count > kMostEntries) return std::nullopt;
  // An entry is a number, a type, a count, and the values or their offset.
  const int64_t step = 4 + 2 * word_;
  const int64_t end = start + static_cast<int64_t>(count) * step;
  if (length == kFirstReadBytes && end + word_ > length) {
    stored.resize(end + word_);
    length +=
        source_->read_at(static_cast<int64_t>(offset) + length, std::span(stored).subspan(length));
  }
  if (length < end) return std::nullopt;

  TiffDirectory found(*source_, big_endian_, word_);
  found.offset_ = offset;
  found.next_ = length < end + word_ ? 0 : number(end, word_);
  found.entries_.reserve(count);
  for (int64_t at = start; at < end; at += step) {
    const int64_t field = at + 4 + word_;
    const uint64_t type = number(at + 2, 2);
    Entry& entry = found.entries_.emplace_back(
        Entry{static_cast<uint16_t>(number(at, 2)),
              type <= TIFF_IFD8 ? static_cast<TIFFDataType>(type) : TIFF_NOTYPE,
              0,
              offset + field,
              {}});
    std::copy_n(&stored[field], word_, entry.field.begin());
    const uint64_t values = number(at + 4, word_);
    const uint64_t width = entry.type == TIFF_NOTYPE ? 0 : TIFFDataWidth(entry.type);
    if (width == 0 || values > size) continue;
    if (std::cmp_greater(values * width, word_)) entry.at = number(field, word_);
    if (entry.at <= size && values * width <= size - entry.at) {
      entry.count = static_cast<int64_t>(values);
    }
  }
  return found;
}

const TiffDirectory::Entry* TiffDirectory::find(uint16_t number) const {
  const auto found = std::ranges::find(entries_, number, &Entry::number);
  return found == entries_.end() || found->count == 0 ? nullptr : &*found;
}

std::vector<uint16_t> TiffDirectory::tag_numbers() const {
  std::vector<uint16_t> numbers(entries_.size());
  std::ranges::transform(entries_, numbers.begin(), &Entry::number);
  std::ranges::sort(numbers);
  // NOLINTNEXTLINE(modernize-use-ranges): Clang 14 cannot compile a subrange of libstdc++'s.
  numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
  return numbers;
}

int64_t TiffDirectory::count(uint16_t number) const {
  const Entry* entry = find(number);
  return entry != nullptr ? entry->count : 0;
}

std::optional<Tag> TiffDirectory::tag(uint16_t number, int64_t most_values) const {
  const Entry* entry = find(number);
  if (entry == nullptr) return std::nullopt;
  const int64_t width = TIFFDataWidth(entry->type);
  Tag found{number, entry->type,
            std::vector<std::byte>(std::min(entry->count, most_values) * width)};
  std::vector<std::byte>& bytes = found.bytes;
  if (entry->count * width <= word_) {
    std::copy_n(entry->field.begin(), bytes.size(), bytes.begin());
  } else if (source_->read_at(static_cast<int64_t>(entry->at), bytes) < std::ssize(bytes)) {
    return std::nullopt;
  }
  if (const int64_t size = part_size(entry->type); big_endian_ && size > 1) {
    for (auto at = bytes.begin(); at != bytes.end(); at += size) std::reverse(at, at + size);
  }
  return found;
}

std::vector<uint64_t> TiffDirectory::integers(uint16_t number, int64_t most_values) const {
  const std::optional<Tag> found = tag(number, most_values);
  return found && is_unsigned(found->type) ? parts_of(*found) : std::vector<uint64_t>{};
}

int64_t TiffDirectory::integer(uint16_t number, int64_t absent) const {
  const Entry* entry = find(number);
  if (entry == nullptr) return absent;
  // libtiff takes signed types too, and some writers use them.
  const int64_t size = part_size(entry->type);
  if (!is_unsigned(entry->type) && entry->type != TIFF_SSHORT && entry->type != TIFF_SLONG) {
    return absent;
  }
  uint64_t value = number_in(entry->field, 0, size, big_endian_);
  if (entry->count * size > word_) {
    const std::optional<Tag> first = tag(number, 1);
    if (!first) return absent;
    value = number_in(first->bytes, 0, size);
  }
  return static_cast<int64_t>(std::min<uint64_t>(value, UINT32_MAX));
}

std::vector<double> TiffDirectory::reals(uint16_t number) const {
  const std::optional<Tag> found = tag(number);
  if (!found) return {};
  const std::vector<uint64_t> parts = parts_of(*found);
  std::vector<double> values;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (found->type == TIFF_DOUBLE) {
      values.push_back(std::bit_cast<double>(parts[i]));
    } else if (found->type == TIFF_FLOAT) {
      values.push_back(std::bit_cast<float>(static_cast<uint32_t>(parts[i])));
    } else if (is_unsigned(found->type)) {
      values.push_back(static_cast<double>(parts[i]));
    } else if (found->type == TIFF_RATIONAL && i % 2 == 1) {
      values.push_back(
          parts[i] == 0 ? 0 : static_cast<double>(parts[i - 1]) / static_cast<double>(parts[i]));
    }
  }
  return values;
}

std::string TiffDirectory::text(uint16_t number, int64_t most_bytes) const {
  const std::optional<Tag> found = tag(number, most_bytes);
  const std::string_view all = found ? as_text(found->bytes) : "";
  return std::string(all.substr(0, all.find('\0')));
}

TiffDirectory::Patch TiffDirectory::patch(uint64_t at, uint64_t value, int64_t size) const {
  Patch made{at};
  append_number(made.bytes, value, size);
  if (big_endian_) std::ranges::reverse(made.bytes);
  return made;
}

TiffDirectory::Patch TiffDirectory::patch_of_tag(uint16_t number, uint64_t value) const {
  const Entry* entry = find(number);
  return entry != nullptr ? patch(entry->at, value, part_size(entry->type)) : Patch{};
}

TiffDirectory::Patch TiffDirectory::patch_to_come_first() const {
  return patch(word_, offset_, word_);
}

TiffDirectory::Patch TiffDirectory::patch_to_shorten(uint16_t number) const {
  const Entry* entry = find(number);
  if (entry == nullptr) return {};
  const int64_t start = (word_ == 8 ? 8 : 2) + (entry - entries_.data()) * (4 + 2 * word_);
  return patch(offset_ + start + 4, 1, word_);
}

StoredDirectory lay_out_directory(std::span<const Tag> tags, int64_t offset, bool is_big) {
  const int64_t word = is_big ? 8 : 4;
  std::vector<const Tag*> sorted;
  for (const Tag& tag : tags) sorted.push_back(&tag);
  std::ranges::sort(sorted, {}, &Tag::number);

  std::vector<std::byte> bytes;
  std::vector<std::byte> entries;
  bytes.reserve(weight_of(tags));
  const auto end = [&] { return offset + std::ssize(bytes); };
  for (const Tag* tag : sorted) {
    Tag changed;
    if (!tag->children.empty()) {
      const StoredDirectory inner = lay_out_directory(tag->children, end(), is_big);
      bytes.insert(bytes.end(), inner.bytes.begin(), inner.bytes.end());
      changed = Tag::of_integer(tag->number, is_big ? TIFF_IFD8 : TIFF_LONG, inner.entries_offset);
      tag = &changed;
    } else if (tag->type == TIFF_LONG8 && !is_big) {
      changed = Tag::of_integers(tag->number, TIFF_LONG, parts_of(*tag));
      tag = &changed;
    }
    append_number(entries, tag->number, 2);
    append_number(entries, tag->type, 2);
    append_number(entries, tag->bytes.size() / TIFFDataWidth(tag->type), word);
    const bool fits = std::ssize(tag->bytes) <= word;
    if (!fits) append_number(entries, end(), word);
    std::vector<std::byte>& to = fits ? entries : bytes;
    to.insert(to.end(), tag->bytes.begin(), tag->bytes.end());
    to.resize(round_up<int64_t>(std::ssize(to), fits ? 4 + 2 * word : 2));
  }
  const int64_t entries_offset = end();
  append_number(bytes, tags.size(), is_big ? 8 : 2);
  bytes.insert(bytes.end(), entries.begin(), entries.end());
  append_number(bytes, 0, word);
  return {std::move(bytes), entries_offset};
}

std::vector<std::byte> link_to(int64_t offset, bool is_big) {
  std::vector<std::byte> link;
  append_number(link, offset, is_big ? 8 : 4);
  return link;
}

std::vector<std::byte> tiff_header(int64_t first_directory, bool is_big) {
  std::vector<std::byte> header;
  append_number(header, TIFF_LITTLEENDIAN, 2);
  append_number(header, is_big ? TIFF_VERSION_BIG : TIFF_VERSION_CLASSIC, 2);
  if (is_big) append_number(header, 8, 4);  // The size of an offset.
  append_number(header, first_directory, is_big ? 8 : 4);
  return header;
}

}  // namespace pixlane::detail
