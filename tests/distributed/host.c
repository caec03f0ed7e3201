// A program that has its own MPI and communicators, and calls the library that job.cc writes.

#include <mpi.h>
#include <stdio.h>

#include "shared.h"

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const double w = 3;
  const double x = rank + 1;
  double slope = 0;
  double halo[3] = {0};
  // The slope of the sum of w²x, over the ranks with x = 1, 2, 3 and 4.
  int is_right = shared_slope(&w, &x, &slope, NULL) == TANGRAM_OK && slope == 60;

  MPI_Comm half;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
  is_right &= shared_use_communicator((uintptr_t)MPI_COMM_NULL) == TANGRAM_BAD_ARGUMENT;
  is_right &= shared_use_communicator((uintptr_t)half) == TANGRAM_OK;
  is_right &= shared_slope(&w, &x, &slope, NULL) == TANGRAM_OK && slope == (rank % 2 ? 36 : 24);

  // A receive that takes any message must not get the library's.
  double own = 0;
  MPI_Request request;
  MPI_Irecv(&own, 1, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, half, &request);
  is_right &= shared_halo(&x, halo, NULL) == TANGRAM_OK;
  is_right &= halo[0] == (rank < 2 ? 0 : x - 2) && halo[2] == (rank < 2 ? x + 2 : 0);
  MPI_Send(&w, 1, MPI_DOUBLE, rank / 2, 7, half);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  is_right &= own == w;

  if (argc > 1) shared_gather(&x, halo, NULL);
  if (!is_right) fprintf(stderr, "rank %d is wrong: %s\n", rank, shared_last_error());
  MPI_Finalize();
  return !is_right;
}
