#include "tangram/arrays.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>
#include <fmt/ranges.h>

#include <ranges>
#include <set>

#include "frontends/cpp/state.h"
#include "frontends/files/array_files.h"

namespace tangram {
namespace {

using detail::guard_memory;
using detail::unwrap;

// What the file may call a structure's tensor. The first name is the one to save it under.
std::vector<std::string> names_of(std::string_view root, std::string_view path, size_t position) {
  const std::string whole = absl::StrCat(root, absl::StripPrefix(path, "_"));
  std::vector<std::string> names;
  // As np.savez calls its arguments.
  if (whole.empty() || whole == fmt::format("[{}]", position))
    names.push_back(fmt::format("arr_{}", position));
  for (const std::string& name : {whole, absl::StrReplaceAll(whole, {{"[", "."}, {"]", ""}})})
    names.emplace_back(absl::StripPrefix(name, "."));
  return names;
}

bool is_under(std::string_view root, std::string_view name) {
  return root.empty() ||
         (absl::ConsumePrefix(&name, root) && (name.empty() || name.find_first_of(".[") == 0));
}

Tensor load_entry(const std::filesystem::path& path, const files::Archive::value_type& entry,
                  std::optional<DType> dtype, Site site) {
  const auto& [name, stored] = entry;
  const absl::StatusOr<Array> array =
      stored.ok() ? stored->as(dtype.value_or(stored->dtype)) : stored.status();
  if (array.ok()) return detail::tensor_of(*array);
  detail::fail(error(ErrorKind::file, "cannot load `{}` from {}: {}", name, path.string(),
                     array.status().message()),
               site);
}

}  // namespace

Tensor load_array(const std::filesystem::path& path, const ArrayOptions& options, Site site) {
  return guard_memory(site, [&] {
    const files::StoredArray stored = unwrap(files::read_npy(path.string()), site);
    return detail::tensor_of(
        unwrap(at(path.string(),
                  as_kind(ErrorKind::file, stored.as(options.dtype.value_or(stored.dtype)))),
               site));
  });
}

void save_array(const std::filesystem::path& path, const Tensor& tensor, Site site) {
  guard_memory(site, [&] {
    detail::check(files::write_npy(path.string(), detail::array_of(tensor, site)), site);
  });
}

NamedArrays load_arrays(const std::filesystem::path& path, const ArrayOptions& options, Site site) {
  return guard_memory(site, [&] {
    NamedArrays arrays;
    for (const auto& entry : unwrap(files::read_archive(path.string()), site))
      arrays[entry.first] = load_entry(path, entry, options.dtype, site);
    return arrays;
  });
}

void save_arrays(const std::filesystem::path& path, const NamedArrays& arrays, Site site) {
  files::NamedArrays entries;
  for (const auto& [name, tensor] : arrays)
    entries.emplace_back(name, detail::array_of(tensor, site));
  guard_memory(site, [&] { detail::check(files::write_archive(path.string(), entries), site); });
}

namespace detail {

void save_leaves(const std::filesystem::path& path, const Tensors& tensors,
                 const std::vector<std::string>& paths, const FieldOptions& options, Site site) {
  NamedArrays arrays;
  for (size_t i = 0; i < tensors.size(); ++i)
    arrays[names_of(options.name, paths[i], i)[0]] = tensors[i];
  save_arrays(path, arrays, site);
}

Tensors load_leaves(const std::filesystem::path& path, const Tensors& models,
                    const std::vector<std::string>& paths, const FieldOptions& options, Site site) {
  return guard_memory(site, [&] {
    const files::Archive archive = unwrap(files::read_archive(path.string()), site);
    std::set<std::string> extra;
    for (const std::string& name : std::views::keys(archive)) {
      if (is_under(options.name, name)) extra.insert(name);
    }
    Tensors tensors;
    for (size_t i = 0; i < models.size(); ++i) {
      const Tensor& model = models[i];
      const std::vector<std::string> names = names_of(options.name, paths[i], i);
      const auto name = std::ranges::find_if(names, [&](auto& n) { return archive.contains(n); });
      if (name == names.end()) {
        // As PyTorch's files leave out the bias of a layer that has none.
        if (model.has_state() && model.size(site) == 0) {
          tensors.push_back(model);
          continue;
        }
        fail(error(ErrorKind::file, "{} has no `{}`, only {}", path.string(), names[0],
                   std::views::keys(archive)),
             site);
      }
      extra.erase(*name);
      const auto& entry = *archive.find(*name);
      if (model.has_state() && entry.second.ok() && entry.second->shape != model.shape(site)) {
        fail(error(ErrorKind::file, "`{}` is {} in {}, but {} in the model", *name,
                   entry.second->describe(), path.string(), model.state(site).type),
             site);
      }
      tensors.push_back(load_entry(
          path, entry, model.has_state() ? std::optional(model.dtype(site)) : std::nullopt, site));
    }
    if (!extra.empty() && !options.allow_extra) {
      fail(error(ErrorKind::file,
                 "the model has no place for `{}` of {}\nhelp: give its vectors their lengths, or "
                 "pass {{.allow_extra = true}}",
                 *extra.begin(), path.string()),
           site);
    }
    return tensors;
  });
}

}  // namespace detail
}  // namespace tangram
