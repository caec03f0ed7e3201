#ifndef RUNTIME_CPU_TILED_ORDER_H_
#define RUNTIME_CPU_TILED_ORDER_H_

#include <algorithm>
#include <cstdint>

namespace tangram::runtime {

// So many rows of one column stay in the cache, even if all fall in the same set.
inline constexpr int64_t kRowsAtOnce = 8;

// Of rows or of columns.
struct Span {
  int64_t size() const { return end - first; }

  int64_t first;
  int64_t end;
};

// In an order that suits both (i, j) and (j, i). It is j that moves fastest.
void for_each_element(Span down, Span across, auto visit) {
  for (int64_t first = across.first; first < across.end; first += kRowsAtOnce) {
    const int64_t end = std::min(first + kRowsAtOnce, across.end);
    for (int64_t i = down.first; i < down.end; ++i) {
      for (int64_t j = first; j < end; ++j) visit(i, j);
    }
  }
}

}  // namespace tangram::runtime

#endif  // RUNTIME_CPU_TILED_ORDER_H_
