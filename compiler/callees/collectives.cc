// The calls of ir/ranks.h that run.

#include "runtime/mpi/collectives.h"

#include "compiler/callees/callee.h"
#include "compiler/ir/ranks.h"
#include "compiler/support/words.h"

namespace tangram::callees {
namespace {

using ir::OpSpec;
using ir::Type;
using ir::Types;
using ir::Value;
using ir::Values;

using Kind = runtime::mpi::Collective;
using enum Kind;

constexpr std::string_view kSymbol = "tangram_collective";
constexpr int64_t kMostRanks = INT32_MAX;

bool takes_rows(Kind kind) {
  return kind == kReduceScatter || kind == kAllToAll || kind == kExchange;
}
bool gives_rows(Kind kind) { return kind == kAllGather || kind == kAllToAll || kind == kExchange; }
bool is_question(Kind kind) { return kind == kRank || kind == kRankCount; }

std::vector<ir::Attribute> attributes_of(Kind kind) {
  if (kind == kBroadcast) return {{ir::attr::root, 0}};
  if (kind == kAllGather) return {{ir::attr::rank_count, 0}};
  if (kind != kExchange) return {};
  return {{ir::attr::rank_stride, 0}, {ir::attr::rank_extent, 0}, {ir::attr::wraps, 0}};
}

absl::Status check_number(const OpSpec& call, ir::Key<int64_t> key, int64_t least) {
  if (!call.find(key.name) || (call.get(key) >= least && call.get(key) <= kMostRanks))
    return absl::OkStatus();
  return error("needs `{}` from {} to {}, not {}", key.name, least, kMostRanks, call.get(key));
}

class Collective final : public Callee {
 public:
  Collective(std::string_view name, Kind kind)
      : Callee(
            {name, attributes_of(kind),
             kind == kMax || is_question(kind) ? ir::Linearity::Nonlinear : ir::Linearity::Linear,
             /*may_fail=*/true}),
        kind_(kind) {}

  absl::StatusOr<Types> infer(const OpSpec& call, const Types& operands) const override {
    const bool has_token = operands.size() == 2 && operands[1] == Type{DType::boolean, {}};
    if (!has_token) TG_RETURN_IF_ERROR(check_operand_count(operands, 1));
    for (const auto key : {ir::attr::root, ir::attr::rank_extent})
      TG_RETURN_IF_ERROR(check_number(call, key, 0));
    for (const auto key : {ir::attr::rank_count, ir::attr::rank_stride})
      TG_RETURN_IF_ERROR(check_number(call, key, 1));
    TG_RETURN_IF_ERROR(check_operand(operands[0]));
    Types results = operands;
    ir::Shape& shape = results[0].shape;
    if (is_question(kind_)) results[0] = {DType::i32, {}};
    if (kind_ == kAllGather) shape.insert(shape.begin(), call.get(ir::attr::rank_count));
    if (kind_ == kReduceScatter) shape.erase(shape.begin());
    return results;
  }

  Ints batch_axes(ir::Op) const override { return {}; }

  absl::StatusOr<Values> on_padded(ir::Op call, Values operands,
                                   ir::PaddedExtents&) const override {
    return create(call.spec(), operands);
  }

  absl::StatusOr<ad::Tangents> linearize(ir::Op call, const ad::Tangents& d) const override {
    if (!is_inexact(call.result().dtype())) return ad::Tangents();
    return ad::Tangents{
        d[0].through({}, [&](Value dx, const Values&) { return across_ranks(call.spec(), dx); })};
  }

  absl::Status transpose(const ad::LinearOp& call, const ad::Cotangent& result) const override {
    call.send(0, [&] {
      const ad::Cotangent dx(adjoint(call.spec, call.operands[0].type, result.settled()));
      if (kind_ != kBroadcast) return dx;
      // What the other ranks pass is discarded, as by a select.
      const auto root = static_cast<double>(call.spec.get(ir::attr::root));
      return dx.where(broadcast_in_dim(equal(ir::this_rank(), root), dx.type().shape, {}));
    });
    return absl::OkStatus();
  }

  absl::StatusOr<Values> batch(const ad::Batcher& batcher, const OpSpec& call,
                               const ad::BatchedValues& operands) const override {
    if (operands.size() > 1) return error("a collective that has its token cannot be batched");
    const Value x = batcher.mapped(operands[0]);
    const Value y = across_ranks(call, takes_rows(kind_) ? swap_first_axes(x) : x);
    if (is_question(kind_)) return Values{batcher.mapped({y})};
    return Values{gives_rows(kind_) ? swap_first_axes(y) : y};
  }

  absl::StatusOr<std::vector<Array>> evaluate(const OpSpec& call,
                                              const std::vector<Array>& operands) const override {
    std::vector<Array> results = map(call.results, [](const Type& type) {
      return Array::uninitialized(type.dtype, type.sizes());
    });
    const runtime::mpi::Job job = job_for(call, ir::map(operands, ir::type_of));
    const void* const input = operands[0].data();
    const std::vector<void*> outputs =
        ir::map(results, [](const Array& x) -> void* { return x.data(); });
    if (const char* message = tangram_collective(&job, &input, outputs.data(), nullptr))
      return error(ErrorKind::custom_call, "{} {}", failure(), message);
    return results;
  }

  // Compiling would not make it quicker.
  double evaluation_cost(ir::Op) const override { return 0; }

  bool interleaves_complex(const TargetInfo&) const override { return true; }

  CpuCall on_cpu(const OpSpec& call, const ir::CallTypes& types, const TargetInfo&) const override {
    return {.symbol = std::string(kSymbol),
            .job = words_of(job_for(call, types.operands)),
            .failure = failure()};
  }

  absl::StatusOr<GpuCall> on_gpu(const OpSpec& call, const ir::CallTypes& types,
                                 const TargetInfo&) const override {
    return GpuCall{{GpuCall::LibraryFunction{runtime::cuda::Command::kCollective,
                                             words_of(job_for(call, types.operands)), "NCCL",
                                             std::string(traits().name)}}};
  }

 private:
  absl::Status check_operand(const Type& x) const {
    if (x.is_bounded()) {
      return error("cannot send {}, which has a bounded extent\nhelp: pad_to_match it", x);
    }
    const bool is_wide_integer = x.dtype == DType::i32 || x.dtype == DType::i64;
    if (kind_ == kMax && !is_wide_integer) return error("needs i32 or i64, not {}", x);
    if ((kind_ == kSum || kind_ == kReduceScatter) && !is_wide_integer &&
        (!is_inexact(x.dtype) || is_half(x.dtype)))
      return error("cannot add the elements of {}", x);
    if (!takes_rows(kind_)) return absl::OkStatus();
    if (x.rank() == 0 || !x.shape[0].is_static() || x.shape[0] == 0 ||
        (kind_ == kExchange && x.shape[0] != 2))
      return error("needs a row for each partner, not {}", x);
    return absl::OkStatus();
  }

  // On the values of all ranks at once: see ad/across_ranks.h.
  Value adjoint(const OpSpec& call, const Type& operand, Value dy) const {
    switch (kind_) {
      case kAllGather: return summed_across_ranks(ir::call_spec(ir::kReduceScatter), dy);
      case kReduceScatter:
        return across_ranks(
            ir::call_spec(ir::kAllGather, {{ir::attr::rank_count, operand.shape[0].size()}}), dy);
      case kBroadcast: return all_sum(dy);
      default: return across_ranks(call, dy);
    }
  }

  runtime::mpi::Job job_for(const OpSpec& call, const Types& operands) const {
    using enum runtime::mpi::Number;
    const Type& x = operands[0];
    const auto number = [&](ir::Key<int64_t> key) {
      return call.find(key.name) ? call.get(key) : 0;
    };
    const bool is_narrow = size_of(real_of(x.dtype)) == 4;
    const auto [narrow, wide] = is_inexact(x.dtype) ? std::pair(kF32, kF64) : std::pair(kI32, kI64);
    const int64_t rows = takes_rows(kind_) ? x.shape[0].size() : 1;
    return {.kind = kind_,
            .number = is_narrow ? narrow : wide,
            .bytes = x.byte_size() / rows,
            .ranks = takes_rows(kind_) && kind_ != kExchange ? rows : number(ir::attr::rank_count),
            .root = number(ir::attr::root),
            .stride = number(ir::attr::rank_stride),
            .extent = number(ir::attr::rank_extent),
            .wraps = number(ir::attr::wraps),
            .has_token = std::ssize(operands) - 1};
  }

  std::string failure() const { return fmt::format("{} failed:", traits().name); }

  Kind kind_;
};

TANGRAM_REGISTERS_CALLEES void register_collectives() {
  register_callee(*new Collective(ir::kAllSum, kSum));
  register_callee(*new Collective(ir::kAllMax, kMax));
  register_callee(*new Collective(ir::kBroadcast, kBroadcast));
  register_callee(*new Collective(ir::kAllGather, kAllGather));
  register_callee(*new Collective(ir::kReduceScatter, kReduceScatter));
  register_callee(*new Collective(ir::kAllToAll, kAllToAll));
  register_callee(*new Collective(ir::kExchange, kExchange));
  register_callee(*new Collective(ir::kRank, kRank));
  register_callee(*new Collective(ir::kRankCount, kRankCount));
  register_symbol(kSymbol, runtime::mpi::tangram_collective);
}

}  // namespace

}  // namespace tangram::callees
