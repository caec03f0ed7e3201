#include "compiler/aot/linking.h"

#include <absl/cleanup/cleanup.h>
#include <absl/functional/function_ref.h>
#include <fcntl.h>
#include <lld/Common/Driver.h>
#include <llvm/BinaryFormat/ELF.h>
#include <llvm/InterfaceStub/ELFObjHandler.h>
#include <llvm/InterfaceStub/IFSStub.h>
#include <llvm/Object/ArchiveWriter.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Support/FileSystem.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <future>
#include <mutex>

#include "compiler/aot/private_blas.h"
#include "compiler/codegen/to_llvm.h"
#include "compiler/support/host.h"
#include "compiler/support/status.h"
#include "runtime/cpu/thread_pool.h"

LLD_HAS_DRIVER(elf)

namespace tangram::aot {
namespace {

using codegen::from_llvm;

absl::StatusOr<std::string> archive(const std::string& object, const std::string& name) {
  const std::string member_name = name + ".o";
  const llvm::NewArchiveMember member(llvm::MemoryBufferRef(object, member_name));
  TG_ASSIGN_OR_RETURN(const auto buffer,
                      from_llvm(llvm::writeArchiveToBuffer(
                          member, llvm::SymtabWritingMode::NormalSymtab,
                          llvm::object::Archive::K_GNU, /*Deterministic=*/true, /*Thin=*/false)));
  return buffer->getBuffer().str();
}

// What `write` puts in the file whose path it is given. That is a pipe: to write a regular file,
// LLVM would take over the process's signal handlers, for good.
absl::StatusOr<std::string> output_of(absl::FunctionRef<absl::Status(const std::string&)> write) {
  std::array<int, 2> ends;
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    return error("cannot make a pipe for the linker: {}", cause_of(errno));
  const absl::Cleanup close_exit = [&] { close(ends[0]); };
  std::future<std::string> output;
  {
    const absl::Cleanup close_entrance = [&] { close(ends[1]); };
    try {
      const runtime::SignalsBlocked blocked;
      output = std::async(std::launch::async, [&] {
        std::string all;
        std::array<char, 16384> piece;
        for (ssize_t count = 0; (count = read(ends[0], piece.data(), piece.size())) > 0;)
          all.append(piece.data(), count);
        return all;
      });
    } catch (const std::system_error& refusal) {
      return error("cannot start a thread for the linker: {}", refusal.what());
    }
    TG_RETURN_IF_ERROR(write(fmt::format("/proc/self/fd/{}", ends[1])));
  }
  return output.get();
}

// An empty library of that name. Linking to it records the need, wherever the real one will be.
absl::StatusOr<std::string> stand_in_for(const std::string& name, Architecture architecture) {
  llvm::ifs::IFSStub stub;
  stub.SoName = name;
  stub.Target.Arch =
      architecture == Architecture::kArm ? llvm::ELF::EM_AARCH64 : llvm::ELF::EM_X86_64;
  stub.Target.BitWidth = llvm::ifs::IFSBitWidthType::IFS64;
  stub.Target.Endianness = llvm::ifs::IFSEndiannessType::Little;
  return output_of(
      [&](const std::string& path) { return from_llvm(llvm::ifs::writeBinaryStub(path, stub)); });
}

absl::Status run_linker(const std::vector<std::string>& arguments) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  std::string messages;
  llvm::raw_string_ostream stream(messages);
  const lld::Result result = lld::lldMain(ir::map(arguments, &std::string::c_str), stream, stream,
                                          {{lld::Gnu, &lld::elf::link}});
  return result.retCode == 0 ? absl::OkStatus() : error("cannot link the library: {}", messages);
}

absl::StatusOr<std::string> shared_library(const std::string& object,
                                           const Dependencies& dependencies,
                                           const std::string& file_name) {
  llvm::SmallString<256> folder;
  if (const std::error_code failure = llvm::sys::fs::createUniqueDirectory("tangram", folder))
    return error("cannot make a temporary folder for the linker: {}", failure.message());
  const absl::Cleanup remove = [&] { std::ignore = llvm::sys::fs::remove_directories(folder); };

  // It is never unloaded, since its threads outlive a call.
  std::vector<std::string> arguments = {
      "ld.lld",     "-shared", "--threads=1",          "--eh-frame-hdr",
      "-znodelete", "-znow",   "--soname=" + file_name};
  const Architecture architecture = dependencies.architecture;
  if (architecture == Architecture::kArm) arguments.emplace_back("--fix-cortex-a53-843419");
  const auto add_file = [&](std::string_view name, const std::string& contents) {
    const std::string& path = arguments.emplace_back(fmt::format("{}/{}", folder.c_str(), name));
    if (is_within_file_limit(contents.size()) && std::ofstream(path, std::ios::binary)
                                                     << contents << std::flush)
      return absl::OkStatus();
    return error("cannot write the linker's temporary file {}: {}", path, cause_of(errno));
  };
  TG_RETURN_IF_ERROR(add_file("code.o", object));
  if (dependencies.needs_openblas) {
    TG_ASSIGN_OR_RETURN(const PrivateBlas blas, private_blas(architecture));
    TG_RETURN_IF_ERROR(add_file("blas.o", blas.object));
    arguments = ir::concat(std::move(arguments), blas.arguments);
  }
  std::vector<std::string> needed = {"libm.so.6", "libpthread.so.0", "libc.so.6"};
  if (dependencies.loads_libraries) needed.insert(needed.begin(), "libdl.so.2");
  for (const std::string& name : needed) {
    TG_ASSIGN_OR_RETURN(const std::string stand_in, stand_in_for(name, architecture));
    TG_RETURN_IF_ERROR(add_file(name, stand_in));
  }
  return output_of([&](const std::string& path) {
    return run_linker(ir::concat(arguments, std::vector<std::string>{"-o", path}));
  });
}

}  // namespace

std::string Dependencies::link_flags() const {
  return fmt::format("{}{}-lm -pthread", needs_openblas ? "-lopenblas " : "",
                     loads_libraries ? "-ldl " : "");
}

absl::StatusOr<Dependencies> dependencies_of(const std::string& object) {
  TG_ASSIGN_OR_RETURN(const auto file,
                      from_llvm(llvm::object::ObjectFile::createObjectFile({object, "code.o"})));
  Dependencies dependencies;
  if (file->getArch() == llvm::Triple::aarch64) dependencies.architecture = Architecture::kArm;
  for (const llvm::object::SymbolRef& symbol : file->symbols()) {
    TG_ASSIGN_OR_RETURN(const uint32_t flags, from_llvm(symbol.getFlags()));
    if ((flags & llvm::object::SymbolRef::SF_Undefined) == 0) continue;
    TG_ASSIGN_OR_RETURN(const llvm::StringRef name, from_llvm(symbol.getName()));
    dependencies.needs_openblas |= name.starts_with("LAPACKE_") || name.starts_with("cblas_");
    dependencies.loads_libraries |= name == "dlopen";
    // Only a recent libgcc has these.
    if (name == "__extendhfsf2" || name == "__truncsfhf2")
      return error(ErrorKind::unsupported, "f16 needs a processor with f16c, such as x86-64-v3");
  }
  return dependencies;
}

absl::StatusOr<std::string> link(const std::string& object, const Dependencies& dependencies,
                                 const Options& options) {
  if (options.form == Form::kObject) return object;
  return options.form == Form::kStatic ? archive(object, options.name)
                                       : shared_library(object, dependencies, options.file_name);
}

}  // namespace tangram::aot
