// Factorizations and solves, of the matrices in the last two axes. They take f32, f64, c64 and c128.
// A factorization that fails, or meets NaN or an infinity, gives NaN for that matrix alone.

include "compiler/ir/base.td"

// lu, qr, svd, eigh and eig may take a last operand of i64, with a number of rows and one of columns
// for each matrix. They then factor that leading block, and pad their results with zeros.
//
// With `split`, which only the back end sets, each complex operand and result comes as two real ones.
class Tg_MatrixOp<string mnemonic, Tg_Domain domain, string text, dag attributes = (ins)>
    : Tg_Op<mnemonic, domain, text> {
  let arguments = !con((ins Variadic<AnyRankedTensor>:$inputs, I64Attr:$split), attributes);
  let results = (outs Variadic<AnyRankedTensor>:$outputs);
  let assemblyFormat = Tg_Format<"$inputs">.text;
}

def Tg_CholeskyOp : Tg_MatrixOp<"cholesky", Tg_Inexact,
    "The lower triangular root of the input's Hermitian part">;

def Tg_TriangularSolveOp : Tg_MatrixOp<"triangular_solve", Tg_Inexact,
    "The first operand, divided from the left by one triangle of the second",
    (ins I64Attr:$lower, I64Attr:$unit)>;

def Tg_LuOp : Tg_MatrixOp<"lu", Tg_Inexact,
    "L below U in one matrix, the row swapped in at each step, and the order of the rows">;

def Tg_QrOp : Tg_MatrixOp<"qr", Tg_Inexact, "The reduced Q and R, whose diagonal is real">;

// Only derivatives read `eps`.
def Tg_SvdOp : Tg_MatrixOp<"svd", Tg_Inexact,
    "The reduced U, the singular values, descending, and the adjoint of V", (ins F64Attr:$eps)>;

def Tg_EighOp : Tg_MatrixOp<"eigh", Tg_Inexact,
    "The eigenvalues, ascending, and eigenvectors of the input's Hermitian part",
    (ins F64Attr:$eps)>;

def Tg_EigOp : Tg_MatrixOp<"eig", Tg_Inexact,
    "The eigenvalues, and eigenvectors of length 1 whose largest element is real">;
