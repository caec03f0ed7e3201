#ifndef TESTS_FUZZ_GRAPHS_H_
#define TESTS_FUZZ_GRAPHS_H_

#include <string_view>

namespace tangram {

// Reads a graph. One that is accepted has to survive saving, and differentiating and evaluating
// have to end in a result or an error.
void exercise_graph(std::string_view contents);

}  // namespace tangram

#endif  // TESTS_FUZZ_GRAPHS_H_
