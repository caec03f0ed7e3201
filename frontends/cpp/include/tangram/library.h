#ifndef TANGRAM_LIBRARY_H_
#define TANGRAM_LIBRARY_H_

#include <filesystem>
#include <memory>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "tangram/jit.h"

namespace tangram {

struct LibraryOptions {
  std::string cpu = "native";  // A level such as "x86-64-v3", or a model such as "znver3".
  int threads = 0;             // 0: one for each processor of this machine.
  Target target = Target::cpu;
  // As in JitOptions.
  bool allow_tf32 = false;
  std::vector<std::string> print_after = {};
  bool time_passes = false;
};

// Functions to compile ahead of time, for C programs that have no Tangram. See docs/libraries.md.
class Library {
 public:
  using Name = detail::AtSite<std::string>;

  // Traces `f` on arguments like `examples`. The tensors that it captures are stored as they are
  // now.
  template <typename F, typename... Args>
  Library& add(const Name& name, F f, const Args&... examples) {
    const std::tuple<Args...> arguments(examples...);
    return add_closure(name, detail::trace(f, arguments, {"the library", name.site}).closure);
  }

  // Writes libNAME.so, libNAME.a or NAME.o, and NAME.h beside it.
  void save(const std::filesystem::path& path, const LibraryOptions& options = {},
            Site site = Site::current()) const;

 private:
  Library& add_closure(const Name& name, const detail::Closure& closure);

  std::vector<std::pair<std::string, std::shared_ptr<const detail::Program>>> functions_;
};

}  // namespace tangram

#endif  // TANGRAM_LIBRARY_H_
