//! Typed tensor functions that NumPy and PyTorch call. Each argument is checked on entry, and shares its memory.

// ANCHOR: function
use pyo3::prelude::*;
use shapewise::prelude::*;

axes! { B, T, D = 64 }

/// Averages each sequence over the positions that `keep` marks, weighted by their likeness to `query`.
#[pyfunction]
fn attention_pool(
    x: Tensor![B, T, D],
    query: Tensor![D],
    keep: Tensor![B, T; bool],
) -> PyResult<Tensor![B, D]> {
    // Each argument has been checked alone. This makes a clash between two a `ValueError` too, and not a panic.
    x.check_against(&keep)?;
    Ok(tensor! {
        let scores: [B, T] = x.dot(query, D) / (D::LEN as f32).sqrt();
        [B, D] = keep.if_else(scores, f32::NEG_INFINITY).softmax(T).dot(x, T)
    })
}
// ANCHOR_END: function

// ANCHOR: snake
/// The snake activation, with a frequency for each feature. It is one fused pass.
fn snake(x: &Tensor![B, T, D], frequency: &Tensor![D]) -> Tensor![B, T, D] {
    tensor!(x + (x * frequency).sin().square() / frequency)
}

/// The snake activation. Other Python threads run meanwhile.
#[pyfunction]
fn snake_forward(py: Python<'_>, x: Tensor![B, T, D], frequency: Tensor![D]) -> Tensor![B, T, D] {
    py.detach(|| snake(&x, &frequency))
}

/// The gradients of both arguments of `snake_forward`, given that of its result.
#[pyfunction]
fn snake_backward(
    py: Python<'_>,
    x: Tensor![B, T, D],
    frequency: Tensor![D],
    upstream: Tensor![B, T, D],
) -> PyResult<(Tensor![B, T, D], Tensor![D])> {
    x.check_against(&upstream)?;
    Ok(py.detach(|| vjp(|(x, frequency)| snake(x, frequency), (&x, &frequency), &upstream).1))
}
// ANCHOR_END: snake

/// A view of the same memory, with time first.
#[pyfunction]
fn time_major(x: Tensor![B, T, D]) -> Tensor![T, B, D] {
    tensor!([T, B, D] = x)
}

/// An exponential moving average, which keeps a tensor between calls.
#[pyclass]
struct Average {
    #[pyo3(get)]
    value: Tensor![D],
    rate: f32,
}

#[pymethods]
impl Average {
    #[new]
    fn new(start: Tensor![D], rate: f32) -> Self {
        Self { value: start, rate }
    }

    /// Moves towards the mean of `x`. The first write copies `start`, so Python's array never changes.
    fn update(&mut self, x: Tensor![B, T, D]) {
        tensor!(self.value += (x.mean([B, T]) - self.value) * self.rate);
    }
}

// ANCHOR: module
#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Average, attention_pool, snake_backward, snake_forward, time_major};
}
// ANCHOR_END: module
