//! A build without MPI, in which every group is this one process.

use std::sync::Once;

use super::Groups;
use super::launcher::launched;
use crate::{Array, Result, warn};

pub(super) enum Ticket {}

/// This process's rank, and the number of processes.
pub(super) fn world() -> [usize; 2] {
    static WARNING: Once = Once::new();
    WARNING.call_once(|| {
        if let Some(size) = launched() {
            warn(&format!(
                "{size} processes were launched, but the program was built without the `mpi` feature, so each runs alone"
            ));
        }
    });
    [0, 1]
}

/// This process's number among those on its machine.
pub fn local_rank() -> usize {
    0
}

pub(super) fn arrange() -> Result<()> {
    Ok(())
}

/// Lets the sums that are under way advance.
pub fn progress() -> Result<()> {
    Ok(())
}

pub(super) fn exchange(_: Groups, _: &str, _: u64) -> Result<Vec<u64>> {
    unreachable!("no group has several processes")
}

pub(super) fn start_sum(_: Groups, _: String, _: Array) -> Result<Ticket> {
    unreachable!("no group has several processes")
}

pub(super) fn wait(ticket: Ticket, _: bool) -> Result<Array> {
    match ticket {}
}

pub(super) fn gather(_: Groups, _: &str, _: &Array, _: Array, _: &[usize]) -> Result<Array> {
    unreachable!("no group has several processes")
}
