#include "datasets/classes.h"

#include <fmt/ranges.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "core/fail.h"
#include "core/text.h"

namespace pixlane::detail {
namespace {

/// Returns `name` in Unicode's composed form, or as it is if it is not UTF-8.
std::string composed(const std::string& name, int options = 0) {
  utf8proc_uint8_t* bytes = nullptr;
  // NOLINTBEGIN(clang-analyzer-optin.core.EnumCastOutOfRange): the options are bits.
  const utf8proc_ssize_t length =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(name.data()), std::ssize(name), &bytes,
                   static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE | options));
  // NOLINTEND(clang-analyzer-optin.core.EnumCastOutOfRange)
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(bytes, std::free);
  if (length == UTF8PROC_ERROR_NOMEM) throw std::bad_alloc();
  return length < 0 ? name : std::string(bytes, bytes + length);
}

/// Returns a name's words, without capitals, invisible characters or the punctuation of sentences.
/// Other signs stay, since "C", "C++" and "C#" are three classes.
std::vector<std::string> words_of(const std::string& name, std::string_view separators) {
  constexpr std::string_view kPunctuation = ".:!?'\"";
  const std::string folded = composed(name, UTF8PROC_CASEFOLD | UTF8PROC_COMPAT | UTF8PROC_IGNORE);
  std::vector<std::string> words;
  for (size_t begin = 0, end = 0; begin < folded.size(); begin = end + 1) {
    // The last character cannot separate two words, so "A-" keeps its sign.
    end = folded.find_first_of(separators, begin);
    if (end == std::string::npos || (end + 1 == folded.size() && folded[end] == '-')) {
      end = folded.size();
    }
    std::string word = folded.substr(begin, end - begin);
    word.erase(word.find_last_not_of(kPunctuation) + 1);
    word.erase(0, word.find_first_not_of("'\""));
    if (!word.empty()) words.push_back(std::move(word));
  }
  return words;
}

/// Throws if `likeness` gives the same words for two names.
template <class Likeness>
void refuse_twins(std::span<const std::string> names, const Likeness& likeness) {
  constexpr size_t kMostShown = 8;
  std::map<std::vector<std::string>, std::vector<std::string>> groups;
  for (const std::string& name : names) groups[likeness(name)].push_back(quote(name));
  std::vector<std::string> shown;
  for (const auto& [words, twins] : groups) {
    if (words.empty() || twins.size() == 1 || shown.size() == kMostShown) continue;
    shown.push_back(fmt::to_string(fmt::join(twins, " and ")));
  }
  if (shown.empty()) return;
  fail(
      "some labels look like one class in several spellings: {}; spell each class in one way, or "
      "if they do differ, name all the classes in the parameter 'classes'",
      fmt::join(shown, ", "));
}

void refuse_twins(std::span<const std::string> names) {
  // A cell may list several labels in any order. But "2 to 1" is not "1 to 2".
  refuse_twins(names, [](const std::string& name) {
    std::vector<std::string> words = words_of(name, " \t,;|");
    if (name.find_first_of("0123456789") == std::string::npos) std::ranges::sort(words);
    return words;
  });
  // "tabby_cat" is "tabby cat". But "left_to_right" is not "right_to_left", nor "-1" "1".
  refuse_twins(names, [](const std::string& name) {
    return words_of(name, name.find_first_of("0123456789") == std::string::npos ? " _-" : " _");
  });
}

}  // namespace

Classes::Classes(std::span<const std::string> found, std::span<const std::string> given) {
  // A class with one spelling keeps it, so that it sorts as it does in torchvision's ImageFolder.
  std::map<std::string, std::string> spellings;
  for (const std::string& name : found) {
    const auto [entry, is_new] = spellings.try_emplace(composed(name), name);
    if (!is_new) entry->second = entry->first;
  }
  for (const auto& [form, spelling] : spellings) names_.push_back(spelling);
  std::ranges::sort(names_);
  for (const std::string& name : found) {
    sorted_numbers_[name] =
        std::ranges::lower_bound(names_, spellings[composed(name)]) - names_.begin();
  }
  if (given.empty()) {
    refuse_twins(names_);
    return;
  }

  if (found.empty()) fail("classes is given, but the source has no names for labels");
  std::map<std::string, int64_t> places;
  for (int64_t place = 0; place < std::ssize(given); ++place) {
    places[composed(given[place])] = place;
  }
  for (const std::string& name : names_) {
    const auto place = places.find(composed(name));
    if (place == places.end()) {
      fail("the source has the class {}, which is not in classes", quote(name));
    }
    numbers_.push_back(place->second);
  }
  names_.assign(given.begin(), given.end());
}

std::optional<int64_t> Classes::number(const Label& label) const {
  const std::optional<int64_t> sorted = sorted_number(label);
  return sorted && !numbers_.empty() ? numbers_[*sorted] : sorted;
}

std::optional<int64_t> Classes::sorted_number(const Label& label) const {
  if (const auto* name = std::get_if<std::string_view>(&label)) {
    return sorted_numbers_.find(*name)->second;
  }
  const auto* number = std::get_if<int64_t>(&label);
  return number != nullptr ? std::optional(*number) : std::nullopt;
}

}  // namespace pixlane::detail
