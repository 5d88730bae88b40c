//! Where an array lives, and the one switch between back ends.

use std::fmt;

use crate::{Result, cuda};

/// A device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Place {
    /// Host memory.
    #[default]
    Cpu,
    /// The CUDA device with this ordinal.
    Cuda(u32),
}

/// Calls the function of this name in the back end that serves `$place`.
macro_rules! dispatch {
    ($place:expr, $kernel:ident($($argument:expr),*)) => {
        match $place {
            $crate::Place::Cpu => $crate::cpu::$kernel($($argument),*),
            #[cfg(feature = "cuda")]
            $crate::Place::Cuda(_) => $crate::cuda::$kernel($($argument),*),
            #[cfg(not(feature = "cuda"))]
            $crate::Place::Cuda(_) => $crate::cuda::absent(),
        }
    };
}
pub(crate) use dispatch;

impl Place {
    /// Whether arrays can live here, and if not, why not.
    pub fn check(self) -> Result<()> {
        match self {
            Self::Cpu => Ok(()),
            Self::Cuda(ordinal) => cuda::check(ordinal),
        }
    }

    /// The number of usable CUDA devices.
    pub fn cuda_count() -> usize {
        cuda::count()
    }

    /// Whether the machine seems to have a GPU, usable or not. It is false without the `cuda` feature.
    pub fn cuda_is_present() -> bool {
        cuda::is_present()
    }

    /// Waits for all work queued here. Like a read, it reports a [deferred](crate::deferring_checks) check that failed.
    pub fn synchronize(self) -> Result<()> {
        match self {
            Self::Cpu => Ok(()),
            Self::Cuda(ordinal) => cuda::synchronize(ordinal),
        }
    }

    /// Whether `f32` products here may round their operands to TF32. The CPU never does.
    pub fn set_tf32(self, allowed: bool) {
        if let Self::Cuda(ordinal) = self {
            cuda::set_tf32(ordinal, allowed);
        }
    }

    /// Runs `step`. On a GPU, work that an earlier step also did is launched as CUDA graphs.
    pub fn replay<R>(self, step: impl FnOnce() -> R) -> R {
        match self {
            Self::Cpu => step(),
            Self::Cuda(ordinal) => cuda::replay(ordinal, step),
        }
    }

    /// How many kernels and products have been launched here as parts of graphs.
    pub fn replayed_launches(self) -> usize {
        match self {
            Self::Cpu => 0,
            Self::Cuda(ordinal) => cuda::replayed_launches(ordinal),
        }
    }

    /// Bytes held here by live arrays. Pooled and borrowed memory does not count.
    pub fn live_bytes(self) -> usize {
        match self {
            Self::Cpu => crate::census::live_bytes(),
            Self::Cuda(ordinal) => cuda::live_bytes(ordinal),
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => f.write_str("cpu"),
            Self::Cuda(ordinal) => write!(f, "cuda:{ordinal}"),
        }
    }
}
