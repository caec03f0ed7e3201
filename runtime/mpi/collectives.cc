#include "runtime/mpi/collectives.h"

#include <algorithm>
#include <array>
#include <cinttypes>
#include <climits>
#include <cstddef>
#include <cstring>

namespace tangram::runtime::mpi {
namespace {

using enum Collective;

// MPI counts in an int.
constexpr int64_t kPieceBytes = 1 << 30;

bool goes_in_pieces(Collective kind) { return kind == kSum || kind == kMax || kind == kBroadcast; }

int64_t line_of(const Job& job, const World& world) {
  return job.extent > 0 ? job.extent : world.size / job.stride;
}

int exchange(const Job& job, const World& world, const std::byte* in, std::byte* out) {
  const int count = static_cast<int>(job.bytes);
  for (const int side : {-1, 1}) {
    const int to = neighbour(job, world, side);
    const int from = neighbour(job, world, -side);
    const std::byte* const sent = in + (side < 0 ? 0 : job.bytes);
    std::byte* const received = out + (side < 0 ? job.bytes : 0);
    if (from < 0) std::memset(received, 0, job.bytes);
    if (from == world.rank) std::memcpy(received, sent, job.bytes);
    if (line_of(job, world) == 1) continue;
    const Library& mpi = *world.mpi;
    const int status =
        mpi.sendrecv(sent, count, mpi.byte, to < 0 ? mpi.no_rank : to, 0, received, count, mpi.byte,
                     from < 0 ? mpi.no_rank : from, 0, world.communicator, mpi.ignored_status);
    if (status != 0) return status;
  }
  return 0;
}

int communicate(const Job& job, const World& world, const std::byte* in, std::byte* out,
                int64_t bytes) {
  const Library& mpi = *world.mpi;
  const Handle type = std::array{mpi.f32, mpi.f64, mpi.i32, mpi.i64}[static_cast<int>(job.number)];
  const int numbers = static_cast<int>(bytes / bytes_of(job.number));
  const int count = static_cast<int>(bytes);
  const Handle all = world.communicator;
  switch (job.kind) {
    case kSum: return mpi.allreduce(in, out, numbers, type, mpi.sum, all);
    case kMax: return mpi.allreduce(in, out, numbers, type, mpi.max, all);
    case kReduceScatter: return mpi.reduce_scatter_block(in, out, numbers, type, mpi.sum, all);
    case kAllGather: return mpi.allgather(in, count, mpi.byte, out, count, mpi.byte, all);
    case kAllToAll: return mpi.alltoall(in, count, mpi.byte, out, count, mpi.byte, all);
    default:
      if (world.rank == job.root) std::memcpy(out, in, bytes);
      return mpi.bcast(out, count, mpi.byte, static_cast<int>(job.root), all);
  }
}

int run(const Job& job, const World& world, const std::byte* in, std::byte* out) {
  if (job.kind == kRank || job.kind == kRankCount) {
    const int32_t answer = job.kind == kRank ? world.rank : world.size;
    std::memcpy(out, &answer, sizeof answer);
    return 0;
  }
  if (job.bytes == 0) return 0;
  if (job.kind == kExchange) return exchange(job, world, in, out);
  if (world.size == 1) {
    std::memcpy(out, in, job.bytes);
    return 0;
  }
  if (!goes_in_pieces(job.kind)) return communicate(job, world, in, out, job.bytes);
  int status = 0;
  for (int64_t done = 0; done < job.bytes && status == 0; done += kPieceBytes)
    status =
        communicate(job, world, in + done, out + done, std::min(kPieceBytes, job.bytes - done));
  return status;
}

// MPI itself would mix up messages that differ, in silence. In an exchange it refuses them.
const char* check_that_all_agree(const Job& job, const World& world) {
  if (world.size == 1 || job.kind == kExchange || job.kind == kRank || job.kind == kRankCount)
    return nullptr;
  const int64_t form =
      job.root << 8 | static_cast<int64_t>(job.kind) << 2 | static_cast<int64_t>(job.number);
  const std::array own = {form, -form, job.bytes, -job.bytes};
  std::array<int64_t, 4> most = {};
  const Library& mpi = *world.mpi;
  const int status = mpi.allreduce(own.data(), most.data(), static_cast<int>(own.size()), mpi.i64,
                                   mpi.max, world.communicator);
  if (status != 0) return describe_status(mpi, status);
  if (most[0] != -most[1])
    return "another rank has come to another collective, or has another element type or root";
  if (most[2] == -most[3]) return nullptr;
  return message("the ranks' tensors differ in size, from %" PRId64 " to %" PRId64
                 " bytes\nhelp: pad them to one shape",
                 -most[3], most[2]);
}

}  // namespace

const char* check_job(const Job& job, const World& world) {
  if (job.ranks > 0 && job.ranks != world.size) {
    return message("its shapes are for %" PRId64
                   " ranks, but there are %d\nhelp: trace the function on as many as will run it",
                   job.ranks, world.size);
  }
  if (job.root >= world.size)
    return message("its root is rank %" PRId64 ", but there are only %d", job.root, world.size);
  if (job.kind == kExchange && world.size % (job.stride * std::max<int64_t>(job.extent, 1)) != 0) {
    return message("its grid does not fit: %d ranks are no multiple of %" PRId64, world.size,
                   job.stride * std::max<int64_t>(job.extent, 1));
  }
  if (!goes_in_pieces(job.kind) && job.bytes > INT_MAX)
    return message("it has %" PRId64 " bytes for one rank, and MPI takes %d", job.bytes, INT_MAX);
  return check_that_all_agree(job, world);
}

int neighbour(const Job& job, const World& world, int side) {
  const int64_t line = line_of(job, world);
  const int64_t place = world.rank / job.stride % line;
  if (job.wraps == 0 && (place + side < 0 || place + side == line)) return -1;
  return static_cast<int>(world.rank + ((place + side + line) % line - place) * job.stride);
}

const char* tangram_collective(const Job* job, const void* const* operands, void* const* results,
                               void*) {
  World world;
  const char* failure = job->kind == kExchange ? find_private_world(world) : find_world(world);
  if (!failure) failure = check_job(*job, world);
  if (failure) return failure;
  if (job->has_token != 0) *static_cast<bool*>(results[1]) = true;
  const int status = run(*job, world, static_cast<const std::byte*>(operands[0]),
                         static_cast<std::byte*>(results[0]));
  return status == 0 ? nullptr : describe_status(*world.mpi, status);
}

}  // namespace tangram::runtime::mpi
