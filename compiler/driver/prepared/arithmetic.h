// Kernels that compute on the common element types. Each rounds as the reference evaluator does,
// and adds in its order. They are null for an op or a type that they lack.

#ifndef COMPILER_DRIVER_PREPARED_ARITHMETIC_H_
#define COMPILER_DRIVER_PREPARED_ARITHMETIC_H_

#include "compiler/driver/prepared/kernel.h"
#include "compiler/ir/op_spec.h"

namespace tangram::driver {

// Not for a select, or for an op that leaves the bits as they are.
Kernel elementwise_kernel(const ir::OpSpec& spec, const ir::Types& operands);

// [rows, terms] -> [rows].
Kernel reducing_kernel(ir::OpKind kind, DType dtype, int64_t rows, int64_t terms);

// [batches, rows, terms], [batches, terms, columns] -> [batches, rows, columns].
struct ProductSizes {
  int64_t batches;
  int64_t rows;
  int64_t terms;
  int64_t columns;
};
Kernel product_kernel(DType dtype, ProductSizes sizes);

// Of a check_index with a scalar size. It gives one bool: whether all indices are in range.
Kernel checking_kernel(const ir::OpSpec& spec, const ir::Type& index);

}  // namespace tangram::driver

#endif  // COMPILER_DRIVER_PREPARED_ARITHMETIC_H_
