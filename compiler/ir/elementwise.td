// Operands have one shape: broadcasting is explicit. Integers wrap. Complex numbers are ordered
// by their real parts, and then by their imaginary parts.

include "compiler/ir/base.td"

class Tg_ElementwiseOp<string mnemonic, string family, Tg_Domain domain, Tg_Cost cost,
                       Tg_Linearity linearity, string text, list<Trait> traits = []>
    : Tg_Op<mnemonic, family, domain, cost, linearity, Tg_Zeros, Tg_Pure, text, traits>;

class Tg_UnaryOp<string mnemonic, Tg_Domain domain, Tg_Cost cost, Tg_Linearity linearity, string text>
    : Tg_ElementwiseOp<mnemonic, "Unary", domain, cost, linearity, text,
                       [AllTypesMatch<["input", "result"]>]> {
  let arguments = (ins AnyRankedTensor:$input);
  let assemblyFormat = "$input attr-dict `:` type($result)";
}

class Tg_BinaryOp<string mnemonic, Tg_Domain domain, Tg_Cost cost, Tg_Linearity linearity, string text>
    : Tg_ElementwiseOp<mnemonic, "Binary", domain, cost, linearity, text,
                       [AllTypesMatch<["lhs", "rhs", "result"]>]> {
  let arguments = (ins AnyRankedTensor:$lhs, AnyRankedTensor:$rhs);
  let assemblyFormat = "$lhs `,` $rhs attr-dict `:` type($result)";
}

class Tg_CompareOp<string mnemonic, Tg_Domain domain, string text>
    : Tg_ElementwiseOp<mnemonic, "Compare", domain, Tg_Cost<1>, Tg_Nonlinear, text> {
  let arguments = (ins AnyRankedTensor:$lhs, AnyRankedTensor:$rhs);
  let assemblyFormat = Tg_Format<"$lhs `,` $rhs">.text;
}

// Elementwise, with a rule of its own for the result's element type.
class Tg_MapOp<string mnemonic, Tg_Domain domain, Tg_Cost cost, Tg_Linearity linearity, string text>
    : Tg_ElementwiseOp<mnemonic, "Map", domain, cost, linearity, text> {
  let arguments = (ins AnyRankedTensor:$input);
  let assemblyFormat = Tg_Format<"operands">.text;
}

def Tg_AddOp : Tg_BinaryOp<"add", Tg_Number, Tg_Cost<1>, Tg_Linear, "Sum">;
def Tg_SubOp : Tg_BinaryOp<"sub", Tg_Number, Tg_Cost<1>, Tg_Linear, "Difference">;
def Tg_MulOp : Tg_BinaryOp<"mul", Tg_Number, Tg_Cost<1>, Tg_Multilinear, "Product">;
def Tg_DivOp : Tg_BinaryOp<"div", Tg_Number, Tg_Cost<6>, Tg_LinearInFirst,
    "Quotient; integers truncate, and x / 0 is -1">;
def Tg_PowOp : Tg_BinaryOp<"pow", Tg_Number, Tg_Cost<96>, Tg_Nonlinear,
    "Power, as C's pow; integers truncate">;
def Tg_MaxOp : Tg_BinaryOp<"max", Tg_Any, Tg_Cost<2>, Tg_Nonlinear,
    "The larger operand, or NaN if either is">;
def Tg_MinOp : Tg_BinaryOp<"min", Tg_Any, Tg_Cost<2>, Tg_Nonlinear,
    "The smaller operand, or NaN if either is">;
def Tg_RemOp : Tg_BinaryOp<"rem", Tg_Real, Tg_Cost<12>, Tg_Nonlinear,
    "Remainder with the sign of lhs; for integers x % 0 is x">;
def Tg_HypotOp : Tg_BinaryOp<"hypot", Tg_Float, Tg_Cost<12>, Tg_Nonlinear,
    "sqrt(lhs² + rhs²), without overflow">;
def Tg_Atan2Op : Tg_BinaryOp<"atan2", Tg_Float, Tg_Cost<48>, Tg_Nonlinear,
    "The angle of the point (rhs, lhs)">;
def Tg_NextAfterOp : Tg_BinaryOp<"next_after", Tg_Float, Tg_Cost<1>, Tg_Nonlinear,
    "The neighbour of lhs towards rhs">;
def Tg_WithTangentOp : Tg_BinaryOp<"with_tangent", Tg_Any, Tg_Cost<1>, Tg_Nonlinear,
    "lhs, with the derivative of rhs">;
// Only derivatives read rhs and the attributes, which marks.h explains.
def Tg_MarkOp : Tg_BinaryOp<"mark", Tg_Any, Tg_Cost<1>, Tg_Nonlinear,
    "lhs, with a note for derivatives"> {
  let arguments = (ins AnyRankedTensor:$lhs, AnyRankedTensor:$rhs, StrAttr:$role, I64Attr:$order,
                       I64Attr:$seed);
}

def Tg_NegOp : Tg_UnaryOp<"neg", Tg_Number, Tg_Cost<1>, Tg_Linear, "Negation">;
def Tg_AbsOp : Tg_UnaryOp<"abs", Tg_Real, Tg_Cost<1>, Tg_Nonlinear, "Absolute value">;
def Tg_SignOp : Tg_UnaryOp<"sign", Tg_Real, Tg_Cost<2>, Tg_Nonlinear,
    "1 or -1; zeros and NaN are kept">;
def Tg_ExpOp : Tg_UnaryOp<"exp", Tg_Inexact, Tg_Cost<20>, Tg_Nonlinear, "Exponential">;
def Tg_Expm1Op : Tg_UnaryOp<"expm1", Tg_Inexact, Tg_Cost<20>, Tg_Nonlinear,
    "exp(x) - 1, accurate near 0">;
def Tg_LogOp : Tg_UnaryOp<"log", Tg_Inexact, Tg_Cost<32>, Tg_Nonlinear, "Natural logarithm">;
def Tg_Log1pOp : Tg_UnaryOp<"log1p", Tg_Inexact, Tg_Cost<32>, Tg_Nonlinear,
    "log(1 + x), accurate near 0">;
def Tg_SinOp : Tg_UnaryOp<"sin", Tg_Inexact, Tg_Cost<32>, Tg_Nonlinear, "Sine">;
def Tg_CosOp : Tg_UnaryOp<"cos", Tg_Inexact, Tg_Cost<32>, Tg_Nonlinear, "Cosine">;
def Tg_TanhOp : Tg_UnaryOp<"tanh", Tg_Inexact, Tg_Cost<32>, Tg_Nonlinear, "Hyperbolic tangent">;
def Tg_LogisticOp : Tg_UnaryOp<"logistic", Tg_Inexact, Tg_Cost<32>, Tg_Nonlinear,
    "1 / (1 + exp(-x))">;
def Tg_ErfOp : Tg_UnaryOp<"erf", Tg_Float, Tg_Cost<64>, Tg_Nonlinear, "Error function">;
def Tg_SqrtOp : Tg_UnaryOp<"sqrt", Tg_Inexact, Tg_Cost<6>, Tg_Nonlinear, "Square root">;
def Tg_RsqrtOp : Tg_UnaryOp<"rsqrt", Tg_Inexact, Tg_Cost<12>, Tg_Nonlinear, "1 / sqrt(x)">;
def Tg_StopGradientOp : Tg_UnaryOp<"stop_gradient", Tg_Any, Tg_Cost<1>, Tg_Nonlinear,
    "The identity, with derivative zero">;
def Tg_TanOp : Tg_UnaryOp<"tan", Tg_Inexact, Tg_Cost<32>, Tg_Nonlinear, "Tangent">;
def Tg_SinhOp : Tg_UnaryOp<"sinh", Tg_Inexact, Tg_Cost<32>, Tg_Nonlinear, "Hyperbolic sine">;
def Tg_CoshOp : Tg_UnaryOp<"cosh", Tg_Inexact, Tg_Cost<32>, Tg_Nonlinear, "Hyperbolic cosine">;
def Tg_AsinOp : Tg_UnaryOp<"asin", Tg_Inexact, Tg_Cost<48>, Tg_Nonlinear, "Inverse sine">;
def Tg_AcosOp : Tg_UnaryOp<"acos", Tg_Inexact, Tg_Cost<48>, Tg_Nonlinear, "Inverse cosine">;
def Tg_AtanOp : Tg_UnaryOp<"atan", Tg_Inexact, Tg_Cost<48>, Tg_Nonlinear, "Inverse tangent">;
def Tg_AsinhOp : Tg_UnaryOp<"asinh", Tg_Inexact, Tg_Cost<48>, Tg_Nonlinear,
    "Inverse hyperbolic sine">;
def Tg_AcoshOp : Tg_UnaryOp<"acosh", Tg_Inexact, Tg_Cost<48>, Tg_Nonlinear,
    "Inverse hyperbolic cosine">;
def Tg_AtanhOp : Tg_UnaryOp<"atanh", Tg_Inexact, Tg_Cost<48>, Tg_Nonlinear,
    "Inverse hyperbolic tangent">;
def Tg_CbrtOp : Tg_UnaryOp<"cbrt", Tg_Float, Tg_Cost<64>, Tg_Nonlinear, "Cube root">;
def Tg_ErfcOp : Tg_UnaryOp<"erfc", Tg_Float, Tg_Cost<96>, Tg_Nonlinear,
    "1 - erf(x), accurate for large x">;
def Tg_ErfInvOp : Tg_UnaryOp<"erf_inv", Tg_Float, Tg_Cost<64>, Tg_Nonlinear,
    "Inverse error function">;
def Tg_LgammaOp : Tg_UnaryOp<"lgamma", Tg_Float, Tg_Cost<180>, Tg_Nonlinear,
    "Logarithm of the gamma function's magnitude">;
def Tg_PolygammaOp : Tg_UnaryOp<"polygamma", Tg_Float, Tg_Cost<180>, Tg_Nonlinear,
    "Derivative number order + 1 of lgamma"> {
  let arguments = (ins AnyRankedTensor:$input, I64Attr:$order);
}

def Tg_FloorOp : Tg_UnaryOp<"floor", Tg_Float, Tg_Cost<1>, Tg_Nonlinear, "Rounds down">;
def Tg_CeilOp : Tg_UnaryOp<"ceil", Tg_Float, Tg_Cost<1>, Tg_Nonlinear, "Rounds up">;
def Tg_RoundOp : Tg_UnaryOp<"round", Tg_Float, Tg_Cost<1>, Tg_Nonlinear,
    "Rounds to the nearest integer, and ties to even">;
def Tg_ReducePrecisionOp : Tg_UnaryOp<"reduce_precision", Tg_Float, Tg_Cost<1>, Tg_Linear,
    "Rounds to a narrower format; with a narrower exponent, subnormal numbers become zero"> {
  let arguments = (ins AnyRankedTensor:$input, I64Attr:$exponent_bits, I64Attr:$fraction_bits);
}

def Tg_ConjOp : Tg_UnaryOp<"conj", Tg_Complex, Tg_Cost<1>, Tg_Linear, "Complex conjugate">;
def Tg_ImagOp : Tg_MapOp<"imag", Tg_Complex, Tg_Cost<1>, Tg_Linear,
    "Imaginary part; convert gives the real part">;
def Tg_ComplexOp : Tg_MapOp<"complex", Tg_Float, Tg_Cost<1>, Tg_Linear,
    "A complex number from parts of f32 or f64"> {
  let arguments = (ins AnyRankedTensor:$real, AnyRankedTensor:$imag);
}

def Tg_AndOp : Tg_BinaryOp<"and", Tg_Bits, Tg_Cost<1>, Tg_Nonlinear, "Logical or bitwise and">;
def Tg_OrOp : Tg_BinaryOp<"or", Tg_Bits, Tg_Cost<1>, Tg_Nonlinear, "Logical or bitwise or">;
def Tg_XorOp : Tg_BinaryOp<"xor", Tg_Bits, Tg_Cost<1>, Tg_Nonlinear,
    "Logical or bitwise exclusive or">;
def Tg_NotOp : Tg_UnaryOp<"not", Tg_Bits, Tg_Cost<1>, Tg_Nonlinear,
    "Logical or bitwise complement">;
def Tg_ShiftLeftOp : Tg_BinaryOp<"shift_left", Tg_Integer, Tg_Cost<1>, Tg_Nonlinear,
    "Shifts zeros in; an amount that is negative or too large shifts every bit out">;
def Tg_ShiftRightOp : Tg_BinaryOp<"shift_right", Tg_Integer, Tg_Cost<1>, Tg_Nonlinear,
    "The same to the right, with copies of the sign if the type has one">;
def Tg_PopcountOp : Tg_UnaryOp<"popcount", Tg_Integer, Tg_Cost<1>, Tg_Nonlinear,
    "The number of bits that are set">;
def Tg_LeadingZerosOp : Tg_UnaryOp<"leading_zeros", Tg_Integer, Tg_Cost<1>, Tg_Nonlinear,
    "The number of zeros before a set bit">;
def Tg_BitcastOp : Tg_MapOp<"bitcast", Tg_Real, Tg_Cost<1>, Tg_Nonlinear,
    "The same bits as another type of the same size">;

def Tg_EqOp : Tg_CompareOp<"eq", Tg_Any, "Equal">;
def Tg_NeOp : Tg_CompareOp<"ne", Tg_Any, "Not equal; the one comparison that NaN passes">;
def Tg_LtOp : Tg_CompareOp<"lt", Tg_Any, "Less">;
def Tg_LeOp : Tg_CompareOp<"le", Tg_Any, "Less or equal">;
def Tg_GtOp : Tg_CompareOp<"gt", Tg_Any, "Greater">;
def Tg_GeOp : Tg_CompareOp<"ge", Tg_Any, "Greater or equal">;

def Tg_IsFiniteOp : Tg_MapOp<"is_finite", Tg_Float, Tg_Cost<1>, Tg_Nonlinear,
    "Neither infinite nor NaN">;
def Tg_ConvertOp : Tg_MapOp<"convert", Tg_Any, Tg_Cost<1>, Tg_Linear,
    "Another element type; a float becomes an integer by truncation, saturating, with NaN as 0">;
def Tg_SelectOp : Tg_MapOp<"select", Tg_Any, Tg_Cost<1>, Tg_Linear,
    "One of two operands, by a condition"> {
  let arguments = (ins AnyRankedTensor:$condition, AnyRankedTensor:$on_true,
                       AnyRankedTensor:$on_false);
}
