// The derivatives of the factorizations and the triangular solve. Each gives the tangents of its
// first results, from that of its matrix.

#ifndef COMPILER_AD_RULES_MATRIX_H_
#define COMPILER_AD_RULES_MATRIX_H_

#include "compiler/ad/rules.h"

namespace tangram::ad {

Tangents linearize_cholesky(ir::Op op, const Tangent& da);
Tangents linearize_lu(ir::Op op, const Tangent& da);
Tangents linearize_qr(ir::Op op, const Tangent& given);
Tangent linearize_solve(ir::Op op, const Tangent& db, const Tangent& da);
void transpose_solve(const LinearOp& op, const Cotangent& dx);
// For both callees of composites/cholesky_derivatives.h.
Tangent linearize_cholesky_derivative(ir::Op op, const Tangent& d, const Tangent& dl);
void transpose_cholesky_derivative(const LinearOp& op, const Cotangent& dy);

// In spectra.cc.
Tangents linearize_svd(ir::Op op, const Tangent& da);
Tangents linearize_eigh(ir::Op op, const Tangent& da);
Tangents linearize_eig(ir::Op op, const Tangent& da);

}  // namespace tangram::ad

#endif  // COMPILER_AD_RULES_MATRIX_H_
