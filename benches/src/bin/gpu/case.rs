//! What a case is, and the row that describes it to the PyTorch side.

use std::fmt;
use std::hint::black_box;

use shapewise::prelude::*;
pub use shapewise_pretrained::Result;

use crate::inputs::{Inputs, Real, Shared};

/// The work that is timed.
pub type Step = Box<dyn FnMut() -> Result<()>>;

type Prepare = Box<dyn Fn(&mut Inputs) -> Result<Step> + Sync>;

/// A step that makes a result and drops it.
pub fn step<R>(mut call: impl FnMut() -> R + 'static) -> Result<Step> {
    Ok(Box::new(move || {
        black_box(call());
        Ok(())
    }))
}

/// The backward pass from `output`, given its gradient. A loss would add passes that PyTorch's side does not make.
pub fn backward_from<S: Shape, E: Float>(output: &Tensor<S, E>, gradient: &Tensor<S, E>) -> Gradients {
    let gradient = gradient.clone();
    output.new_zeros(()).with_gradient(output, move |_| gradient.clone()).backward()
}

/// Decides how a case is timed, and which target it has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// It need move each input and output only once, so it should run at the speed of a copy.
    Stream,
    Product,
    Attention,
    /// Only the time to queue it counts.
    Host,
    Training,
    Decoding,
    /// It has no target.
    Other,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

pub struct Case {
    /// `operation/element/label`. The label is the full sizes, unless the case gives another.
    pub name: String,
    pub kind: Kind,
    /// The time is reported for each of this many parts of a step, such as tokens.
    pub parts: usize,
    pub element: &'static str,
    /// Names the program that PyTorch runs, on the same sizes.
    operation: &'static str,
    sizes: Vec<usize>,
    element_bytes: usize,
    least_bytes: usize,
    prepare: Prepare,
}

impl Case {
    pub fn prepare(&self, shared: &Shared) -> Result<Step> {
        (self.prepare)(&mut Inputs::new(shared))
    }

    /// States the least that it reads and writes, in tensors of the case's sizes and element type.
    pub fn moves(&mut self, tensors: f64) {
        let tensor_bytes = self.sizes.iter().product::<usize>() * self.element_bytes;
        self.least_bytes = (tensors * tensor_bytes as f64) as usize;
    }

    /// Names the case by a word. Variants of one operation differ in this alone, and so have the same peer.
    pub fn labelled(&mut self, label: &str) -> &mut Self {
        self.name = format!("{}/{}/{label}", self.operation, self.element);
        self
    }

    /// Lets this `f32` case's products round their operands.
    pub fn with_tf32(&mut self) {
        self.name = self.name.replace("/f32/", "/tf32/");
        self.element = "tf32";
    }
}

fn joined(sizes: &[usize]) -> String {
    sizes.iter().map(usize::to_string).collect::<Vec<_>>().join("x")
}

/// The columns of a row but the last, its result. `benches/gpu/rows.py` reads them.
impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, kind, operation, element, least_bytes, parts, .. } = self;
        let sizes = joined(&self.sizes);
        write!(f, "shapewise\t{name}\t{kind}\t{operation}\t{element}\t{sizes}\t{least_bytes}\t{parts}")
    }
}

pub struct Cases {
    pub small: bool,
    all: Vec<Case>,
}

impl Cases {
    pub fn new(small: bool) -> Self {
        Self { small, all: Vec::new() }
    }

    /// `prepare` makes the inputs, which is not timed. In a small run, it is given sizes of at most 4.
    pub fn add<E: Real, const N: usize>(
        &mut self,
        kind: Kind,
        operation: &'static str,
        full: [usize; N],
        prepare: impl Fn(&mut Inputs, [usize; N]) -> Result<Step> + Sync + 'static,
    ) -> &mut Case {
        let sizes = full.map(|size| if self.small { size.min(4) } else { size });
        self.all.push_mut(Case {
            name: format!("{operation}/{}/{}", E::NAME, joined(&full)),
            kind,
            parts: 1,
            element: E::NAME,
            operation,
            sizes: sizes.to_vec(),
            element_bytes: size_of::<E>(),
            least_bytes: 0,
            prepare: Box::new(move |inputs| prepare(inputs, sizes)),
        })
    }

    /// The cases that match any filter, or all if there is none.
    pub fn matching(mut self, filters: &[String]) -> Result<Vec<Case>> {
        let matches =
            |case: &Case, filter: &str| case.name.contains(filter) || case.kind.to_string() == filter;
        if let Some(filter) = filters.iter().find(|filter| !self.all.iter().any(|case| matches(case, filter)))
        {
            return Err(format!("no case matches {filter}; --list shows them").into());
        }
        self.all.retain(|case| filters.is_empty() || filters.iter().any(|filter| matches(case, filter)));
        Ok(self.all)
    }
}
