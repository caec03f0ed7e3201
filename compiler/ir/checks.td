// Ops that check or show values while a call runs. Each gives its first operand. lower_checks.h
// says what becomes of them.

include "compiler/ir/base.td"

// `index` has the input's shape, and `size` that of its first axes, or of none. An index is in range
// from 0, or with `from_end` from -size, up to `size`.
def Tg_CheckIndexOp : Tg_CustomOp<"check_index", Tg_Any,
    "The input; the call fails if it needs an element whose index is out of range"> {
  let arguments = (ins AnyRankedTensor:$input, AnyRankedTensor:$index, AnyRankedTensor:$size,
                       I64Attr:$from_end, StrAttr:$message);
  let assemblyFormat = Tg_Format<"$input `if` $index `below` $size `else` $message">.text;
}

// These two have effects: they run even if nothing uses their results. See effects.h.
def Tg_CheckOp : Tg_CustomOp<"check", Tg_Any,
    "Fails the call with the message if any element of a bool tensor is true"> {
  let arguments = (ins AnyRankedTensor:$fails, StrAttr:$message);
  let assemblyFormat = Tg_Format<"$message `if` $fails">.text;
}

def Tg_PrintOp : Tg_CustomOp<"print", Tg_Any,
    "The input; writes the message to standard error, with a value in place of each pair of braces"> {
  let arguments = (ins AnyRankedTensor:$input, Variadic<AnyRankedTensor>:$values, StrAttr:$message);
  let assemblyFormat = Tg_Format<"$message `(` $values `)` `after` $input">.text;
}
