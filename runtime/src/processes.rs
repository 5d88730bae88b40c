//! The processes of a job, across which [axes are sharded](crate::Shard).
//!
//! With the `mpi` feature, a program that `mpirun` or `srun` starts joins its job when it first needs to, and leaves it
//! as it exits. With no feature or no launcher, every group is this one process, and the same program runs.
//!
//! ```
//! # use shapewise::prelude::*;
//! use shapewise::processes::{Group, World};
//!
//! axes! { B }
//! let total = index(Shard::<B>::of(5)).sum(Shard::<B>).item();
//! if World.rank() == 0 {
//!     println!("{} processes agree on {total}", World.size());
//! }
//! assert_eq!(total, 10);
//! ```
//!
//! Every process must do the same operations on sharded tensors, in the same order and from the same lines. If they do
//! not, each gets an error that says what two of them were doing. A process waits for the others for at most
//! `SHAPEWISE_TIMEOUT` seconds, which is 600 if that variable is not set.

pub use crate::shape::axis::{Group, Inner, Outer, World};
use crate::{Error, Result};
use shapewise_kernels::processes;

/// Arranges the processes as a grid, in which each [`Inner`] group has `inner` of them. Until then it has one, and
/// [`Outer`] is the [`World`].
///
/// Every process calls it, before it uses either group.
///
/// ```
/// use shapewise::processes::{self, Group, Inner, Outer, World};
///
/// processes::arrange(World.size().min(8))?;
/// assert_eq!(World.rank(), Outer.rank() * Inner.size() + Inner.rank());
/// # Ok::<(), shapewise::Error>(())
/// ```
///
/// # Errors
///
/// If `inner` does not divide the number of processes, the grid is already another, or the processes disagree.
#[doc(alias = "mesh", alias = "DeviceMesh")]
pub fn arrange(inner: usize) -> Result<()> {
    processes::arrange(inner).map_err(|cause| Error::of_kernel("cannot arrange the processes", &cause))
}

/// This process's number among those on its machine, by which it can choose a GPU.
#[must_use]
pub fn local_rank() -> usize {
    processes::local_rank()
}

/// What a process has exchanged with the others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// The sums, the gathers and the questions for sizes.
    pub collectives: u64,
    /// The bytes of their results.
    pub bytes: u64,
}

/// What this process has exchanged since it started.
#[must_use]
pub fn traffic() -> Traffic {
    let [collectives, bytes] = processes::traffic();
    Traffic { collectives, bytes }
}
