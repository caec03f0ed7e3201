#include "frontends/files/library_file.h"

#include <absl/strings/strip.h>

#include <map>

#include "compiler/support/status.h"
#include "frontends/files/casadi_exports.h"
#include "frontends/files/file.h"
#include "runtime/stack.h"

namespace tangram::files {

absl::Status save_library(std::span<const aot::Export> exports, const std::filesystem::path& path,
                          const TargetInfo& target, const driver::Options& options, aot::Abi abi) {
  using aot::Form;
  static const std::map<std::string, Form> forms = {
      {".so", Form::kShared}, {".a", Form::kStatic}, {".o", Form::kObject}};
  const auto form = forms.find(path.extension());
  if (form == forms.end())
    return at(path.string(), error("a library's file has to end in .so, .a or .o"));
  const std::string name(absl::StripPrefix(path.stem().string(), "lib"));
  const std::string header = path.parent_path() / (name + ".h");
  if (const absl::StatusOr<std::string> old = read_file(header, int64_t{1} << 30);
      old.ok() && !old->starts_with(aot::kHeaderMark))
    return at(
        header,
        error(ErrorKind::file,
              "Tangram did not write this file, and will not replace it; choose another name"));
  const auto compile = [&]() -> absl::StatusOr<aot::Library> {
    const aot::Options library{name, path.filename(), form->second};
    if (abi == aot::Abi::kC) return driver::compile_library(exports, library, target, options);
    TG_ASSIGN_OR_RETURN(const CasadiExports all, for_casadi(exports, abi));
    return driver::compile_library(all.exports, library, target, options);
  };
  TG_ASSIGN_OR_RETURN(const aot::Library compiled,
                      at(path.string(), runtime::with_stack(runtime::kStackToCompile, compile)));
  return write_files({{{path.string(), compiled.binary}, {header, compiled.header}}});
}

}  // namespace tangram::files
