//! Whether a launcher has started this process as one of several.

/// The variables in which Open MPI's `mpirun`, MPICH's and Slurm's `srun` give the number of processes.
const SIZES: [&str; 3] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"];

/// How many processes the launcher has started, if it is more than one.
pub(super) fn launched() -> Option<usize> {
    SIZES.into_iter().find_map(|name| std::env::var(name).ok()?.parse().ok()).filter(|&size| size > 1)
}
