#include "runtime/cuda/conditions.h"

#include <utility>

#include "runtime/cuda/device.h"

namespace tangram::runtime::cuda {
namespace {

// The driver defines cudaGraphSetConditional from CUDA 12.3 on. An older one refuses a module that
// names it, so this is in no program's own.
constexpr const char* kPtx = R"(
.version 7.0
.target sm_80
.address_size 64

.extern .func cudaGraphSetConditional(.param .b64 flag, .param .b32 value);

.visible .entry set_condition(.param .u64 handle, .param .u64 address, .param .u64 bytes,
                              .param .u64 lowest, .param .u64 highest, .param .u64 veto) {
  .reg .pred %is, %holds;
  .reg .b32 %answer;
  .reg .b64 %place, %size, %number, %low, %high, %flag;
  ld.param.u64 %place, [address];
  ld.param.u64 %size, [bytes];
  ld.s8 %number, [%place];
  setp.eq.u64 %is, %size, 4;
  @%is ld.s32 %number, [%place];
  setp.eq.u64 %is, %size, 8;
  @%is ld.s64 %number, [%place];

  ld.param.u64 %low, [lowest];
  ld.param.u64 %high, [highest];
  sub.s64 %number, %number, %low;
  sub.s64 %high, %high, %low;
  setp.le.u64 %holds, %number, %high;

  ld.param.u64 %place, [veto];
  mov.u64 %number, 0;
  setp.ne.u64 %is, %place, 0;
  @%is ld.s64 %number, [%place];
  setp.eq.u64 %is, %number, 0;
  and.pred %holds, %holds, %is;

  selp.u32 %answer, 1, 0, %holds;
  ld.param.u64 %flag, [handle];
  {
    .param .b64 first;
    .param .b32 second;
    st.param.b64 [first], %flag;
    st.param.b32 [second], %answer;
    call.uni cudaGraphSetConditional, (first, second);
  }
  ret;
}
)";

Handle module = nullptr;
Handle kernel = nullptr;

struct Capture {
  Capture() {
    int status = 0;
    api::describe_capture(Device::stream(), &status, nullptr, &graph, &last_nodes, &count);
  }

  Handle graph = nullptr;
  const Handle* last_nodes = nullptr;
  size_t count = 0;
};

// Moves the stream's capture to another graph. The libraries' handles are tied to this one stream.
void capture_next(Handle graph, const Handle* last_nodes, size_t count) {
  Handle left = nullptr;
  api::end_capture(Device::stream(), &left);
  api::capture_into(Device::stream(), graph, last_nodes, nullptr, count, api::kCaptureThreadLocal);
}

}  // namespace

Handle captured_graph() { return Capture().graph; }

void Condition::prepare() {
  if (!module) api::load_module(&module, kPtx);
  if (!kernel) api::get_kernel(&kernel, module, "set_condition");
}

void Condition::unload() {
  if (module) api::unload_module.clean_up(std::exchange(module, nullptr));
  kernel = nullptr;
}

Condition::Condition() : graph_(captured_graph()) {
  api::create_condition(&handle_, graph_, Device::context(), 0, 0);
}

void Condition::set(Test test) const {
  uint64_t handle = handle_;
  std::array<void*, 6> parameters = {&handle,      &test.address, &test.bytes,
                                     &test.lowest, &test.highest, &test.veto};
  api::launch(kernel, 1, 1, 1, 1, 1, 1, 0, Device::stream(), parameters.data(), nullptr);
}

Handle Condition::enter(int kind) const {
  const Capture capture;
  api::ConditionalNode parameters{.handle = handle_, .kind = kind, .context = Device::context()};
  Handle node = nullptr;
  api::add_node(&node, graph_, capture.last_nodes, capture.count, &parameters);
  api::capture_after(Device::stream(), &node, 1, api::kSetDependencies);
  if (is_well()) capture_next(parameters.bodies[0], nullptr, 0);
  return node;
}

void Condition::leave(Handle node) const { capture_next(graph_, &node, 1); }

}  // namespace tangram::runtime::cuda
