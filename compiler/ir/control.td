// Ops with regions. The roles of their operands are explained at `Roles` in op_spec.h.

include "compiler/ir/base.td"

def Tg_YieldOp : Op<Tg_Dialect, "yield", [Pure, Terminator]> {
  let summary = "Ends a region, and gives its results";
  let arguments = (ins Variadic<AnyRankedTensor>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

// A region sees nothing around it. It takes the invariants, and then what control_rules.h says.
class Tg_ControlOp<string mnemonic, Tg_Domain domain, string text, dag attributes = (ins)>
    : Tg_Op<mnemonic, "Control", domain, Tg_Cost<1>, Tg_Delegated, Tg_Sizes, Tg_OfRegions, text,
            [AttrSizedOperandSegments, IsolatedFromAbove]> {
  let arguments = !con((ins Variadic<AnyRankedTensor>:$invariants,
                            Variadic<AnyRankedTensor>:$carries,
                            Variadic<AnyRankedTensor>:$inputs), attributes);
  let results = (outs Variadic<AnyRankedTensor>:$outputs);
  let regions = (region VariadicRegion<SizedRegion<1>>:$bodies);
  let assemblyFormat = Tg_Format<[{
    (`invariants` `(` $invariants^ `)`)? (`carries` `(` $carries^ `)`)? (`inputs` `(` $inputs^ `)`)?
  }]>.text # " $bodies";
}

// A `length` of -1 stands for the inputs' first extent, where that is not static.
def Tg_ScanOp : Tg_ControlOp<"scan", Tg_Any,
    "Steps the carries through the rows of the inputs, and stacks the body's further results",
    (ins I64Attr:$length, I64Attr:$reverse)>;

// Only derivatives read `max_trips`, which is -1 if there is no bound.
def Tg_WhileOp : Tg_ControlOp<"while", Tg_Any,
    "Steps the carries with the first region for as long as the second gives true",
    (ins I64Attr:$max_trips)>;

def Tg_SwitchOp : Tg_ControlOp<"switch", Tg_Any,
    "Runs the region that its one input numbers, or else the nearest">;

// With `recomputes` it is part of a derivative, and shares no work with the ops around it.
def Tg_CheckpointOp : Tg_ControlOp<"checkpoint", Tg_Any,
    "Runs its region, and has a derivative run it again rather than keep its values",
    (ins I64Attr:$recomputes)>;

def Tg_CustomJvpOp : Tg_ControlOp<"custom_jvp", Tg_Any,
    "Runs its first region; the second gives the tangents">;

def Tg_LinearMapOp : Tg_ControlOp<"linear_map", Tg_Any,
    "Runs its first region, which is linear in the inputs; the second is its transpose">;

// `detail`, if it is there, is an i64 scalar that ends the message.
def Tg_RequireOp : Tg_OtherOp<"require", Tg_Any, Tg_Cost<1>, Tg_Linear, Tg_Zeros, Tg_Fallible,
    "The input; the call fails with the message unless a bool scalar is true"> {
  let arguments = (ins AnyRankedTensor:$input, AnyRankedTensor:$condition,
                       Optional<AnyRankedTensor>:$detail, StrAttr:$message);
  let assemblyFormat = Tg_Format<"$input `if` $condition `else` $message (`,` $detail^)?">.text;
}
