#include "tools/user_functions.h"

#include <dlfcn.h>
#include <fmt/ranges.h>
#include <link.h>

#include <filesystem>
#include <set>

#include "compiler/callees/extern.h"
#include "compiler/ir/callee.h"
#include "compiler/ir/callee_names.h"
#include "compiler/ir/effects.h"

namespace tangram::tools {
namespace {

// dlsym also searches what a library depends on, and a graph must not name a function of libc.
void* own_function(void* library, const std::string& symbol) {
  void* const address = dlsym(library, symbol.c_str());
  link_map* own = nullptr;
  void* definer = nullptr;
  Dl_info info;
  const bool is_own = address && dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&own)) == 0 &&
                      dladdr1(address, &info, &definer, RTLD_DL_LINKMAP) != 0 && definer == own;
  return is_own ? address : nullptr;
}

void add_called(ir::Function function, std::set<std::string>& symbols) {
  for (ir::Op op : function.ops()) {
    if (calls(op, ir::kExtern)) symbols.insert(op.get(ir::attr::symbol));
    for (ir::Function region : ir::running_regions(op)) add_called(region, symbols);
  }
}

}  // namespace

absl::Status register_user_functions(ir::Function function,
                                     const std::vector<std::string>& libraries) {
  std::set<std::string> wanted;
  add_called(function, wanted);
  for (const std::string& path : libraries) {
    void* const library = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!library) return error(ErrorKind::file, "--load: {}", dlerror());
    for (const std::string& symbol : std::set(wanted)) {
      void* const address = own_function(library, symbol);
      if (!address) continue;
      TG_RETURN_IF_ERROR(callees::register_user_function(
          symbol, reinterpret_cast<tangram_function*>(address), address));
      wanted.erase(symbol);
    }
  }
  if (libraries.empty() || wanted.empty()) return absl::OkStatus();
  return error(ErrorKind::custom_call,
               "the graph calls the function {}, which is not in {}\nhelp: in C++, define it as "
               "extern \"C\"",
               *wanted.begin(), fmt::join(libraries, " or "));
}

}  // namespace tangram::tools
