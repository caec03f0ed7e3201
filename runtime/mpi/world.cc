#include "runtime/mpi/world.h"

#include <pthread.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>

#include "runtime/mpi/launcher.h"

namespace tangram::runtime::mpi {
namespace {

pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
Library library;
World current;
Handle duplicate = 0;
bool is_connected = false;
pid_t starter = 0;      // The process that has started MPI here.
int ranks_started = 0;  // By its launcher.

class Lock {
 public:
  Lock() { pthread_mutex_lock(&mutex); }
  ~Lock() { pthread_mutex_unlock(&mutex); }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
};

bool is_so(int (*question)(int*)) {
  int answer = 0;
  question(&answer);
  return answer != 0;
}

// A launcher that is told to end the job drops what it has not yet read from the ranks.
void abort_job(int status) {
  std::fflush(nullptr);
  int unread = 0;
  for (int tries = 0; tries < 100 && ioctl(STDERR_FILENO, FIONREAD, &unread) == 0 && unread > 0;
       ++tries)
    usleep(10'000);
  library.abort(library.world, status);
  _exit(status);  // MPICH may return before the launcher has acted.
}

// MPI_Finalize waits for the other ranks, which may be waiting for one that has failed.
void leave(int status, void*) {
  if (getpid() != starter || is_so(library.finalized)) return;
  int ranks = 1;
  library.comm_size(library.world, &ranks);
  if (status != 0 && ranks > 1) abort_job(status);
  library.finalize();
}

const char* start() {
  int provided = 0;
  if (library.init_thread(nullptr, nullptr, library.thread_serialized, &provided) != 0)
    return "MPI does not start";
  starter = getpid();
  ranks_started = launched_ranks();
  on_exit(leave, nullptr);
  return nullptr;
}

const char* enter(Handle communicator) {
  World next{.mpi = &library, .communicator = communicator, .generation = current.generation + 1};
  int status = library.comm_rank(communicator, &next.rank);
  if (status == 0) status = library.comm_size(communicator, &next.size);
  if (status != 0) return describe_status(library, status);
  if (duplicate != 0) library.comm_free(&duplicate);
  duplicate = 0;
  current = next;
  is_connected = true;
  return nullptr;
}

const char* connect() {
  const bool is_loaded = find_loaded(library);
  if (is_loaded && is_so(library.finalized)) return "MPI has been finalized";
  if (is_loaded && is_so(library.initialized)) return enter(library.world);
  if (!is_launched()) {
    is_connected = true;
    return nullptr;
  }
  const char* failure = nullptr;
  if (!is_loaded && !load(library, failure)) return failure;
  failure = start();
  return failure ? failure : enter(library.world);
}

const char* find_while_locked(World& world) {
  if (const char* failure = is_connected ? nullptr : connect()) return failure;
  world = current;
  if (!world.mpi) return nullptr;
  if (is_so(library.finalized)) return "MPI has been finalized";
  // Under another MPI's launcher, each process believes itself alone.
  if (world.generation == 1 && ranks_started > world.size) {
    return message(
        "the launcher has started %d ranks, but the MPI library sees %d\n"
        "help: set TANGRAM_MPI_LIBRARY to the library that belongs to this mpirun",
        ranks_started, world.size);
  }
  return nullptr;
}

}  // namespace

const char* describe_status(const Library& mpi, int status) {
  if (status == 0) return nullptr;
  std::array<char, 1024> words = {};
  int length = 0;
  mpi.error_string(status, words.data(), &length);
  return message("MPI reports: %s", words.data());
}

const char* find_world(World& world) {
  const Lock lock;
  return find_while_locked(world);
}

const char* find_private_world(World& world) {
  const Lock lock;
  if (const char* failure = find_while_locked(world); failure || !world.mpi) return failure;
  const int status = duplicate == 0 ? library.comm_dup(world.communicator, &duplicate) : 0;
  world.communicator = duplicate;
  return describe_status(library, status);
}

const char* tangram_use_communicator(Handle communicator) {
  const Lock lock;
  if (!(current.mpi || find_loaded(library)) || !is_so(library.initialized))
    return "MPI has not been started\nhelp: call MPI_Init first";
  if (is_so(library.finalized)) return "MPI has been finalized";
  communicator &= library.handle_bits;
  if (communicator == 0 || communicator == library.null_communicator)
    return "the communicator is null";
  return enter(communicator);
}

void tangram_end_job(const char* cause) {
  World world;
  {
    const Lock lock;
    if (!is_connected && connect()) return;
    world = current;
  }
  if (world.size == 1 || is_so(library.finalized)) return;
  std::fprintf(stderr, "rank %d of %d: %s\n", world.rank, world.size, cause);
  abort_job(1);
}

}  // namespace tangram::runtime::mpi
