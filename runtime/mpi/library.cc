#include "runtime/mpi/library.h"

#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "runtime/mpi/launcher.h"

namespace tangram::runtime::mpi {
namespace {

constexpr const char* kMpich = "libmpi.so.12";
constexpr const char* kDebianMpich = "libmpich.so.12";
constexpr const char* kOpenMpi = "libmpi.so.40";
constexpr const char* kStandard = "libmpi_abi.so.1";

// Open MPI's plug-ins look for its symbols.
constexpr int kMode = RTLD_NOW | RTLD_GLOBAL;

constexpr Constants kOfMpich = {.world = 0x44000000,
                                .null_communicator = 0x04000000,
                                .byte = 0x4c00010d,
                                .f32 = 0x4c00040a,
                                .f64 = 0x4c00080b,
                                .i32 = 0x4c000439,
                                .i64 = 0x4c00083a,
                                .sum = 0x58000003,
                                .max = 0x58000001,
                                .ignored_status = 1,
                                .no_rank = -1,
                                .thread_serialized = 2,
                                .handle_bits = UINT32_MAX};

constexpr Constants kOfTheStandard = {.world = 0x101,
                                      .null_communicator = 0x100,
                                      .byte = 0x247,
                                      .f32 = 0x210,
                                      .f64 = 0x214,
                                      .i32 = 0x250,
                                      .i64 = 0x258,
                                      .sum = 0x21,
                                      .max = 0x23,
                                      .ignored_status = 0,
                                      .no_rank = -3,
                                      .thread_serialized = 2048,
                                      .handle_bits = UINTPTR_MAX};

Constants of_open_mpi(void* handle) {
  // A program that uses one of these objects may have a copy of it, which then is the real one.
  const auto object = [&](const char* name) {
    void* const global = dlsym(RTLD_DEFAULT, name);
    return reinterpret_cast<Handle>(global ? global : dlsym(handle, name));
  };
  return {.world = object("ompi_mpi_comm_world"),
          .null_communicator = object("ompi_mpi_comm_null"),
          .byte = object("ompi_mpi_byte"),
          .f32 = object("ompi_mpi_float"),
          .f64 = object("ompi_mpi_double"),
          .i32 = object("ompi_mpi_int32_t"),
          .i64 = object("ompi_mpi_int64_t"),
          .sum = object("ompi_mpi_op_sum"),
          .max = object("ompi_mpi_op_max"),
          .ignored_status = 0,
          .no_rank = -2,
          .thread_serialized = 2,
          .handle_bits = UINTPTR_MAX};
}

Constants constants_of(void* handle) {
  int major = -1;
  int minor = -1;
  if (void* const version = dlsym(handle, "MPI_Abi_get_version"))
    reinterpret_cast<int (*)(int*, int*)>(version)(&major, &minor);
  if (major > 0) return kOfTheStandard;
  return dlsym(handle, "ompi_mpi_comm_world") ? of_open_mpi(handle) : kOfMpich;
}

bool fill(Library& library, void* handle) {
  const auto find = [&]<typename Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(dlsym(handle, name));
    return function != nullptr;
  };
  const bool is_whole =
      find(library.initialized, "MPI_Initialized") && find(library.finalized, "MPI_Finalized") &&
      find(library.init_thread, "MPI_Init_thread") && find(library.finalize, "MPI_Finalize") &&
      find(library.abort, "MPI_Abort") && find(library.error_string, "MPI_Error_string") &&
      find(library.comm_rank, "MPI_Comm_rank") && find(library.comm_size, "MPI_Comm_size") &&
      find(library.comm_dup, "MPI_Comm_dup") && find(library.comm_free, "MPI_Comm_free") &&
      find(library.allreduce, "MPI_Allreduce") && find(library.bcast, "MPI_Bcast") &&
      find(library.allgather, "MPI_Allgather") && find(library.alltoall, "MPI_Alltoall") &&
      find(library.reduce_scatter_block, "MPI_Reduce_scatter_block") &&
      find(library.sendrecv, "MPI_Sendrecv");
  if (is_whole) static_cast<Constants&>(library) = constants_of(handle);
  return is_whole;
}

using PathText = std::array<char, PATH_MAX>;

void* open_beside(const char* program, const char* file) {
  PathText real;
  if (!realpath(program, real.data())) return nullptr;
  *std::strrchr(real.data(), '/') = '\0';
  PathText path;
  const int length = std::snprintf(path.data(), path.size(), "%s/../lib/%s", real.data(), file);
  return length < PATH_MAX ? dlopen(path.data(), kMode) : nullptr;
}

// The launcher's own library is the surest to talk to it. Its daemon is this process's parent, or
// else its mpirun is on the PATH.
void* open_library(const char* file) {
  PathText program;
  std::snprintf(program.data(), program.size(), "/proc/%d/exe", getppid());
  void* handle = open_beside(program.data(), file);
  for (const char* next = variable("PATH"); !handle && next && *next != '\0';) {
    const int length = static_cast<int>(std::strcspn(next, ":"));
    std::snprintf(program.data(), program.size(), "%.*s/mpirun", length, next);
    if (next[0] == '/') handle = open_beside(program.data(), file);
    next += length + (next[length] == ':' ? 1 : 0);
  }
  return handle ? handle : dlopen(file, kMode);
}

}  // namespace

const char* message(const char* format, ...) {  // NOLINT(modernize-avoid-variadic-functions)
  thread_local std::array<char, 1024> text;
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(text.data(), text.size(), format, arguments);
  va_end(arguments);
  return text.data();
}

bool find_loaded(Library& library) {
  if (fill(library, RTLD_DEFAULT)) return true;
  for (const char* file : {kMpich, kDebianMpich, kOpenMpi, kStandard}) {
    void* const handle = dlopen(file, RTLD_NOW | RTLD_NOLOAD);
    if (handle && fill(library, handle)) return true;
  }
  return false;
}

bool load(Library& library, const char*& failure) {
  if (const char* chosen = variable("TANGRAM_MPI_LIBRARY")) {
    void* const handle = dlopen(chosen, kMode);
    if (handle && fill(library, handle)) return true;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps it for each thread.
    const char* const cause = handle ? "it lacks MPI's functions" : dlerror();
    failure = message("TANGRAM_MPI_LIBRARY names %s, which cannot be used: %s", chosen, cause);
    return false;
  }
  const std::array files = is_launched_by_mpich() ? std::array{kMpich, kDebianMpich, kStandard}
                                                  : std::array{kOpenMpi, kStandard, kMpich};
  for (const char* file : files) {
    void* const handle = open_library(file);
    if (handle && fill(library, handle)) return true;
  }
  failure = message(
      "an MPI launcher has started this process, but its library, %s, is not to be found\n"
      "help: set TANGRAM_MPI_LIBRARY to its path",
      files[0]);
  return false;
}

}  // namespace tangram::runtime::mpi
