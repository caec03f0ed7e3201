// Each rule of the loop IR, by breaking it in a sound block.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "compiler/loop_ir/verifier.h"

namespace tangram::loop_ir {
namespace {

using enum StorageClass;

Access element(int64_t buffer) { return {buffer, {Index::counter(0, 1)}}; }

// %1 = −%0.
Block negation() {
  const Nest nest{{4},
                  {{.kind = Node::Kind::kLoad, .dtype = DType::f32, .access = element(0)},
                   {Node::Kind::kOp, DType::f32, {0}, ir::OpKind::Neg}},
                  {{1, element(1)}}};
  return {
      {{DType::f32, {4}, {0}, kArgument}, {DType::f32, {4}, {0}, kResult}, {DType::f32, {4}, {0}}},
      {},
      {nest}};
}

class LoopVerifier : public testing::Test {
 protected:
  Nest& nest() { return std::get<Nest>(block_.statements[0]); }
  Control& in_control() {
    block_.statements[0] = Control{{{{0}}, {{1}}}, Once{}, {}, {negation()}};
    return std::get<Control>(block_.statements[0]);
  }
  std::string message() const { return std::string(verify(block_).message()); }

  Block block_ = negation();
};

#define TEST_RULE(name, words, ...) \
  TEST_F(LoopVerifier, name) {      \
    __VA_ARGS__;                    \
    EXPECT_EQ(message(), words);    \
  }

TEST_F(LoopVerifier, AcceptsSoundBlocks) {
  EXPECT_EQ(message(), "");
  block_.statements[0] = Group{{nest()}, 1};
  EXPECT_EQ(message(), "");
  in_control();
  EXPECT_EQ(message(), "");
}

TEST_RULE(Order, "buffer 2: [1] is no order of the axes of [4]", block_.buffers[2].order = {1})
TEST_RULE(Storage, "buffer 2: there is no buffer %7", block_.buffers[2].storage = 7)
TEST_RULE(SharedSize, "buffer 2: it differs in size from %1, whose memory it takes",
          block_.buffers[2] = {.dtype = DType::f64, .shape = {4}, .order = {0}, .storage = 1})
TEST_RULE(UnwrittenResult, "nothing writes the result %1", nest().outputs[0].access.buffer = 2)
TEST_RULE(EmptyLoop, "statement 0: a nest has an empty loop, among [0]", nest().extents = {0})
TEST_RULE(NoOutput, "statement 0: a nest has no output", nest().outputs.clear())
TEST_RULE(Matmul, "statement 0: a matmul has to sum the product of two loads",
          nest().form = Matmul{1})
TEST_RULE(OperandCount, "statement 0: node 1: it cannot take 0 operands",
          nest().nodes[1].operands.clear())
TEST_RULE(OperandOrder, "statement 0: node 1: it uses v1, which does not come before it",
          nest().nodes[1].operands = {1})
TEST_RULE(Elementwise, "statement 0: node 1: tg.cumsum is not elementwise",
          nest().nodes[1].op = ir::OpKind::Cumsum)
TEST_RULE(EarlyRead, "statement 0: node 0: %2 is read before it is written",
          nest().nodes[0].access.buffer = 2)
TEST_RULE(ElementType, "statement 0: node 0: %0 has f32, not f64",
          nest().nodes[0].dtype = DType::f64)
TEST_RULE(Rank, "statement 0: node 0: %0 has 1 axes, not 0", nest().nodes[0].access.indices.clear())
TEST_RULE(Steps, "statement 0: node 0: an index has 1 steps for 2 loops", nest().extents = {4, 2})
TEST_RULE(Bounds, "statement 0: node 0: elements 0 to 4 of %0 are touched, which has 4",
          nest().extents = {5})
TEST_RULE(OutputNode, "statement 0: output 0: there is no node v2", nest().outputs[0].node = 2)
TEST_RULE(ReadOnly, "statement 0: output 0: %0 is written, but its memory is read-only",
          nest().outputs[0].access.buffer = 0)
TEST_RULE(EmptyGroup, "statement 0: a group has no nest", block_.statements[0] = Group{{}, 0})
TEST_RULE(GroupDepth, "statement 0: nest 0 does not share the group's 2 outer loops",
          block_.statements[0] = Group{{nest()}, 2})
TEST_RULE(Alias, "statement 0: %0 and %1 do not share their memory",
          block_.statements[0] = Alias{0, 1})
TEST_RULE(SlotOrder, "statement 0: %0 is passed whole, but is not row-major", in_control(),
          block_.buffers[0] = {DType::f32, {2, 2}, {1, 0}, kArgument})
TEST_RULE(RegionCount, "statement 0: its flow does not take 1 regions", in_control().flow = While{})
TEST_RULE(Condition, "statement 0: a while or a switch needs a condition, and no other takes one",
          in_control().flow = Switch{})
TEST_RULE(SlotSize, "statement 0: region 0: argument 0 has 16 bytes, but its slot has 4",
          in_control().arguments[0].row_bytes = 4)
TEST_RULE(InsideRegions, "statement 0: region 0: nothing writes the result %1",
          in_control().regions[0].statements.clear())

}  // namespace
}  // namespace tangram::loop_ir
