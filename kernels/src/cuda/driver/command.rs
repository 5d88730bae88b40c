//! One piece of work for a GPU, as a value that can wait in a queue or become a node of a graph.

use std::ffi::c_void;
use std::hash::{Hash, Hasher};
use std::ptr::{from_mut, null_mut, without_provenance_mut};

use cudarc::driver::sys;

use super::api::checked;
use super::context::Context;
use super::cublas::Product;
use crate::Result;

/// The keys in the last argument of `cuLaunchKernel`, which cudarc has only for some versions of CUDA.
const BUFFER_POINTER: usize = 1;
const BUFFER_SIZE: usize = 2;

/// A loaded kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Function(pub sys::CUfunction);

// SAFETY: the driver API may be called from any thread, and a module is never unloaded.
unsafe impl Send for Function {}

/// A kernel with its arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Launch {
    pub function: Function,
    /// Blocks along x and along y, and threads in each.
    pub sizes: [u32; 3],
    pub shared_bytes: u32,
    pub words: Vec<u64>,
}

impl Launch {
    /// Gives `call` the arguments as one buffer. Unlike a pointer to each, that tells the driver their size.
    pub fn with_extra<R>(&self, call: impl FnOnce(*mut *mut c_void) -> R) -> R {
        let mut size = size_of_val(&self.words[..]);
        let mut extra = [
            without_provenance_mut(BUFFER_POINTER),
            self.words.as_ptr().cast_mut().cast(),
            without_provenance_mut(BUFFER_SIZE),
            from_mut(&mut size).cast(),
            null_mut(),
        ];
        call(extra.as_mut_ptr())
    }
}

/// Whoever makes one vouches that it stays within memory that is valid at its place in the device's stream.
#[derive(Clone, Debug)]
pub(crate) enum Command {
    Kernel(Launch),
    Product(Product),
}

/// What decides the code that a command runs, and so what the driver or cuBLAS must prepare for it.
#[derive(PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Kernel(Function),
    Product(Product),
}

impl Command {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Kernel(launch) => Kind::Kernel(launch.function),
            Self::Product(product) => Kind::Product(product.with_only_alignments()),
        }
    }

    /// Puts it on the stream of `context`, which must be bound to this thread.
    pub fn start(&self, context: &Context) -> Result<()> {
        let launch = match self {
            Self::Kernel(launch) => launch,
            Self::Product(product) => return context.multiply(product),
        };
        let (&Launch { function, sizes: [x, y, threads], shared_bytes, .. }, stream) =
            (launch, context.stream.0);
        // SAFETY: the driver copies the buffer before it returns, and the command's maker vouches for its contents.
        let status = launch.with_extra(|extra| unsafe {
            sys::cuLaunchKernel(function.0, x, y, 1, threads, 1, 1, shared_bytes, stream, null_mut(), extra)
        });
        checked("launching a kernel", status)
    }

    /// Whether a graph's node for one can serve for the other. A kernel's arguments can be changed in a graph, but
    /// where cuBLAS has put a product's is not known.
    pub fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Kernel(a), Self::Kernel(b)) => a.function == b.function,
            (Self::Product(a), Self::Product(b)) => a == b,
            _ => false,
        }
    }

    /// Hashes what [`is_like`](Self::is_like) compares.
    pub fn hash_likeness(&self, state: &mut impl Hasher) {
        match self {
            Self::Kernel(launch) => launch.function.hash(state),
            Self::Product(product) => product.hash(state),
        }
    }
}
