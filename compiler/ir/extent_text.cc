// How extents are spelled, and read.

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>

#include "compiler/ir/formula.h"
#include "compiler/support/status.h"

namespace tangram::ir {
namespace {

using Parsed = std::optional<Extent>;

bool is_word_character(char c) { return absl::ascii_isalnum(c) || c == '_'; }

std::string spell_multiple(const ExtentTerm& term, int64_t multiple) {
  std::vector<std::string> parts;
  for (const Extent& alternative : term.alternatives) {
    Formula scaled = formula_of(alternative);
    // One that is too large to scale is no tensor's extent.
    const auto scale = [&](int64_t& number) { __builtin_mul_overflow(number, multiple, &number); };
    for (ExtentTerm& own : scaled.terms) scale(own.coefficient);
    scale(scaled.constant);
    parts.push_back(spell(scaled));
  }
  if (!parts.empty()) return fmt::format("min({})", fmt::join(parts, ", "));
  if (multiple != 1) parts.push_back(std::to_string(multiple));
  for (const ExtentFactor& factor : term.factors) parts.push_back(factor.spelling);
  return fmt::format("{}", fmt::join(parts, "*"));
}

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  Parsed whole() {
    const Parsed extent = sum(0);
    return absl::StripAsciiWhitespace(rest_).empty() ? extent : std::nullopt;
  }

 private:
  bool take(std::string_view token) {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    return absl::ConsumePrefix(&rest_, token);
  }

  std::string_view take_word() {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    const std::string_view word(rest_.begin(), std::ranges::find_if_not(rest_, is_word_character));
    rest_.remove_prefix(word.size());
    return word;
  }

  Parsed sum(int depth) {
    if (depth > 3 * kMaxFormulaDepth) return std::nullopt;
    Parsed total = product(depth);
    while (total) {
      const bool adds = take("+");
      if (!adds && !take("-")) break;
      const Parsed next = product(depth);
      if (!next) return std::nullopt;
      total = adds ? total->plus(*next) : total->minus(*next);
    }
    return total;
  }

  Parsed product(int depth) {
    Parsed total = factor(depth);
    while (total) {
      const bool multiplies = take("*");
      if (!multiplies && !take("/")) break;
      const Parsed next = factor(depth);
      if (!next || (!multiplies && !next->is_static())) return std::nullopt;
      total = multiplies ? total->times(*next) : total->divided_by(next->size());
    }
    return total;
  }

  Parsed factor(int depth) {
    if (take("(")) return closed(sum(depth + 1));
    if (take("floor(")) {
      const Parsed quotient = closed(sum(depth + 1));
      return quotient ? quotient->floor_divided_by(1) : std::nullopt;
    }
    if (take("min(")) {
      std::vector<Extent> alternatives;
      do {
        const Parsed next = sum(depth + 1);
        if (!next) return std::nullopt;
        alternatives.push_back(*next);
      } while (take(","));
      return closed(least_of(alternatives));
    }
    const bool is_count = take("#");
    const std::string_view word = take_word();
    if (int64_t number = 0; absl::SimpleAtoi(word, &number))
      return is_count ? Extent::count(number) : number;
    const absl::StatusOr<Extent> name = Extent::symbolic(word);
    return name.ok() && !is_count ? Parsed(*name) : std::nullopt;
  }

  Parsed closed(const Parsed& inner) { return take(")") ? inner : std::nullopt; }

  std::string_view rest_;
};

Extent named(std::string name) { return Extent(Formula{{{{}, {{std::move(name)}}}}}); }

}  // namespace

std::string spell(const Formula& formula) {
  std::vector<std::string> added;
  std::vector<std::string> subtracted;
  for (const ExtentTerm& term : formula.terms) {
    (term.coefficient > 0 ? added : subtracted)
        .push_back(spell_multiple(term, std::abs(term.coefficient)));
  }
  if (formula.constant > 0 || added.empty())
    added.push_back(std::to_string(std::max<int64_t>(formula.constant, 0)));
  if (formula.constant < 0) subtracted.push_back(std::to_string(formula.constant).substr(1));
  std::string text = fmt::format("{}", fmt::join(added, " + "));
  for (const std::string& part : subtracted) text += " - " + part;
  if (formula.denominator == 1) return text;
  if (added.size() + subtracted.size() > 1) text = "(" + text + ")";
  return fmt::format("{}/{}", text, formula.denominator);
}

std::string format_as(const Extent& extent) {
  return extent.is_static() ? std::to_string(extent.size()) : extent.formula().spelling;
}

absl::StatusOr<Extent> Extent::symbolic(std::string_view name) {
  if (!name.empty() && !absl::ascii_isdigit(name[0]) &&
      std::ranges::all_of(name, is_word_character))
    return named(std::string(name));
  return error("`{}` cannot name an extent: use ASCII letters, digits and _, and no digit first",
               name);
}

Extent Extent::count(int64_t number) { return named(fmt::format("#{}", number)); }

absl::StatusOr<Extent> Extent::parse(std::string_view text) {
  const Parsed extent = Parser(text).whole();
  if (!extent) {
    return error(
        "`{}` is no extent; those look like batch, 2*batch, n - 1, min(rows, 3) and min(#1, 8)",
        text);
  }
  if (!has_capacity(*extent)) return error("the extent {} needs a bound, as in min(#1, 8)", text);
  return *extent;
}

}  // namespace tangram::ir
