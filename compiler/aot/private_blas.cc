#include "compiler/aot/private_blas.h"

#include <cblas.h>
#include <dlfcn.h>
#include <link.h>

#include <filesystem>
#include <initializer_list>

#include "compiler/aot/exports.h"
#include "compiler/support/status.h"

namespace tangram::aot {
namespace {

namespace fs = std::filesystem;

const std::initializer_list<unsigned char> kX86Bitcode = {
#include "runtime/blas_bitcode.inc"
};
const std::initializer_list<unsigned char> kArmBitcode = {
#include "runtime/blas_bitcode_aarch64.inc"
};

// That of the binary that has Tangram's own OpenBLAS in it.
fs::path folder_of_blas() {
  Dl_info unused;
  link_map* binary = nullptr;
  dladdr1(reinterpret_cast<void*>(&openblas_get_config), &unused, reinterpret_cast<void**>(&binary),
          RTLD_DL_LINKMAP);
  const bool is_program = !binary || *binary->l_name == '\0';
  std::error_code ignored;
  return fs::canonical(is_program ? "/proc/self/exe" : binary->l_name, ignored).parent_path();
}

// At once, since the loader's path may be relative to a working directory that the host will leave.
// NOLINTNEXTLINE(bugprone-throwing-static-initialization)
const fs::path* const kFolder = new fs::path(folder_of_blas());

}  // namespace

absl::StatusOr<PrivateBlas> private_blas(Architecture architecture) {
  const bool is_arm = architecture == Architecture::kArm;
  const char* const name = is_arm ? "libopenblas-aarch64.a" : "libopenblas.a";
  // In an installed tree, from bin or from lib; in the wheel; and in the toolchain.
  const fs::path installed = kFolder->parent_path() / "lib/tangram" / name;
  std::vector<fs::path> places = {installed, *kFolder / name};
  if (is_arm) places.push_back(*kFolder / TANGRAM_ARM_OPENBLAS);
  for (const fs::path& archive : places) {
    if (std::error_code ignored; !fs::exists(archive, ignored)) continue;
    TG_ASSIGN_OR_RETURN(std::string object,
                        compile_bitcode(is_arm ? kArmBitcode : kX86Bitcode, architecture));
    PrivateBlas blas{std::move(object),
                     {archive, "--exclude-libs=ALL", "--gc-sections", "--wrap=blas_thread_init",
                      "--wrap=openblas_num_threads_env", "--wrap=pthread_atfork"}};
    if (is_arm) blas.arguments.emplace_back("--wrap=getenv");
    return blas;
  }
  return error("a shared library with a factorization is linked with {}, which is missing",
               installed.string());
}

}  // namespace tangram::aot
