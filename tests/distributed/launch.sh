#!/usr/bin/env bash
# Usage: MPI=PREFIX launch.sh RANKS PROGRAM [ARGUMENTS...]
# Runs the program on that many ranks of this machine, however few cores it has.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe PRTE_MCA_hwloc_default_binding_policy=none
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,sm OMPI_MCA_mpi_yield_when_idle=1
export HYDRA_LAUNCHER=fork UCX_TLS=self,sm
export EXPECTED_RANKS=$1 HOME=${TEST_TMPDIR:-$HOME}
exec "$MPI/bin/mpirun" -n "$@"
