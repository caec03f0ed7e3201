// The callees that other parts of the compiler build calls to, or look for, and their attributes.

#ifndef COMPILER_IR_CALLEE_NAMES_H_
#define COMPILER_IR_CALLEE_NAMES_H_

#include <string>
#include <string_view>

#include "compiler/ir/op_spec.h"

namespace tangram::ir {

inline constexpr std::string_view kArgsort = "argsort";

inline constexpr std::string_view kCholesky = "cholesky";
inline constexpr std::string_view kTriangularSolve = "triangular_solve";
inline constexpr std::string_view kLu = "lu";
inline constexpr std::string_view kQr = "qr";
inline constexpr std::string_view kSvd = "svd";
inline constexpr std::string_view kEigh = "eigh";
inline constexpr std::string_view kEig = "eig";
inline constexpr std::string_view kSchur = "schur";

inline constexpr std::string_view kDftForward = "dft_forward";
inline constexpr std::string_view kDftBackward = "dft_backward";
inline constexpr std::string_view kDftRealToComplex = "dft_r2c";
inline constexpr std::string_view kDftComplexToReal = "dft_c2r";

// A function of the user's.
inline constexpr std::string_view kExtern = "extern";

namespace attr {
inline constexpr Key<int64_t> count{"count"};
inline constexpr Key<int64_t> lower{"lower"};
inline constexpr Key<int64_t> unit{"unit"};
inline constexpr Key<double> eps{"eps"};
inline constexpr Key<std::string> symbol{"symbol"};
inline constexpr Key<int64_t> vectorized{"vectorized"};
// The program has not asked for the call, so a failure only gives NaN.
inline constexpr Key<int64_t> speculative{"speculative"};
}  // namespace attr

}  // namespace tangram::ir

#endif  // COMPILER_IR_CALLEE_NAMES_H_
