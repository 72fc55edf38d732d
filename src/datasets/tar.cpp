#include "datasets/tar.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>
#include <unordered_map>

#include "core/fail.h"
#include "core/interrupt.h"
#include "core/numbers.h"
#include "core/text.h"

namespace pixlane::detail {
namespace {

constexpr int64_t kBlockBytes = 512;
constexpr int64_t kMostExtensionBytes = 1 << 20;

std::string_view until_zero(std::string_view field) { return field.substr(0, field.find('\0')); }

/// Octal digits; or, after a byte of 128, big-endian bytes.
std::optional<int64_t> number_in(std::string_view field) {
  if (field.front() != '\x80') {
    const std::string_view digits = trim(until_zero(field));
    uint64_t number = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number, 8);
    return end == digits.end() ? std::optional<int64_t>(number) : std::nullopt;
  }
  int64_t number = 0;
  for (const char byte : field.substr(1)) {
    if (number >= int64_t{1} << 54) return std::nullopt;
    number = number << 8 | static_cast<uint8_t>(byte);
  }
  return number;
}

/// The checksum is the sum of the bytes, with its own taken as spaces.
bool is_header(std::string_view block) {
  int64_t sum = 0;
  for (size_t i = 0; i < block.size(); ++i) {
    sum += i >= 148 && i < 156 ? ' ' : static_cast<uint8_t>(block[i]);
  }
  return number_in(block.substr(148, 8)) == sum;
}

/// What a header says. Those before it may overrule it.
struct Entry {
  std::optional<std::string> name;
  std::optional<std::string> link;
  std::optional<int64_t> bytes;
  bool is_sparse = false;

  /// Each record is "LENGTH key=value\n", and the length counts all of it.
  bool take_records(std::string_view records) {
    while (!until_zero(records).empty()) {
      const size_t space = records.find(' ');
      const auto length = parse_whole_text<size_t>(records.substr(0, space));
      if (space == std::string_view::npos || !length || *length > records.size() ||
          *length < space + 2) {
        return false;
      }
      const std::string_view record = records.substr(space + 1, *length - space - 2);
      if (record.starts_with("path=")) name = record.substr(5);
      if (record.starts_with("linkpath=")) link = record.substr(9);
      if (record.starts_with("size=")) {
        bytes = parse_whole_text<int64_t>(record.substr(5)).value_or(-1);
      }
      is_sparse |= record.starts_with("GNU.sparse.");
      records.remove_prefix(*length);
    }
    return true;
  }

  void take_header(std::string_view block) {
    if (!link) link = until_zero(block.substr(157, 100));
    if (name) return;
    const bool is_posix = until_zero(block.substr(257, 6)) == "ustar";
    const std::string_view prefix = is_posix ? until_zero(block.substr(345, 155)) : "";
    name =
        fmt::format("{}{}{}", prefix, prefix.empty() ? "" : "/", until_zero(block.substr(0, 100)));
  }
};

class Walk {
 public:
  Walk(ReadExtent read, FunctionRef<void(std::string_view, const Extent&)> visit)
      : read_(read), visit_(visit) {}

  /// Returns where the next header is.
  int64_t take(std::string_view block, int64_t at, int64_t archive_bytes) {
    const char type = block[156];
    if (type == '1' && !remembers_) recall(at, archive_bytes);
    const bool describes_next = type == 'x' || type == 'g' || type == 'L' || type == 'K';
    Extent contents{at + kBlockBytes, number_in(block.substr(124, 12)).value_or(-1)};
    if (!describes_next) contents.bytes = entry_.bytes.value_or(contents.bytes);
    if (!is_header(block) || contents.bytes < 0) {
      if (at == 0) {
        fail<DecodeError>("it is not a plain tar archive; if it is compressed, unpack it");
      }
      fail<DecodeError>("the tar archive is damaged at byte {}", at);
    }
    // Links, devices and folders have no contents, whatever size they give.
    if (type >= '1' && type <= '6') contents.bytes = 0;
    if (contents.bytes > archive_bytes - contents.offset) {
      fail<DecodeError>("the tar archive is truncated");
    }
    if (describes_next) {
      take_extension(type, contents);
    } else {
      entry_.take_header(block);
      take_file(type, std::exchange(entry_, {}), contents);
    }
    return contents.offset + round_up(contents.bytes, kBlockBytes);
  }

 private:
  /// Only a hard link needs the names before it, so they are gathered when the first is met.
  void recall(int64_t end, int64_t archive_bytes) {
    const auto ignore = [](std::string_view /*name*/, const Extent& /*contents*/) {};
    Walk earlier(read_, ignore);
    earlier.remembers_ = remembers_ = true;
    for (int64_t at = 0; at < end;) {
      InterruptScope::poll();
      const std::string block(as_text(read_({at, kBlockBytes})));
      at = earlier.take(block, at, archive_bytes);
    }
    files_ = std::move(earlier.files_);
  }

  void take_extension(char type, const Extent& contents) {
    if (contents.bytes > kMostExtensionBytes) {
      fail<LimitError>("a header in the tar archive has {} bytes; the limit is {}", contents.bytes,
                       kMostExtensionBytes);
    }
    const std::string_view text = as_text(read_(contents));
    if (type == 'L') entry_.name = until_zero(text);
    if (type == 'K') entry_.link = until_zero(text);
    if (type == 'x' && !entry_.take_records(text)) {
      fail<DecodeError>("the tar archive is damaged at byte {}", contents.offset);
    }
  }

  void take_file(char type, const Entry& entry, Extent contents) {
    const std::string name = entry.name.value_or("");
    if (type == 'S' || entry.is_sparse) {
      fail<DecodeError>("{} is stored sparsely; archive it without --sparse", quote(name));
    }
    if (type == '1') {
      const auto target = files_.find(entry.link.value_or(""));
      if (target == files_.end()) {
        fail<DecodeError>("{} is a link to a file that is not in the archive", quote(name));
      }
      contents = target->second;
    } else if (type == '2') {
      contents = {};  // An empty file, so that one named like an image fails aloud.
    } else if (type != '0' && type != '\0' && type != '7') {
      return;
    }
    if (remembers_) files_[name] = contents;
    visit_(name, contents);
  }

  ReadExtent read_;
  FunctionRef<void(std::string_view, const Extent&)> visit_;
  Entry entry_;
  bool remembers_ = false;
  std::unordered_map<std::string, Extent> files_;
};

bool is_zeros(std::string_view bytes) {
  return bytes.find_first_not_of('\0') == std::string_view::npos;
}

/// Zeros also stand where a header was lost, or where a download into a file of full size stopped.
void check_end(const Extent& rest, ReadExtent read) {
  constexpr int64_t kLongestEnd = 128
                                  << 10;  // Writers fill up their last record, of 10 kB as a rule.
  if (rest.bytes <= kLongestEnd && is_zeros(as_text(read(rest)))) return;
  fail<DecodeError>(
      "the tar archive ends at byte {}, but the file has {} more; it is damaged, unfinished, or "
      "several archives joined",
      rest.offset, rest.bytes);
}

}  // namespace

void walk_tar(int64_t archive_bytes, ReadExtent read,
              FunctionRef<void(std::string_view, const Extent&)> visit) {
  Walk walk(read, visit);
  for (int64_t at = 0;;) {
    InterruptScope::poll();
    // A whole archive ends in zeros. Without them, any number of files may be missing.
    if (archive_bytes - at < kBlockBytes) {
      fail<DecodeError>(
          "{}", at == 0 ? "it is too short for a tar archive" : "the tar archive is truncated");
    }
    const std::string block(as_text(read({at, kBlockBytes})));
    if (is_zeros(block)) {
      check_end({at, archive_bytes - at}, read);
      return;
    }
    at = walk.take(block, at, archive_bytes);
  }
}

}  // namespace pixlane::detail
