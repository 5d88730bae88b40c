//! Saving a file of which several processes hold parts. The first gathers and writes it, so it is as atomic as any other.

use super::origin::Origin;
use crate::autograd::Raw;
use crate::named::describe;
use crate::ops::shard::stored::Runs;
use crate::shape::axis::AxisInfo;
use crate::{Error, ErrorKind, Result};
use shapewise_kernels::processes::{self, Groups};
use shapewise_kernels::{self as kernels, Array, Place};
use std::path::Path;

/// How a tensor is spread over processes.
#[derive(Clone, Copy)]
pub(crate) struct Spread {
    pub axes: &'static [AxisInfo],
    /// If the part along the axes is itself spread.
    pub runs: Option<Runs>,
}

impl Spread {
    /// `None` if this process has all of the tensor.
    pub fn of(axes: &'static [AxisInfo], runs: Option<Runs>) -> Option<Self> {
        (runs.is_some() || !AxisInfo::groups(axes).active().is_empty()).then_some(Self { axes, runs })
    }
}

/// One save that every process takes part in.
pub(super) struct Joint {
    what: String,
    origin: Origin,
}

impl Joint {
    /// Checks that all processes have come to save this file.
    #[track_caller]
    pub fn begin(path: &Path) -> Result<Self> {
        let joint = Self {
            what: describe("save", format_args!(" of {}", path.display())),
            origin: Origin::file(path),
        };
        processes::exchange(Groups::WORLD, &joint.what, 0).map_err(|cause| joint.failed(&cause))?;
        Ok(joint)
    }

    fn failed(&self, cause: &kernels::Error) -> Error {
        Error::of_kernel(format_args!("cannot save {}", self.origin), cause)
    }

    /// All of a tensor, on the first process's CPU. The others hold it only for a moment, and get their own part back.
    pub fn gathered(&self, name: &str, part: &Array, Spread { axes, runs }: Spread) -> Result<Array> {
        let what = format!("{}, at `{name}`", self.what);
        let gather = || {
            let own = Raw::from(part.clone());
            let own =
                if let Some(runs) = runs { Runs::joined(&[(runs, own)], &what)?.remove(0) } else { own };
            let whole = own.whole(axes, &what)?.into_array();
            if Groups::WORLD.rank() == 0 { whole.to(Place::Cpu) } else { Ok(part.clone()) }
        };
        gather().map_err(|cause| self.failed(&cause))
    }

    /// Runs `write` on the first process. Every process waits for it, and gets its result.
    pub fn finish(self, write: impl FnOnce() -> Result<()>) -> Result<()> {
        const KINDS: [ErrorKind; 4] =
            [ErrorKind::Io, ErrorKind::Value, ErrorKind::Memory, ErrorKind::ElementType];
        let own = if Groups::WORLD.rank() == 0 { write() } else { Ok(()) };
        let kind = |error: &Error| KINDS.iter().position(|&kind| kind == error.kind()).unwrap_or(0) as u8;
        let report = own.as_ref().err().map(|error| [&[kind(error)], error.to_string().as_bytes()].concat());
        let tell = |report: Vec<u8>| {
            let lens = processes::exchange(Groups::WORLD, &self.what, report.len() as u64)?;
            if lens[0] == 0 {
                return Ok(Vec::new());
            }
            let lens = Vec::from_iter(lens.into_iter().map(|len| len as usize));
            processes::gather(Groups::WORLD, &self.what, &Array::from_vec(&[report.len()], report)?, &lens)?
                .to_vec::<u8>()
        };
        let report = tell(report.unwrap_or_default()).map_err(|cause| self.failed(&cause))?;
        own?;
        let Some((&kind, words)) = report.split_first() else { return Ok(()) };
        Err(Error::new(KINDS[usize::from(kind)], String::from_utf8_lossy(words)))
    }
}
