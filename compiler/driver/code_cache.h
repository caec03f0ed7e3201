// Compiled code on disk, in the folder that TANGRAM_CODE_CACHE names.

#ifndef COMPILER_DRIVER_CODE_CACHE_H_
#define COMPILER_DRIVER_CODE_CACHE_H_

#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "compiler/codegen/cpu/executable.h"

namespace tangram::driver {

// Null if none is named.
const char* code_cache_folder();

// The file for one function, machine and build of the compiler. It is only a shortcut: one that is
// damaged counts as absent, and one that cannot be written is left out, with a warning.
class CacheEntry {
 public:
  // Nothing, if no folder is named.
  static std::optional<CacheEntry> of(ir::Function function, const TargetInfo& target);

  std::optional<cpu::Code> read() const;
  // Readers see the whole of one writer's file, or none. Entries long unused are removed.
  void write(const cpu::Code& code) const;

 private:
  CacheEntry(std::string folder, std::string key)
      : folder_(std::move(folder)), key_(std::move(key)) {}
  // llvm::pruneCache removes only files with this prefix.
  std::string path() const { return folder_ + "/llvmcache-" + key_; }
  std::string checksum_of(std::string_view contents) const;
  std::error_code replace_file(std::string_view contents) const;

  std::string folder_;
  std::string key_;
};

}  // namespace tangram::driver

#endif  // COMPILER_DRIVER_CODE_CACHE_H_
