#ifndef FRONTENDS_STABLEHLO_SYNTAX_H_
#define FRONTENDS_STABLEHLO_SYNTAX_H_

#include <array>
#include <string_view>

namespace mlir {
class MLIRContext;
}

namespace tangram::stablehlo {

// A convolution's dimension numbers become these attributes. Each gives the role of every axis: 0
// for `b` or `o`, 1 for `f` or `i`, and 2 + n for the spatial axis n.
inline constexpr std::array<std::string_view, 3> kConvolutionRoles = {"input_roles", "kernel_roles",
                                                                      "output_roles"};

// Teaches MLIR's parser the `stablehlo` and `chlo` dialects' syntax, and nothing of their meaning:
// their ops are read as unregistered ones, with builtin attributes.
void load_syntax(mlir::MLIRContext& context);

}  // namespace tangram::stablehlo

#endif  // FRONTENDS_STABLEHLO_SYNTAX_H_
