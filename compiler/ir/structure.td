// Ops that make tensors or move their elements.

include "compiler/ir/base.td"

def Tg_ConstantOp : Tg_CustomOp<"constant", Tg_Any, "Given elements",
    [AllTypesMatch<["value", "result"]>]> {
  let arguments = (ins ElementsAttr:$value);
  let assemblyFormat = "attr-dict $value";
}

def Tg_IotaOp : Tg_CustomOp<"iota", Tg_Number, "Each element's index along an axis"> {
  let arguments = (ins I64Attr:$axis);
  let assemblyFormat = "`along` $axis attr-dict `:` type($result)";
}

def Tg_TransposeOp : Tg_CustomOp<"transpose", Tg_Any, "Result axis i is input axis permutation[i]"> {
  let arguments = (ins AnyRankedTensor:$input, DenseI64ArrayAttr:$permutation);
  let assemblyFormat = Tg_Format<"$input $permutation">.text;
}

def Tg_ReshapeOp : Tg_CustomOp<"reshape", Tg_Any, "The same elements, in row-major order"> {
  let arguments = (ins AnyRankedTensor:$input);
  let assemblyFormat = Tg_Format<"$input">.text;
}

def Tg_BroadcastInDimOp : Tg_CustomOp<"broadcast_in_dim", Tg_Any,
    "Input axis i becomes result axis axes[i], and stretches if its extent is 1"> {
  let arguments = (ins AnyRankedTensor:$input, DenseI64ArrayAttr:$axes);
  let assemblyFormat = Tg_Format<"$input $axes">.text;
}

def Tg_ReverseOp : Tg_CustomOp<"reverse", Tg_Any, "The elements in the opposite order along axes"> {
  let arguments = (ins AnyRankedTensor:$input, DenseI64ArrayAttr:$axes);
  let assemblyFormat = Tg_Format<"$input `along` $axes">.text;
}

def Tg_SliceOp : Tg_CustomOp<"slice", Tg_Any,
    "Every stride-th element from start up to limit; the largest i64 is any axis's end"> {
  let arguments = (ins AnyRankedTensor:$input, DenseI64ArrayAttr:$start, DenseI64ArrayAttr:$limit,
                       DenseI64ArrayAttr:$stride);
  let assemblyFormat = Tg_Format<"$input `from` $start `to` $limit `by` $stride">.text;
}

def Tg_PadOp : Tg_CustomOp<"pad", Tg_Any,
    "Puts a scalar before, after and between the elements; a negative amount crops"> {
  let arguments = (ins AnyRankedTensor:$input, AnyRankedTensor:$fill, DenseI64ArrayAttr:$low,
                       DenseI64ArrayAttr:$high, DenseI64ArrayAttr:$interior);
  let assemblyFormat = Tg_Format<"$input `,` $fill `low` $low `high` $high `interior` $interior">.text;
}

def Tg_ConcatenateOp : Tg_CustomOp<"concatenate", Tg_Any, "Joins tensors along an axis"> {
  let arguments = (ins Variadic<AnyRankedTensor>:$inputs, I64Attr:$axis);
  let assemblyFormat = Tg_Format<"$inputs `along` $axis">.text;
}

// These two are each other's transposes. `count` is an i64 scalar: the shorter of the two extents.
class Tg_ResizeOp<string mnemonic, Tg_Domain domain, string text>
    : Tg_CustomOp<mnemonic, domain, text> {
  let arguments = (ins AnyRankedTensor:$input, AnyRankedTensor:$count, I64Attr:$axis);
  let assemblyFormat = Tg_Format<"$input `,` $count `along` $axis">.text;
}

def Tg_DynamicTruncateOp : Tg_ResizeOp<"dynamic_truncate", Tg_Any,
    "The first `count` elements, or all; that gives the result's bounded extent its size">;
def Tg_PadToMatchOp : Tg_ResizeOp<"pad_to_match", Tg_Any,
    "The input's `count` elements, and zeros up to the result's extent">;
