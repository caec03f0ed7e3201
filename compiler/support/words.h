#ifndef COMPILER_SUPPORT_WORDS_H_
#define COMPILER_SUPPORT_WORDS_H_

#include <cstring>

#include "runtime/array.h"

namespace tangram {

// A structure of the runtime whose members are all i64, as generated code holds it.
template <typename Table>
Ints words_of(const Table& table) {
  Ints words(sizeof table / sizeof(int64_t));
  std::memcpy(words.data(), &table, sizeof table);
  return words;
}

}  // namespace tangram

#endif  // COMPILER_SUPPORT_WORDS_H_
