//! The processes of a job, and the collective operations between them.
//!
//! Each collective starts with an exchange of its description's hash, so that processes which disagree get an error, and
//! no data meet that do not belong together. MPI carries that and the arrays on the CPU, and NCCL those on GPUs.

#[cfg(not(feature = "mpi"))]
#[path = "alone.rs"]
mod engine;
#[cfg(feature = "mpi")]
#[path = "mpi/mod.rs"]
mod engine;
mod grid;
mod launcher;

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::error::ensure;
use crate::{Array, DType, Dims, Result};
pub use engine::{local_rank, progress};
pub use grid::{Groups, arrange};

static COLLECTIVES: AtomicU64 = AtomicU64::new(0);
static BYTES: AtomicU64 = AtomicU64::new(0);

/// How many collectives this process has taken part in, and the bytes of their results.
pub fn traffic() -> [u64; 2] {
    [COLLECTIVES.load(Relaxed), BYTES.load(Relaxed)]
}

fn count(bytes: usize) {
    COLLECTIVES.fetch_add(1, Relaxed);
    BYTES.fetch_add(bytes as u64, Relaxed);
}

fn count_array(array: &Array) {
    count(array.layout().count() * array.dtype().size());
}

fn dense(array: Array) -> Result<Array> {
    if array.layout().is_contiguous() { Ok(array) } else { array.copy() }
}

/// Each process's `value`, in the order of their ranks. All must give the same `what`.
pub fn exchange(groups: Groups, what: &str, value: u64) -> Result<Vec<u64>> {
    let groups = groups.active();
    if groups.is_empty() {
        return Ok(vec![value]);
    }
    count(size_of::<u64>() * groups.size());
    engine::exchange(groups, what, value)
}

/// The sum of the processes' arrays, which is the same on each. The group has several processes.
pub fn sum(groups: Groups, what: &str, terms: Array) -> Result<Array> {
    engine::wait(Sum::start(groups, what, terms)?.0, true)
}

/// A [`sum`] that is under way.
#[must_use]
pub struct Sum(engine::Ticket);

impl Sum {
    /// Starts to add up the processes' arrays, and returns at once. The group has several processes.
    pub fn start(groups: Groups, what: &str, terms: Array) -> Result<Self> {
        let (dtype, groups) = (terms.dtype(), groups.active());
        ensure!(
            matches!(dtype, DType::F32 | DType::F64 | DType::I32 | DType::I64),
            "processes cannot add up {dtype}"
        );
        let terms = dense(terms)?;
        count_array(&terms);
        let what = format!("{what}, with {}", Described(&terms, terms.dims()));
        engine::start_sum(groups, what, terms).map(Self)
    }

    /// The total, which is the same on every process.
    pub fn wait(self) -> Result<Array> {
        engine::wait(self.0, false)
    }
}

/// The processes' arrays one after another along the first axis, along which they have the sizes `lens`. The group has
/// several processes.
pub fn gather(groups: Groups, what: &str, part: &Array, lens: &[usize]) -> Result<Array> {
    let (groups, mut dims) = (groups.active(), Dims::from(part.dims()));
    ensure!(
        lens.len() == groups.size() && lens[groups.rank()] == dims[0],
        "{lens:?} are not the parts' sizes"
    );
    let part = dense(part.clone())?;
    dims[0] = lens.iter().fold(0, |all: usize, &len| all.saturating_add(len));
    let whole = Array::allocate(&dims, part.dtype(), part.place())?;
    let row = whole.layout().count().checked_div(dims[0]).unwrap_or(0);
    count_array(&whole);
    let what = format!("{what}, with {}", Described(&part, &dims));
    let counts = Vec::from_iter(lens.iter().map(|len| len * row));
    engine::gather(groups, &what, &part, whole, &counts)
}

/// What all processes must agree on. Each may have another GPU.
struct Described<'a>(&'a Array, &'a [usize]);

impl std::fmt::Display for Described<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let device = if self.0.place() == crate::Place::Cpu { "the CPU" } else { "a GPU" };
        write!(f, "{:?} of {} on {device}", self.1, self.0.dtype())
    }
}
