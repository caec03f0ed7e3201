#ifndef TG_BASE_TD
#define TG_BASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Tg_Dialect : Dialect {
  let name = "tg";
  let summary = "Tensor programs with value semantics";
  let cppNamespace = "::tangram::tg";
  let useDefaultAttributePrinterParser = 1;
  // Bytecode stores plain attributes by name, so an op can gain one and old files still read.
  let usePropertiesForAttributes = 0;
  let extraClassDeclaration = [{
    // An op's position in op_table.inc.
    ::llvm::DenseMap<::mlir::OperationName, int> positions;
  }];
}

def Tg_ExtentsAttr : AttrDef<Tg_Dialect, "Extents"> {
  let mnemonic = "extents";
  let summary = "What is known of a tensor's `?` extents";
  let description = [{
    The encoding of a tensor type, with one entry for each `?`, in order:
    `tensor<?x4x?xf32, #tg.extents<"batch", "min(#1, 8)">>`. See extent.h.
  }];
  let parameters = (ins ArrayRefParameter<"::mlir::StringAttr">:$spellings);
  let assemblyFormat = "`<` $spellings `>`";
}

// The element types that an op's operands may have.
class Tg_Domain;
def Tg_Any : Tg_Domain;
def Tg_Number : Tg_Domain;   // All but bool.
def Tg_Real : Tg_Domain;     // Integers and floats.
def Tg_Inexact : Tg_Domain;  // Floats and complex numbers.
def Tg_Float : Tg_Domain;
def Tg_Complex : Tg_Domain;
def Tg_Integer : Tg_Domain;
def Tg_Bits : Tg_Domain;     // Integers and bool.

// Each op starts with one line, `def Tg_<Kind>Op : Tg_<Form>Op<"name", Tg_<Domain>`, from which
// the build makes op_table.inc. Its form and domain choose its shape rule, which verifies it.
class Tg_Op<string mnemonic, Tg_Domain domain, string text, list<Trait> traits = []>
    : Op<Tg_Dialect, mnemonic, traits # [Pure]> {
  Tg_Domain elements = domain;
  let summary = text;
  let results = (outs AnyRankedTensor:$result);
  let hasVerifier = 1;
  let extraClassDefinition = [{
    ::llvm::LogicalResult $cppClass::verify() { return verify_shape_rule(*this); }
  }];
  // Ops are built by name, through ir::Builder; typed builders would only lengthen the build.
  let skipDefaultBuilders = 1;
  let builders = [OpBuilder<(ins), "(void)$_state;">];
}

// An op with a shape rule of its own.
class Tg_CustomOp<string mnemonic, Tg_Domain domain, string text, list<Trait> traits = []>
    : Tg_Op<mnemonic, domain, text, traits>;

// An assembly format that ends in `: (operand types) -> result type`.
class Tg_Format<string head> {
  string text = head # " attr-dict `:` functional-type(operands, results)";
}

#endif  // TG_BASE_TD
