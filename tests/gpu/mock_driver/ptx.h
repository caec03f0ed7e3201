// PTX as LLVM writes it, read into a form that can be interpreted. Failures are exceptions.

#ifndef TESTS_GPU_MOCK_DRIVER_PTX_H_
#define TESTS_GPU_MOCK_DRIVER_PTX_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tests/gpu/mock_driver/arithmetic.h"

namespace mock_driver {

// Every operand is a *slot* of its function's frame: a register, a number or an address. The first
// three hold %tid.x, %ctaid.x and %ntid.x.
struct Instruction {
  enum class Kind : uint8_t {
    kCompute,
    kMove,
    kLoad,
    kStore,
    kAtomic,
    kBranch,
    kCall,
    kReturn,
    kBarrier,
    kShuffle,
    kUnreachable
  };

  Kind kind = Kind::kCompute;
  Form form;
  Operation operation = nullptr;
  int guard = -1;
  bool runs_unless = false;
  std::vector<int> results;
  std::vector<int> sources;
  int address = -1;
  int64_t offset = 0;
  std::vector<int> targets;  // Instructions to branch to.
  std::string callee;
};

// In a frame's own memory.
struct Variable {
  int slot;
  int64_t offset;
  int64_t bytes;
};

struct Function {
  std::vector<Instruction> instructions;
  std::vector<uint64_t> slots = {0, 0, 0};  // As a frame starts.
  std::vector<Variable> variables;
  std::vector<Variable> parameters;
  std::vector<Variable> returned;
  int64_t variable_bytes = 0;
  int64_t most_threads = 1024;
  std::vector<std::pair<uint64_t, int64_t>> shared;  // Addresses and sizes.
  const std::map<std::string, Function>* module = nullptr;
};

class Module {
 public:
  explicit Module(std::string_view ptx);
  ~Module();
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  std::map<std::string, Function> functions;
  std::vector<uint64_t> allocations;
};

}  // namespace mock_driver

#endif  // TESTS_GPU_MOCK_DRIVER_PTX_H_
