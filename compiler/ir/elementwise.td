// Operands have one shape: broadcasting is explicit. Integers wrap. Complex numbers are ordered
// by their real parts, and then by their imaginary parts.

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
def Tg_RemOp : Tg_BinaryOp<"rem", Tg_Real, "Remainder with the sign of lhs; for integers x % 0 is x">;
def Tg_HypotOp : Tg_BinaryOp<"hypot", Tg_Float, "sqrt(lhs² + rhs²), without overflow">;
def Tg_Atan2Op : Tg_BinaryOp<"atan2", Tg_Float, "The angle of the point (rhs, lhs)">;
def Tg_NextAfterOp : Tg_BinaryOp<"next_after", Tg_Float, "The neighbour of lhs towards rhs">;
def Tg_WithTangentOp : Tg_BinaryOp<"with_tangent", Tg_Any, "lhs, with the derivative of rhs">;
// Only derivatives read rhs and the attributes, which marks.h explains.
def Tg_MarkOp : Tg_BinaryOp<"mark", Tg_Any, "lhs, with a note for derivatives"> {
  let arguments = (ins AnyRankedTensor:$lhs, AnyRankedTensor:$rhs, StrAttr:$role, I64Attr:$order,
                       I64Attr:$seed);
}

def Tg_NegOp : Tg_UnaryOp<"neg", Tg_Number, "Negation">;
def Tg_AbsOp : Tg_UnaryOp<"abs", Tg_Real, "Absolute value">;
def Tg_SignOp : Tg_UnaryOp<"sign", Tg_Real, "1 or -1; zeros and NaN are kept">;
def Tg_ExpOp : Tg_UnaryOp<"exp", Tg_Inexact, "Exponential">;
def Tg_Expm1Op : Tg_UnaryOp<"expm1", Tg_Inexact, "exp(x) - 1, accurate near 0">;
def Tg_LogOp : Tg_UnaryOp<"log", Tg_Inexact, "Natural logarithm">;
def Tg_Log1pOp : Tg_UnaryOp<"log1p", Tg_Inexact, "log(1 + x), accurate near 0">;
def Tg_SinOp : Tg_UnaryOp<"sin", Tg_Inexact, "Sine">;
def Tg_CosOp : Tg_UnaryOp<"cos", Tg_Inexact, "Cosine">;
def Tg_TanhOp : Tg_UnaryOp<"tanh", Tg_Inexact, "Hyperbolic tangent">;
def Tg_LogisticOp : Tg_UnaryOp<"logistic", Tg_Inexact, "1 / (1 + exp(-x))">;
def Tg_ErfOp : Tg_UnaryOp<"erf", Tg_Float, "Error function">;
def Tg_SqrtOp : Tg_UnaryOp<"sqrt", Tg_Inexact, "Square root">;
def Tg_RsqrtOp : Tg_UnaryOp<"rsqrt", Tg_Inexact, "1 / sqrt(x)">;
def Tg_StopGradientOp : Tg_UnaryOp<"stop_gradient", Tg_Any, "The identity, with derivative zero">;
def Tg_TanOp : Tg_UnaryOp<"tan", Tg_Inexact, "Tangent">;
def Tg_SinhOp : Tg_UnaryOp<"sinh", Tg_Inexact, "Hyperbolic sine">;
def Tg_CoshOp : Tg_UnaryOp<"cosh", Tg_Inexact, "Hyperbolic cosine">;
def Tg_AsinOp : Tg_UnaryOp<"asin", Tg_Inexact, "Inverse sine">;
def Tg_AcosOp : Tg_UnaryOp<"acos", Tg_Inexact, "Inverse cosine">;
def Tg_AtanOp : Tg_UnaryOp<"atan", Tg_Inexact, "Inverse tangent">;
def Tg_AsinhOp : Tg_UnaryOp<"asinh", Tg_Inexact, "Inverse hyperbolic sine">;
def Tg_AcoshOp : Tg_UnaryOp<"acosh", Tg_Inexact, "Inverse hyperbolic cosine">;
def Tg_AtanhOp : Tg_UnaryOp<"atanh", Tg_Inexact, "Inverse hyperbolic tangent">;
def Tg_CbrtOp : Tg_UnaryOp<"cbrt", Tg_Float, "Cube root">;
def Tg_ErfcOp : Tg_UnaryOp<"erfc", Tg_Float, "1 - erf(x), accurate for large x">;
def Tg_ErfInvOp : Tg_UnaryOp<"erf_inv", Tg_Float, "Inverse error function">;
def Tg_LgammaOp : Tg_UnaryOp<"lgamma", Tg_Float, "Logarithm of the gamma function's magnitude">;
def Tg_PolygammaOp : Tg_UnaryOp<"polygamma", Tg_Float, "Derivative number order + 1 of lgamma"> {
  let arguments = (ins AnyRankedTensor:$input, I64Attr:$order);
}

def Tg_FloorOp : Tg_UnaryOp<"floor", Tg_Float, "Rounds down">;
def Tg_CeilOp : Tg_UnaryOp<"ceil", Tg_Float, "Rounds up">;
def Tg_RoundOp : Tg_UnaryOp<"round", Tg_Float, "Rounds to the nearest integer, and ties to even">;
def Tg_ReducePrecisionOp : Tg_UnaryOp<"reduce_precision", Tg_Float,
    "Rounds to a narrower format; with a narrower exponent, subnormal numbers become zero"> {
  let arguments = (ins AnyRankedTensor:$input, I64Attr:$exponent_bits, I64Attr:$fraction_bits);
}

def Tg_ConjOp : Tg_UnaryOp<"conj", Tg_Complex, "Complex conjugate">;
def Tg_ImagOp : Tg_MapOp<"imag", Tg_Complex, "Imaginary part; convert gives the real part">;
def Tg_ComplexOp : Tg_MapOp<"complex", Tg_Float, "A complex number from parts of f32 or f64"> {
  let arguments = (ins AnyRankedTensor:$real, AnyRankedTensor:$imag);
}

def Tg_AndOp : Tg_BinaryOp<"and", Tg_Bits, "Logical or bitwise and">;
def Tg_OrOp : Tg_BinaryOp<"or", Tg_Bits, "Logical or bitwise or">;
def Tg_XorOp : Tg_BinaryOp<"xor", Tg_Bits, "Logical or bitwise exclusive or">;
def Tg_NotOp : Tg_UnaryOp<"not", Tg_Bits, "Logical or bitwise complement">;
def Tg_ShiftLeftOp : Tg_BinaryOp<"shift_left", Tg_Integer,
    "Shifts zeros in; an amount that is negative or too large shifts every bit out">;
def Tg_ShiftRightOp : Tg_BinaryOp<"shift_right", Tg_Integer,
    "The same to the right, with copies of the sign if the type has one">;
def Tg_PopcountOp : Tg_UnaryOp<"popcount", Tg_Integer, "The number of bits that are set">;
def Tg_LeadingZerosOp : Tg_UnaryOp<"leading_zeros", Tg_Integer, "The number of zeros before a set bit">;
def Tg_BitcastOp : Tg_MapOp<"bitcast", Tg_Real, "The same bits as another type of the same size">;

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
