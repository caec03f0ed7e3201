#include "frontends/cpp/solvers/unknowns.h"

#include <string>
#include <utility>

#include "compiler/support/status.h"
#include "frontends/cpp/state.h"

namespace tangram::detail::solvers {
namespace {

DType precision_of(const Outline& model, Site site) {
  const Tensors& tensors = model.leaves.tensors;
  int64_t count = 0;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const DType dtype = tensors[i].dtype(site);
    if (!is_inexact(dtype) || is_half(dtype)) {
      fail(error("a solver works in f32, f64, c64 or c128, but {} is {}\nhelp: tangram::convert "
                 "it, or capture it if it is no unknown",
                 model.names[i], tensors[i].state(site).type),
           site);
    }
    if (real_of(dtype) != real_of(tensors[0].dtype(site))) {
      fail(error("a solver's unknowns need one precision, but {} is {} and {} is {}\nhelp: "
                 "tangram::convert one of them",
                 model.names[0], tensors[0].state(site).type, model.names[i],
                 tensors[i].state(site).type),
           site);
    }
    count += tensors[i].size(site);
  }
  if (count == 0) fail(error("a solver needs at least one unknown"), site);
  return real_of(tensors[0].dtype(site));
}

}  // namespace

Tensor packed(const Tensors& tensors, Site site) {
  Tensors parts;
  for (const Tensor& tensor : tensors) {
    const Tensor row = reshape({tensor, site}, {tensor.size(site)});
    if (is_complex(row.dtype())) {
      parts.insert(parts.end(), {real(row), imag(row)});
    } else {
      parts.push_back(row);
    }
  }
  return concatenate(parts, 0, site);
}

Tensors unpacked(const Tensor& vectors, const Tensors& models) {
  const Shape leading = ir::first_of(vectors.shape(), vectors.rank() - 1);
  Tensors tensors;
  int64_t taken = 0;
  for (const Tensor& model : models) {
    const auto take = [&] {
      const int64_t first = std::exchange(taken, taken + model.size());
      return reshape(slice(vectors, {.axis = -1, .start = first, .stop = taken}),
                     ir::concat(leading, model.shape()));
    };
    const Tensor part = take();
    tensors.push_back(is_complex(model.dtype()) ? complex(part, take()) : part);
  }
  return tensors;
}

Closure closure_of(const Map& f, const Tensor& like, Site site) {
  return trace(f, std::tuple(like), {"the solve", site}).closure;
}

Unknowns::Unknowns(Outline model, Site site)
    : model_(std::move(model)),
      site_(site),
      dtype_(precision_of(model_, site)),
      vector_(convert(packed(model_.leaves.tensors, site), dtype_)) {}

Tensor Unknowns::pack(const Outline& given, std::string_view what) const {
  const Outline adapted = yielding_to(model_, given, site_);
  const std::string change =
      difference(model_, adapted, "in the unknowns", fmt::format("in {}", what), site_);
  if (!change.empty()) fail(error("{} has to be like the unknowns: {}", what, change), site_);
  return packed(adapted.leaves.tensors, site_);
}

Tensors Unknowns::unpack(const Tensor& vector) const {
  return unpacked(vector, model_.leaves.tensors);
}

Map Unknowns::square_map(const Function& f, std::string_view what) const {
  const std::string result = fmt::format("the result of {}", what);
  return traced([&](const Tensor& x) { return pack(f(unpack(x)), result); });
}

Map Unknowns::scalar_map(const Function& f) const {
  return traced([&](const Tensor& x) {
    Tensor y = in_own_precision(f(unpack(x)))[0];
    if (y.rank() != 0 || is_complex(y.dtype())) {
      fail(error("a function to minimize has to return a real scalar, not {}\nhelp: tangram::sum "
                 "it, or give residuals to tangram::levenberg_marquardt",
                 y.state(site_).type),
           site_);
    }
    return y;
  });
}

Map Unknowns::residual_map(const Function& f) const {
  return traced([&](const Tensor& x) {
    const Tensors parts = in_own_precision(f(unpack(x)));
    Tensor residuals = parts.empty() ? zeros({0}, dtype_) : packed(parts, site_);
    if (residuals.size() < x.size()) {
      fail(error("{} residuals cannot determine {} unknowns\nhelp: add residuals that regularize "
                 "them, or use tangram::lbfgs",
                 residuals.size(), x.size()),
           site_);
    }
    return residuals;
  });
}

Map Unknowns::traced(const Map& f) const {
  return [closure = closure_of(f, vector_, site_), site = site_](const Tensor& x) {
    return call(closure, {x}, site)[0];
  };
}

Tensors Unknowns::in_own_precision(const Outline& result) const {
  Tensors tensors;
  for (const Tensor& given : result.leaves.tensors) {
    const DType wanted = is_complex(given.dtype(site_)) ? complex_of(dtype_) : dtype_;
    tensors.push_back(yielding_to(wanted, given, site_));
    if (tensors.back().dtype() == wanted) continue;
    fail(error("the unknowns are in {}, but the function's {} is {}\nhelp: tangram::convert the "
               "start, or what the function captures",
               name_of(dtype_), result.names[tensors.size() - 1], given.state(site_).type),
         site_);
  }
  return tensors;
}

}  // namespace tangram::detail::solvers
