#include "compiler/aot/names.h"

#include <dlfcn.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Regex.h>

#include <array>
#include <memory>

#include "compiler/support/status.h"

namespace tangram::aot {
namespace {

struct Reserved {
  const char* pattern;
  const char* meaning;
};

constexpr std::array kReserved = std::to_array<Reserved>({
    {"(static|const|dynamic|reinterpret)_cast|(static|contract)_assert|thread_local|typeof_unqual|"
     "(and|or|xor|not)_eq|co_(await|return|yield)|"
     "align(as|of)|and|asm|auto|bit(and|or)|bool|break|case|catch|char|class|compl|concept|"
     "const(eval|expr|init)?|continue|decltype|default|delete|do|double|else|enum|explicit|export|"
     "extern|false|float|for|friend|goto|if|inline|int|long|main|mutable|namespace|new|noexcept|"
     "not|"
     "nullptr|operator|or|private|protected|public|register|requires|restrict|return|short|"
     "(un)?signed|sizeof|static|struct|switch|template|this|throw|true|try|type(def|id|name|of)|"
     "union|using|virtual|void|volatile|while|xor|_[_A-Z].*",
     "reserved in C or C++"},
    {"[[:alnum:]]+_t|u?int_(least|fast)[0-9]+_t|max_align_t|sig_atomic_t|va_list|jmp_buf|fd_set",
     "a name that C and POSIX keep for a type"},
    {"(U?INT[[:alnum:]_]*|SIZE|PTRDIFF|WCHAR|WINT|SIG_ATOMIC)_(MIN|MAX|WIDTH|C)|"
     "va_(start|arg|copy|end)",
     "a macro of the C library"},
    {"(pthread|cblas|LAPACKE|openblas)_.*|at_quick_exit", "a name of the C library or of BLAS"},
    {"tangram_(status|b?f16|c64|c128|frame|buffer|function)|TANGRAM_.*",
     "a name that the header has for itself"},
});

bool is_defined_in(const char* library, const std::string& symbol) {
  const std::unique_ptr<void, int (*)(void*)> handle(dlopen(library, RTLD_LAZY | RTLD_NOLOAD),
                                                     dlclose);
  const bool is_defined = handle && dlsym(handle.get(), symbol.c_str());
  dlerror();  // The host is not to find our failure there.
  return is_defined;
}

}  // namespace

absl::Status check_symbol(const std::string& symbol, std::string_view remedy) {
  const auto refuse = [&](std::string_view meaning) {
    return error("a function would be called {}, which is {}; {}", symbol, meaning, remedy);
  };
  for (const auto& [pattern, meaning] : kReserved) {
    if (llvm::Regex(fmt::format("^({})$", pattern)).match(symbol)) return refuse(meaning);
  }
  for (const char* library : {"libc.so.6", "libm.so.6", "libpthread.so.0", "librt.so.1"}) {
    if (is_defined_in(library, symbol)) return refuse("a name of the C library");
  }
  return absl::OkStatus();
}

}  // namespace tangram::aot
