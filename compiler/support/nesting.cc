#include "compiler/support/nesting.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>

#include <algorithm>
#include <string>

#include "compiler/support/status.h"

namespace tangram {
namespace {

// JAX spells a stack of calls as a chain of aliases, with two brackets for each.
constexpr size_t kMaxAliasDepth = 2000;
constexpr size_t kAliasAllowance = 1 << 20;

bool is_in_word(char c) {
  return absl::ascii_isalnum(c) || c == '_' || c == '$' || c == '.' || c == '-';
}

class Scanner {
 public:
  explicit Scanner(std::string_view text)
      : rest_(text), max_alias_bytes_(text.size() + kAliasAllowance) {}

  absl::Status scan() {
    while (!rest_.empty()) {
      const std::string_view token = next_token();
      if (token == "affine_map" || token == "affine_set")  // Its terms nest without brackets.
        return error("{} has no place in a graph", token);
      if (token[0] == '#' || token[0] == '!') meet_alias(token);
      if (const size_t kind = kOpening.find(token[0]); kind != std::string_view::npos)
        awaited_ += kClosing[kind];
      if (awaited_.size() > kMaxNesting)
        return error("brackets nest more than {} deep", kMaxNesting);
      TG_RETURN_IF_ERROR(extend_definition({awaited_.size(), token.size()}));
      if (!awaited_.ends_with(token[0])) continue;
      awaited_.pop_back();
      if (awaited_.empty() && next_character() != '-' && next_character() != ':') defined_ = {};
    }
    return absl::OkStatus();
  }

 private:
  static constexpr std::string_view kOpening = "([{<";
  static constexpr std::string_view kClosing = ")]}>";

  // Of an alias, with those in it written out.
  struct Measure {
    size_t depth = 0;
    size_t bytes = 0;
  };

  // A string, a comment, an arrow, a word or else one character.
  std::string_view next_token() {
    size_t length = 1;
    if (rest_[0] == '"') {
      while (length < rest_.size() && rest_[length] != '"' && rest_[length] != '\n')
        length += rest_[length] == '\\' ? 2 : 1;
      ++length;
    } else if (rest_.starts_with("//")) {
      length = rest_.find_first_of("\r\n");
    } else if (rest_.starts_with("->")) {
      length = 2;
    } else if (absl::ascii_isalpha(rest_[0]) ||
               std::string_view("#!%@^_").find(rest_[0]) != std::string_view::npos) {
      while (length < rest_.size() && is_in_word(rest_[length])) ++length;
    }
    const std::string_view token = rest_.substr(0, length);
    rest_.remove_prefix(token.size());
    return token;
  }

  char next_character() {
    for (rest_ = absl::StripLeadingAsciiWhitespace(rest_); rest_.starts_with("//");
         rest_ = absl::StripLeadingAsciiWhitespace(rest_))
      next_token();
    return rest_.empty() ? '\0' : rest_[0];
  }

  void meet_alias(std::string_view name) {
    if (awaited_.empty() && next_character() == '=') {
      defined_ = name;
    } else if (!defined_.empty()) {
      const Measure inner = aliases_[name];
      Measure& outer = aliases_[defined_];
      outer = {std::max(outer.depth, awaited_.size() + inner.depth), outer.bytes + inner.bytes};
    }
  }

  absl::Status extend_definition(Measure added) {
    if (defined_.empty()) return absl::OkStatus();
    Measure& measure = aliases_[defined_];
    measure = {std::max(measure.depth, added.depth), measure.bytes + added.bytes};
    if (measure.depth > kMaxAliasDepth)
      return error("the alias {} nests more than {} deep", defined_, kMaxAliasDepth);
    if (measure.bytes > max_alias_bytes_)
      return error("the alias {} stands for far more text than the file has", defined_);
    return absl::OkStatus();
  }

  std::string_view rest_;
  size_t max_alias_bytes_;
  std::string awaited_;       // The closing brackets.
  std::string_view defined_;  // The alias whose definition is open.
  absl::flat_hash_map<std::string_view, Measure> aliases_;
};

}  // namespace

absl::Status check_nesting(std::string_view text) { return Scanner(text).scan(); }

}  // namespace tangram
