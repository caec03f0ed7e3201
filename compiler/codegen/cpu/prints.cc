#include "compiler/codegen/cpu/prints.h"

#include "compiler/ir/checks.h"

namespace tangram::cpu {

// The number of values, and the type, the rank and the sizes of each; then the message's length and
// its characters.
Ints job_for(const loop_ir::Print& print) {
  Ints words = {std::ssize(print.values)};
  for (const ir::Type& type : print.values)
    words = ir::concat(words, Ints{static_cast<int64_t>(type.dtype), type.rank()}, type.sizes());
  const std::string& message = print.message;
  return ir::concat(words, Ints{std::ssize(message)}, message);
}

void run_print(const int64_t* table, const void* const* operands, void* const*, void*) {
  std::vector<Array> values(*table++);
  for (Array& value : values) {
    const int64_t* const sizes = table + 2;
    value = Array(
        static_cast<DType>(table[0]), Ints(sizes, sizes + table[1]),
        {std::shared_ptr<std::byte>(), static_cast<std::byte*>(const_cast<void*>(*++operands))});
    table = sizes + table[1];
  }
  ir::write_line(std::string(table + 1, table + 1 + table[0]), values);
}

}  // namespace tangram::cpu
