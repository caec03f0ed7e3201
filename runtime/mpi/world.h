// The ranks that this process works with. Functions here return null, or a message.

#ifndef RUNTIME_MPI_WORLD_H_
#define RUNTIME_MPI_WORLD_H_

#include <cstdint>

#include "runtime/mpi/library.h"

namespace tangram::runtime::mpi {

struct World {
  const Library* mpi = nullptr;  // Null without MPI.
  Handle communicator = 0;
  int rank = 0;
  int size = 1;
  int64_t generation = 0;  // It changes with the communicator.
};

// On first use, it joins an MPI that the host has started, or else starts the launcher's.
const char* find_world(World& world);
// The same, with a duplicate of the communicator, so that the host receives none of our messages.
// Every rank has to call it.
const char* find_private_world(World& world);

const char* describe_status(const Library& mpi, int status);

extern "C" {

const char* tangram_use_communicator(Handle communicator);

// If there are other ranks, which may be waiting for this one, it writes `cause` to standard error
// and ends them all.
void tangram_end_job(const char* cause);

}  // extern "C"

}  // namespace tangram::runtime::mpi

#endif  // RUNTIME_MPI_WORLD_H_
