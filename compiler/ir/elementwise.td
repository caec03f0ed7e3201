// Operands have one shape: broadcasting is explicit. Integers wrap.

include "compiler/ir/base.td"

class Tg_UnaryOp<string mnemonic, Tg_Domain domain, string text>
    : Tg_Op<mnemonic, domain, text, [AllTypesMatch<["input", "result"]>]> {
  let arguments = (ins AnyRankedTensor:$input);
  let assemblyFormat = "$input attr-dict `:` type($result)";
}

class Tg_BinaryOp<string mnemonic, Tg_Domain domain, string text>
    : Tg_Op<mnemonic, domain, text, [AllTypesMatch<["lhs", "rhs", "result"]>]> {
  let arguments = (ins AnyRankedTensor:$lhs, AnyRankedTensor:$rhs);
  let assemblyFormat = "$lhs `,` $rhs attr-dict `:` type($result)";
}

class Tg_CompareOp<string mnemonic, Tg_Domain domain, string text> : Tg_Op<mnemonic, domain, text> {
  let arguments = (ins AnyRankedTensor:$lhs, AnyRankedTensor:$rhs);
  let assemblyFormat = Tg_Format<"$lhs `,` $rhs">.text;
}

// Elementwise, with a rule of its own for the result's element type.
class Tg_MapOp<string mnemonic, Tg_Domain domain, string text> : Tg_Op<mnemonic, domain, text> {
  let arguments = (ins AnyRankedTensor:$input);
  let assemblyFormat = Tg_Format<"operands">.text;
}

def Tg_AddOp : Tg_BinaryOp<"add", Tg_Number, "Sum">;
def Tg_SubOp : Tg_BinaryOp<"sub", Tg_Number, "Difference">;
def Tg_MulOp : Tg_BinaryOp<"mul", Tg_Number, "Product">;
def Tg_DivOp : Tg_BinaryOp<"div", Tg_Number, "Quotient; integers truncate, and x / 0 is -1">;
def Tg_PowOp : Tg_BinaryOp<"pow", Tg_Number, "Power, as C's pow; integers truncate">;
def Tg_MaxOp : Tg_BinaryOp<"max", Tg_Any, "The larger operand, or NaN if either is">;
def Tg_MinOp : Tg_BinaryOp<"min", Tg_Any, "The smaller operand, or NaN if either is">;

def Tg_NegOp : Tg_UnaryOp<"neg", Tg_Number, "Negation">;
def Tg_AbsOp : Tg_UnaryOp<"abs", Tg_Number, "Absolute value">;
def Tg_SignOp : Tg_UnaryOp<"sign", Tg_Number, "1 or -1; zeros and NaN are kept">;
def Tg_ExpOp : Tg_UnaryOp<"exp", Tg_Float, "Exponential">;
def Tg_Expm1Op : Tg_UnaryOp<"expm1", Tg_Float, "exp(x) - 1, accurate near 0">;
def Tg_LogOp : Tg_UnaryOp<"log", Tg_Float, "Natural logarithm">;
def Tg_Log1pOp : Tg_UnaryOp<"log1p", Tg_Float, "log(1 + x), accurate near 0">;
def Tg_SinOp : Tg_UnaryOp<"sin", Tg_Float, "Sine">;
def Tg_CosOp : Tg_UnaryOp<"cos", Tg_Float, "Cosine">;
def Tg_TanhOp : Tg_UnaryOp<"tanh", Tg_Float, "Hyperbolic tangent">;
def Tg_LogisticOp : Tg_UnaryOp<"logistic", Tg_Float, "1 / (1 + exp(-x))">;
def Tg_ErfOp : Tg_UnaryOp<"erf", Tg_Float, "Error function">;
def Tg_SqrtOp : Tg_UnaryOp<"sqrt", Tg_Float, "Square root">;
def Tg_RsqrtOp : Tg_UnaryOp<"rsqrt", Tg_Float, "1 / sqrt(x)">;
def Tg_StopGradientOp : Tg_UnaryOp<"stop_gradient", Tg_Any, "The identity, with derivative zero">;

def Tg_AndOp : Tg_BinaryOp<"and", Tg_Bits, "Logical or bitwise and">;
def Tg_OrOp : Tg_BinaryOp<"or", Tg_Bits, "Logical or bitwise or">;
def Tg_XorOp : Tg_BinaryOp<"xor", Tg_Bits, "Logical or bitwise exclusive or">;
def Tg_NotOp : Tg_UnaryOp<"not", Tg_Bits, "Logical or bitwise complement">;

def Tg_EqOp : Tg_CompareOp<"eq", Tg_Any, "Equal">;
def Tg_NeOp : Tg_CompareOp<"ne", Tg_Any, "Not equal; the one comparison that NaN passes">;
def Tg_LtOp : Tg_CompareOp<"lt", Tg_Any, "Less">;
def Tg_LeOp : Tg_CompareOp<"le", Tg_Any, "Less or equal">;
def Tg_GtOp : Tg_CompareOp<"gt", Tg_Any, "Greater">;
def Tg_GeOp : Tg_CompareOp<"ge", Tg_Any, "Greater or equal">;

def Tg_IsFiniteOp : Tg_MapOp<"is_finite", Tg_Float, "Neither infinite nor NaN">;
def Tg_ConvertOp : Tg_MapOp<"convert", Tg_Any,
    "Another element type; a float becomes an integer by truncation, saturating, with NaN as 0">;
def Tg_SelectOp : Tg_MapOp<"select", Tg_Any, "One of two operands, by a condition"> {
  let arguments = (ins AnyRankedTensor:$condition, AnyRankedTensor:$on_true,
                       AnyRankedTensor:$on_false);
}
