// Ops that find elements by indices. The attributes of gathers and scatters are explained at
// `Indexing` in op_spec.h.

include "compiler/ir/base.td"

defvar Tg_IndexingAttributes = (ins DenseI64ArrayAttr:$indexed, DenseI64ArrayAttr:$axes,
    DenseI64ArrayAttr:$follow, DenseI64ArrayAttr:$steps, I64Attr:$clamps, I64Attr:$unique);

class Tg_IndexingFormat<string head> : Tg_Format<head # [{
  `[` $indices `]` `on` $indexed `axes` $axes `follow` $follow `by` $steps
}]>;

def Tg_GatherOp : Tg_OtherOp<"gather", Tg_Any, Tg_Cost<6>, Tg_Linear, Tg_Sizes, Tg_Pure,
    "Elements, windows or diagonals of a tensor, at places that indices may choose"> {
  let arguments = !con((ins AnyRankedTensor:$input, Variadic<AnyRankedTensor>:$indices),
                       Tg_IndexingAttributes);
  let assemblyFormat = Tg_IndexingFormat<"$input">.text;
}

// Each update goes to the place that a gather of its shape would read.
class Tg_ScatterOp<string mnemonic, Tg_Domain domain, Tg_Linearity linearity, string text>
    : Tg_Op<mnemonic, "Scatter", domain, Tg_Cost<1>, linearity, Tg_Sizes, Tg_Pure, text> {
  let arguments = !con((ins AnyRankedTensor:$input, AnyRankedTensor:$updates,
                            Variadic<AnyRankedTensor>:$indices), Tg_IndexingAttributes);
  let assemblyFormat = Tg_IndexingFormat<"$input `,` $updates">.text;
}

def Tg_ScatterSetOp : Tg_ScatterOp<"scatter_set", Tg_Any, Tg_Linear,
    "Overwrites elements; of updates to one place, the last in row-major order wins">;
def Tg_ScatterAddOp : Tg_ScatterOp<"scatter_add", Tg_Number, Tg_Linear, "Adds updates to elements">;
def Tg_ScatterMaxOp : Tg_ScatterOp<"scatter_max", Tg_Any, Tg_Nonlinear,
    "Raises elements to their updates">;
def Tg_ScatterMinOp : Tg_ScatterOp<"scatter_min", Tg_Any, Tg_Nonlinear,
    "Lowers elements to their updates">;


