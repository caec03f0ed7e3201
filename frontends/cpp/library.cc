#include "tangram/library.h"

#include "frontends/cpp/captures.h"
#include "frontends/files/library_file.h"

namespace tangram {

Library& Library::add_closure(const Name& name, const detail::Closure& closure) {
  functions_.emplace_back(name.value,
                          detail::program_of(detail::with_captured_inside(closure, name.site)));
  return *this;
}

void Library::save(const std::filesystem::path& path, const LibraryOptions& options,
                   Site site) const {
  std::vector<aot::Export> exports;
  exports.reserve(functions_.size());
  for (const auto& [name, program] : functions_) exports.push_back({name, program->function});
  const TargetInfo target =
      detail::unwrap(TargetInfo::of({detail::target_kind(options.target), options.threads,
                                     options.cpu, options.allow_tf32}),
                     site);
  detail::check(
      files::save_library(exports, path, target,
                          {.print_after = options.print_after, .time_passes = options.time_passes}),
      site);
}

}  // namespace tangram
