//! Grid sampling by position, and its derivatives.

use super::composed::Taps;
use crate::autograd::{InputSet, Op, Raw, Saved, Saves, Sink, grad_enabled, no_grad, record};
use shapewise_kernels::{Result, Sampling};

impl Raw {
    /// Takes and gives the axes that [`Sampling`] describes.
    pub fn grid_sample(&self, grid: &Raw, by: Sampling) -> Result<Raw> {
        let samples = match Sampling::has_kernels(self.array(), grid.array()) {
            true => by.values(self.array(), grid.array())?,
            false => no_grad(|| Taps::new(by, self, grid)?.values())?.into_array(),
        };
        Ok(record(by, &[self, grid], samples))
    }
}

impl Op for Sampling {
    fn saves(&self, _: InputSet) -> Saves {
        Saves::INPUTS
    }

    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let (pictures, grid) = (saved.input(0), saved.input(1));
        // A back end's own kernels would leave the shares out of the graph.
        if grad_enabled() || !Sampling::has_kernels(pictures.array(), grid.array()) {
            let taps = Taps::new(*self, &pictures, &grid)?;
            sink.add_with(0, || taps.picture_gradient(&upstream))?;
            return sink.add_with(1, || taps.grid_gradient(&upstream));
        }
        let (pictures, grid, upstream) = (pictures.array(), grid.array(), upstream.array());
        sink.add_with(0, || self.picture_gradient(pictures, grid, upstream).map(Raw::from))?;
        sink.add_with(1, || self.grid_gradient(pictures, grid, upstream).map(Raw::from))
    }
}
