#ifndef FRONTENDS_STABLEHLO_SYNTAX_H_
#define FRONTENDS_STABLEHLO_SYNTAX_H_

namespace mlir {
class MLIRContext;
}

namespace tangram::stablehlo {

// Teaches MLIR's parser the `stablehlo` and `chlo` dialects' syntax, and nothing of their meaning:
// their ops are read as unregistered ones, with builtin attributes.
void load_syntax(mlir::MLIRContext& context);

}  // namespace tangram::stablehlo

#endif  // FRONTENDS_STABLEHLO_SYNTAX_H_
