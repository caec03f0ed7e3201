// Sparse Jacobians and Hessians. docs/internals.md has the method.

#ifndef COMPILER_SPARSE_SPARSE_H_
#define COMPILER_SPARSE_SPARSE_H_

#include <absl/status/statusor.h>

#include <cstdint>

#include "compiler/ir/graph.h"

namespace tangram::sparse {

enum class Derivative : uint8_t {
  kJacobian,  // Of all inexact results.
  kHessian,   // The lower triangle, for the first result, which is a real scalar.
};

enum class Format : uint8_t { kTriplets, kCompressedRows, kCompressedColumns };

struct Options {
  Format format = Format::kTriplets;
  // Whether an index that follows from the differentiated arguments gets an entry for each place
  // that it may have. The rows and the columns then do not change with those arguments.
  bool has_fixed_pattern = false;
};

struct Sizes {
  int64_t rows;
  int64_t columns;
};

// (x…) -> (rows, columns, values). The elements of all results, and of all arguments at `wrt`, are
// numbered in row-major order, one tensor after the other.
absl::StatusOr<ir::Graph> derive(ir::Function function, Derivative derivative, const Ints& wrt,
                                 const Options& options = {});

}  // namespace tangram::sparse

#endif  // COMPILER_SPARSE_SPARSE_H_
