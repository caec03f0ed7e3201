#ifndef COMPILER_IR_INTEGER_RANGES_H_
#define COMPILER_IR_INTEGER_RANGES_H_

#include "compiler/ir/graph.h"

namespace tangram::ir {

// With both ends. A long double holds any 64-bit integer.
struct IntegerRange {
  long double low;
  long double high;
};

// Bounds on the elements of each integer value of a static function, in its regions too.
class IntegerRanges {
 public:
  explicit IntegerRanges(Function function) { add(function); }

  IntegerRange of(Value value) const;

 private:
  void add(Function function);
  void add_control(Op op);
  IntegerRange of_result(Op op) const;
  void set(Value value, IntegerRange range);

  ValueMap<IntegerRange> ranges_;
};

}  // namespace tangram::ir

#endif  // COMPILER_IR_INTEGER_RANGES_H_
