// Ops that make tensors or move their elements.

include "compiler/ir/base.td"

def Tg_ConstantOp : Tg_OtherOp<"constant", Tg_Any, Tg_Cost<1>, Tg_Nonlinear, Tg_Zeros, Tg_Pure,
    "Given elements",
    [AllTypesMatch<["value", "result"]>]> {
  let arguments = (ins ElementsAttr:$value);
  let assemblyFormat = "attr-dict $value";
}

def Tg_IotaOp : Tg_OtherOp<"iota", Tg_Number, Tg_Cost<1>, Tg_Nonlinear, Tg_Zeros, Tg_Pure,
    "Each element's index along an axis"> {
  let arguments = (ins I64Attr:$axis);
  let assemblyFormat = "`along` $axis attr-dict `:` type($result)";
}

def Tg_TransposeOp : Tg_OtherOp<"transpose", Tg_Any, Tg_Cost<1>, Tg_Linear, Tg_Zeros, Tg_Pure,
    "Result axis i is input axis permutation[i]"> {
  let arguments = (ins AnyRankedTensor:$input, DenseI64ArrayAttr:$permutation);
  let assemblyFormat = Tg_Format<"$input $permutation">.text;
}

def Tg_ReshapeOp : Tg_OtherOp<"reshape", Tg_Any, Tg_Cost<1>, Tg_Linear, Tg_Sizes, Tg_Pure,
    "The same elements, in row-major order"> {
  let arguments = (ins AnyRankedTensor:$input);
  let assemblyFormat = Tg_Format<"$input">.text;
}

def Tg_BroadcastInDimOp : Tg_OtherOp<"broadcast_in_dim", Tg_Any,
    Tg_Cost<1>, Tg_Linear, Tg_Zeros, Tg_Pure,
    "Input axis i becomes result axis axes[i], and stretches if its extent is 1"> {
  let arguments = (ins AnyRankedTensor:$input, DenseI64ArrayAttr:$axes);
  let assemblyFormat = Tg_Format<"$input $axes">.text;
}

def Tg_ReverseOp : Tg_OtherOp<"reverse", Tg_Any, Tg_Cost<1>, Tg_Linear, Tg_Sizes, Tg_Pure,
    "The elements in the opposite order along axes"> {
  let arguments = (ins AnyRankedTensor:$input, DenseI64ArrayAttr:$axes);
  let assemblyFormat = Tg_Format<"$input `along` $axes">.text;
}

def Tg_SliceOp : Tg_OtherOp<"slice", Tg_Any, Tg_Cost<1>, Tg_Linear, Tg_Zeros, Tg_Pure,
    "Every stride-th element from start up to limit; the largest i64 is any axis's end"> {
  let arguments = (ins AnyRankedTensor:$input, DenseI64ArrayAttr:$start, DenseI64ArrayAttr:$limit,
                       DenseI64ArrayAttr:$stride);
  let assemblyFormat = Tg_Format<"$input `from` $start `to` $limit `by` $stride">.text;
}

def Tg_PadOp : Tg_OtherOp<"pad", Tg_Any, Tg_Cost<1>, Tg_Linear, Tg_Sizes, Tg_Pure,
    "Puts a scalar before, after and between the elements; a negative amount crops"> {
  let arguments = (ins AnyRankedTensor:$input, AnyRankedTensor:$fill, DenseI64ArrayAttr:$low,
                       DenseI64ArrayAttr:$high, DenseI64ArrayAttr:$interior);
  let assemblyFormat = Tg_Format<"$input `,` $fill `low` $low `high` $high `interior` $interior">.text;
}

def Tg_ConcatenateOp : Tg_OtherOp<"concatenate", Tg_Any, Tg_Cost<1>, Tg_Linear, Tg_Sizes, Tg_Pure,
    "Joins tensors along an axis"> {
  let arguments = (ins Variadic<AnyRankedTensor>:$inputs, I64Attr:$axis);
  let assemblyFormat = Tg_Format<"$inputs `along` $axis">.text;
}

// These two are each other's transposes. `count` is an i64 scalar: the shorter of the two extents.
class Tg_ResizeOp<string mnemonic, Tg_Domain domain, string text>
    : Tg_Op<mnemonic, "Resize", domain, Tg_Cost<1>, Tg_Linear, Tg_Sizes, Tg_Pure, text> {
  let arguments = (ins AnyRankedTensor:$input, AnyRankedTensor:$count, I64Attr:$axis);
  let assemblyFormat = Tg_Format<"$input `,` $count `along` $axis">.text;
}

def Tg_DynamicTruncateOp : Tg_ResizeOp<"dynamic_truncate", Tg_Any,
    "The first `count` elements, or all; that gives the result's bounded extent its size">;
def Tg_PadToMatchOp : Tg_ResizeOp<"pad_to_match", Tg_Any,
    "The input's `count` elements, and zeros up to the result's extent">;
