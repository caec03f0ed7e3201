// The normal form of an extent that is not static.

#ifndef COMPILER_IR_FORMULA_H_
#define COMPILER_IR_FORMULA_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "compiler/ir/extent.h"

namespace tangram::ir {

// A name, or floor(dividend / divisor). The dividend's numbers are from 0 to below the divisor.
struct ExtentFactor {
  std::string spelling;
  std::optional<Extent> dividend = std::nullopt;
  int64_t divisor = 1;

  bool operator==(const ExtentFactor& other) const { return spelling == other.spelling; }
  auto operator<=>(const ExtentFactor& other) const { return spelling <=> other.spelling; }
};

// A multiple of a product, or else of the least of several extents. Those have no denominator and
// no common divisor, and none is plainly larger than another. Both lists are sorted.
struct ExtentTerm {
  std::vector<Extent> alternatives;
  std::vector<ExtentFactor> factors;
  int64_t coefficient = 1;

  auto operator<=>(const ExtentTerm&) const = default;
};

// (the sum of the terms + constant) / denominator, in lowest terms.
struct Formula {
  std::vector<ExtentTerm> terms;  // Sorted, and unlike one another.
  int64_t constant = 0;
  int64_t denominator = 1;

  // The extent's constructor fills these in.
  std::string spelling = {};
  int depth = 0;
  bool has_count = false;
};

// How deeply minima and quotients may be nested.
inline constexpr int kMaxFormulaDepth = 16;

// A number too.
Formula formula_of(const Extent& extent);
// The term without its coefficient.
Extent atom_of(const ExtentTerm& term);
// Nothing if there are too many.
std::optional<Extent> least_of(const std::vector<Extent>& extents);
// Whether its counts are limited, so that it has a capacity.
bool has_capacity(const Extent& extent);

std::string spell(const Formula& formula);

}  // namespace tangram::ir

#endif  // COMPILER_IR_FORMULA_H_
