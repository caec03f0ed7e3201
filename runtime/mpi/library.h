// The user's MPI, found while the program runs. It may have MPICH's ABI, Open MPI's or the standard
// one of MPI 5. A handle of any of them, an int or a pointer, travels in a register of 64 bits.

#ifndef RUNTIME_MPI_LIBRARY_H_
#define RUNTIME_MPI_LIBRARY_H_

#include <cstdint>

namespace tangram::runtime::mpi {

using Handle = uintptr_t;

struct Constants {
  Handle world;
  Handle null_communicator;
  Handle byte;
  Handle f32;
  Handle f64;
  Handle i32;
  Handle i64;
  Handle sum;
  Handle max;
  Handle ignored_status;
  int no_rank;
  int thread_serialized;
  Handle handle_bits;  // Those of a register that a handle fills.
};

struct Library : Constants {
  int (*initialized)(int*);
  int (*finalized)(int*);
  int (*init_thread)(int*, char***, int, int*);
  int (*finalize)();
  int (*abort)(Handle, int);
  int (*error_string)(int, char*, int*);
  int (*comm_rank)(Handle, int*);
  int (*comm_size)(Handle, int*);
  int (*comm_dup)(Handle, Handle*);
  int (*comm_free)(Handle*);
  int (*allreduce)(const void*, void*, int, Handle, Handle, Handle);
  int (*bcast)(void*, int, Handle, int, Handle);
  int (*allgather)(const void*, int, Handle, void*, int, Handle, Handle);
  int (*alltoall)(const void*, int, Handle, void*, int, Handle, Handle);
  int (*reduce_scatter_block)(const void*, void*, int, Handle, Handle, Handle);
  int (*sendrecv)(const void*, int, Handle, int, int, void*, int, Handle, int, int, Handle, Handle);
};

// Both return whether they have filled `library`. The first takes an MPI that the process has
// loaded already; the second loads the launcher's, and otherwise leaves a message in `failure`.
bool find_loaded(Library& library);
bool load(Library& library, const char*& failure);

// A message that lasts until this thread's next.
[[gnu::format(printf, 1, 2)]] const char* message(const char* format, ...);

}  // namespace tangram::runtime::mpi

#endif  // RUNTIME_MPI_LIBRARY_H_
