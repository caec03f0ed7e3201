// Every solver works on one real vector. This is the way from a user's structures to it, and back.

#ifndef FRONTENDS_CPP_SOLVERS_UNKNOWNS_H_
#define FRONTENDS_CPP_SOLVERS_UNKNOWNS_H_

#include <cstdint>
#include <functional>
#include <string_view>

#include "tangram/solvers.h"

namespace tangram::detail::solvers {

using Map = std::function<Tensor(const Tensor&)>;

Closure closure_of(const Map& f, const Tensor& like, Site site);

class Unknowns {
 public:
  Unknowns(Outline model, Site site);

  // The model itself.
  const Tensor& vector() const { return vector_; }
  DType dtype() const { return dtype_; }
  Site site() const { return site_; }

  // `what` names the structure, if it is not like the model.
  Tensor pack(const Outline& given, std::string_view what) const;
  Tensors unpack(const Tensor& vector) const;

  // These trace `f` now, and only once. It returns a structure like the model,
  Map square_map(const Function& f, std::string_view what) const;
  // a real scalar,
  Map scalar_map(const Function& f) const;
  // or any structure, which becomes a vector.
  Map residual_map(const Function& f) const;

 private:
  Map traced(const Map& f) const;
  Tensors in_own_precision(const Outline& result) const;

  Outline model_;
  Site site_;
  DType dtype_;
  Tensor vector_;
};

}  // namespace tangram::detail::solvers

#endif  // FRONTENDS_CPP_SOLVERS_UNKNOWNS_H_
