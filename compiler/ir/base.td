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

// Roughly, the instructions that one element takes.
class Tg_Cost<int count> { int instructions = count; }

// The operands that an op is linear in, and so may take tangents for.
class Tg_Linearity;
def Tg_Nonlinear : Tg_Linearity;
def Tg_Linear : Tg_Linearity;         // All the inexact ones together, as a sum is.
def Tg_Multilinear : Tg_Linearity;    // Any one, with the others as its coefficients.
def Tg_LinearInFirst : Tg_Linearity;  // The first alone, as a quotient is.
def Tg_Delegated : Tg_Linearity;      // As its regions are, or its callee.

// What an op needs in order to run on a tensor with a bounded extent, which is padded with zeros.
class Tg_Padding;
def Tg_Zeros : Tg_Padding;     // Nothing: they change no element inside the result's extents.
def Tg_Identity : Tg_Padding;  // Its identity in their place.
def Tg_Sizes : Tg_Padding;     // The true sizes, and a lowering in bounded_extents.cc.

class Tg_Effects<list<Trait> mlirTraits> { list<Trait> traits = mlirTraits; }
def Tg_Pure : Tg_Effects<[Pure]>;
// It may end the call with an error, so it does not move to where it would run more often.
def Tg_Fallible : Tg_Effects<[NoMemoryEffect]>;
// It runs even if nothing uses its result: see effects.h.
def Tg_Observable : Tg_Effects<[MemoryEffects<[MemWrite]>]>;
def Tg_OfRegions : Tg_Effects<[RecursiveMemoryEffects]>;

// No property has a default: each op states it, or its family does. op_table_generator.cc makes
// C++ of them. `family` names the shape rule that an op shares with its family, if any.
class Tg_Op<string mnemonic, string family, Tg_Domain domain, Tg_Cost elementCost,
            Tg_Linearity linearIn, Tg_Padding onPadding, Tg_Effects ownEffects, string text,
            list<Trait> traits = []> : Op<Tg_Dialect, mnemonic, traits # ownEffects.traits> {
  string form = family;
  Tg_Domain elements = domain;
  int cost = elementCost.instructions;
  Tg_Linearity linearity = linearIn;
  Tg_Padding padding = onPadding;
  Tg_Effects effects = ownEffects;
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
class Tg_OtherOp<string mnemonic, Tg_Domain domain, Tg_Cost cost, Tg_Linearity linearity,
                 Tg_Padding padding, Tg_Effects effects, string text, list<Trait> traits = []>
    : Tg_Op<mnemonic, "Other", domain, cost, linearity, padding, effects, text, traits>;

// An assembly format that ends in `: (operand types) -> result type`.
class Tg_Format<string head> {
  string text = head # " attr-dict `:` functional-type(operands, results)";
}

#endif  // TG_BASE_TD
