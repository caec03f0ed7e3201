// Tensors in NumPy's and safetensors' files. See docs/arrays.md.

#ifndef TANGRAM_ARRAYS_H_
#define TANGRAM_ARRAYS_H_

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tangram/fields.h"

namespace tangram {

using NamedArrays = std::map<std::string, Tensor>;

struct ArrayOptions {
  // By default the file's own. A conversion that would change a value is refused, but for rounding
  // to bf16.
  std::optional<DType> dtype = std::nullopt;
};

// A .npy file. NumPy has no bf16, so that is stored as f32.
Tensor load_array(const std::filesystem::path& path, const ArrayOptions& options = {},
                  Site site = Site::current());
void save_array(const std::filesystem::path& path, const Tensor& tensor,
                Site site = Site::current());

// A .npz or a .safetensors file.
NamedArrays load_arrays(const std::filesystem::path& path, const ArrayOptions& options = {},
                        Site site = Site::current());
void save_arrays(const std::filesystem::path& path, const NamedArrays& arrays,
                 Site site = Site::current());

struct FieldOptions {
  // What the names start with: "net" makes `w1` into `net.w1`. Loading ignores all other names.
  std::string name = {};
  // Whether the file may have tensors that the model has no place for.
  bool allow_extra = false;
};

namespace detail {

// Each tensor of a structure has a path from a root called "_".
void save_leaves(const std::filesystem::path& path, const std::vector<Tensor>& tensors,
                 const std::vector<std::string>& paths, const FieldOptions& options, Site site);
std::vector<Tensor> load_leaves(const std::filesystem::path& path,
                                const std::vector<Tensor>& models,
                                const std::vector<std::string>& paths, const FieldOptions& options,
                                Site site);

}  // namespace detail

// A structure's tensors, under names such as `w1` or `layers[0].b`.
template <typename T>
void save_fields(const std::filesystem::path& path, const T& structure,
                 const FieldOptions& options = {}, Site site = Site::current()) {
  detail::save_leaves(path, tensors_of(structure), detail::spell_paths(structure, "_"), options,
                      site);
}

// `model`, with the file's tensors of those names, or of PyTorch's `layers.0.b`. Each has the shape
// and the element type of the one that it replaces, unless that one is empty.
template <typename T>
T load_fields(const std::filesystem::path& path, const T& model = {},
              const FieldOptions& options = {}, Site site = Site::current()) {
  return detail::unflatten(
      model,
      detail::load_leaves(path, tensors_of(model), detail::spell_paths(model, "_"), options, site));
}

}  // namespace tangram

#endif  // TANGRAM_ARRAYS_H_
