include "compiler/ir/base.td"

// `axes` ascend, and are dropped from the shape. Reducing nothing gives the identity.
class Tg_ReduceOp<string mnemonic, Tg_Domain domain, string text> : Tg_Op<mnemonic, domain, text> {
  let arguments = (ins AnyRankedTensor:$input, DenseI64ArrayAttr:$axes);
  let assemblyFormat = Tg_Format<"$input `over` $axes">.text;
}

def Tg_ReduceSumOp : Tg_ReduceOp<"reduce_sum", Tg_Number, "Sum">;
def Tg_ReduceProdOp : Tg_ReduceOp<"reduce_prod", Tg_Number, "Product">;
def Tg_ReduceMaxOp : Tg_ReduceOp<"reduce_max", Tg_Any, "Maximum, or NaN if any element is">;
def Tg_ReduceMinOp : Tg_ReduceOp<"reduce_min", Tg_Any, "Minimum, or NaN if any element is">;

def Tg_DotGeneralOp : Tg_CustomOp<"dot_general", Tg_Number,
    "Sum of products; the result has the batch axes, then lhs's other axes, then rhs's"> {
  let arguments = (ins AnyRankedTensor:$lhs, AnyRankedTensor:$rhs,
                       DenseI64ArrayAttr:$lhs_batch, DenseI64ArrayAttr:$rhs_batch,
                       DenseI64ArrayAttr:$lhs_contracting, DenseI64ArrayAttr:$rhs_contracting);
  let assemblyFormat = Tg_Format<[{
    $lhs `,` $rhs `batch` $lhs_batch `x` $rhs_batch
    `contract` $lhs_contracting `x` $rhs_contracting
  }]>.text;
}
