// Checks and prints that happen when a traced function runs, rather than while it is traced. They
// stay in its derivatives, under vmap, in loops and in saved graphs.

#ifndef TANGRAM_DEBUG_H_
#define TANGRAM_DEBUG_H_

#include <concepts>
#include <string_view>
#include <vector>

#include "tangram/ops.h"

namespace tangram {

// The call throws an Error with `message` unless every element of `condition` is true.
void check(const Operand& condition, std::string_view message);

namespace detail {
void print_line(const TextAtSite& format, const std::vector<Operand>& values);
}  // namespace detail

// Writes a line to standard error: `format`, with a tensor or a number in place of each {}.
template <std::convertible_to<Operand>... Values>
void debug_print(const detail::TextAtSite& format, const Values&... values) {
  detail::print_line(format, {Operand(values, format.site)...});
}

}  // namespace tangram

#endif  // TANGRAM_DEBUG_H_
