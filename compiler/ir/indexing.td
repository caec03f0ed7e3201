// Ops that find elements by indices. The attributes of gathers and scatters are explained at
// `Indexing` in op_spec.h.

include "compiler/ir/base.td"

defvar Tg_IndexingAttributes = (ins DenseI64ArrayAttr:$indexed, DenseI64ArrayAttr:$axes,
    DenseI64ArrayAttr:$follow, DenseI64ArrayAttr:$steps, I64Attr:$clamps, I64Attr:$unique);

class Tg_IndexingFormat<string head> : Tg_Format<head # [{
  `[` $indices `]` `on` $indexed `axes` $axes `follow` $follow `by` $steps
}]>;

def Tg_GatherOp : Tg_CustomOp<"gather", Tg_Any,
    "Elements, windows or diagonals of a tensor, at places that indices may choose"> {
  let arguments = !con((ins AnyRankedTensor:$input, Variadic<AnyRankedTensor>:$indices),
                       Tg_IndexingAttributes);
  let assemblyFormat = Tg_IndexingFormat<"$input">.text;
}

// Each update goes to the place that a gather of its shape would read.
class Tg_ScatterOp<string mnemonic, Tg_Domain domain, string text> : Tg_Op<mnemonic, domain, text> {
  let arguments = !con((ins AnyRankedTensor:$input, AnyRankedTensor:$updates,
                            Variadic<AnyRankedTensor>:$indices), Tg_IndexingAttributes);
  let assemblyFormat = Tg_IndexingFormat<"$input `,` $updates">.text;
}

def Tg_ScatterSetOp : Tg_ScatterOp<"scatter_set", Tg_Any,
    "Overwrites elements; of updates to one place, the last in row-major order wins">;
def Tg_ScatterAddOp : Tg_ScatterOp<"scatter_add", Tg_Number, "Adds updates to elements">;
def Tg_ScatterMaxOp : Tg_ScatterOp<"scatter_max", Tg_Any, "Raises elements to their updates">;
def Tg_ScatterMinOp : Tg_ScatterOp<"scatter_min", Tg_Any, "Lowers elements to their updates">;

def Tg_ArgsortOp : Tg_CustomOp<"argsort", Tg_Integer,
    "The positions, as i64, of the `count` least keys along the last axis, in stable order"> {
  let arguments = (ins AnyRankedTensor:$keys, I64Attr:$count);
  let assemblyFormat = Tg_Format<"$keys `first` $count">.text;
}
