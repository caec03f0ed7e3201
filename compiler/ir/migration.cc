#include "compiler/ir/migration.h"

#include <mlir/IR/Builders.h>
#include <mlir/IR/Verifier.h>

#include "compiler/ir/callee.h"
#include "compiler/ir/dialect.h"
#include "compiler/ir/saved_form.h"

namespace tangram::ir {
namespace {

// Those of version1.td are the dialect's only ops that are not in its table.
bool is_of_version1(mlir::Operation* op) {
  return mlir::isa_and_present<tg::TgDialect>(op->getDialect()) &&
         Op(op).kind() == OpKind::Foreign && !op->hasTrait<mlir::OpTrait::IsTerminator>();
}

// The callee has the op's name and attributes, but for a `split` that was always 0.
void make_custom_call(mlir::Operation* op) {
  mlir::OpBuilder builder(op);
  mlir::NamedAttrList attributes = op->getAttrDictionary();
  if (attributes.get("split") == builder.getI64IntegerAttr(0)) attributes.erase("split");
  attributes.set(attr::callee.name, builder.getStringAttr(op->getName().stripDialect()));
  op->replaceAllUsesWith(builder.create({op->getLoc(), "tg.custom_call", op->getOperands(),
                                         op->getResultTypes(), attributes.getAttrs()}));
  op->erase();
}

}  // namespace

mlir::LogicalResult migrate(mlir::ModuleOp module) {
  const auto version = module->getAttrOfType<mlir::IntegerAttr>(kVersionAttribute);
  if (version && version.getValue() != 1) return mlir::success();
  bool has_changed = false;
  module.walk([&](mlir::Operation* op) {
    if (!is_of_version1(op)) return;
    make_custom_call(op);
    has_changed = true;
  });
  if (version)
    module->setAttr(kVersionAttribute, mlir::Builder(module).getI32IntegerAttr(kFormatVersion));
  return has_changed ? mlir::verify(module) : mlir::success();
}

}  // namespace tangram::ir
