// Vectors as values: of axes, types, tensors or anything else.

#ifndef COMPILER_IR_LISTS_H_
#define COMPILER_IR_LISTS_H_

#include <cstdint>
#include <functional>
#include <iterator>
#include <span>
#include <type_traits>
#include <vector>

#include "runtime/array.h"

namespace tangram::ir {

template <typename T>
std::vector<T> pick(const std::vector<T>& values, std::span<const int64_t> positions) {
  std::vector<T> picked;
  picked.reserve(positions.size());
  for (int64_t position : positions) picked.push_back(values[position]);
  return picked;
}

template <typename T>
std::vector<T> first_of(const std::vector<T>& values, size_t count) {
  return {values.begin(), values.begin() + static_cast<int64_t>(count)};
}

template <typename T>
std::vector<T> all_after(const std::vector<T>& values, size_t count) {
  return {values.begin() + static_cast<int64_t>(count), values.end()};
}

// `function` of each item.
template <typename T, typename Function>
auto map(const std::vector<T>& items, Function function) {
  std::vector<std::remove_cvref_t<std::invoke_result_t<Function&, const T&>>> mapped;
  mapped.reserve(items.size());
  for (const T& item : items) mapped.push_back(std::invoke(function, item));
  return mapped;
}

// The positions of the items that pass `test`.
template <typename T, typename Test>
Ints positions_where(const std::vector<T>& items, Test test) {
  Ints positions;
  for (int64_t i = 0; i < std::ssize(items); ++i) {
    if (std::invoke(test, items[i])) positions.push_back(i);
  }
  return positions;
}

template <typename T, typename... Rest>
std::vector<T> concat(std::vector<T> first, const Rest&... rest) {
  (first.insert(first.end(), rest.begin(), rest.end()), ...);
  return first;
}

}  // namespace tangram::ir

#endif  // COMPILER_IR_LISTS_H_
