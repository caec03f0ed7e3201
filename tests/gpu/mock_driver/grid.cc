#include "tests/gpu/mock_driver/grid.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>
#include <stdexcept>

#include "tests/gpu/mock_driver/graph.h"
#include "tests/gpu/mock_driver/memory.h"

namespace mock_driver {
namespace {

using Kind = Instruction::Kind;

constexpr int kWarp = 32;

class Frame {
 public:
  Frame(const Function& function, std::span<const uint64_t> special)
      : slots(function.slots),
        function_(function),
        memory_(function.variable_bytes, std::byte{0xff}) {
    std::copy_n(special.begin(), 3, slots.begin());
    for (const Variable& variable : function.variables)
      slots[variable.slot] = reinterpret_cast<uint64_t>(memory_.data() + variable.offset);
  }

  void set_parameter(size_t position, const void* value) {
    const Variable& parameter = function_.parameters.at(position);
    std::memcpy(&memory_[parameter.offset], value, parameter.bytes);
  }

  // Returns the instruction that it has stopped at: a barrier, a shuffle or a return.
  const Instruction& run() {
    while (true) {
      const Instruction& op = function_.instructions.at(next_++);
      if (op.guard >= 0 && ((slots[op.guard] & 1) != 0) == op.runs_unless) continue;
      switch (op.kind) {
        case Kind::kCompute:
          slots[op.results[0]] = op.operation(sources_of(op, 0), carry_);
          // A comparison of two pairs of f16 has two results.
          if (op.results.size() > 1) slots[op.results[1]] = slots[op.results[0]] >> 16;
          break;
        case Kind::kMove: move(op); break;
        case Kind::kLoad:
        case Kind::kStore:
        case Kind::kAtomic: access(op); break;
        case Kind::kBranch:
          next_ =
              op.targets.at(op.sources.empty() ? 0 : static_cast<uint32_t>(slots[op.sources[0]]));
          break;
        case Kind::kCall: call(op); break;
        case Kind::kUnreachable: throw std::runtime_error("a thread has reached unreachable code");
        default: return op;
      }
    }
  }

  std::vector<uint64_t> slots;

 private:
  std::array<uint64_t, 4> sources_of(const Instruction& op, size_t first) const {
    std::array<uint64_t, 4> values = {};
    for (size_t i = 0; i < op.sources.size(); ++i) values[first + i] = slots[op.sources[i]];
    return values;
  }

  // It may join parts, or split into them.
  void move(const Instruction& op) {
    const Type part{
        'b', op.form.type.bits / static_cast<int>(std::max(op.sources.size(), op.results.size()))};
    uint64_t whole = 0;
    for (size_t i = 0; i < op.sources.size(); ++i)
      whole |= (op.sources.size() > 1 ? part.fit(slots[op.sources[i]]) : slots[op.sources[i]])
               << i * part.bits;
    for (size_t i = 0; i < op.results.size(); ++i) slots[op.results[i]] = whole >> i * part.bits;
  }

  std::byte* locate(uint64_t address, int64_t bytes) {
    if (address % bytes != 0) throw std::runtime_error("an access is not aligned");
    const uint64_t offset = address - reinterpret_cast<uint64_t>(memory_.data());
    if (offset < memory_.size()) return &memory_[offset];
    return caller_ ? caller_->locate(address, bytes) : view(address, bytes);
  }

  void access(const Instruction& op) {
    const Type type = op.form.type;
    const int64_t bytes = type.bits / 8;
    const std::vector<int>& values = op.kind == Kind::kStore ? op.sources : op.results;
    std::byte* place = locate(slots[op.address] + op.offset, bytes * std::ssize(values));
    for (size_t i = 0; i < values.size(); ++i, place += bytes) {
      uint64_t found = 0;
      std::memcpy(&found, place, bytes);
      if (op.kind == Kind::kStore) {
        std::memcpy(place, &slots[values[i]], bytes);
        continue;
      }
      if (op.kind == Kind::kAtomic) {
        std::array<uint64_t, 4> sources = sources_of(op, 1);
        sources[0] = found;
        const uint64_t updated = op.operation(sources, carry_);
        std::memcpy(place, &updated, bytes);
      }
      slots[values[i]] = type.fit(found);
    }
  }

  void call(const Instruction& op) {
    if (op.callee == "cudaGraphSetConditional") {
      return Graph::set(*std::bit_cast<const uint64_t*>(slots[op.sources.at(0)]),
                        *std::bit_cast<const uint32_t*>(slots[op.sources.at(1)]));
    }
    const Function& function = function_.module->at(op.callee);
    Frame callee(function, slots);
    callee.caller_ = this;
    for (size_t i = 0; i < op.sources.size(); ++i)
      callee.set_parameter(i, std::bit_cast<void*>(slots[op.sources[i]]));
    if (callee.run().kind != Kind::kReturn)
      throw std::runtime_error("a called function waits for other threads");
    for (size_t i = 0; i < op.results.size(); ++i) {
      const Variable& returned = function.returned.at(i);
      std::memcpy(std::bit_cast<void*>(slots[op.results[i]]), &callee.memory_[returned.offset],
                  returned.bytes);
    }
  }

  const Function& function_;
  std::vector<std::byte> memory_;
  Frame* caller_ = nullptr;
  size_t next_ = 0;
  bool carry_ = false;
};

// Returns where all of `members` have stopped.
template <typename Members, typename Run>
const Instruction& run_all(Members&& members, bool is_backwards, Run run) {
  const Instruction* stop = nullptr;
  for (size_t i = 0; i < members.size(); ++i) {
    const Instruction& own = run(members[is_backwards ? members.size() - 1 - i : i]);
    if (stop && stop != &own && (own.kind != Kind::kReturn || stop->kind != Kind::kReturn))
      throw std::runtime_error("threads wait at different places");
    stop = &own;
  }
  return *stop;
}

const Instruction& run_warp(std::span<Frame> lanes, bool is_backwards) {
  while (true) {
    const Instruction& stop =
        run_all(lanes, is_backwards, [](Frame& lane) -> auto& { return lane.run(); });
    if (stop.kind != Kind::kShuffle) return stop;
    if (lanes.size() != kWarp) throw std::runtime_error("part of a warp shuffles");
    std::array<uint64_t, kWarp> offered;
    for (int lane = 0; lane < kWarp; ++lane) offered[lane] = lanes[lane].slots[stop.sources[0]];
    for (int lane = 0; lane < kWarp; ++lane) {
      std::vector<uint64_t>& slots = lanes[lane].slots;
      if (static_cast<uint32_t>(slots[stop.sources[2]]) != kWarp - 1 ||
          static_cast<int32_t>(slots[stop.sources[3]]) != -1)
        throw std::runtime_error("a shuffle is not among the whole warp");
      slots[stop.results[0]] = offered[(lane ^ slots[stop.sources[1]]) % kWarp];
    }
  }
}

}  // namespace

void run_grid(const Function& kernel, int blocks, int threads,
              const std::vector<uint64_t>& parameters) {
  static bool is_backwards = false;
  for (int block = blocks - 1; block >= 0; --block) {
    for (const auto& [address, bytes] : kernel.shared)
      std::memset(view(address, bytes), 0xff, bytes);
    std::vector<Frame> frames;
    std::vector<std::span<Frame>> warps;
    frames.reserve(threads);
    for (int thread = 0; thread < threads; ++thread) {
      Frame& frame =
          frames.emplace_back(kernel, std::array<uint64_t, 3>{static_cast<uint64_t>(thread),
                                                              static_cast<uint64_t>(block),
                                                              static_cast<uint64_t>(threads)});
      for (size_t i = 0; i < parameters.size(); ++i) frame.set_parameter(i, &parameters[i]);
      if (thread % kWarp == 0) warps.emplace_back(&frame, std::min(kWarp, threads - thread));
    }
    do {
      is_backwards = !is_backwards;
    } while (run_all(warps, is_backwards, [](std::span<Frame> warp) -> auto& {
               return run_warp(warp, is_backwards);
             }).kind != Kind::kReturn);
  }
}

}  // namespace mock_driver
