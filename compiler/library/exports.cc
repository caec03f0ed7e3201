#include "compiler/library/exports.h"

#include <fmt/ranges.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>

#include <cstring>
#include <initializer_list>

#include "compiler/codegen/cpu/emit_program.h"
#include "compiler/codegen/cpu/machine_code.h"
#include "compiler/ir/status.h"
#include "runtime/standalone.h"

namespace tangram::library {
namespace {

const std::initializer_list<unsigned char> kRuntimeBitcode = {
#include "runtime/bitcode.inc"
};

// All but the generated functions run on any processor, since they have to say that it won't do.
constexpr llvm::StringLiteral kBaseline = "x86-64";

using Constants = std::vector<llvm::Constant*>;

// The structures that it writes are those of runtime/standalone.h.
class LibraryModule {
 public:
  explicit LibraryModule(llvm::TargetMachine& machine) : machine_(machine) {
    module_.setDataLayout(machine.createDataLayout());
    module_.setTargetTriple(machine.getTargetTriple());
  }

  absl::Status add(const Interface::Function& function, const cpu::Plan& plan,
                   const Processor& processor) {
    TG_ASSIGN_OR_RETURN(llvm::Function * entry, add_code(plan, processor));
    Constants ports;
    for (const auto& [name, type] : ir::join(function.inputs, function.outputs))
      ports.insert(ports.end(), {text(name), number(type.element_count() * size_of(type.dtype))});
    Constants failures;
    for (const auto& [status, has_detail] : plan.failures)
      failures.insert(failures.end(), {text(status.message()), number(has_detail)});
    define_wrapper(function,
                   table({text(function.name), entry, number(function.workspace_bytes),
                          number(std::ssize(function.inputs)), number(std::ssize(function.outputs)),
                          table(ports), table(failures)}));
    note_matrix_jobs(plan);
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> finish(const Interface& interface, const Processor& processor) {
    llvm::FunctionCallee last_error =
        module_.getOrInsertFunction("tangram_last_error", builder_.getPtrTy());
    start_export(interface.last_error(), last_error.getFunctionType());
    builder_.CreateRet(builder_.CreateCall(last_error));
    define_requirements(processor);

    const llvm::MemoryBufferRef bitcode(
        {reinterpret_cast<const char*>(kRuntimeBitcode.begin()), kRuntimeBitcode.size()},
        "runtime");
    TG_ASSIGN_OR_RETURN(auto runtime, cpu::from_llvm(llvm::parseBitcodeFile(bitcode, context_)));
    TG_RETURN_IF_ERROR(link_in(std::move(runtime), llvm::Linker::LinkOnlyNeeded));
    TG_RETURN_IF_ERROR(expose_only_exports());
    return cpu::emit_machine_code(module_, machine_, cpu::Artifact::kObject);
  }

 private:
  llvm::Constant* number(int64_t value) { return builder_.getInt64(value); }
  llvm::Constant* text(std::string_view words) {
    return builder_.CreateGlobalString(words, "", 0, &module_);
  }
  llvm::GlobalVariable* table(const Constants& members) {
    llvm::Constant* value = llvm::ConstantStruct::getAnon(context_, members);
    auto* variable = new llvm::GlobalVariable(module_, value->getType(), /*isConstant=*/true,
                                              llvm::GlobalValue::PrivateLinkage, value);
    variable->setAlignment(llvm::Align(alignof(int64_t)));
    return variable;
  }

  absl::Status link_in(std::unique_ptr<llvm::Module> other, unsigned flags = 0) {
    other->setTargetTriple(module_.getTargetTriple());
    if (!llvm::Linker::linkModules(module_, std::move(other), flags)) return absl::OkStatus();
    return error("LLVM cannot link the library's parts");
  }

  absl::StatusOr<llvm::Function*> add_code(const cpu::Plan& plan, const Processor& processor) {
    codegen::CodeModule code;
    TG_RETURN_IF_ERROR(cpu::emit_program(plan));
    TG_ASSIGN_OR_RETURN(auto generated, cpu::optimized_llvm(code, context_, machine_));
    const std::string features = fmt::format("+sse2{}{}", processor.features != 0 ? ",+" : "",
                                             fmt::join(processor.instructions(), ",+"));
    for (llvm::Function& function : *generated) {
      if (function.isDeclaration()) continue;
      function.addFnAttr("target-features", features);
      function.addFnAttr("tune-cpu", processor.model);
    }
    TG_RETURN_IF_ERROR(link_in(std::move(generated)));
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

  void define_wrapper(const Interface::Function& function, llvm::Constant* description) {
    llvm::Type* const pointer = builder_.getPtrTy();
    llvm::Type* const status = builder_.getInt32Ty();
    const size_t ports = function.inputs.size() + function.outputs.size();
    llvm::Function* wrapper = start_export(
        function.name, llvm::FunctionType::get(status, std::vector(ports + 1, pointer), false));
    llvm::Value* pointers = builder_.CreateAlloca(pointer, number(ports));
    for (size_t i = 0; i < ports; ++i)
      builder_.CreateStore(wrapper->getArg(i), builder_.CreateConstGEP1_64(pointer, pointers, i));
    builder_.CreateRet(builder_.CreateCall(
        module_.getOrInsertFunction("tangram_call", status, pointer, pointer, pointer),
        {description, pointers, wrapper->getArg(ports)}));
  }

  void note_matrix_jobs(const cpu::Plan& plan) {
    for (const cpu::Body& body : plan.bodies) {
      for (const auto& item : body.items) {
        const auto* control = std::get_if<cpu::Control>(&item);
        if (!control || !ir::is_matrix_op(control->step.spec.kind)) continue;
        const std::byte* bytes = plan.constants[control->job].data();
        runtime::MatrixJob job{};
        std::memcpy(&job, bytes, sizeof job);
        const llvm::ArrayRef words(reinterpret_cast<const int64_t*>(bytes),
                                   sizeof job / sizeof(int64_t));
        jobs_.insert(jobs_.end(), {table({llvm::ConstantDataArray::get(context_, words)}),
                                   number(runtime::scratch_bytes(job))});
      }
    }
  }

  void define_requirements(const Processor& processor) {
    llvm::Constant* scratch_bytes = number(0);
    if (!jobs_.empty()) {
      scratch_bytes = llvm::cast<llvm::Constant>(module_
                                                     .getOrInsertFunction("tangram_scratch_bytes",
                                                                          builder_.getInt64Ty(),
                                                                          builder_.getPtrTy())
                                                     .getCallee());
    }
    llvm::GlobalVariable* requirements = table(
        {number(processor.features), number(std::ssize(jobs_) / 2), table(jobs_), scratch_bytes});
    requirements->setLinkage(llvm::GlobalValue::ExternalLinkage);
    requirements->setName("tangram_requirements");
  }

  absl::Status expose_only_exports() {
    for (llvm::GlobalObject& object : module_.global_objects()) {
      if (object.isDeclaration()) continue;
      object.setLinkage(llvm::GlobalValue::InternalLinkage);
      object.setComdat(nullptr);
    }
    for (const auto& [name, function] : exports_) {
      if (llvm::GlobalValue* other = module_.getNamedValue(name)) {
        if (other->isDeclaration())
          return error("the library calls another function named {}; rename its own", name);
        other->setName("private." + name);
      }
      function->setName(name);
      function->setLinkage(llvm::GlobalValue::ExternalLinkage);
    }
    return absl::OkStatus();
  }

  llvm::TargetMachine& machine_;
  llvm::LLVMContext context_;
  llvm::Module module_{"tangram", context_};
  llvm::IRBuilder<> builder_{context_};
  std::vector<std::pair<std::string, llvm::Function*>> exports_;
  Constants jobs_;  // The members of each Requirements::Job.
};

}  // namespace

absl::StatusOr<std::string> compile_exports(const Interface& interface,
                                            std::span<const cpu::Plan> plans,
                                            const Processor& processor) {
  TG_ASSIGN_OR_RETURN(auto target, cpu::host_target());
  target.setCPU(kBaseline.str()).setFeatures("");
  target.getOptions().EmulatedTLS = false;  // That would need libgcc.
  TG_ASSIGN_OR_RETURN(const auto machine, cpu::from_llvm(target.createTargetMachine()));
  LibraryModule module(*machine);
  for (size_t i = 0; i < plans.size(); ++i)
    TG_RETURN_IF_ERROR(module.add(interface.functions[i], plans[i], processor));
  return module.finish(interface, processor);
}

}  // namespace tangram::library
