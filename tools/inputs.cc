#include "tools/inputs.h"

#include <absl/strings/ascii.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <ranges>
#include <set>

#include "compiler/passes/shapes/binding.h"
#include "compiler/support/status.h"
#include "frontends/files/array_files.h"
#include "frontends/files/array_text.h"

namespace tangram::tools {
namespace {

class Arguments {
 public:
  Arguments(ir::Function function, passes::Binding binding)
      : function_(function),
        binding_(std::move(binding)),
        parameters_(function.arguments()),
        arrays_(parameters_.size()) {}

  absl::Status add_archive(const std::string& path) {
    TG_ASSIGN_OR_RETURN(const files::Archive archive, files::read_archive(path));
    // Other extras are harmless, but this one means that the positions are off.
    if (const std::string key = fmt::format("arr_{}", parameters_.size());
        archive.contains(key) && std::ranges::count(parameters_, key, &ir::Parameter::name) == 0)
      return error("`{}` is one input too many: the graph takes {}", key,
                   describe_all(parameters_));
    std::set<std::string> unused(std::views::keys(archive).begin(),
                                 std::views::keys(archive).end());
    for (size_t i = 0; i < parameters_.size(); ++i) {
      for (const std::string& key : {parameters_[i].name, fmt::format("arr_{}", i)}) {
        if (key.empty() || !archive.contains(key)) continue;
        if (arrays_[i]) return error("{} is given twice", describe_argument(parameters_, i));
        TG_RETURN_IF_ERROR(fill(i, convert(archive.at(key), i), fmt::format("`{}`", key)));
        unused.erase(key);
      }
    }
    if (!unused.empty())
      notes_ += fmt::format("\nnote: {} also holds {}, which no argument is called", path,
                            fmt::join(unused, ", "));
    if (archive.empty() || unused.size() < archive.size()) return absl::OkStatus();
    return error(
        "it holds {}, but the graph takes {}; name arrays as the arguments, or arr_0, arr_1, …",
        fmt::join(std::views::keys(archive), ", "), describe_all(parameters_));
  }

  absl::Status add_one(const std::string& input) {
    const size_t i =
        std::ranges::find(arrays_, false, &std::optional<Array>::has_value) - arrays_.begin();
    if (i == parameters_.size()) {
      return error("`{}` is one input too many: the graph takes {}",
                   absl::StripAsciiWhitespace(input), describe_all(parameters_));
    }
    if (files::is_npy(input)) {
      TG_ASSIGN_OR_RETURN(const files::StoredArray stored, files::read_npy(input));
      return at(input, fill(i, convert(stored, i), "the file"));
    }
    const absl::StatusOr<Array> literal = files::parse_literal(input, parameters_[i].value.dtype());
    if (!literal.ok() && !input.empty() && absl::ascii_isalpha(input.back())) {
      return error("`{}` is neither a literal nor a .npy, .npz or .safetensors file", input);
    }
    return fill(i, convert(literal, i), fmt::format("`{}`", absl::StripAsciiWhitespace(input)));
  }

  absl::StatusOr<Invocation> finish() const {
    std::vector<Array> arrays;
    for (const std::optional<Array>& array : arrays_) {
      if (!array) {
        return error("{} has no input: the graph takes {}{}",
                     describe_argument(parameters_, arrays.size()), describe_all(parameters_),
                     notes_);
      }
      arrays.push_back(*array);
    }
    TG_ASSIGN_OR_RETURN(ir::Graph graph, binding_.apply(function_));
    return Invocation{std::move(graph), std::move(arrays)};
  }

 private:
  // The shape is checked first, since a small file can inflate to a huge array.
  absl::StatusOr<Array> convert(const absl::StatusOr<files::StoredArray>& stored, size_t i) {
    TG_RETURN_IF_ERROR(stored.status());
    TG_RETURN_IF_ERROR(take_shape(i, stored->shape));
    return stored->as(parameters_[i].value.dtype());
  }

  absl::StatusOr<Array> convert(const absl::StatusOr<Array>& literal, size_t i) {
    if (literal.ok()) TG_RETURN_IF_ERROR(take_shape(i, literal->shape()));
    return literal;
  }

  absl::Status take_shape(size_t i, const Ints& shape) {
    return binding_.take(static_cast<int64_t>(i), parameters_[i].value.type(), ir::shape_of(shape));
  }

  absl::Status fill(size_t i, const absl::StatusOr<Array>& array, std::string_view source) {
    if (!array.ok())
      return error("cannot use {} for {}, which is {}: {}", source,
                   describe_argument(parameters_, i), parameters_[i].value.type(),
                   array.status().message());
    arrays_[i] = *array;
    return absl::OkStatus();
  }

  ir::Function function_;
  passes::Binding binding_;
  std::vector<ir::Parameter> parameters_;
  std::vector<std::optional<Array>> arrays_;
  std::string notes_;
};

}  // namespace

absl::StatusOr<Invocation> read_inputs(ir::Function function, const Request& request) {
  const std::vector<std::string>& inputs = request.inputs;
  Arguments arguments(function, passes::Binding(request.extents));
  for (const std::string& input : inputs) {
    if (files::is_archive(input)) TG_RETURN_IF_ERROR(at(input, arguments.add_archive(input)));
  }
  for (const std::string& input : inputs) {
    if (!files::is_archive(input)) TG_RETURN_IF_ERROR(arguments.add_one(input));
  }
  return arguments.finish();
}

absl::StatusOr<Invocation> read_or_draw_inputs(ir::Function function, const Request& request) {
  if (!request.inputs.empty()) return read_inputs(function, request);
  TG_ASSIGN_OR_RETURN(ir::Graph graph, passes::Binding(request.extents).apply(function));
  Invocation call{std::move(graph), {}};
  std::mt19937_64 random(request.seed);
  // Positive and below 1, where most functions are defined.
  for (const ir::Parameter& parameter : call.graph.entry().arguments())
    call.arguments.push_back(draw(parameter.value.type(), 0.1, 0.9, random));
  return call;
}

Array draw(const ir::Type& type, double low, double high, std::mt19937_64& random) {
  Array array = Array::uninitialized(type.dtype, type.sizes());
  std::uniform_real_distribution<double> uniform(low, high);
  for (int64_t i = 0, size = array.size(); i < size; ++i) {
    const double real = is_inexact(type.dtype) ? uniform(random) : std::round(uniform(random));
    array.set_complex(i, {real, is_complex(type.dtype) ? uniform(random) : 0});
  }
  return array;
}

std::string describe_all(const std::vector<ir::Parameter>& arguments) {
  std::vector<std::string> items;
  items.reserve(arguments.size());
  for (const ir::Parameter& parameter : arguments) {
    items.push_back(fmt::format("{}{}{}", parameter.name, parameter.name.empty() ? "" : ": ",
                                parameter.value.type()));
  }
  return fmt::format("({})", fmt::join(items, ", "));
}

}  // namespace tangram::tools
