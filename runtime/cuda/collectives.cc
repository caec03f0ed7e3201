#include "runtime/cuda/collectives.h"

#include <utility>

#include "runtime/cuda/device.h"

namespace tangram::runtime::cuda {
namespace {

using enum mpi::Collective;

Handle communicator = nullptr;
int64_t generation = 0;  // Of the world that it is for.

bool passes(const char* failure) {
  if (failure) fail(Outcome::kDeviceFailure, "a collective failed: %s", failure);
  return is_well();
}

// NCCL's ranks find one another by a number that MPI passes round.
void join(const mpi::World& world) {
  if (communicator && generation == world.generation) return;
  if (communicator) {
    api::synchronize(Device::stream());
    api::leave_ranks(std::exchange(communicator, nullptr));
  }
  api::RanksId id = {};
  if (world.rank == 0) api::make_ranks_id(&id);
  if (!is_well()) return;
  const mpi::Library& library = *world.mpi;
  if (!passes(describe_status(library,
                              library.bcast(&id, sizeof id, library.byte, 0, world.communicator))))
    return;
  api::join_ranks(&communicator, world.size, id, world.rank);
  generation = world.generation;
}

void send_and_receive(Pointer sent, int to, Pointer received, int from, int64_t bytes) {
  if (to >= 0) api::send(sent, bytes, api::kBytes, to, communicator, Device::stream());
  if (from >= 0) api::receive(received, bytes, api::kBytes, from, communicator, Device::stream());
}

// Sends and receives that are not in one group would wait for one another.
template <typename Calls>
void in_one_group(Calls calls) {
  api::start_group();
  if (!is_well()) return;
  calls();
  api::end_group.clean_up();
}

void exchange(const mpi::Job& job, const mpi::World& world, Pointer input, Pointer output) {
  const int below = neighbour(job, world, -1);
  const int above = neighbour(job, world, 1);
  if (below < 0) api::fill(output, 0, job.bytes, Device::stream());
  if (above < 0) api::fill(output + job.bytes, 0, job.bytes, Device::stream());
  if (below == world.rank) {
    api::copy(output, input + job.bytes, job.bytes, Device::stream());
    api::copy(output + job.bytes, input, job.bytes, Device::stream());
  } else if (below >= 0 || above >= 0) {
    in_one_group([&] {
      send_and_receive(input, below, output + job.bytes, above, job.bytes);
      send_and_receive(input + job.bytes, above, output, below, job.bytes);
    });
  }
}

}  // namespace

void communicate(const mpi::Job& job, Pointer input, Pointer output, Pointer token) {
  mpi::World world;
  if (!passes(find_world(world)) || !passes(check_job(job, world))) return;
  Handle stream = Device::stream();
  if (job.has_token != 0) api::fill(token, 1, 1, stream);
  if (job.kind == kRank || job.kind == kRankCount)
    return api::fill_words(output, job.kind == kRank ? world.rank : world.size, 1, stream);
  if (job.bytes == 0) return;
  if (world.size > 1) join(world);
  if (job.kind == kExchange) return exchange(job, world, input, output);
  if (world.size == 1) return api::copy(output, input, job.bytes, stream);

  const int type = api::kRanksTypes[static_cast<size_t>(job.number)];
  const int64_t numbers = job.bytes / bytes_of(job.number);
  switch (job.kind) {
    case kSum:
    case kMax:
      return api::all_reduce(input, output, numbers, type,
                             job.kind == kSum ? api::kRanksSum : api::kRanksMax, communicator,
                             stream);
    case kReduceScatter:
      return api::reduce_scatter(input, output, numbers, type, api::kRanksSum, communicator,
                                 stream);
    case kBroadcast:
      return api::broadcast(input, output, job.bytes, api::kBytes, static_cast<int>(job.root),
                            communicator, stream);
    case kAllGather:
      return api::all_gather(input, output, job.bytes, api::kBytes, communicator, stream);
    default:
      return in_one_group([&] {
        for (int rank = 0; rank < world.size; ++rank) {
          const int64_t row = rank * job.bytes;
          send_and_receive(input + row, rank, output + row, rank, job.bytes);
        }
      });
  }
}

}  // namespace tangram::runtime::cuda
