#include "frontends/files/library_file.h"

#include <absl/strings/strip.h>

#include <map>

#include "compiler/ir/status.h"
#include "frontends/files/file.h"
#include "runtime/stack.h"

namespace tangram::files {

absl::Status save_library(std::span<const library::Member> members,
                          const std::filesystem::path& path, const library::Target& target) {
  using library::Form;
  static const std::map<std::string, Form> forms = {
      {".so", Form::kShared}, {".a", Form::kStatic}, {".o", Form::kObject}};
  const auto form = forms.find(path.extension());
  if (form == forms.end())
    return at(path.string(), error("a library's file has to end in .so, .a or .o"));
  const std::string name(absl::StripPrefix(path.stem().string(), "lib"));
  const std::string header = path.parent_path() / (name + ".h");
  if (const absl::StatusOr<std::string> old = read_file(header, int64_t{1} << 30);
      old.ok() && !old->starts_with(library::kHeaderMark))
    return at(
        header,
        error("Tangram did not write this file, and will not replace it; choose another name"));
  TG_ASSIGN_OR_RETURN(const library::Library compiled,
                      at(path.string(), runtime::with_stack(runtime::kStackToCompile, [&] {
                           return library::compile(members,
                                                   {name, path.filename(), form->second, target});
                         })));
  return write_files({{{path.string(), compiled.binary}, {header, compiled.header}}});
}

}  // namespace tangram::files
