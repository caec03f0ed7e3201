#include "compiler/aot/exports.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>

#include <functional>
#include <initializer_list>

#include "compiler/aot/casadi.h"
#include "compiler/codegen/cpu/emit_program.h"
#include "compiler/codegen/cpu/machine_code.h"
#include "compiler/support/status.h"
#include "compiler/target/symbols.h"

namespace tangram::aot {
namespace {

const std::initializer_list<unsigned char> kX86Runtime = {
#include "runtime/bitcode.inc"
};
const std::initializer_list<unsigned char> kArmRuntime = {
#include "runtime/bitcode_aarch64.inc"
};

using Constants = std::vector<llvm::Constant*>;

// The structures that it writes are those of runtime/standalone.h. All but the generated functions
// run on any processor of the architecture, since they have to say that it won't do.
class LibraryModule {
 public:
  explicit LibraryModule(llvm::TargetMachine& machine) : machine_(machine) {
    module_.setDataLayout(machine.createDataLayout());
    module_.setTargetTriple(machine.getTargetTriple());
  }

  absl::Status add(const Interface::Function& function, const cpu::Plan& plan) {
    TG_ASSIGN_OR_RETURN(llvm::Function * entry, add_code(plan));
    define_wrapper(function, "tangram_call",
                   {entry, number(function.workspace_bytes), number(0), number(0)}, plan.failures);
    return absl::OkStatus();
  }

  void add(const Interface::Function& function, const cuda::Program& program) {
    llvm::GlobalVariable* session = table({number(0)});
    session->setConstant(false);
    define_wrapper(
        function, "tangram_call_gpu",
        {number(0), number(0),
         table({llvm::ConstantDataArray::get(context_, llvm::ArrayRef(program.words))}), session},
        program.failures);
  }

  void add_release(const Interface& interface) {
    llvm::FunctionCallee release =
        module_.getOrInsertFunction("tangram_release_gpu", builder_.getVoidTy());
    start_export(interface.release(), release.getFunctionType());
    builder_.CreateCall(release);
    builder_.CreateRetVoid();
  }

  absl::StatusOr<std::string> finish(const Interface& interface, runtime::FeatureSet features) {
    llvm::FunctionCallee last_error =
        module_.getOrInsertFunction("tangram_last_error", builder_.getPtrTy());
    start_export(interface.last_error(), last_error.getFunctionType());
    builder_.CreateRet(builder_.CreateCall(last_error));
    if (interface.knows_ranks) {
      llvm::FunctionCallee set = module_.getOrInsertFunction(
          "tangram_set_communicator", builder_.getInt32Ty(), builder_.getInt64Ty());
      llvm::Function* own = start_export(interface.use_communicator(), set.getFunctionType());
      builder_.CreateRet(builder_.CreateCall(set, {own->getArg(0)}));
    }
    llvm::GlobalVariable* needed = table({number(features)});
    needed->setLinkage(llvm::GlobalValue::ExternalLinkage);
    needed->setName("tangram_features");

    const bool is_arm = machine_.getTargetTriple().isAArch64();
    TG_RETURN_IF_ERROR(codegen::link_bitcode(module_, is_arm ? kArmRuntime : kX86Runtime));
    TG_RETURN_IF_ERROR(expose_only_exports(interface.imports));
    return emit_machine_code(module_, machine_, codegen::Artifact::kObject);
  }

 private:
  llvm::Constant* number(int64_t value) { return builder_.getInt64(value); }
  llvm::Constant* text(std::string_view words) {
    return builder_.CreateGlobalString(words, "", 0, &module_);
  }
  llvm::GlobalVariable* table(const Constants& exports) {
    llvm::Constant* value = llvm::ConstantStruct::getAnon(context_, exports);
    auto* variable = new llvm::GlobalVariable(module_, value->getType(), /*isConstant=*/true,
                                              llvm::GlobalValue::PrivateLinkage, value);
    variable->setAlignment(llvm::Align(alignof(int64_t)));
    return variable;
  }

  absl::StatusOr<llvm::Function*> add_code(const cpu::Plan& plan) {
    TG_ASSIGN_OR_RETURN(auto generated, cpu::library_llvm(plan, context_, machine_));
    if (llvm::Linker::linkModules(module_, std::move(generated)))
      return error("LLVM cannot link the library's parts");
    llvm::Function* entry = module_.getFunction(cpu::kEntry);
    entry->setLinkage(llvm::GlobalValue::InternalLinkage);
    entry->setName("entry");
    return entry;
  }

  // It gets its name last, when no other symbol can be confused with it.
  llvm::Function* start_export(std::string name, llvm::FunctionType* type) {
    auto* function = llvm::Function::Create(type, llvm::GlobalValue::ExternalLinkage, "", module_);
    function->setDoesNotThrow();
    exports_.emplace_back(std::move(name), function);
    builder_.SetInsertPoint(llvm::BasicBlock::Create(context_, "", function));
    return function;
  }

  llvm::Constant* describe(const Interface::Function& function, const Constants& code,
                           const std::vector<codegen::Failure>& failures) {
    Constants parameters;
    for (const auto& [name, type] : ir::concat(function.inputs, function.outputs))
      parameters.insert(parameters.end(), {text(name), number(type.byte_size())});
    Constants messages;
    for (const codegen::Failure& failure : failures)
      messages.insert(messages.end(), {text(text_of(failure.without_detail())),
                                       number(static_cast<int64_t>(failure.detail))});
    return table(ir::concat(
        Constants{text(function.name)}, code,
        Constants{number(std::ssize(function.inputs)), number(std::ssize(function.outputs)),
                  table(parameters), table(messages)}));
  }

  void define_wrapper(const Interface::Function& function, std::string_view caller,
                      const Constants& code, const std::vector<codegen::Failure>& failures) {
    llvm::Type* const pointer = builder_.getPtrTy();
    llvm::Type* const status = builder_.getInt32Ty();
    const auto call = [&](llvm::Value* pointers, llvm::Value* workspace) -> llvm::Value* {
      llvm::Value* const outcome = builder_.CreateCall(
          module_.getOrInsertFunction(caller, status, pointer, pointer, pointer),
          {describe(function, code, failures), pointers, workspace});
      if (!function.runs_collectives) return outcome;
      return builder_.CreateCall(
          module_.getOrInsertFunction("tangram_end_job_on_failure", status, status), {outcome});
    };
    if (function.casadi) {
      return define_for_casadi(function, *function.casadi, builder_,
                               std::bind_front(&LibraryModule::start_export, this), call);
    }
    const size_t parameters = function.inputs.size() + function.outputs.size();
    llvm::Function* wrapper =
        start_export(function.name,
                     llvm::FunctionType::get(status, std::vector(parameters + 1, pointer), false));
    llvm::Value* pointers = builder_.CreateAlloca(pointer, number(parameters));
    for (size_t i = 0; i < parameters; ++i)
      builder_.CreateStore(wrapper->getArg(i), builder_.CreateConstGEP1_64(pointer, pointers, i));
    builder_.CreateRet(call(pointers, wrapper->getArg(parameters)));
  }

  absl::Status expose_only_exports(const std::set<std::string>& imports) {
    // Among the values are aliases, which clang makes for constructors and destructors.
    for (llvm::GlobalValue& value : module_.global_values()) {
      if (!value.isDeclaration()) value.setLinkage(llvm::GlobalValue::InternalLinkage);
    }
    for (llvm::GlobalObject& object : module_.global_objects()) object.setComdat(nullptr);
    for (const std::string& name : imports)
      TG_RETURN_IF_ERROR(publish(*module_.getFunction(std::string(kUserPrefix) + name), name));
    for (const auto& [name, function] : exports_) TG_RETURN_IF_ERROR(publish(*function, name));
    return absl::OkStatus();
  }

  absl::Status publish(llvm::Function& function, const std::string& name) {
    if (llvm::GlobalValue* other = module_.getNamedValue(name)) {
      if (other->hasExternalLinkage() && !other->isDeclaration())
        return error("two of the library's functions would be called {}; rename one", name);
      if (other->isDeclaration())
        return error("the library calls another function named {}; rename its own", name);
      other->setName("private." + name);
    }
    function.setName(name);
    function.setLinkage(llvm::GlobalValue::ExternalLinkage);
    return absl::OkStatus();
  }

  llvm::TargetMachine& machine_;
  llvm::LLVMContext context_;
  llvm::Module module_{"tangram", context_};
  llvm::IRBuilder<> builder_{context_};
  std::vector<std::pair<std::string, llvm::Function*>> exports_;
};

}  // namespace

absl::StatusOr<std::string> compile_exports(const Interface& interface,
                                            std::span<const cpu::Plan> plans,
                                            const Processor& processor) {
  TG_ASSIGN_OR_RETURN(const auto machine, cpu::baseline_machine(architecture_of(processor)));
  LibraryModule module(*machine);
  for (size_t i = 0; i < plans.size(); ++i)
    TG_RETURN_IF_ERROR(module.add(interface.functions[i], plans[i]));
  return module.finish(interface, processor.features);
}

absl::StatusOr<std::string> compile_exports(const Interface& interface,
                                            std::span<const cuda::Program> programs) {
  TG_ASSIGN_OR_RETURN(const auto machine, cpu::baseline_machine(Architecture::kX86));
  LibraryModule module(*machine);
  for (size_t i = 0; i < programs.size(); ++i) module.add(interface.functions[i], programs[i]);
  module.add_release(interface);
  return module.finish(interface, 0);
}

absl::StatusOr<std::string> compile_bitcode(std::span<const unsigned char> bitcode,
                                            Architecture architecture) {
  TG_ASSIGN_OR_RETURN(const auto machine, cpu::baseline_machine(architecture));
  llvm::LLVMContext context;
  const llvm::StringRef bytes(reinterpret_cast<const char*>(bitcode.data()), bitcode.size());
  TG_ASSIGN_OR_RETURN(const auto module,
                      codegen::from_llvm(llvm::parseBitcodeFile({bytes, "runtime"}, context)));
  return emit_machine_code(*module, *machine, codegen::Artifact::kObject);
}

}  // namespace tangram::aot
