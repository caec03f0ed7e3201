#include "compiler/passes/shapes/bounded_sizes.h"

#include <fmt/format.h>

#include <algorithm>

namespace tangram::passes {
namespace {

using ir::Extent;
using ir::ExtentTerm;
using ir::Value;

Value number(const Extent& unbounded) { return extent_value(unbounded, DType::i64); }

bool is_one_term(const ir::Formula& formula) {
  return formula.terms.size() == 1 && formula.constant == 0 && formula.denominator == 1 &&
         formula.terms[0].coefficient > 0;
}

// The products that `extent` is the least of. There are none if it is any other formula.
std::vector<ExtentTerm> products_in(const Extent& extent) {
  if (extent.is_static() || !is_one_term(extent.formula())) return {};
  const ExtentTerm& least = extent.formula().terms[0];
  std::vector<ExtentTerm> products;
  for (const Extent& alternative : least.alternatives) {
    if (!alternative.is_bounded()) continue;
    if (!is_one_term(alternative.formula())) return {};
    ExtentTerm& product = products.emplace_back(alternative.formula().terms[0]);
    if (std::ranges::any_of(product.factors, [](const auto& own) {
          return own.dividend && own.dividend->is_bounded();
        }))
      return {};
    product.coefficient *= least.coefficient;
  }
  return products;
}

void add_counted_parts(const Extent& extent, ir::Shape& parts) {
  if (!extent.is_bounded()) return;
  for (const ExtentTerm& term : extent.formula().terms) {
    if (const Extent atom = atom_of(term); !products_in(atom).empty()) {
      parts.push_back(atom);
      continue;
    }
    for (const Extent& alternative : term.alternatives) add_counted_parts(alternative, parts);
    for (const ir::ExtentFactor& factor : term.factors) {
      if (factor.dividend) add_counted_parts(*factor.dividend, parts);
    }
  }
}

}  // namespace

ir::Shape counted_parts(const Extent& extent) {
  ir::Shape parts;
  if (products_in(extent).empty()) add_counted_parts(extent, parts);
  return parts;
}

Value BoundedSizes::of(const Extent& extent) const {
  if (!extent.is_bounded()) return number(extent);
  if (defined_.contains(extent)) return defined_.at(extent);
  Value size = from_counts(extent);
  if (size && products_in(extent).empty()) {
    size = require(size, logical_not(less(size, 0) | greater(size, number(extent.capacity()))),
                   fmt::format("an axis is too short: the extent {} would be", extent), size);
  }
  const auto tangles = [&](const ExtentTerm& product) {
    return product.factors.size() > 1 && std::ranges::any_of(product.factors, [&](const auto& own) {
             return Extent::is_count(own.spelling) && extent.names().contains(own.spelling);
           });
  };
  for (const auto& [other, given] : defined_) {
    if (!size || std::ranges::none_of(products_in(other), tangles)) continue;
    const Value implied = from_counts(other);
    size = implied ? require(size, equal(implied, given),
                             "cannot work out a bounded extent from a product of several")
                   : Value();
  }
  return size;
}

// The least that agrees with every extent in which the count stands alone. It gives those, and so
// all that are made of them, their true sizes.
Value BoundedSizes::count_called(const std::string& name) const {
  Value count;
  for (const auto& [extent, size] : defined_) {
    for (const ExtentTerm& product : products_in(extent)) {
      if (product.factors.size() != 1 || product.factors[0].spelling != name) continue;
      const auto divisor = static_cast<double>(product.coefficient);
      const Value own = divisor == 1 ? size : (size + (divisor - 1)) / divisor;
      count = count ? maximum(count, own) : own;
    }
  }
  return count;
}

Value BoundedSizes::defined_or_from_counts(const Extent& extent) const {
  if (!extent.is_bounded()) return number(extent);
  return defined_.contains(extent) ? defined_.at(extent) : from_counts(extent);
}

Value BoundedSizes::from_counts(const Extent& extent) const {
  const ir::Formula& formula = extent.formula();
  Value total = number(formula.constant);
  for (const ExtentTerm& term : formula.terms) {
    const Extent atom = atom_of(term);
    const Value own = atom == extent ? from_counts(term) : defined_or_from_counts(atom);
    if (!own) return {};
    total = total + own * number(term.coefficient);
  }
  if (formula.denominator == 1) return total;
  const Value denominator = number(formula.denominator);
  return require(total / denominator, equal(ir::apply(ir::OpKind::Rem, {total, denominator}), 0),
                 fmt::format("the extent {} is no whole number: {} does not divide", extent,
                             formula.denominator),
                 total);
}

// Without its coefficient.
Value BoundedSizes::from_counts(const ExtentTerm& term) const {
  Value size;
  for (const Extent& alternative : term.alternatives) {
    const Value own = defined_or_from_counts(alternative);
    if (!own) return {};
    size = size ? minimum(size, own) : own;
  }
  for (const auto& [name, dividend, divisor] : term.factors) {
    Value own;
    if (dividend) {
      own = defined_or_from_counts(*dividend);
    } else {
      own = Extent::is_count(name) ? count_called(name) : number(Extent::symbolic(name).value());
    }
    if (!own) return {};
    if (dividend) own = own / number(divisor);
    size = size ? size * own : own;
  }
  return size;
}

}  // namespace tangram::passes
