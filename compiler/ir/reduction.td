include "compiler/ir/base.td"

// `axes` ascend, and are dropped from the shape. Reducing nothing gives the identity.
class Tg_ReduceOp<string mnemonic, Tg_Domain domain, Tg_Linearity linearity, Tg_Padding padding,
                  string text>
    : Tg_Op<mnemonic, "Reduce", domain, Tg_Cost<1>, linearity, padding, Tg_Pure, text> {
  let arguments = (ins AnyRankedTensor:$input, DenseI64ArrayAttr:$axes);
  let assemblyFormat = Tg_Format<"$input `over` $axes">.text;
}

def Tg_ReduceSumOp : Tg_ReduceOp<"reduce_sum", Tg_Number, Tg_Linear, Tg_Zeros, "Sum">;
def Tg_ReduceProdOp : Tg_ReduceOp<"reduce_prod", Tg_Number, Tg_Nonlinear, Tg_Identity, "Product">;
def Tg_ReduceMaxOp : Tg_ReduceOp<"reduce_max", Tg_Any, Tg_Nonlinear, Tg_Identity,
    "Maximum, or NaN if any element is">;
def Tg_ReduceMinOp : Tg_ReduceOp<"reduce_min", Tg_Any, Tg_Nonlinear, Tg_Identity,
    "Minimum, or NaN if any element is">;

def Tg_DotGeneralOp : Tg_OtherOp<"dot_general", Tg_Number,
    Tg_Cost<1>, Tg_Multilinear, Tg_Zeros, Tg_Pure,
    "Sum of products; the result has the batch axes, then lhs's other axes, then rhs's"> {
  let arguments = (ins AnyRankedTensor:$lhs, AnyRankedTensor:$rhs,
                       DenseI64ArrayAttr:$lhs_batch, DenseI64ArrayAttr:$rhs_batch,
                       DenseI64ArrayAttr:$lhs_contracting, DenseI64ArrayAttr:$rhs_contracting);
  let assemblyFormat = Tg_Format<[{
    $lhs `,` $rhs `batch` $lhs_batch `x` $rhs_batch
    `contract` $lhs_contracting `x` $rhs_contracting
  }]>.text;
}

def Tg_EinsumOp : Tg_OtherOp<"einsum", Tg_Number, Tg_Cost<1>, Tg_Multilinear, Tg_Zeros, Tg_Pure,
    "Sum of products of any number of tensors, whose axes carry integer labels"> {
  let description = [{
    `labels` lists the labels of one term after another, `ranks[i]` of them for term i. Term
    `output` is the result's, and the others are the operands', in order. A label that repeats
    within a term means a diagonal, and one that only the result has is broadcast. So a transpose
    is the same network with another `output`.
  }];
  let arguments = (ins Variadic<AnyRankedTensor>:$inputs, DenseI64ArrayAttr:$labels,
                       DenseI64ArrayAttr:$ranks, I64Attr:$output);
  let assemblyFormat = Tg_Format<"$inputs `labels` $labels `ranks` $ranks `output` $output">.text;
}

// Each element combines those up to and including its own along `axis`.
class Tg_CumulativeOp<string mnemonic, Tg_Domain domain, Tg_Linearity linearity, string text>
    : Tg_Op<mnemonic, "Cumulative", domain, Tg_Cost<1>, linearity, Tg_Zeros, Tg_Pure, text,
            [AllTypesMatch<["input", "result"]>]> {
  let arguments = (ins AnyRankedTensor:$input, I64Attr:$axis);
  let assemblyFormat = "$input `along` $axis attr-dict `:` type($result)";
}

def Tg_CumsumOp : Tg_CumulativeOp<"cumsum", Tg_Number, Tg_Linear, "Cumulative sum">;
def Tg_CumprodOp : Tg_CumulativeOp<"cumprod", Tg_Number, Tg_Nonlinear, "Cumulative product">;
def Tg_CummaxOp : Tg_CumulativeOp<"cummax", Tg_Any, Tg_Nonlinear,
    "Cumulative maximum; the first of equals counts">;
def Tg_CumminOp : Tg_CumulativeOp<"cummin", Tg_Any, Tg_Nonlinear,
    "Cumulative minimum; the first of equals counts">;
