// The syntax of the ops that only format version 1 has. migration.cc turns each into a custom_call
// as soon as a file is parsed.

include "compiler/ir/base.td"

class Tg_Version1Op<string mnemonic, dag operands, string syntax> : Op<Tg_Dialect, mnemonic> {
  let arguments = operands;
  let results = (outs Variadic<AnyRankedTensor>:$outputs);
  let assemblyFormat = Tg_Format<syntax>.text;
  let skipDefaultBuilders = 1;
  let builders = [OpBuilder<(ins), "(void)$_state;">];
}

def Tg_ArgsortOp : Tg_Version1Op<"argsort", (ins AnyRankedTensor:$keys, I64Attr:$count),
    "$keys `first` $count">;

class Tg_MatrixOp<string mnemonic>
    : Tg_Version1Op<mnemonic, (ins Variadic<AnyRankedTensor>:$inputs), "$inputs">;

def Tg_CholeskyOp : Tg_MatrixOp<"cholesky">;
def Tg_TriangularSolveOp : Tg_MatrixOp<"triangular_solve">;
def Tg_LuOp : Tg_MatrixOp<"lu">;
def Tg_QrOp : Tg_MatrixOp<"qr">;
def Tg_SvdOp : Tg_MatrixOp<"svd">;
def Tg_EighOp : Tg_MatrixOp<"eigh">;
def Tg_EigOp : Tg_MatrixOp<"eig">;
