#ifndef TANGRAM_SAVE_H_
#define TANGRAM_SAVE_H_

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

#include "tangram/closure.h"

namespace tangram {

struct LoadOptions {
  std::string entry = {};  // By default @main, or the only public function.
  // For derivatives: the bound of each while loop that has none. See control.h.
  std::optional<std::int64_t> max_trips = std::nullopt;
};

namespace detail {

using PathAtSite = AtSite<std::filesystem::path>;

void save_closure(const Closure& closure, const PathAtSite& file);
Closure load_closure(const std::filesystem::path& path, const LoadOptions& options, Site site);
std::size_t result_count(const Closure& closure);

}  // namespace detail

// Traces `f` on arguments like `examples`, and writes the graph: as bytecode if the path ends in
// .mlirbc, and otherwise as text. Tensors that `f` captured are stored in it.
template <typename F, typename... Args>
void save(const detail::PathAtSite& path, F f, const Args&... examples) {
  const std::tuple<Args...> arguments(examples...);
  detail::save_closure(detail::trace(f, arguments, {"the save", path.site}).closure, path);
}

// A saved graph or StableHLO text, as a function. It takes any structures whose tensors, in order,
// are the graph's arguments. Its results fill a `Result`; std::vector<Tensor> takes any number.
template <typename Result = Tensor>
auto load(const std::filesystem::path& path, const LoadOptions& options = {},
          Site site = Site::current()) {
  detail::Closure closure = detail::load_closure(path, options, site);
  const std::size_t count = detail::result_count(closure);
  Result model{};
  if constexpr (std::same_as<Result, std::vector<Tensor>>) model.resize(count);
  if (const std::size_t room = detail::flatten(model).tensors.size(); room != count) {
    detail::fail(path.string() + " has " + std::to_string(count) +
                     " results, but the type to load " + "them into holds " + std::to_string(room) +
                     "\nhelp: load<std::vector<tangram::Tensor>> takes any number",
                 site);
  }
  return [closure = std::move(closure), model, site](const auto&... args) {
    return detail::unflatten(
        model, detail::call_generic(closure, detail::flatten(std::tie(args...)).tensors, site));
  };
}

}  // namespace tangram

#endif  // TANGRAM_SAVE_H_
