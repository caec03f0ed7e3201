#include "compiler/codegen/control_flow.h"

#include "compiler/support/overloaded.h"

namespace tangram::codegen {
namespace {

void emit_for(const loop_ir::For& loop, Regions& regions) {
  for_loop(integer(0), integer(loop.length), [&](Reg rows_done) {
    regions.emit(0, loop.is_reversed ? integer(loop.length - 1) - rows_done : rows_done, rows_done);
  });
}

void emit_while(Regions& regions) {
  const auto test = [&] {
    regions.emit(1, {}, {});
    Reg goes_on = regions.load_condition();
    // After a failure the values mean nothing, and might keep the loop going for ever.
    if (const FailureRecord* failures = regions.failures())
      goes_on = goes_on & failures->is_clear();
    regions.after_deciding();
    return goes_on;
  };
  while_loop(test, [&] { regions.emit(0, {}, {}); });
}

void emit_switch(Regions& regions) {
  const Reg index = regions.load_condition();
  regions.after_deciding();
  switch_on(index, regions.count(), [&](size_t region) { regions.emit(region, {}, {}); });
}

}  // namespace

Reg FailureRecord::is_clear() const { return load({pointer_, DType::i64}) == 0; }

void FailureRecord::fail_if(Reg condition, int64_t number, absl::FunctionRef<Reg()> detail) const {
  when(condition & is_clear(), [&] {
    store({pointer_, DType::i64}, integer(number));
    if (const Reg value = detail())
      store({advance(pointer_, integer(1), DType::i64), DType::i64}, value);
  });
}

void emit_control(const loop_ir::ControlFlow& flow, Regions& regions) {
  std::visit(Overloaded{[&](loop_ir::For loop) { emit_for(loop, regions); },
                        [&](loop_ir::While) { emit_while(regions); },
                        [&](loop_ir::Switch) { emit_switch(regions); },
                        [&](loop_ir::Once) { regions.emit(0, {}, {}); }},
             flow);
}

}  // namespace tangram::codegen
