//! Trading time for memory, by running a function again in the backward pass.

use super::passed;
use super::tensors::{Erased, Inputs, Tensors, call, raws, typed, untyped};
use crate::autograd::{
    Draws, Op, Raw, Recording, Saved, Sink, Tangents, grad_enabled, rounding, with_rounding,
};
use shapewise_kernels::{DType, Result};
use std::sync::{Arc, Mutex, PoisonError};

/// Calls `f`, but keeps only `inputs` for the backward pass, which calls `f` again.
///
/// `inputs` is `&x` or a tuple such as `(&x, &y)`. Derivatives are the same as without it, also for the weights that
/// `f` captures. The second call gets the random numbers and the [`autocast`](crate::autocast) of the first, and updates no running statistics, as long as
/// both happen on the thread that calls `f`. If `f` gives a tuple, it is called again for each part.
///
/// `f` outlives this call, so it must own what it uses. A clone of a layer shares its weights, but has running
/// statistics of its own: for a layer of a model, use [`nn::Recomputed`](crate::nn::Recomputed).
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { B, D = 4, Ff = 64 }
/// let rng = &mut seeded(0);
/// let (up, down) = (nn::Linear::new(D, Ff, rng), nn::Linear::new(Ff, D, rng));
/// let (weight, x) = (up.weight(), randn((B::of(8), D), rng));
/// let mut rng = rng.fork();
/// let y: Tensor![B, D] = recompute(&x, move |x| {
///     let hidden: Tensor![B, Ff] = up.forward(x).gelu();
///     down.forward(&nn::Dropout::new(0.1).forward(&hidden, Mode::train(&mut rng)))
/// });
/// let gradient: Tensor![Ff, D] = y.mean_all().backward().of(&weight);
/// ```
///
/// # Panics
///
/// The backward pass panics if the second call gives other sizes, or leaves out a tracked capture that the first used.
#[doc(alias = "checkpoint", alias = "remat")]
#[track_caller]
pub fn recompute<X, T, Y, F>(inputs: X, mut f: F) -> Y
where
    X: Inputs<Gradients = T>,
    T: Tensors + 'static,
    F: FnMut(T::Borrowed<'_>) -> Y + Send + 'static,
    Y: Tensors + 'static,
{
    let inputs = raws(&Erased::all(&inputs));
    let function: Function = Arc::new(Mutex::new(move |x: &[Raw]| untyped(&call::<T, Y>(&mut f, x))));
    typed(recomputed(&inputs, |x| run(&function, x), || function.clone()))
}

pub(crate) type Function = Arc<Mutex<dyn FnMut(&[Raw]) -> Vec<Raw> + Send>>;

fn run(function: &Function, inputs: &[Raw]) -> Vec<Raw> {
    function.lock().unwrap_or_else(PoisonError::into_inner)(inputs)
}

/// The results of `first`. If they need derivatives, `again` gives what is called in its place from then on.
#[track_caller]
pub(crate) fn recomputed(
    inputs: &[Raw],
    first: impl FnOnce(&[Raw]) -> Vec<Raw>,
    again: impl FnOnce() -> Function,
) -> Vec<Raw> {
    if !grad_enabled() {
        return first(inputs);
    }
    let (call, draws) = Draws::of(|| Recording::transparent(inputs.to_vec(), |x| Ok(first(x))));
    let (call, function) = (passed("recompute", call), again());
    let condensed = |result| {
        let (function, draws) = (function.clone(), draws.clone());
        let tracked = inputs.iter().map(Raw::is_tracked).collect();
        call.condensed(result, |prefers_backward| Recompute {
            function,
            draws,
            rounding: rounding(),
            tracked,
            result,
            prefers_backward,
        })
    };
    passed("recompute", (0..call.results.len()).map(condensed).collect())
}

/// One result of a function.
struct Recompute {
    function: Function,
    draws: Draws,
    rounding: Option<DType>,
    /// For each argument, whether it was tracked in the first call.
    tracked: Vec<bool>,
    result: usize,
    prefers_backward: bool,
}

impl Recompute {
    fn again(&self, inputs: &[Raw]) -> Result<Raw> {
        // An argument that this result does not use has lost its node, but another result may be a gradient by it.
        let as_before = |(x, &was_tracked): (&Raw, &bool)| {
            if was_tracked && !x.is_tracked() { x.variable() } else { x.clone() }
        };
        let inputs = Vec::from_iter(inputs.iter().zip(&self.tracked).map(as_before));
        let again = || with_rounding(self.rounding, || run(&self.function, &inputs));
        Ok(self.draws.repeat(again).swap_remove(self.result))
    }
}

impl Op for Recompute {
    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        saved.vjp_through(self.tracked.len(), |inputs| self.again(inputs), upstream, sink)
    }

    fn jvp(&self, saved: &Saved<'_>, tangents: Tangents<'_>) -> Result<Raw> {
        saved.jvp_through(self.tracked.len(), |inputs| self.again(inputs), tangents)
    }

    fn is_typed(&self) -> bool {
        true
    }

    fn prefers_backward(&self) -> bool {
        self.prefers_backward
    }
}
