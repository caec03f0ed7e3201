#include "compiler/ir/extent.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>

#include "compiler/support/status.h"

namespace tangram::ir {
namespace {

// Products multiply the number of terms.
constexpr size_t kMaxTerms = 256;
constexpr size_t kMaxFactors = 64;

bool is_word(std::string_view text) {
  return !text.empty() && !absl::ascii_isdigit(text[0]) &&
         std::ranges::all_of(text, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
}

std::optional<Extent> parse_factor(std::string_view text) {
  if (is_word(text)) return *Extent::symbolic(text);
  const bool is_count = absl::ConsumePrefix(&text, "#");
  int64_t number = 0;
  if (!absl::SimpleAtoi(text, &number) || number < 0) return std::nullopt;
  return is_count ? Extent::count(number) : number;
}

}  // namespace

absl::StatusOr<Extent> Extent::symbolic(std::string_view name) {
  if (is_word(name)) return least_of({{{std::string(name)}, 1}});
  return error("`{}` cannot name an extent: use ASCII letters, digits and _, and no digit first",
               name);
}

Extent Extent::count(int64_t number) { return least_of({{{fmt::format("#{}", number)}, 1}}); }

absl::StatusOr<Extent> Extent::parse(std::string_view text) {
  const auto malformed = [&] {
    return error("`{}` is no extent; those look like batch, 2*batch, min(rows, 3) and min(#1, 8)",
                 text);
  };
  std::string_view list = text;
  if (absl::ConsumePrefix(&list, "min(") ? !absl::ConsumeSuffix(&list, ")")
                                         : list.find(',') != std::string_view::npos)
    return malformed();
  std::vector<Term> terms;
  for (std::string_view term : absl::StrSplit(list, ',')) {
    std::optional<Extent> product = Extent(1);
    for (std::string_view part : absl::StrSplit(term, '*')) {
      const std::optional<Extent> factor = parse_factor(absl::StripAsciiWhitespace(part));
      product = factor && product ? product->times(*factor) : std::nullopt;
    }
    if (!product || terms.size() == kMaxTerms) return malformed();
    terms.push_back(product->all_terms()[0]);
  }
  Extent extent = least_of(terms);
  if (extent.capacity() == -1) return error("the extent {} needs a bound, as in min(#1, 8)", text);
  return extent;
}

Extent Extent::least_of(std::vector<Term> terms) {
  std::ranges::sort(terms);
  terms.erase(std::ranges::unique(terms, {}, &Term::names).begin(), terms.end());
  if (std::ranges::count(terms, 0, &Term::factor) > 0) return 0;
  Extent extent(-1);
  for (Term& term : terms) {
    if (term.names.empty()) {
      extent.size_ = term.factor;
    } else {
      extent.terms_.push_back(std::move(term));
    }
  }
  return extent;
}

std::vector<Extent::Term> Extent::all_terms() const {
  std::vector<Term> terms = terms_;
  if (bound()) terms.push_back({{}, size_});
  return terms;
}

bool Extent::is_bounded() const {
  return std::ranges::any_of(terms_, [](const Term& term) { return is_count(term.names[0]); });
}

std::optional<int64_t> Extent::bound() const {
  if (!is_static() && size_ < 0) return std::nullopt;
  return size_;
}

Extent Extent::capacity() const {
  Extent most = *this;
  std::erase_if(most.terms_, [](const Term& term) { return is_count(term.names[0]); });
  return most;
}

std::set<std::string> Extent::names() const {
  std::set<std::string> all;
  for (const Term& term : terms_) all.insert(term.names.begin(), term.names.end());
  return all;
}

std::optional<Extent> Extent::times(const Extent& other) const {
  std::vector<Term> terms;
  for (const Term& a : all_terms()) {
    for (const Term& b : other.all_terms()) {
      Term& product = terms.emplace_back();
      std::ranges::merge(a.names, b.names, std::back_inserter(product.names));
      if (__builtin_mul_overflow(a.factor, b.factor, &product.factor) ||
          product.factor > kMaxElements || product.names.size() > kMaxFactors ||
          terms.size() > kMaxTerms)
        return std::nullopt;
    }
  }
  return least_of(terms);
}

std::optional<Extent> Extent::divided_by(int64_t divisor) const {
  std::vector<Term> terms = all_terms();
  for (Term& term : terms) {
    if (divisor <= 0 || term.factor % divisor != 0) return std::nullopt;
    term.factor /= divisor;
  }
  return least_of(terms);
}

std::optional<Extent> Extent::substituted(
    absl::FunctionRef<Extent(const std::string&)> value_of) const {
  if (is_static()) return *this;
  std::optional<Extent> result;
  for (const Term& term : all_terms()) {
    std::optional<Extent> product = Extent(term.factor);
    for (const std::string& name : term.names) {
      product = product->times(value_of(name));
      if (!product) return std::nullopt;
    }
    result = result ? least(*result, *product) : *product;
  }
  return result;
}

Extent least(const Extent& a, const Extent& b) {
  std::vector<Extent::Term> terms = a.all_terms();
  std::ranges::copy(b.all_terms(), std::back_inserter(terms));
  return Extent::least_of(terms);
}

std::string format_as(const Extent& extent) {
  std::vector<std::string> terms;
  for (auto [factors, number] : extent.all_terms()) {
    if (number != 1 || factors.empty()) factors.insert(factors.begin(), std::to_string(number));
    terms.push_back(fmt::format("{}", fmt::join(factors, "*")));
  }
  return terms.size() == 1 ? terms[0] : fmt::format("min({})", fmt::join(terms, ", "));
}

}  // namespace tangram::ir
