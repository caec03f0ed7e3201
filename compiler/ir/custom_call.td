include "compiler/ir/base.td"

// Its other attributes are those that the callee asks for: see callee.h.
//
// Only the back end sets `split` or `interleaved`. They list the complex tensors among the operands
// and then the results, each of which has become two real ones, or one with a last axis of 2.
def Tg_CustomCallOp : Tg_Op<"custom_call", "Call", Tg_Any, Tg_Cost<1>, Tg_Delegated, Tg_Sizes,
    Tg_Fallible, "What the callee computes"> {
  let arguments = (ins Variadic<AnyRankedTensor>:$inputs, StrAttr:$callee,
                       OptionalAttr<DenseI64ArrayAttr>:$split,
                       OptionalAttr<DenseI64ArrayAttr>:$interleaved);
  let results = (outs Variadic<AnyRankedTensor>:$outputs);
  let assemblyFormat = Tg_Format<"$callee `(` $inputs `)`">.text;
}
