// What mpirun, or a launcher like it, tells a process through its environment.

#ifndef RUNTIME_MPI_LAUNCHER_H_
#define RUNTIME_MPI_LAUNCHER_H_

#include <cstdlib>
#include <initializer_list>

namespace tangram::runtime::mpi {

// NOLINTNEXTLINE(concurrency-mt-unsafe): nothing here changes the environment.
inline const char* variable(const char* name) { return std::getenv(name); }

// The number in the first of these variables that is set, or else -1.
inline int number_in(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* text = variable(name)) return static_cast<int>(std::strtol(text, nullptr, 10));
  }
  return -1;
}

inline int launched_ranks() { return number_in({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}); }
inline bool is_launched() { return launched_ranks() > 0 || variable("PMIX_RANK") != nullptr; }
inline bool is_launched_by_mpich() { return variable("PMI_SIZE") != nullptr; }

inline int ranks_on_this_machine() {
  return number_in({"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"});
}
inline int rank_on_this_machine() {
  return number_in({"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"});
}

}  // namespace tangram::runtime::mpi

#endif  // RUNTIME_MPI_LAUNCHER_H_
