#include "compiler/aot/casadi.h"

#include <llvm/IR/Module.h>

#include <algorithm>

#include "compiler/support/integers.h"
#include "runtime/standalone.h"

namespace tangram::aot {
namespace {

class CasadiFunctions {
 public:
  CasadiFunctions(const Interface::Function& function, const CasadiForm& form,
                  llvm::IRBuilder<>& builder, StartExport start)
      : function_(function),
        builder_(builder),
        start_(start),
        is_for_acados_(form.abi == Abi::kAcados),
        integer_(is_for_acados_ ? builder.getInt32Ty() : builder.getInt64Ty()),
        pointer_(builder.getPtrTy()) {}

  // A null input is zeros, and a null output is not wanted. `w` has room for all outputs, and then
  // the workspace.
  void define_call(BuildCall call) {
    llvm::Function* const own = begin(function_.name, builder_.getInt32Ty(),
                                      {pointer_, pointer_, pointer_, pointer_,
                                       is_for_acados_ ? pointer_ : builder_.getInt32Ty()});
    const size_t inputs = function_.inputs.size();
    llvm::Value* const pointers =
        builder_.CreateAlloca(pointer_, builder_.getInt64(inputs + function_.outputs.size()));
    const auto pass = [&](llvm::Value* given, size_t i, llvm::Value* otherwise, size_t slot) {
      llvm::Value* const memory =
          builder_.CreateLoad(pointer_, builder_.CreateConstGEP1_64(pointer_, given, i));
      builder_.CreateStore(builder_.CreateSelect(builder_.CreateIsNull(memory), otherwise, memory),
                           builder_.CreateConstGEP1_64(pointer_, pointers, slot));
    };
    llvm::Value* const zeros = zeros_for_any_input();
    for (size_t i = 0; i < inputs; ++i) pass(own->getArg(0), i, zeros, i);
    llvm::Value* spare = own->getArg(3);
    for (size_t i = 0; i < function_.outputs.size(); ++i) {
      pass(own->getArg(1), i, spare, inputs + i);
      spare = builder_.CreateConstGEP1_64(builder_.getInt8Ty(), spare,
                                          function_.outputs[i].type.byte_size());
    }
    llvm::Value* const status = call(pointers, spare);
    if (is_for_acados_) return_nans_on_failure(status, pointers);
    builder_.CreateRet(status);
  }

  void define_work() {
    int64_t bytes = function_.workspace_bytes + runtime::kWorkspaceAlignment;
    for (const Interface::Parameter& output : function_.outputs) bytes += output.type.byte_size();
    const Ints sizes = {std::ssize(function_.inputs), std::ssize(function_.outputs), 0,
                        ceil_div(bytes, sizeof(double))};
    llvm::Function* const own =
        begin(function_.name + "_work", builder_.getInt32Ty(), std::vector(sizes.size(), pointer_));
    llvm::Value* const unwanted = builder_.CreateAlloca(integer_);
    for (llvm::Argument& size : own->args()) {
      builder_.CreateStore(number(sizes[size.getArgNo()]),
                           builder_.CreateSelect(builder_.CreateIsNull(&size), unwanted, &size));
    }
    builder_.CreateRet(builder_.getInt32(0));
  }

  void define_count(std::string name, int64_t count) {
    begin(std::move(name), integer_, {});
    builder_.CreateRet(number(count));
  }

  // It gives null past the last.
  void define_patterns(std::string name, const std::vector<Ints>& patterns) {
    llvm::Function* const own = begin(std::move(name), pointer_, {integer_});
    std::vector<llvm::Constant*> table = ir::map(patterns, [&](const Ints& pattern) {
      return constant_array(integer_, ir::map(pattern, [&](int64_t x) { return number(x); }));
    });
    table.push_back(llvm::Constant::getNullValue(pointer_));
    llvm::Value* const position = builder_.CreateBinaryIntrinsic(
        llvm::Intrinsic::umin, own->getArg(0), number(std::ssize(patterns)));
    builder_.CreateRet(builder_.CreateLoad(
        pointer_, builder_.CreateGEP(pointer_, constant_array(pointer_, table), position)));
  }

 private:
  // acados does not read the status, and would go on with whatever the outputs hold.
  void return_nans_on_failure(llvm::Value* status, llvm::Value* pointers) {
    llvm::Function* const own = builder_.GetInsertBlock()->getParent();
    auto* const failure = llvm::BasicBlock::Create(builder_.getContext(), "failure", own);
    auto* const success = llvm::BasicBlock::Create(builder_.getContext(), "success", own);
    builder_.CreateCondBr(builder_.CreateIsNull(status), success, failure);
    builder_.SetInsertPoint(failure);
    size_t slot = function_.inputs.size();
    for (const Interface::Parameter& output : function_.outputs) {
      llvm::Value* const memory =
          builder_.CreateLoad(pointer_, builder_.CreateConstGEP1_64(pointer_, pointers, slot++));
      // A double whose bits are all ones is a NaN.
      builder_.CreateMemSet(memory, builder_.getInt8(0xff), output.type.byte_size(), std::nullopt);
    }
    builder_.CreateRet(status);
    builder_.SetInsertPoint(success);
  }

  llvm::Function* begin(std::string name, llvm::Type* result,
                        llvm::ArrayRef<llvm::Type*> parameters) {
    return start_(std::move(name), llvm::FunctionType::get(result, parameters, false));
  }

  llvm::Constant* number(int64_t value) const { return llvm::ConstantInt::get(integer_, value); }

  llvm::Constant* global(llvm::Constant* value, bool is_constant) const {
    return new llvm::GlobalVariable(*builder_.GetInsertBlock()->getModule(), value->getType(),
                                    is_constant, llvm::GlobalValue::PrivateLinkage, value);
  }

  llvm::Constant* constant_array(llvm::Type* element,
                                 const std::vector<llvm::Constant*>& elements) const {
    return global(
        llvm::ConstantArray::get(llvm::ArrayType::get(element, elements.size()), elements), true);
  }

  // Only writable zeros take no room in the file.
  llvm::Constant* zeros_for_any_input() const {
    int64_t count = 1;
    for (const Interface::Parameter& input : function_.inputs)
      count = std::max(count, input.type.element_count());
    return global(llvm::Constant::getNullValue(llvm::ArrayType::get(builder_.getDoubleTy(), count)),
                  false);
  }

  const Interface::Function& function_;
  llvm::IRBuilder<>& builder_;
  StartExport start_;
  bool is_for_acados_;
  llvm::Type* integer_;
  llvm::Type* pointer_;
};

}  // namespace

void define_for_casadi(const Interface::Function& function, const CasadiForm& form,
                       llvm::IRBuilder<>& builder, StartExport start, BuildCall call) {
  CasadiFunctions functions(function, form, builder, start);
  functions.define_call(call);
  functions.define_work();
  functions.define_count(function.name + "_n_in", std::ssize(form.inputs));
  functions.define_count(function.name + "_n_out", std::ssize(form.outputs));
  functions.define_patterns(function.name + "_sparsity_in", form.inputs);
  functions.define_patterns(function.name + "_sparsity_out", form.outputs);
  if (!form.jacobian.empty())
    functions.define_patterns("jac_sparsity_" + function.name, form.jacobian);
}

}  // namespace tangram::aot
