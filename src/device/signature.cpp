#include "device/signature.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>

#include "core/fail.h"
#include "core/text.h"

namespace pixlane::detail {
namespace {

using Tokens = std::vector<std::string_view>;

constexpr int kMostAliasDepth = 8;
constexpr size_t kMostParameters = 64;

constexpr auto kTypes = std::to_array<ValueType>({
    {"uint8_t", 1, false, false, DType::kUint8},
    {"uint16_t", 2, false, false, DType::kUint16},
    {"int32_t", 4, false, true, DType::kInt32},
    {"int", 4, false, true, DType::kInt32},
    {"uint32_t", 4, false, false, DType::kUint32},
    {"unsigned", 4, false, false, DType::kUint32},
    {"unsigned int", 4, false, false, DType::kUint32},
    {"int64_t", 8, false, true, DType::kInt64},
    {"uint64_t", 8, false, false, std::nullopt},
    {"float", 4, true, true, DType::kFloat32},
    {"double", 8, true, true, DType::kFloat64},
});

bool is_of_a_word(char c) {
  return c == '_' || (c >= '0' && c <= '9') || ((c | ' ') >= 'a' && (c | ' ') <= 'z');
}

/// Words and single marks, without comments. Each directive ends in "\n".
Tokens tokens_of(std::string_view text) {
  Tokens tokens;
  bool in_directive = false;
  while (!text.empty()) {
    size_t length = 1;
    if (text.starts_with("//")) {
      length = text.find('\n');
    } else if (text.starts_with("/*")) {
      length = std::min(text.find("*/", 2), text.size()) + 2;
    } else if (is_of_a_word(text.front())) {
      length = std::ranges::find_if_not(text, is_of_a_word) - text.begin();
      tokens.push_back(text.substr(0, length));
    } else if (text.front() == '\n' ? in_directive : text.front() > ' ') {
      in_directive = text.front() == '#' || (in_directive && text.front() != '\n');
      tokens.push_back(text.substr(0, 1));
    }
    text.remove_prefix(std::min(length, text.size()));
  }
  return tokens;
}

class Reader {
 public:
  Reader(std::string_view source, const std::map<std::string, std::string>& defines)
      : tokens_(tokens_of(source)) {
    for (auto at = tokens_.begin(); at != tokens_.end(); ++at) {
      const bool is_macro = *at == "define" && at != tokens_.begin() && at[-1] == "#";
      if (!is_macro && *at != "typedef") continue;
      const auto end =
          std::find(at, at + std::min<int64_t>(tokens_.end() - at, 8), is_macro ? "\n" : ";");
      if (end - at < 3) continue;
      if (is_macro) {
        aliases_[at[1]].emplace(at + 2, end);
      } else {
        aliases_[end[-1]].emplace(at + 1, end - 1);
      }
    }
    for (const auto& [name, value] : defines) {
      if (aliases_.contains(name) && !is_tested(name)) {
        fail("{} is in defines and in the source; remove one, or put the source's under #ifndef",
             name);
      }
      aliases_[name] = {tokens_of(value)};
    }
  }

  /// What is between the brackets of its declaration.
  [[nodiscard]] Tokens declaration_of(std::string_view kernel) const {
    std::set<Tokens> found;
    Tokens names;
    for (auto at = tokens_.begin(); tokens_.end() - at > 2; ++at) {
      if (*at != "KERNEL") continue;
      if (at[1] == "void") fail("write `KERNEL {}(...)`, without `void`", at[2]);
      if (at[2] != "(") continue;
      names.push_back(at[1]);
      if (at[1] == kernel && found.size() < 2) {
        found.emplace(at + 3, std::find(at, tokens_.end(), ")"));
      }
    }
    if (names.empty()) fail("it has no kernel; one starts `KERNEL {}(...)`", kernel);
    if (found.empty()) fail("it has no kernel {}; {}", quote(kernel), suggest(kernel, names));
    if (found.size() > 1) fail("{} is declared twice, with different parameters", kernel);
    return *found.begin();
  }

  [[nodiscard]] KernelParameter parameter_of(std::span<const std::string_view> words) const {
    const std::string typed = fmt::format("{}", fmt::join(words, " "));
    if (words.size() < 2 || !is_identifier(words.back())) {
      fail("the parameter {} must be a type and a name, as in `GLOBAL float* out`", quote(typed));
    }
    KernelParameter parameter{std::string(words.back())};
    Tokens type;
    bool is_global = false;
    for (const std::string_view word : expanded(words.first(words.size() - 1))) {
      if (word == "*" && !parameter.is_array) {
        parameter.is_array = true;
      } else if (word == "const") {
        parameter.is_const |= !parameter.is_array;
      } else if (word == "GLOBAL") {
        is_global = true;
      } else if (word != "RESTRICT" && word != "volatile") {
        type.push_back(word);
      }
    }
    parameter.type =
        std::ranges::find(kTypes, fmt::format("{}", fmt::join(type, " ")), &ValueType::name);
    if (parameter.is_array && !is_global) {
      fail("the parameter {} must be a GLOBAL pointer", quote(typed));
    }
    if (parameter.type == kTypes.end() || is_global != parameter.is_array ||
        (parameter.is_array ? !parameter.type->dtype : parameter.type->bytes < 4)) {
      fail(
          "the parameter {} cannot be passed; it must be int32_t, uint32_t, int64_t, uint64_t, "
          "float or double, or a GLOBAL pointer to uint8_t, uint16_t or one of those but uint64_t",
          quote(typed));
    }
    return parameter;
  }

 private:
  [[nodiscard]] bool is_tested(std::string_view macro) const {
    return std::ranges::any_of(
        std::array<Tokens, 4>{
            {{"ifndef", macro}, {"ifdef", macro}, {"defined", macro}, {"defined", "(", macro}}},
        [&](const Tokens& test) {
          // NOLINTNEXTLINE(modernize-use-ranges): Clang 14 cannot compile libstdc++'s subrange.
          return std::search(tokens_.begin(), tokens_.end(), test.begin(), test.end()) !=
                 tokens_.end();
        });
  }

  [[nodiscard]] Tokens expanded(std::span<const std::string_view> words) const {
    Tokens result(words.begin(), words.end());
    for (int depth = 0; depth < kMostAliasDepth && result.size() < 64; ++depth) {
      Tokens next;
      for (const std::string_view word : result) {
        const auto alias = aliases_.find(word);
        // Source that is shared with the host may define the dialect's own words for that.
        const bool is_own =
            word == "GLOBAL" || word == "RESTRICT" ||
            (word.ends_with("_t") && std::ranges::count(kTypes, word, &ValueType::name) > 0);
        if (alias == aliases_.end() || is_own) {
          next.push_back(word);
          continue;
        }
        if (alias->second.size() > 1) {
          fail("the type {} is defined in more than one way; remove those, and give it in defines",
               quote(word));
        }
        next.insert(next.end(), alias->second.begin()->begin(), alias->second.begin()->end());
      }
      result = std::move(next);
    }
    return result;
  }

  Tokens tokens_;
  std::map<std::string_view, std::set<Tokens>> aliases_;
};

}  // namespace

bool is_identifier(std::string_view text) {
  return !text.empty() && text.front() > '9' && std::ranges::all_of(text, is_of_a_word);
}

std::vector<KernelParameter> parameters_of(std::string_view source, std::string_view kernel,
                                           const std::map<std::string, std::string>& defines) {
  const Reader reader(source, defines);
  const Tokens all = reader.declaration_of(kernel);
  std::vector<KernelParameter> parameters;
  if (all.empty() || all == Tokens{"void"}) return parameters;
  for (auto first = all.begin();; ++first) {
    const auto end = std::find(first, all.end(), ",");
    parameters.push_back(reader.parameter_of({first, end}));
    if (parameters.size() > kMostParameters) {
      fail<LimitError>("{} has more than {} parameters, which is the limit", kernel,
                       kMostParameters);
    }
    first = end;
    if (first == all.end()) return parameters;
  }
}

}  // namespace pixlane::detail
