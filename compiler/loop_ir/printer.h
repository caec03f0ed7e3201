#ifndef COMPILER_LOOP_IR_PRINTER_H_
#define COMPILER_LOOP_IR_PRINTER_H_

#include <string>

#include "compiler/loop_ir/program.h"

namespace tangram::loop_ir {

std::string print(const Block& block);

// These are for the targets' listings too.

// "scan of 10 steps, backwards".
std::string describe(const ControlFlow& flow);
// Why it is in memory, and where it comes from.
std::string describe_origin(const Buffer& buffer);
// Each line, two spaces further in.
std::string indented(std::string_view lines);

}  // namespace tangram::loop_ir

#endif  // COMPILER_LOOP_IR_PRINTER_H_
