// GradBench's evals. Each gives the output of one of its functions; protocol.cc lists their names.

#ifndef TANGRAM_BENCHMARKS_GRADBENCH_EVALS_H_
#define TANGRAM_BENCHMARKS_GRADBENCH_EVALS_H_

#include <string_view>

#include "benchmarks/gradbench/json.h"
#include "benchmarks/gradbench/runner.h"

namespace gradbench {

// small.cc
Json det(std::string_view function, const Json& input, Runner& run);
Json hello(std::string_view function, const Json& input, Runner& run);
Json kmeans(std::string_view function, const Json& input, Runner& run);
Json llsq(std::string_view function, const Json& input, Runner& run);
Json lse(std::string_view function, const Json& input, Runner& run);
Json ode(std::string_view function, const Json& input, Runner& run);

// nested.cc
Json particle(std::string_view function, const Json& input, Runner& run);
Json saddle(std::string_view function, const Json& input, Runner& run);

// vision.cc
Json ba(std::string_view function, const Json& input, Runner& run);
Json ht(std::string_view function, const Json& input, Runner& run);

// gmm.cc and lstm.cc
Json gmm(std::string_view function, const Json& input, Runner& run);
Json lstm(std::string_view function, const Json& input, Runner& run);

}  // namespace gradbench

#endif  // TANGRAM_BENCHMARKS_GRADBENCH_EVALS_H_
