//! Adds up the processes' terms of parameters' gradients, a few megabytes at a time, while a backward pass goes on.

use super::{Raw, wide};
use shapewise_kernels::processes::{self, Groups, Sum};
use shapewise_kernels::{self as kernels, Array, DType, Dims, Layout, Place, Result};

/// A bucket leaves once it holds this much. A smaller one would pay more for its message than for its bytes.
const BYTES: usize = 1 << 21;

/// What the gradients in one bucket have in common.
type Kind = (Groups, DType, Place);

/// The id of each gradient's node, and its sizes.
type Contents = Vec<(u64, Dims)>;

pub(super) struct Buckets<'a> {
    /// Describes the pass.
    what: &'a dyn Fn() -> String,
    filling: Vec<(Kind, Contents, Vec<Array>)>,
    sent: Vec<(Contents, Sum)>,
}

impl<'a> Buckets<'a> {
    pub fn new(what: &'a dyn Fn() -> String) -> Self {
        Self { what, filling: Vec::new(), sent: Vec::new() }
    }

    /// Takes this process's term of a gradient. Every process of the group must add the same ones in the same order.
    pub fn add(&mut self, id: u64, across: Groups, term: Raw) -> Result<()> {
        let kind = (across, wide(term.dtype()), term.place());
        let at = self.filling.iter().position(|(own, ..)| *own == kind).unwrap_or_else(|| {
            self.filling.push((kind, Vec::new(), Vec::new()));
            self.filling.len() - 1
        });
        let (_, contents, terms) = &mut self.filling[at];
        contents.push((id, term.shape()));
        let count = term.count();
        terms.push(term.converted(kind.1)?.reshape(&[count])?.into_array());
        let bytes = terms.iter().map(|term| term.dims()[0] * kind.1.size()).sum::<usize>();
        if bytes >= BYTES {
            let sent = self.send(at, Sum::start)?;
            self.sent.push(sent);
        }
        Ok(())
    }

    /// Empties a bucket into a collective.
    fn send<T>(&mut self, at: usize, sum: fn(Groups, &str, Array) -> Result<T>) -> Result<(Contents, T)> {
        let ((across, ..), contents, mut terms) = self.filling.remove(at);
        let all = if terms.len() == 1 { terms.remove(0) } else { kernels::concat(terms.iter(), 0)? };
        let sizes = Vec::from_iter(contents.iter().map(|(_, dims)| dims));
        let what = format!("{}, for gradients of the sizes {sizes:?}", (self.what)());
        Ok((contents, sum(across, &what, all)?))
    }

    /// Lets the buckets that have left move on.
    pub fn progress(&self) -> Result<()> {
        if self.sent.is_empty() { Ok(()) } else { processes::progress() }
    }

    /// Waits for all the sums, each with the id of its node.
    pub fn finish(mut self) -> Result<Vec<(u64, Raw)>> {
        // Nothing is left to do meanwhile, and MPI's sums that wait are its quicker ones.
        let mut arrived = Vec::new();
        while !self.filling.is_empty() {
            arrived.push(self.send(0, processes::sum)?);
        }
        for (contents, sum) in self.sent {
            arrived.push((contents, sum.wait()?));
        }
        let mut sums = Vec::new();
        for (contents, all) in arrived {
            let mut start = 0;
            for (id, dims) in contents {
                let dense = Layout::contiguous(&dims)?;
                let own = all.view(Layout::new(&dims, dense.strides(), start));
                start += dense.count();
                sums.push((id, own.into()));
            }
        }
        Ok(sums)
    }
}
