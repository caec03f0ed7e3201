// The arithmetic of extents. It keeps them in the normal form of formula.h.

#include "compiler/ir/extent.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <iterator>
#include <numeric>
#include <ranges>
#include <tuple>
#include <utility>

#include "compiler/ir/formula.h"

namespace tangram::ir {
namespace {

using Maybe = std::optional<Extent>;
using Term = ExtentTerm;

// Products multiply the number of terms.
constexpr size_t kMaxTerms = 256;
constexpr size_t kMaxFactors = 64;
constexpr size_t kMaxSpelling = 1 << 16;

bool is_in_range(int64_t number) { return number >= -kMaxElements && number <= kMaxElements; }

bool multiply(int64_t& number, int64_t by) {
  return !__builtin_mul_overflow(number, by, &number) && is_in_range(number);
}

bool scale_numerator(Formula& formula, int64_t by) {
  return multiply(formula.constant, by) && std::ranges::all_of(formula.terms, [&](Term& term) {
           return multiply(term.coefficient, by);
         });
}

// The greatest common divisor of the coefficients and `number`.
int64_t common_divisor(const Formula& formula, int64_t number) {
  for (const Term& term : formula.terms) number = std::gcd(number, term.coefficient);
  return number;
}

int64_t floor_quotient(int64_t a, int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }

void divide_numerator(Formula& formula, int64_t by) {
  for (Term& term : formula.terms) term.coefficient /= by;
  formula.constant = floor_quotient(formula.constant, by);
}

Maybe normalized(Formula formula) {
  std::ranges::sort(formula.terms);
  std::vector<Term> terms;
  for (Term& term : formula.terms) {
    if (!terms.empty() && terms.back().alternatives == term.alternatives &&
        terms.back().factors == term.factors) {
      terms.back().coefficient += term.coefficient;
    } else {
      terms.push_back(std::move(term));
    }
  }
  std::erase_if(terms, [](const Term& term) { return term.coefficient == 0; });
  formula.terms = std::move(terms);

  const int64_t common = common_divisor(formula, std::gcd(formula.constant, formula.denominator));
  divide_numerator(formula, common);
  formula.denominator /= common;
  if (!scale_numerator(formula, 1) || formula.terms.size() > kMaxTerms) return std::nullopt;
  if (formula.terms.empty()) return formula.denominator == 1 ? Maybe(formula.constant) : Maybe();
  Extent extent(std::move(formula));
  if (extent.formula().depth > kMaxFormulaDepth || extent.formula().spelling.size() > kMaxSpelling)
    return std::nullopt;
  return extent;
}

Maybe plus(const Maybe& a, const Maybe& b) { return a && b ? a->plus(*b) : std::nullopt; }
Maybe times(const Maybe& a, const Maybe& b) { return a && b ? a->times(*b) : std::nullopt; }

// The least of `each` of the extents.
Maybe least_over(const std::vector<Extent>& extents, absl::FunctionRef<Maybe(const Extent&)> each) {
  std::vector<Extent> alternatives;
  for (const Extent& extent : extents) {
    const Maybe own = each(extent);
    if (!own) return std::nullopt;
    alternatives.push_back(*own);
  }
  return least_of(alternatives);
}

// Without their coefficients. Neither is negative, so one can go into the other's alternatives.
Maybe product_of_atoms(const Term& a, const Term& b) {
  if (a.alternatives.empty() && b.alternatives.empty()) {
    Term product;
    std::ranges::merge(a.factors, b.factors, std::back_inserter(product.factors), std::less());
    return product.factors.size() > kMaxFactors ? std::nullopt : normalized({{product}});
  }
  if (a.alternatives.empty()) return product_of_atoms(b, a);
  if (a.alternatives.size() * b.alternatives.size() > kMaxTerms) return std::nullopt;
  const Extent other = atom_of(b);
  return least_over(a.alternatives, [&](const Extent& own) { return own.times(other); });
}

bool is_plainly_at_most(const Extent& a, const Extent& b) {
  if (a.is_static() && a.size() <= 0 && !b.is_static()) return true;
  if (b.is_static() && a.bound()) return a.size() <= b.size();
  const Maybe gap = b.minus(a);
  if (!gap) return false;
  const Formula formula = formula_of(*gap);
  return formula.constant >= 0 &&
         std::ranges::all_of(formula.terms, [](const Term& term) { return term.coefficient > 0; });
}

// The numerators of all that `extents` are the least of, over the denominator that it returns.
std::optional<int64_t> gather_alternatives(const std::vector<Extent>& extents,
                                           std::vector<Extent>& alternatives) {
  int64_t denominator = 1;
  for (const Extent& extent : extents) {
    const int64_t own = formula_of(extent).denominator;
    if (!multiply(denominator, own / std::gcd(own, denominator))) return std::nullopt;
  }
  for (const Extent& extent : extents) {
    const Maybe whole = extent.times(denominator);
    if (!whole) return std::nullopt;
    const Formula formula = formula_of(*whole);
    if (formula.terms.size() != 1 || formula.constant != 0 || formula.terms[0].coefficient < 0 ||
        formula.terms[0].alternatives.empty()) {
      alternatives.push_back(*whole);
      continue;
    }
    for (const Extent& inner : formula.terms[0].alternatives) {
      const Maybe scaled = inner.times(formula.terms[0].coefficient);
      if (!scaled || alternatives.size() > kMaxTerms) return std::nullopt;
      alternatives.push_back(*scaled);
    }
  }
  return denominator;
}

// What a formula is once its names have values. Nothing stands for an infinite value where
// `skips_infinite`, so that a minimum leaves it out.
struct Evaluation {
  absl::FunctionRef<Maybe(const std::string&)> value_of;
  bool skips_infinite;

  Maybe numerator_of(const Formula& formula) const {
    Maybe total = formula.constant;
    for (const Term& term : formula.terms) total = plus(total, times(of(term), term.coefficient));
    return total;
  }

  Maybe of(const Extent& extent) const {
    if (extent.is_static()) return extent;
    const Maybe numerator = numerator_of(extent.formula());
    if (!numerator) return std::nullopt;
    const int64_t denominator = extent.formula().denominator;
    // A size has to be a multiple of the denominator, but a limit on it need not.
    return skips_infinite && extent.is_bounded() ? numerator->floor_divided_by(denominator)
                                                 : numerator->divided_by(denominator);
  }

  Maybe of(const Term& term) const {
    if (!term.alternatives.empty()) {
      std::vector<Extent> alternatives;
      for (const Extent& alternative : term.alternatives) {
        const Maybe own = of(alternative);
        if (!own && !skips_infinite) return std::nullopt;
        if (own) alternatives.push_back(*own);
      }
      return least_of(alternatives);
    }
    Maybe product = 1;
    for (const auto& [name, dividend, divisor] : term.factors) {
      const Maybe own = dividend ? of(*dividend) : value_of(name);
      product = times(product, own && dividend ? own->floor_divided_by(divisor) : own);
    }
    return product;
  }
};

Maybe capacity_of(const Extent& extent) {
  if (!extent.is_bounded()) return extent;
  const auto unless_count = [](const std::string& name) {
    return Extent::is_count(name) ? Maybe() : *Extent::symbolic(name);
  };
  return Evaluation{unless_count, /*skips_infinite=*/true}.of(extent);
}

std::optional<int64_t> bound_of(const Term& term) {
  std::optional<int64_t> least;
  for (const Extent& alternative : term.alternatives) {
    if (alternative.bound()) least = std::min(least.value_or(INT64_MAX), alternative.size());
  }
  if (!term.alternatives.empty()) return least;
  int64_t product = 1;
  for (const auto& [name, dividend, divisor] : term.factors) {
    if (!dividend || !dividend->bound() || !multiply(product, dividend->size() / divisor))
      return std::nullopt;
  }
  return product;
}

std::optional<int64_t> bound_of(const Formula& formula) {
  int64_t total = formula.constant;
  for (const Term& term : formula.terms) {
    std::optional<int64_t> own = bound_of(term);
    if (!own) return std::nullopt;
    if (!multiply(*own, term.coefficient)) return kMaxElements + 1;
    total += *own;
  }
  return floor_quotient(total, formula.denominator);
}

void for_each_inner(const Formula& formula, absl::FunctionRef<void(const Extent&)> on_extent,
                    absl::FunctionRef<void(const std::string&)> on_name) {
  for (const Term& term : formula.terms) {
    for (const Extent& alternative : term.alternatives) {
      if (!alternative.is_static()) on_extent(alternative);
    }
    for (const auto& [name, dividend, divisor] : term.factors)
      dividend ? on_extent(*dividend) : on_name(name);
  }
}

std::vector<Extent> without_larger(std::vector<Extent> all) {
  std::ranges::sort(all);
  std::vector<Extent> kept;
  for (const Extent& own : all) {
    if (std::ranges::any_of(kept, [&](const Extent& k) { return is_plainly_at_most(k, own); }))
      continue;
    std::erase_if(kept, [&](const Extent& other) { return is_plainly_at_most(own, other); });
    kept.push_back(own);
  }
  return kept;
}

}  // namespace

Formula formula_of(const Extent& extent) {
  if (extent.is_static()) return {{}, extent.size()};
  const Formula& own = extent.formula();
  return {own.terms, own.constant, own.denominator};
}

Extent atom_of(const ExtentTerm& term) {
  return Extent(Formula{{{term.alternatives, term.factors}}});
}

bool has_capacity(const Extent& extent) { return capacity_of(extent).has_value(); }

Maybe least_of(const std::vector<Extent>& extents) {
  if (extents.empty() || extents.size() > kMaxTerms) return std::nullopt;
  if (std::ranges::all_of(extents, &Extent::is_static)) return std::ranges::min(extents);
  std::vector<Extent> all;
  // Once a minimum m is taken apart, it no longer shows that m - 1 is less.
  const std::optional<int64_t> denominator = gather_alternatives(without_larger(extents), all);
  if (!denominator) return std::nullopt;
  const std::vector<Extent> kept = without_larger(std::move(all));
  if (kept.size() == 1) return kept[0].divided_by(*denominator);

  Term least{.coefficient = 0};
  for (const Formula& own : std::views::transform(kept, formula_of))
    least.coefficient = common_divisor(own, std::gcd(least.coefficient, own.constant));
  for (const Extent& own : kept)
    least.alternatives.push_back(own.divided_by(least.coefficient).value());
  std::ranges::sort(least.alternatives);
  return normalized({{least}, 0, *denominator});
}

Extent least(const Extent& a, const Extent& b) {
  // No tensor can have that extent, so the op that would make one says so.
  return least_of({a, b}).value_or(kMaxElements + 1);
}

Extent::Extent(Formula formula) {
  formula.spelling = spell(formula);
  for_each_inner(
      formula,
      [&](const Extent& inner) {
        formula.depth = std::max(formula.depth, inner.formula().depth + 1);
        formula.has_count |= inner.is_bounded();
      },
      [&](const std::string& name) { formula.has_count |= is_count(name); });
  // -1 stands for no bound, so a negative one is kept below it.
  const std::optional<int64_t> most = bound_of(formula);
  size_ = most.value_or(-1);
  if (most && *most < 0) --size_;
  formula_ = std::make_shared<const Formula>(std::move(formula));
}

std::strong_ordering Extent::operator<=>(const Extent& other) const {
  if (is_static() || other.is_static())
    return std::pair(is_static(), size_) <=> std::pair(other.is_static(), other.size_);
  const auto key = [](const Formula& own) { return std::tie(own.terms[0].factors, own.spelling); };
  return key(formula()) <=> key(other.formula());
}

bool Extent::is_bounded() const { return formula_ && formula_->has_count; }

std::optional<int64_t> Extent::bound() const {
  if (!is_static() && size_ == -1) return std::nullopt;
  return size_;
}

Extent Extent::capacity() const { return capacity_of(*this).value_or(-1); }

std::set<std::string> Extent::names() const {
  std::set<std::string> all;
  if (is_static()) return all;
  for_each_inner(
      formula(), [&](const Extent& inner) { all.merge(inner.names()); },
      [&](const std::string& name) { all.insert(name); });
  return all;
}

Maybe Extent::plus(const Extent& other) const {
  Formula a = formula_of(*this);
  Formula b = formula_of(other);
  const int64_t common = std::gcd(a.denominator, b.denominator);
  if (!scale_numerator(a, b.denominator / common) || !scale_numerator(b, a.denominator / common) ||
      !multiply(a.denominator, b.denominator / common))
    return std::nullopt;
  std::ranges::move(b.terms, std::back_inserter(a.terms));
  a.constant += b.constant;
  return normalized(std::move(a));
}

Maybe Extent::minus(const Extent& other) const { return ir::plus(*this, other.times(-1)); }

Maybe Extent::times(const Extent& other) const {
  if (other.is_static()) {
    Formula scaled = formula_of(*this);
    return scale_numerator(scaled, other.size()) ? normalized(std::move(scaled)) : std::nullopt;
  }
  if (is_static()) return other.times(*this);
  const Formula& a = formula();
  const Formula& b = other.formula();
  int64_t denominator = a.denominator;
  if (a.terms.size() * b.terms.size() > kMaxTerms || !multiply(denominator, b.denominator))
    return std::nullopt;
  Maybe total = ir::plus(Extent(Formula{a.terms, a.constant}).times(b.constant),
                         Extent(Formula{b.terms}).times(a.constant));
  for (const Term& x : a.terms) {
    for (const Term& y : b.terms) {
      if (!total) return std::nullopt;
      total = ir::plus(total,
                       ir::times(ir::times(product_of_atoms(x, y), x.coefficient), y.coefficient));
    }
  }
  return total ? total->divided_by(denominator) : std::nullopt;
}

Maybe Extent::divided_by(int64_t divisor) const {
  Formula quotient = formula_of(*this);
  if (divisor <= 0 || !multiply(quotient.denominator, divisor)) return std::nullopt;
  return normalized(std::move(quotient));
}

Maybe Extent::floor_divided_by(int64_t divisor) const {
  Formula rest = formula_of(*this);
  if (divisor <= 0 || !multiply(divisor, std::exchange(rest.denominator, 1))) return std::nullopt;
  Formula whole = rest;
  const auto split = [&](int64_t& remainder, int64_t& quotient) {
    quotient = floor_quotient(remainder, divisor);
    remainder -= quotient * divisor;
  };
  for (size_t i = 0; i < rest.terms.size(); ++i)
    split(rest.terms[i].coefficient, whole.terms[i].coefficient);
  split(rest.constant, whole.constant);
  std::erase_if(rest.terms, [](const Term& term) { return term.coefficient == 0; });
  if (rest.terms.empty()) return normalized(std::move(whole));

  const int64_t common = common_divisor(rest, divisor);
  divide_numerator(rest, common);
  divisor /= common;
  const Term& first = rest.terms[0];
  if (rest.terms.size() == 1 && first.coefficient == 1 && first.factors.size() == 1) {
    // floor((floor(a/b) + c)/d) = floor((a + b*c)/(b*d))
    if (const auto& [name, dividend, inner] = first.factors[0]; dividend) {
      const Maybe merged = ir::plus(dividend, Extent(inner).times(rest.constant));
      if (!merged || !multiply(divisor, inner)) return std::nullopt;
      return ir::plus(normalized(std::move(whole)), merged->floor_divided_by(divisor));
    }
  }
  const std::string spelling =
      fmt::format("floor({})", spell({rest.terms, rest.constant, divisor}));
  whole.terms.push_back({{}, {{spelling, Extent(std::move(rest)), divisor}}});
  return normalized(std::move(whole));
}

Maybe Extent::substituted(absl::FunctionRef<Extent(const std::string&)> value_of) const {
  const auto value = [&](const std::string& name) { return Maybe(value_of(name)); };
  return Evaluation{value, /*skips_infinite=*/false}.of(*this);
}

}  // namespace tangram::ir
