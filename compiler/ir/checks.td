// Ops that check or show values while a call runs. Each gives its first operand. lower_checks.h
// says what becomes of them.

include "compiler/ir/base.td"

// `index` has the input's shape, and `size` that of its first axes, or of none. An index is in range
// from 0, or with `from_end` from -size, up to `size`.
def Tg_CheckIndexOp : Tg_OtherOp<"check_index", Tg_Any,
    Tg_Cost<1>, Tg_Linear, Tg_Zeros, Tg_Fallible,
    "The input; the call fails if it needs an element whose index is out of range"> {
  let arguments = (ins AnyRankedTensor:$input, AnyRankedTensor:$index, AnyRankedTensor:$size,
                       I64Attr:$from_end, StrAttr:$message);
  let assemblyFormat = Tg_Format<"$input `if` $index `below` $size `else` $message">.text;
}

// These two have effects: they run even if nothing uses their results. See effects.h.
def Tg_CheckOp : Tg_OtherOp<"check", Tg_Any, Tg_Cost<1>, Tg_Nonlinear, Tg_Zeros, Tg_Observable,
    "Fails the call with the message if any element of a bool tensor is true"> {
  let arguments = (ins AnyRankedTensor:$fails, StrAttr:$message);
  let assemblyFormat = Tg_Format<"$message `if` $fails">.text;
}

def Tg_PrintOp : Tg_OtherOp<"print", Tg_Any, Tg_Cost<1>, Tg_Nonlinear, Tg_Zeros, Tg_Observable,
    "The input; writes the message to standard error, with a value in place of each pair of braces"> {
  let arguments = (ins AnyRankedTensor:$input, Variadic<AnyRankedTensor>:$values, StrAttr:$message);
  let assemblyFormat = Tg_Format<"$message `(` $values `)` `after` $input">.text;
}
