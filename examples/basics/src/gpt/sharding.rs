//! How a run is shared among processes. The batch always goes across `Outer`, and the heads and hidden units across `Inner`,
//! so this only chooses the sizes of those groups.

use crate::Result;
use shapewise::processes::{self, Group, World};
use std::str::FromStr;

/// What the processes share out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sharding {
    /// The sequences of each batch.
    Batch,
    /// The heads and the hidden units.
    Heads,
    /// The heads among the fewest processes that divide the job evenly, and the batch among those groups.
    Both,
}

impl FromStr for Sharding {
    type Err = &'static str;

    fn from_str(name: &str) -> std::result::Result<Self, Self::Err> {
        match name {
            "batch" => Ok(Self::Batch),
            "heads" => Ok(Self::Heads),
            "both" => Ok(Self::Both),
            _ => Err("it must be batch, heads or both"),
        }
    }
}

impl Sharding {
    /// Arranges the job's processes. It comes before any run.
    pub fn arrange(self) -> Result<()> {
        let all = World.size();
        Ok(processes::arrange(match self {
            Self::Batch => 1,
            Self::Heads => all,
            Self::Both => (2..all).find(|&size| all.is_multiple_of(size)).unwrap_or(all),
        })?)
    }
}
