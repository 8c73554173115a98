package mpi

import (
	"os"
	"slices"
	"strconv"
)

// A launcher, such as mpirun or srun, describes the job to each process in these environment variables.
const (
	openMPISize      = "OMPI_COMM_WORLD_SIZE"
	openMPILocalRank = "OMPI_COMM_WORLD_LOCAL_RANK"
	hydraLocalRank   = "MPI_LOCALRANKID" // Hydra is the launcher of MPICH.
	pmiSize          = "PMI_SIZE"        // Hydra sets this variable, as does srun with PMI-2.
	pmixRank         = "PMIX_RANK"
	slurmTasks       = "SLURM_STEP_NUM_TASKS"
	slurmLocalRank   = "SLURM_LOCALID"
	slurmTerminal    = "SLURM_PTY_PORT" // Slurm sets this variable in an interactive step.
)

// libraryVariable is the environment variable with which the user can name the MPI library.
const libraryVariable = "ALLOT_MPI_LIBRARY"

// These are the names of each implementation's library on Linux and macOS.
var (
	openMPILibraries = []string{"libmpi.so.40", "libmpi.40.dylib"}
	mpichLibraries   = []string{"libmpich.so.12", "libmpi.so.12", "libmpi.12.dylib"}
)

func isSet(variable string) bool {
	return os.Getenv(variable) != ""
}

// intVariable returns the value of an environment variable, or 0 if that is not an integer.
func intVariable(variable string) int {
	n, err := strconv.Atoi(os.Getenv(variable))
	if err != nil {
		return 0
	}
	return n
}

// launchedSize returns the number of processes that an MPI launcher says it started,
// or 0 if there is no launcher.
func launchedSize() int {
	switch {
	case isSet(openMPISize):
		return intVariable(openMPISize)
	case isSet(slurmTerminal) && !isSet(hydraLocalRank):
		// This process was started from the shell of an interactive step, whose other tasks run no Allot.
		return 0
	case isSet(pmiSize):
		return intVariable(pmiSize)
	case isSet(pmixRank):
		// The tasks of a Slurm step can join only if srun has set up PMIx, or PMI-2 as above.
		return intVariable(slurmTasks)
	default:
		return 0
	}
}

// candidateLibraries returns the libraries that may belong to the launcher, the likeliest first.
func candidateLibraries() []string {
	switch {
	case isSet(libraryVariable):
		return []string{os.Getenv(libraryVariable)}
	case isSet(pmiSize) && !isSet(openMPISize):
		return slices.Concat(mpichLibraries, openMPILibraries)
	default:
		return slices.Concat(openMPILibraries, mpichLibraries)
	}
}

// LocalRank returns the index of this process among the processes on its machine, counted
// from 0. If the launcher does not give that index, LocalRank returns the rank.
func (w *World) LocalRank() int {
	for _, variable := range []string{openMPILocalRank, hydraLocalRank, slurmLocalRank} {
		if rank, err := strconv.Atoi(os.Getenv(variable)); err == nil && rank >= 0 {
			return rank
		}
	}
	return w.rank
}
