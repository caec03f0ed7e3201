#ifndef RUNTIME_SORT_H_
#define RUNTIME_SORT_H_

#include <cstdint>

namespace tangram::runtime {

// Writes the positions of the `count` least of `length` keys, in ascending order of key and then
// of position. Allocates nothing.
void argsort(const int64_t* keys, int64_t length, int64_t* positions, int64_t count);

}  // namespace tangram::runtime

#endif  // RUNTIME_SORT_H_
